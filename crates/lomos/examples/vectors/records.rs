//! Every type of record, under each key algorithm that signs it.

use anyhow::{Context, Result};
use lomos_core::{Commitment, Setup};
use lomos_keys::Algorithm::{self, Ed25519, MlDsa65, P256};
use lomos_stream::Placement;

use crate::wire::{PLAN, Plan, Sent, lifetime_at, signed_with_byte};
use crate::{ALGORITHMS, Sheet, flipped, hex, key, key_file, traffic, with_byte};

pub struct Cases {
    pub sheet: Sheet,
    pub kind: &'static str,
    pub key: Algorithm,
    pub challenge: Vec<u8>,
}

impl Cases {
    pub fn add(&mut self, name: &str, record: &[u8], result: &str) {
        self.parts(name, &[record.into()], result);
    }

    pub fn parts(&mut self, name: &str, parts: &[Vec<u8>], result: &str) {
        let parts: Vec<_> = parts.iter().map(|part| hex(part)).collect();
        let mut fields = vec![("type", self.kind.into()), ("key", key_file(self.key))];
        fields.extend((self.kind == "answer").then(|| ("challenge", hex(&self.challenge))));
        fields.push(("record", parts.join(" ")));
        self.sheet.add(&format!("{}, {}, {name}", self.kind, self.key), &fields, result);
    }
}

/// The first record of a type, or its fragments if it has any.
pub fn find(wire: &[Sent], kind: u8) -> Result<Vec<Vec<u8>>> {
    let records: Vec<_> = wire.iter().filter_map(Sent::record).collect();
    let is_start =
        |record: &Vec<u8>| record[6] == kind || record[6..8] == [5, 0] && part(record)[6] == kind;
    let at = records.iter().position(is_start).context("no such record was sent")?;
    let count = if records[at][6] == 5 { records[at][8].into() } else { 1 };
    Ok(records[at..at + count].to_vec())
}

fn part(fragment: &[u8]) -> &[u8] {
    &fragment[9 + 8 * usize::from(fragment[8])..]
}

pub fn whole(wire: &[Sent], kind: u8) -> Result<Vec<u8>> {
    Ok(match &find(wire, kind)?[..] {
        [record] => record.clone(),
        fragments => fragments.iter().flat_map(|fragment| part(fragment)).copied().collect(),
    })
}

pub fn sheet(trees: [Commitment; 2]) -> Result<Sheet> {
    let mut cases = Cases { sheet: Sheet::default(), kind: "", key: P256, challenge: Vec::new() };
    for algorithm in ALGORITHMS {
        let plan = Plan { algorithm, placement: Placement::Detached, challenge: true, ..PLAN };
        let wire = plan.sign(&[traffic::goose(1, 0)])?;
        cases.key = algorithm;
        cases.challenge = whole(&wire, 3)?;
        for (kind, code) in [("setup", 1), ("answer", 2)] {
            let record = whole(&wire, code)?;
            cases.kind = kind;
            cases.add("good", &record, "ok");
            if algorithm != MlDsa65 || kind == "answer" {
                let in_body = record.len().min(30) - 1;
                cases.add("a changed field", &flipped(&record, in_body), "bad-signature");
            }
            if algorithm != MlDsa65 {
                cases.add(
                    "a changed signature",
                    &flipped(&record, record.len() - 9),
                    "bad-signature",
                );
                cases.add(
                    "a byte after the signature",
                    &[&record, &[0][..]].concat(),
                    "bad-signature",
                );
            }
        }
        match algorithm {
            P256 => {
                answers(&mut cases, &whole(&wire, 2)?);
                setups(&mut cases, &whole(&wire, 1)?, trees)?;
                unsigned_records(&mut cases, &whole(&wire, 4)?);
            }
            MlDsa65 => fragments(&mut cases, find(&wire, 1)?),
            _ => {}
        }
    }
    Ok(cases.sheet)
}

fn answers(cases: &mut Cases, answer: &[u8]) {
    cases.add("no echoes", &with_byte(answer, 31, 0), "malformed");
    cases.add("65 echoes", &with_byte(answer, 31, 65), "malformed");
    let genuine = cases.challenge.clone();
    for (name, at) in [("to another nonce", genuine.len() - 1), ("to another stream", 20)] {
        cases.challenge = flipped(&genuine, at);
        cases.add(name, answer, "no-echo");
    }
    cases.challenge = genuine;
}

fn setups(cases: &mut Cases, setup: &[u8], [tri_leaf, winternitz]: [Commitment; 2]) -> Result<()> {
    cases.kind = "setup";
    let signer = key(P256);
    let mut buffer = [0; 512];
    let known = Setup::new(Setup::parse(setup)?.0.context()).with_key_id(signer.id().0);
    let known = known.with(tri_leaf).with(winternitz).sign(&signer, &mut buffer)?;
    cases.add("for the 16-byte trees in trees.txt", known, "ok");

    let lifetime = lifetime_at(setup);
    let height = Setup::parse(setup)?.1.len() - 33;
    for (name, at, value, result) in [
        ("version 2", 5, 2, "version"),
        ("an unknown type", 6, 6, "malformed"),
        ("another algorithm", 17, Ed25519.code(), "bad-signature"),
        ("an unknown kind of stream", 18, 6, "malformed"),
        ("a tick over a second", lifetime + 4, 1, "malformed"),
        ("a tick of no bits", lifetime + 8, 0, "malformed"),
        ("a tick of 17 bits", lifetime + 8, 17, "malformed"),
        ("a Winternitz tree of height 17", height, 17, "malformed"),
    ] {
        cases.add(name, &signed_with_byte(setup, P256, at, value)?, result);
    }
    cases.add("cut short", &setup[..height], "malformed");
    cases.key = Ed25519;
    cases.add("signed by another key", setup, "untrusted-key");
    cases.key = P256;
    Ok(())
}

fn unsigned_records(cases: &mut Cases, detached: &[u8]) {
    let challenge = cases.challenge.clone();
    cases.kind = "challenge";
    cases.add("good", &challenge, "ok");
    cases.add("a byte too few", &challenge[..challenge.len() - 1], "malformed");
    cases.add("a byte too many", &[&challenge, &[0][..]].concat(), "malformed");
    cases.add("not a record", &flipped(&challenge, 0), "malformed");

    let form = 18 + usize::from(detached[17]) + 32;
    cases.kind = "detached";
    cases.add("good", detached, "ok");
    cases.add("a short message", &with_byte(detached, form, 1), "malformed");
    cases.add("an unknown form", &with_byte(detached, form, 4), "malformed");
    cases.add("cut inside its stamp", &detached[..form + 28], "malformed");
}

fn fragments(cases: &mut Cases, mut fragments: Vec<Vec<u8>>) {
    cases.kind = "setup";
    fragments.reverse();
    cases.parts("fragments in reverse", &fragments, "ok");
    let last = &fragments[0];
    cases.add("one fragment", last, "incomplete");
    cases.add("a fragment that fails its hash", &flipped(last, last.len() - 1), "malformed");
    cases.add("a fragment past the count", &with_byte(last, 7, last[8]), "malformed");
}
