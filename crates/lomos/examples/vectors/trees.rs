//! Proofs under each tree, and the ways in which they can be wrong.

use anyhow::{Context, Result};
use lomos_core::{Bits, Commitment, TriLeafTree, WinternitzTree};
use rand_core::Rng;

use crate::{Sheet, flipped, hex, rng, with_byte};

const LONG: &[u8] = b"a message that is longer than any hash";

/// The vectors, and the commitments of the two trees with 16-byte hashes.
pub fn sheet() -> Result<(Sheet, [Commitment; 2])> {
    let mut sheet = Sheet::default();
    let trees = [tri_leaf::<16>(&mut sheet)?, winternitz(&mut sheet)?];
    tri_leaf::<32>(&mut sheet)?;
    Ok((sheet, trees))
}

/// Writes the vectors of one tree.
struct Cases<'s> {
    sheet: &'s mut Sheet,
    title: String,
    tree: Vec<(&'static str, String)>,
}

impl<'s> Cases<'s> {
    /// `seed` is that of the generator which the tree drew from.
    fn new(sheet: &'s mut Sheet, kind: &str, height: u8, seed: u64, tree: Commitment) -> Self {
        let mut drawn = vec![0; 32 + tree.root().len()];
        rng(seed).fill_bytes(&mut drawn);
        let title = format!("{kind} {}", tree.root().len());
        let tree = vec![
            ("tree", kind.into()),
            ("height", height.to_string()),
            ("secret", hex(&drawn[..32])),
            ("seed", hex(&drawn[32..])),
            ("root", hex(tree.root())),
        ];
        Self { sheet, title, tree }
    }

    fn good(&mut self, name: &str, message: (&[u8], usize), proof: &[u8], next: u32) {
        self.add(name, message, proof, Some(next), "ok");
    }

    fn bad(&mut self, name: &str, message: (&[u8], usize), proof: &[u8], reason: &str) {
        self.add(name, message, proof, None, reason);
    }

    fn add(
        &mut self,
        name: &str,
        message: (&[u8], usize),
        proof: &[u8],
        next: Option<u32>,
        result: &str,
    ) {
        let mut fields = self.tree.clone();
        fields.extend([("message", hex(message.0)), ("bits", message.1.to_string())]);
        fields.push(("proof", hex(proof)));
        fields.extend(next.map(|next| ("next", next.to_string())));
        self.sheet.add(&format!("{}, {name}", self.title), &fields, result);
    }

    /// Failures that both constructions share. `outside` is a position that is not in the tree.
    fn damaged(&mut self, message: (&[u8], usize), proof: &[u8], outside: u32) {
        let last = proof.len() - 1;
        self.bad(
            "another message",
            (&with_byte(message.0, 0, 0x20), message.1),
            proof,
            "bad-proof",
        );
        self.bad("a changed sibling", message, &flipped(proof, last), "bad-proof");
        self.bad("a changed first value", message, &flipped(proof, 4), "bad-proof");
        self.bad("a byte too few", message, &proof[..last], "proof-length");
        self.bad("a byte too many", message, &[proof, &[0]].concat(), "proof-length");
        self.bad("no position", message, &proof[..3], "proof-length");
        self.bad("just past the end", message, &outside.to_be_bytes(), "out-of-range");
        self.bad("the highest position", message, &[0xFF; 4], "out-of-range");
    }
}

fn tri_leaf<const N: usize>(sheet: &mut Sheet) -> Result<Commitment> {
    const HEIGHT: u8 = 9;
    let mut tree = TriLeafTree::<N>::new(HEIGHT, &mut rng(N as u64))?;
    let mut cases = Cases::new(sheet, "tri-leaf", HEIGHT, N as u64, tree.commitment());
    let mut good = |cases: &mut Cases<'_>, name, message: &[u8], bits| -> Result<Vec<u8>> {
        let mut buffer = vec![0; TriLeafTree::<N>::max_proof_len(HEIGHT, bits)];
        let proof = tree.prove(Bits::new(message, bits).context("too few bits")?, &mut buffer)?;
        cases.good(name, (message, bits), proof, tree.position());
        Ok(proof.to_vec())
    };
    good(&mut cases, "one bit", &[0x80], 1)?;
    let proof = good(&mut cases, "three bits", &[0xA0], 3)?;
    cases.bad("a bit appended", (&[0xA0], 4), &proof, "proof-length");
    cases.damaged((&[0xA0], 3), &proof, (1 << HEIGHT) - 4);
    // Leaves 2 to 5 have as many siblings as leaves 2 to 6, so the length stays right.
    let cropped = [&proof[..4 + 12 * N], &proof[4 + 15 * N..]].concat();
    cases.bad("cropped to two bits", (&[0x80], 2), &cropped, "bad-proof");
    if N == 16 {
        good(&mut cases, "32 bits", b"trip", 32)?;
        good(&mut cases, "the longest raw message", &LONG[..N], 8 * N)?;
    }
    let proof = good(&mut cases, "the shortest digested message", &LONG[..=N], 8 * N + 1)?;
    cases.bad("a digest for a longer message", (&LONG[..=N], 8 * N + 2), &proof, "bad-proof");
    cases.bad("a digest for a raw message", (&LONG[..N], 8 * N), &proof, "proof-length");
    cases.bad("a digest for no bits", (&[], 0), &proof, "bad-proof");
    Ok(tree.commitment())
}

fn winternitz(sheet: &mut Sheet) -> Result<Commitment> {
    const HEIGHT: u8 = 2;
    let mut tree = WinternitzTree::new(HEIGHT, &mut rng(1))?;
    let mut cases = Cases::new(sheet, "winternitz", HEIGHT, 1, tree.commitment());
    let messages: [(_, &[u8], _); 4] = [
        ("no bits", b"", 0),
        ("three bits", &[0xA0], 3),
        ("32 bits", b"trip", 32),
        ("a long message in the last slot", LONG, 8 * LONG.len()),
    ];
    for (name, message, bits) in messages {
        let mut buffer = [0; WinternitzTree::proof_len(HEIGHT)];
        let proof = tree.prove(Bits::new(message, bits).context("too few bits")?, &mut buffer)?;
        cases.good(name, (message, bits), proof, tree.position());
        if bits == 3 {
            cases.bad("a bit appended", (message, 4), proof, "bad-proof");
            cases.damaged((message, bits), proof, 1 << HEIGHT);
            cases.bad("another slot", (message, bits), &flipped(proof, 3), "bad-proof");
            cases.bad(
                "a changed checksum chain",
                (message, bits),
                &flipped(proof, 579),
                "bad-proof",
            );
        }
    }
    Ok(tree.commitment())
}
