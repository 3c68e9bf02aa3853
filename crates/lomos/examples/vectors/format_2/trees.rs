//! Proofs under a fast tree and a compact key, and the ways in which they can be wrong.

use anyhow::{Context, Result};
use lomos_core::{Commitment, CompactKey, FastTree};
use rand_core::Rng;

use super::rogue::{self, BASE, LONG_NEUTRAL, MIXED, NEUTRAL, ORDER_2, SIGNED_NEUTRAL};
use crate::{Sheet, flipped, hex, rng};

const TRIP: &[u8] = b"trip";
/// The last has the length of a frame's message.
const MESSAGES: [(&str, &[u8]); 3] = [
    ("four bytes", TRIP),
    ("no bytes", b""),
    ("36 bytes", b"a hash of 32 bytes, and then a time."),
];

/// The vectors, and the commitments of the first tree and the first key.
pub fn sheet() -> Result<(Sheet, [Commitment; 2])> {
    let mut cases = Cases::default();
    let fast = fast(&mut cases)?;
    tall_fast(&mut cases)?;
    let compact = compact(&mut cases)?;
    dishonest_signers(&mut cases)?;
    Ok((cases.sheet, [fast, compact]))
}

#[derive(Default)]
struct Cases {
    sheet: Sheet,
    kind: &'static str,
    tree: Vec<(&'static str, String)>,
}

impl Cases {
    /// Goes on with a tree that has drawn these bytes: its secret, and then any seed.
    fn start(&mut self, kind: &'static str, height: u8, drawn: &[u8], root: &[u8]) {
        let (secret, seed) = drawn.split_at(drawn.len().min(32));
        self.kind = kind;
        self.tree = vec![
            ("tree", kind.into()),
            ("height", height.to_string()),
            ("secret", hex(secret)),
            ("seed", hex(seed)),
            ("root", hex(root)),
        ];
    }

    fn add(&mut self, name: &str, message: &[u8], proof: &[u8], result: &str) {
        let mut fields = self.tree.clone();
        fields.extend([("message", hex(message)), ("proof", hex(proof))]);
        if let ("ok", Some(slot)) = (result, proof.first_chunk()) {
            fields.push(("next", (u32::from_be_bytes(*slot) + 1).to_string()));
        }
        self.sheet.add(&format!("{}, {name}", self.kind), &fields, result);
    }

    /// Failures that both constructions share, from a proof of [`TRIP`] at height 2.
    fn damaged(&mut self, proof: &[u8]) {
        let last = proof.len() - 1;
        self.add("another message", b"stay", proof, "bad-proof");
        self.add("a zero byte appended", b"trip\0", proof, "bad-proof");
        self.add("another slot", TRIP, &flipped(proof, 3), "bad-proof");
        self.add("a changed R", TRIP, &flipped(proof, 4), "bad-proof");
        self.add("a byte too few", TRIP, &proof[..last], "proof-length");
        self.add("a byte too many", TRIP, &[proof, &[0]].concat(), "proof-length");
        self.add("no slot", TRIP, &proof[..3], "proof-length");
        self.add("just past the end", TRIP, &4_u32.to_be_bytes(), "out-of-range");
        self.add("the highest slot", TRIP, &[0xFF; 4], "out-of-range");
    }
}

fn drawn<const N: usize>(seed: u64) -> [u8; N] {
    let mut bytes = [0; N];
    rng(seed).fill_bytes(&mut bytes);
    bytes
}

fn fast(cases: &mut Cases) -> Result<Commitment> {
    let mut tree = FastTree::new(2, &mut rng(4))?;
    cases.start("fast", 2, &drawn::<48>(4), tree.commitment().root());
    let buffer = &mut [0; FastTree::proof_len(2)];
    for (name, message) in MESSAGES {
        let proof = tree.prove(message, buffer)?;
        cases.add(name, message, proof, "ok");
        if message == TRIP {
            cases.damaged(proof);
            cases.add("a changed last chain", TRIP, &flipped(proof, 579), "bad-proof");
            cases.add("a changed sibling", TRIP, &flipped(proof, proof.len() - 1), "bad-proof");
            // An address has only the low 16 bits of the slot.
            cases.add("65,536 added to the slot", TRIP, &flipped(proof, 1), "out-of-range");
        }
    }
    let long: Vec<u8> = (0..=250).cycle().take(1005).collect();
    let name = "a digest of two BLAKE3 chunks, in the last slot";
    cases.add(name, &long, tree.prove(&long, buffer)?, "ok");
    Ok(tree.commitment())
}

/// Both bytes of an address's index count here.
fn tall_fast(cases: &mut Cases) -> Result<()> {
    let mut tree = FastTree::new(10, &mut rng(5))?;
    cases.start("fast", 10, &drawn::<48>(5), tree.commitment().root());
    let buffer = &mut [0; FastTree::proof_len(10)];
    while tree.position() < 0x2A5 {
        tree.prove(b"", buffer)?;
    }
    cases.add("a slot above 255", TRIP, tree.prove(TRIP, buffer)?, "ok");
    Ok(())
}

fn compact(cases: &mut Cases) -> Result<Commitment> {
    let mut key = CompactKey::new(2, &mut rng(6))?;
    cases.start("compact", 2, &drawn::<32>(6), key.commitment().root());
    let buffer = &mut [0; CompactKey::PROOF_LEN];
    for (name, message) in MESSAGES {
        let proof = key.prove(message, buffer)?;
        cases.add(name, message, proof, "ok");
        if message == TRIP {
            cases.damaged(proof);
            cases.add("a changed S", TRIP, &flipped(proof, 36), "bad-proof");
            for (name, proof) in rogue::respelled(proof) {
                cases.add(name, TRIP, &proof, "bad-proof");
            }
        }
    }
    cases.add("the last slot", TRIP, key.prove(TRIP, buffer)?, "ok");
    Ok(key.commitment())
}

/// No secret gives these keys, so they test verifiers only.
fn dishonest_signers(cases: &mut Cases) -> Result<()> {
    const HEIGHT: u8 = 16;
    cases.start("compact", HEIGHT, &[], &BASE.encoded());
    for (name, r, slot, result) in [
        ("the base point as key and R", BASE, 0xFFFF, "ok"),
        ("a signed slot past the end", BASE, 0x10000, "out-of-range"),
        ("the neutral element as R", NEUTRAL, 0, "bad-proof"),
        ("the neutral element as R, with p added to its y", LONG_NEUTRAL, 0, "bad-proof"),
        ("the neutral element as R, with a sign", SIGNED_NEUTRAL, 0, "bad-proof"),
        ("an R of mixed order that passes only with a cofactor", MIXED, 0, "bad-proof"),
    ] {
        cases.add(name, TRIP, &rogue::prove(BASE, r, slot, TRIP), result);
    }

    cases.start("compact", HEIGHT, &[], &MIXED.encoded());
    for (name, r, is_even, result) in [
        ("a key of mixed order whose small part drops out", BASE, true, "ok"),
        ("a key of mixed order that passes only with a cofactor", BASE, false, "bad-proof"),
        ("a key and an R of mixed order whose small parts cancel", MIXED, false, "ok"),
        ("an R of order 2 for which the equation holds", ORDER_2, false, "bad-proof"),
    ] {
        let suits = |&slot: &u32| rogue::has_even_challenge(MIXED, r, slot, TRIP) == is_even;
        let slot = (0..1 << HEIGHT).find(suits).context("no slot suits")?;
        cases.add(name, TRIP, &rogue::prove(MIXED, r, slot, TRIP), result);
    }

    // With no part of large order in the key, this one proof fits any message.
    let forgery = rogue::prove(NEUTRAL, BASE, 0, TRIP);
    let keys = [
        ("the neutral element as key", NEUTRAL.encoded()),
        ("the neutral element as key, with p added to its y", LONG_NEUTRAL.encoded()),
        ("the neutral element as key, with a sign", SIGNED_NEUTRAL.encoded()),
        ("a key of order 2", ORDER_2.encoded()),
    ];
    for (name, key) in keys.into_iter().chain(rogue::other_bad_keys()) {
        cases.start("compact", HEIGHT, &[], &key);
        cases.add(name, TRIP, &forgery, "malformed");
    }
    Ok(())
}
