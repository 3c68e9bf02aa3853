//! Signed captures, as they were sent and as a network or a forger might leave them.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use lomos_capture::Recorder;
use lomos_goose::{Frame, Ports};
use lomos_keys::Algorithm::{self, Ed25519, P256};
use lomos_stream::{Claim, Construction, Form, Placement};
use sha2::{Digest, Sha256};

use crate::traffic::{self, VLAN, goose, phasors, sv, under};
use crate::wire::{EPOCH, PLAN, Plan, Sent, lifetime_at, signed_with_byte};
use crate::{ALGORITHMS, Sheet, hex, key_file};

pub const DETACHED: Plan = Plan { placement: Placement::Detached, ..PLAN };

pub struct Cases<'a> {
    pub folder: &'a Path,
    /// Where the captures go, inside that folder.
    pub subfolder: &'a str,
    pub sheet: Sheet,
    pub key: Algorithm,
}

impl Cases<'_> {
    pub fn add(&mut self, file: &str, name: &str, wire: &[Sent]) -> Result<()> {
        let file = format!("{}/{file}.pcap", self.subfolder);
        let mut recorder = Recorder::new(Vec::new())?;
        let mut verdicts = Vec::new();
        let mut restored = Vec::new();
        for (number, sent) in (1..).zip(wire) {
            recorder.write((EPOCH * 1000 + sent.millis) * 1_000_000, &sent.frame)?;
            verdicts.extend(sent.verdict.map(|verdict| format!("{number}:{verdict}")));
            if let (Some("delivered"), Some(original)) = (sent.verdict, &sent.original) {
                restored.push(format!("{number}:{}", hex(&Sha256::digest(original)[..8])));
            }
        }
        fs::write(self.folder.join(&file), recorder.into_inner())?;
        let fields =
            [("key", key_file(self.key)), ("capture", file), ("restored", restored.join(" "))];
        self.sheet.add(name, &fields, &verdicts.join(" "));
        Ok(())
    }
}

/// A signed capture taken apart: its setups, and each message after its detached proof.
pub struct Parts {
    pub setups: Vec<Sent>,
    messages: Vec<Vec<Sent>>,
}

impl Parts {
    pub fn of(wire: Vec<Sent>) -> Self {
        let (setups, rest): (Vec<_>, Vec<_>) = wire.into_iter().partition(|sent| sent.is_record(1));
        let messages = rest.split_inclusive(|sent| sent.verdict.is_some());
        Self { setups, messages: messages.map(<[Sent]>::to_vec).collect() }
    }

    /// The setups and then `messages`, with a clock that does not step back.
    pub fn with(&self, messages: &[Vec<Sent>]) -> Vec<Sent> {
        let setups = self.setups.iter().map(|sent| Sent { millis: 0, ..sent.clone() });
        let (mut wire, mut clock): (Vec<_>, _) = (setups.chain(messages.concat()).collect(), 0);
        for sent in &mut wire {
            clock = sent.millis.max(clock);
            sent.millis = clock;
        }
        wire
    }

    /// A message whose last frame is changed, and what must become of it.
    pub fn changed(
        &self,
        index: usize,
        verdict: &'static str,
        change: impl Fn(&mut Sent),
    ) -> Vec<Sent> {
        let mut message = self.messages[index].clone();
        for sent in message.iter_mut().filter(|sent| sent.verdict.is_some()) {
            sent.verdict = Some(verdict);
            change(sent);
        }
        message
    }

    pub fn flipped(&self, index: usize, verdict: &'static str, at: usize, mask: u8) -> Vec<Sent> {
        self.changed(index, verdict, |sent| sent.frame[at] ^= mask)
    }

    pub fn judged(&self, index: usize, verdict: &'static str) -> Vec<Sent> {
        self.changed(index, verdict, |_| {})
    }

    pub fn good(&self, index: usize) -> Vec<Sent> {
        self.messages[index].clone()
    }

    pub fn form(&self, index: usize) -> Option<Form> {
        let frame = Frame::parse(&self.messages[index][0].frame, &Ports::default()).ok()?;
        Some(Claim::peek(&frame)?.1.form)
    }
}

pub fn write(folder: &Path) -> Result<()> {
    let cases = &mut Cases { folder, subfolder: "captures", sheet: Sheet::default(), key: P256 };
    good(cases)?;
    inline_failures(cases)?;
    setup_failures(cases)?;
    detached_failures(cases)?;
    cases.sheet.save(1, &folder.join("captures.txt"))
}

fn good(cases: &mut Cases<'_>) -> Result<()> {
    for algorithm in ALGORITHMS.into_iter().rev() {
        let wire = Plan { algorithm, ..PLAN }.sign(&[goose(1, 0), goose(1, 1), goose(2, 0)])?;
        cases.key = algorithm;
        cases.add(
            &format!("goose-{algorithm}"),
            &format!("GOOSE inline under {algorithm}"),
            &wire,
        )?;
    }
    let wire = Plan { construction: Construction::TriLeaf, ..PLAN }.sign(&[sv(0)])?;
    cases.add("tri-leaf-digest", "SV by a Tri-leaf digest, in fragments", &wire)?;
    let wire =
        Plan { challenge: true, ..DETACHED }.sign(&[sv(0), sv(1)].map(|sv| under(&VLAN, &sv)))?;
    cases.add("detached", "SV in a VLAN, detached, with a challenge and its answer", &wire)?;

    let mut reserved = sv(5);
    reserved[18..22].copy_from_slice(&[0x80, 0x03, 0x12, 0x34]);
    let framings = [
        under(&[0x88, 0xA8, 0, 9], &under(&VLAN, &sv(1))),
        under(&VLAN, &traffic::with_hsr(&sv(2))),
        traffic::with_snap(&sv(3)),
        traffic::with_prp(&sv(4)),
        [&reserved[..], b"end"].concat(),
    ];
    let name = "two VLAN tags, HSR, LLC/SNAP, PRP, and Reserved fields with a trailer";
    cases.add("framings", name, &PLAN.sign(&framings)?)?;
    let runs = [PLAN.sign(&[sv(0)])?, Plan { run: 2, ..PLAN }.sign(&[sv(1)])?];
    cases.add("two-runs", "a signer that restarts", &runs.concat())?;
    let mut wire = PLAN.sign(&[sv(0)])?;
    wire.sort_by_key(|sent| sent.verdict.is_none());
    cases.add("late-setup", "a frame that is held for its setup", &wire)?;

    let routed = [traffic::routed_goose(1), traffic::routed_sv(1), phasors(1)];
    cases.add("routed", "R-GOOSE over IPv4, R-SV over IPv6, and C37.118", &PLAN.sign(&routed)?)?;
    let mut wire = PLAN.sign(&[phasors(1)])?;
    wire.iter_mut().for_each(|sent| traffic::route(&mut sent.frame));
    wire.sort_by_key(|sent| sent.is_record(4));
    cases.add("router", "C37.118 after a router, ahead of its proof", &wire)?;
    let mut wire = PLAN.sign(&[1, 2].map(traffic::fragmented_phasors).concat())?;
    wire.remove(wire.iter().rposition(|sent| sent.verdict.is_some()).unwrap_or_default());
    wire.iter_mut().rev().filter(|sent| sent.verdict.is_some()).take(1).for_each(|sent| {
        sent.verdict = Some("incomplete");
    });
    cases.add(
        "ip-fragments",
        "a datagram in IP fragments, then one that lacks a fragment",
        &wire,
    )?;

    let signed = Parts::of(PLAN.sign(&traffic::fragmented_phasors(1))?);
    let mut again = signed.judged(0, "incomplete");
    again.retain(|sent| sent.verdict.is_some());
    let wire = signed.with(&[signed.good(0), again, signed.good(1)]);
    cases.add("ip-fragment-twice", "a second copy of an IP fragment", &wire)?;
    let other_ttl = signed.changed(1, "incomplete", |sent| {
        sent.frame[22] = 1;
        traffic::set_ipv4_checksum(&mut sent.frame);
    });
    let wire = signed.with(&[signed.judged(0, "incomplete"), other_ttl]);
    cases.add("ip-fragments-differ", "IP fragments with different TTLs", &wire)?;

    let mut wire = PLAN.sign(&[phasors(1)])?;
    wire.retain(|sent| sent.verdict.is_some());
    wire[0].frame[12..14].copy_from_slice(&[0x86, 0xDD]);
    wire[0].verdict = Some("malformed");
    cases.add("ip-version", "an IPv4 packet under the EtherType of IPv6", &wire)?;

    let mut counted = traffic::with_prp(&sv(0));
    let size_at = counted.len() - 3;
    counted[size_at] += 4;
    let mut wire = PLAN.sign(&[under(&VLAN, &counted)])?;
    for sent in wire.iter_mut().filter(|sent| sent.verdict.is_some()) {
        sent.frame.drain(12..16);
        sent.original = Some(counted.clone());
    }
    cases.add(
        "prp-untagged",
        "a PRP size that counts a VLAN tag which has been taken off",
        &wire,
    )?;

    let all =
        [&[goose(1, 0), goose(1, 1), goose(1, 2), goose(2, 0), sv(0)][..], &framings, &routed];
    let plain = |(frame, millis)| Sent { millis, frame, verdict: Some("unsigned"), original: None };
    let wire: Vec<_> = all.concat().into_iter().zip((0..).step_by(100)).map(plain).collect();
    cases.add("unsigned", "every kind of frame, unsigned", &wire)
}

fn inline_failures(cases: &mut Cases<'_>) -> Result<()> {
    let signed = Parts::of(PLAN.sign(&[goose(1, 0), goose(1, 1), goose(2, 0), goose(3, 0)])?);
    let forms = [0, 1, 2, 3].map(|index| signed.form(index));
    ensure!(forms[1..3] == [Form::TriLeafShort, Form::Winternitz].map(Some), "forms: {forms:?}");
    // The extension starts where the frame ended. The trip is the byte before, sqNum 18 before.
    let end = goose(1, 0).len();
    let altered = [
        signed.flipped(1, "bad-proof", end - 1, 1),
        signed.flipped(1, "bad-proof", end - 18, 2),
        signed.flipped(1, "bad-proof", end + 33, 1),
        signed.good(1),
    ];
    let name = "a retransmission with another trip, sqNum and tick, then the genuine one";
    cases.add("altered-short", name, &signed.with(&altered))?;
    let altered = [
        signed.flipped(2, "bad-proof", end - 1, 1),
        signed.flipped(2, "bad-proof", 11, 2),
        signed.flipped(2, "bad-proof", end + 2, 8),
        signed.flipped(2, "bad-proof", end + 35, 1),
        signed.flipped(2, "bad-proof", end + 39, 1),
        signed.good(2),
    ];
    let name =
        "an event with another trip, source, Reserved1, time and offset, then the genuine one";
    cases.add("altered-digest", name, &signed.with(&altered))?;
    let unreadable = [
        signed.flipped(1, "version", end + 6, 3),
        signed.flipped(1, "malformed", end + 7, 4),
        signed.flipped(1, "malformed", 24, 0x20),
        signed.flipped(1, "unsigned", 21, 1),
        signed.flipped(1, "no-setup", 5, 2),
    ];
    let name = "version 2, an unknown form, no gocbRef, a wrong CRC, and another destination";
    cases.add("unreadable", name, &signed.with(&unreadable))?;

    let order = [
        signed.good(1),
        signed.judged(1, "replayed"),
        signed.good(3),
        signed.judged(2, "replayed"),
    ];
    cases.add("replayed", "a frame twice, and a frame after a later one", &signed.with(&order))?;
    let order = [signed.good(2), signed.judged(1, "replayed")];
    cases.add("across-trees", "a retransmission after the next event", &signed.with(&order))?;

    let signed = Parts::of(PLAN.sign(&[sv(0), sv(1), sv(2)])?);
    let late = |index, verdict, by| signed.changed(index, verdict, |sent| sent.millis += by);
    let wire = signed.with(&[signed.good(0), late(1, "delivered", 1000), late(2, "stale", 1001)]);
    cases.add("stale", "frames withheld for 1,000 and 1,001 ms", &wire)?;

    let signed = Parts::of(PLAN.sign(&[traffic::with_prp(&sv(0))])?);
    let lan = signed.good(0)[0].frame.len() - 4;
    let again = signed.changed(0, "replayed", |sent| sent.millis += 500);
    let wire = signed.with(&[signed.good(0), signed.flipped(0, "duplicate", lan, 0x10), again]);
    cases.add("twin", "a PRP frame, its twin, and the same 500 ms later", &wire)
}

fn setup_failures(cases: &mut Cases<'_>) -> Result<()> {
    let mut signed = Parts::of(PLAN.sign(&[sv(0), sv(1)])?);
    signed.setups.truncate(1);
    cases.key = Ed25519;
    cases.add("untrusted", "another key", &signed.with(&[signed.judged(0, "untrusted-key")]))?;
    cases.key = P256;

    let setup = signed.setups[0].record().unwrap_or_default();
    // Of 64 s, 0x03D09000 microseconds, 0x9000 are left: less than the 100 ms to the second frame.
    let shorter = signed_with_byte(&setup, P256, lifetime_at(&setup), 0)?;
    let shorter = signed_with_byte(&shorter, P256, lifetime_at(&setup) + 1, 0)?;
    signed.setups[0].frame[20..].copy_from_slice(&shorter);
    let wire = signed.with(&[signed.good(0), signed.judged(1, "expired")]);
    cases.add("expired", "a frame after its setup's lifetime", &wire)?;

    signed.setups[0].frame[20 + lifetime_at(&setup)] = 1;
    let wire = signed.with(&[signed.judged(0, "no-setup")]);
    cases.add("forged-setup", "a setup that was altered", &wire)
}

fn detached_failures(cases: &mut Cases<'_>) -> Result<()> {
    let signed = Parts::of(DETACHED.sign(&[sv(0), sv(1), sv(2)])?);
    let mut bad_record = signed.judged(1, "bad-proof");
    bad_record[0].frame[200] ^= 1;
    let altered = signed.flipped(0, "unsigned", sv(0).len() - 1, 1);
    let wire = signed.with(&[altered, bad_record, signed.good(2), signed.judged(2, "replayed")]);
    cases.add(
        "altered-detached",
        "an altered frame, an altered proof, and a replay of both",
        &wire,
    )?;

    let signed = Parts::of(PLAN.sign(&[phasors(1)])?);
    let datagram = |verdict, at| {
        let mut sent = signed.flipped(0, verdict, at, 1).remove(1);
        traffic::set_ipv4_checksum(&mut sent.frame);
        sent
    };
    let mut message = signed.good(0);
    let forged = [
        ("unsigned", 29),
        ("unsigned", 35),
        ("unsigned", 60),
        ("malformed", 39),
        ("malformed", 45),
    ];
    message.splice(1..1, forged.map(|(verdict, at)| datagram(verdict, at)));
    let name = "another source, port, phasor, UDP length and frame size, then the genuine datagram";
    cases.add("altered-routed", name, &signed.with(&[message]))
}
