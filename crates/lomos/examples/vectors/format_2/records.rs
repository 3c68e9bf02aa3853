//! Setups and detached proofs of format 2, and records that mix the two formats.

use anyhow::Result;
use lomos_core::{Commitment, Setup};
use lomos_keys::Algorithm::{self, Ed25519, MlDsa65, P256};
use lomos_stream::Construction::{Compact, Fast};

use crate::captures::DETACHED;
use crate::records::{Cases, find, whole};
use crate::traffic::goose;
use crate::wire::{PLAN, Plan, signed, signed_with_byte};
use crate::{Sheet, flipped, key, with_byte};

const VERSION_AT: usize = 5;

/// `trees` are a fast tree and a compact key.
pub fn sheet(trees: [Commitment; 2]) -> Result<Sheet> {
    let mut cases = Cases { sheet: Sheet::default(), kind: "", key: P256, challenge: Vec::new() };
    let frames = [goose(1, 0)];
    let signers = [(Fast, P256), (Compact, Ed25519)];
    for ((construction, algorithm), tree) in signers.into_iter().zip(trees) {
        let wire = Plan { algorithm, construction, ..DETACHED }.sign(&frames)?;
        cases.key = algorithm;
        setups(&mut cases, construction.name(), &whole(&wire, 1)?, tree)?;
        detached(&mut cases, construction.name(), &whole(&wire, 4)?);
    }

    let wire = Plan { algorithm: MlDsa65, construction: Compact, ..PLAN }.sign(&frames)?;
    let fragments = find(&wire, 1)?;
    cases.kind = "setup";
    cases.key = MlDsa65;
    cases.parts("compact, in fragments of version 1", &fragments, "ok");
    let last = &fragments[fragments.len() - 1];
    cases.add("a fragment of version 2", &with_byte(last, VERSION_AT, 2), "version");

    cases.key = P256;
    mixed_formats(&mut cases, trees[0])?;
    Ok(cases.sheet)
}

fn setups(cases: &mut Cases, title: &str, setup: &[u8], tree: Commitment) -> Result<()> {
    cases.kind = "setup";
    let algorithm = cases.key;
    let mut add =
        |name, record: &[u8], result| cases.add(&format!("{title}, {name}"), record, result);
    let (parsed, body) = Setup::parse(setup)?;
    let construction = body.len() - 34;
    let height = construction + 1;
    add("good", setup, "ok");
    add("for the first such tree in trees.txt", &resigned(parsed.with(tree), algorithm)?, "ok");
    add("a changed construction", &flipped(setup, construction), "bad-signature");
    add("a changed height", &flipped(setup, height), "bad-signature");
    add("a changed root or key", &flipped(setup, body.len() - 1), "bad-signature");
    for (name, at, value, result) in [
        ("version 1", VERSION_AT, 1, "malformed"),
        ("version 3", VERSION_AT, 3, "version"),
        ("an unknown type", 6, 6, "version"),
        ("an unknown construction", construction, 6, "version"),
        ("height 0", height, 0, "malformed"),
        ("height 16", height, 16, "ok"),
        ("height 17", height, 17, "malformed"),
    ] {
        add(name, &signed_with_byte(setup, algorithm, at, value)?, result);
    }
    add("cut short", &body[..body.len() - 1], "malformed");
    Ok(())
}

fn resigned(setup: Setup<'_>, algorithm: Algorithm) -> Result<Vec<u8>> {
    let signer = key(algorithm);
    Ok(setup.with_key_id(signer.id().0).sign(&signer, &mut [0; 512])?.to_vec())
}

fn form_at(detached: &[u8]) -> usize {
    18 + usize::from(detached[17]) + 32
}

fn detached(cases: &mut Cases, title: &str, record: &[u8]) {
    cases.kind = "detached";
    let mut add =
        |name, record: &[u8], result| cases.add(&format!("{title}, {name}"), record, result);
    let form = form_at(record);
    add("good", record, "ok");
    // The header alone decides the rest, so the tree's proof is left off.
    let header = &record[..form + 33];
    add("version 1", &with_byte(header, VERSION_AT, 1), "malformed");
    add("version 3", &with_byte(header, VERSION_AT, 3), "version");
    add("a short message", &with_byte(header, form, 1), "version");
    add("an unknown form", &with_byte(header, form, 6), "version");
    add("cut inside its stamp", &record[..form + 28], "malformed");
}

fn mixed_formats(cases: &mut Cases, fast: Commitment) -> Result<()> {
    let wire = Plan { challenge: true, ..DETACHED }.sign(&[goose(1, 0)])?;
    let format_1 = whole(&wire, 1)?;
    cases.kind = "setup";
    let setup = resigned(Setup::parse(&format_1)?.0.with(fast), P256)?;
    cases.add("fast, with a context of format 1", &setup, "malformed");

    let format_2 = whole(&Plan { construction: Fast, ..PLAN }.sign(&[goose(1, 0)])?, 1)?;
    let setup = resigned(Setup::new(Setup::parse(&format_2)?.0.context()), P256)?;
    cases.add("format 1, with a context of format 2", &setup, "malformed");

    cases.kind = "detached";
    cases.add("form 3 in version 2", &with_byte(&whole(&wire, 4)?, VERSION_AT, 2), "version");
    cases.kind = "challenge";
    cases.challenge = whole(&wire, 3)?;
    cases.add("version 2", &with_byte(&cases.challenge, VERSION_AT, 2), "version");
    cases.kind = "answer";
    let answer = whole(&wire, 2)?;
    let body = with_byte(&answer[..answer.len() - 64], VERSION_AT, 2);
    cases.add("version 2", &signed(&body, P256)?, "version");
    Ok(())
}
