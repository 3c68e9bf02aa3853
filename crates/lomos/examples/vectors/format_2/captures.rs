//! Captures signed in format 2, as they were sent and as a forger or a dishonest signer might leave them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use lomos_core::{CompactKey, Setup};
use lomos_keys::Algorithm::P256;
use lomos_stream::Construction::{self, Auto, Compact, Fast};
use lomos_stream::Form;
use sha2::{Digest, Sha256};

use super::CAPTURES;
use super::rogue::{self, BASE, LONG_NEUTRAL, NEUTRAL, Point};
use crate::Sheet;
use crate::captures::{Cases, DETACHED, Parts};
use crate::traffic::{self, goose, phasors, sv};
use crate::wire::{PLAN, Plan, Sent, lifetime_at, signed};

/// The last byte of each field in an extension of format 2.
const VERSION: usize = 6;
const FORM: usize = 7;
const NUMBER: usize = 31;
const ELAPSED: usize = 35;
const SLOT: usize = 39;
/// Where a record starts in an Ethernet frame with no tags.
const RECORD: usize = 20;

pub fn sheet(folder: &Path) -> Result<Sheet> {
    let mut cases = Cases { folder, subfolder: CAPTURES, sheet: Sheet::default(), key: P256 };
    for construction in [Fast, Compact] {
        good(&mut cases, construction)?;
        inline_failures(&mut cases, construction)?;
        detached_failures(&mut cases, construction)?;
    }
    mixed_versions(&mut cases)?;
    changes(&mut cases)?;
    expired(&mut cases)?;
    respelled(&mut cases)?;
    dishonest_signers(&mut cases)?;
    Ok(cases.sheet)
}

fn good(cases: &mut Cases<'_>, construction: Construction) -> Result<()> {
    let frames = [
        goose(1, 0),
        goose(1, 1),
        sv(0),
        traffic::routed_goose(1),
        traffic::routed_sv(1),
        phasors(1),
    ];
    let wire = Plan { construction, ..PLAN }.sign(&frames)?;
    let name = format!("{construction}, GOOSE and SV inline, then R-GOOSE, R-SV and C37.118");
    cases.add(construction.name(), &name, &wire)?;

    // The routed streams' proofs above are detached already, as they always are.
    let wire = Plan { construction, challenge: true, ..DETACHED }.sign(&frames[1..3])?;
    let name = format!("{construction}, GOOSE and SV detached, with a challenge and its answer");
    cases.add(&format!("{construction}-detached"), &name, &wire)
}

fn inline_failures(cases: &mut Cases<'_>, construction: Construction) -> Result<()> {
    let signed = Parts::of(Plan { construction, ..PLAN }.sign(&[goose(1, 0), goose(2, 0)])?);
    // The extension starts where the frame ended, and the trip is the byte before.
    let end = goose(1, 0).len();
    let last = signed.good(1)[0].frame.len() - 1;
    let altered = [
        signed.flipped(1, "bad-proof", end - 1, 1),
        signed.flipped(1, "bad-proof", end + ELAPSED, 1),
        signed.flipped(1, "bad-proof", end + SLOT, 2),
        signed.flipped(1, "bad-proof", end + SLOT - 2, 1),
        signed.flipped(1, "bad-proof", last, 1),
        signed.good(1),
        signed.judged(1, "replayed"),
        signed.judged(0, "replayed"),
    ];
    let name = format!(
        "{construction}, another trip, time and slot, a slot out of range and an altered proof, \
         then the genuine event twice and the one before it"
    );
    cases.add(&format!("{construction}-altered"), &name, &signed.with(&altered))
}

fn detached_failures(cases: &mut Cases<'_>, construction: Construction) -> Result<()> {
    let signed = Parts::of(Plan { construction, ..DETACHED }.sign(&[0, 1, 2, 3].map(sv))?);
    let altered = signed.flipped(0, "unsigned", sv(0).len() - 1, 1);
    let mut bad_proof = signed.judged(1, "bad-proof");
    bad_proof[0].frame[150] ^= 1;
    let mut version_1 = signed.judged(2, "unsigned");
    version_1[0].frame[RECORD + 5] = 1;
    let wire = signed.with(&[altered, bad_proof, version_1, signed.good(3)]);
    let name = format!(
        "{construction}, an altered frame, an altered proof and a proof in version 1, then a genuine pair"
    );
    cases.add(&format!("{construction}-altered-detached"), &name, &wire)
}

fn mixed_versions(cases: &mut Cases<'_>) -> Result<()> {
    let signed = Parts::of(Plan { construction: Compact, ..PLAN }.sign(&[sv(0)])?);
    let end = sv(0).len();
    let claiming = |version, form, verdict| {
        signed.changed(0, verdict, |sent| {
            sent.frame[end + VERSION] = version;
            sent.frame[end + FORM] = form;
        })
    };
    let wire = signed.with(&[
        claiming(1, 4, "malformed"),
        claiming(1, 5, "malformed"),
        claiming(2, 3, "version"),
        claiming(2, 6, "version"),
        claiming(3, 5, "version"),
        claiming(1, 1, "bad-proof"),
        claiming(1, 3, "bad-proof"),
        claiming(2, 4, "bad-proof"),
        signed.good(0),
    ]);
    let name = "a compact proof as version and form 1 4, 1 5, 2 3, 2 6, 3 5, 1 1, 1 3 and 2 4, then as it was";
    cases.add("mixed-versions", name, &wire)
}

fn changes(cases: &mut Cases<'_>) -> Result<()> {
    let plan = Plan { construction: Compact, changes: &[Auto, Fast, Compact], ..PLAN };
    let wire = plan.sign(&[0, 1, 2, 3].map(sv))?;
    let signed = Parts::of(wire.clone());
    let forms = [0, 1, 2, 3].map(|index| signed.form(index));
    let expected = [Form::Compact, Form::Winternitz, Form::Fast, Form::Compact];
    ensure!(forms == expected.map(Some), "forms: {forms:?}");

    let millis = wire.last().context("nothing was sent")?.millis;
    let replays = (0..4).flat_map(|index| signed.judged(index, "replayed"));
    let wire: Vec<_> =
        wire.into_iter().chain(replays.map(|sent| Sent { millis, ..sent })).collect();
    let name = "one run under compact, Winternitz, fast and compact, then each frame again";
    cases.add("changes", name, &wire)?;

    let end = sv(0).len();
    let under_setup_of = |index, other| {
        let number = signed.good(other)[0].frame[end + NUMBER];
        signed.changed(index, "bad-proof", |sent| sent.frame[end + NUMBER] = number)
    };
    let wire = signed.with(&[
        under_setup_of(1, 2),
        under_setup_of(2, 1),
        under_setup_of(2, 3),
        under_setup_of(3, 0),
        signed.flipped(2, "bad-proof", end + FORM, 1),
        signed.good(2),
    ]);
    let name = "Winternitz under a fast setup, fast under a Winternitz and a compact one, compact \
                under another compact one, and fast as form 5, then as it was";
    cases.add("wrong-setup", name, &wire)
}

/// Has the signer sign its first setup again, after a change to its body.
fn change_setup(parts: &mut Parts, change: impl FnOnce(&mut [u8])) -> Result<()> {
    parts.setups.truncate(1);
    let record = &mut parts.setups[0].frame[RECORD..];
    let mut body = Setup::parse(record)?.1.to_vec();
    change(&mut body);
    record.copy_from_slice(&signed(&body, P256)?);
    Ok(())
}

fn expired(cases: &mut Cases<'_>) -> Result<()> {
    let mut signed = Parts::of(Plan { construction: Fast, ..PLAN }.sign(&[sv(0), sv(1)])?);
    change_setup(&mut signed, |body| {
        let at = lifetime_at(body);
        body[at..at + 4].copy_from_slice(&100_000_u32.to_be_bytes());
    })?;
    let wire = signed.with(&[signed.good(0), signed.judged(1, "expired")]);
    cases.add("expired", "a frame just at the end of its setup's lifetime", &wire)
}

/// The first frame, with another compact proof in its extension.
fn with_proof(parts: &Parts, verdict: &'static str, proof: &[u8]) -> Vec<Sent> {
    parts.changed(0, verdict, |sent| {
        let start = sent.frame.len() - CompactKey::PROOF_LEN;
        sent.frame[start..].copy_from_slice(proof);
    })
}

fn respelled(cases: &mut Cases<'_>) -> Result<()> {
    let signed = Parts::of(Plan { construction: Compact, ..PLAN }.sign(&[sv(0)])?);
    let frame = &signed.good(0)[0].frame;
    let others = rogue::respelled(&frame[frame.len() - CompactKey::PROOF_LEN..]);
    let mut messages = others.map(|(_, proof)| with_proof(&signed, "bad-proof", &proof)).to_vec();
    messages.push(signed.good(0));
    let name = "a compact proof with L added to S and with four wrong values of x, then as it was";
    cases.add("compact-respelled", name, &signed.with(&messages))
}

fn dishonest_signers(cases: &mut Cases<'_>) -> Result<()> {
    // The frame has no tags, so all its bytes are covered, and it comes as its setup is made.
    let message = [&Sha256::digest(sv(0))[..], &[0; 4]].concat();
    let mut add = |file, name, key: Point, proofs: &[(Point, &'static str)]| {
        let mut signed = Parts::of(Plan { construction: Compact, ..PLAN }.sign(&[sv(0)])?);
        change_setup(&mut signed, |body| {
            let start = body.len() - 32;
            body[start..].copy_from_slice(&key.encoded());
        })?;
        let frame =
            |&(r, verdict)| with_proof(&signed, verdict, &rogue::prove(key, r, 0, &message));
        cases.add(file, name, &signed.with(&proofs.iter().map(frame).collect::<Vec<_>>()))
    };
    let proofs = [(NEUTRAL, "bad-proof"), (rogue::MIXED, "bad-proof"), (BASE, "delivered")];
    add(
        "compact-small-r",
        "an R of small order, one of mixed order, then a sound one",
        BASE,
        &proofs,
    )?;
    let forgery = [(BASE, "bad-proof")];
    add("compact-small-key", "a signed key of small order", NEUTRAL, &forgery)?;
    add("compact-long-key", "a signed key with p added to its y", LONG_NEUTRAL, &forgery)
}
