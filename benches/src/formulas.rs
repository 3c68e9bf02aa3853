//! Real Tri-leaf trees and proofs beside the formulas in section VII of the LoMoS paper.
//!
//! The paper counts the 32-byte values that go into hashes. To count them here, the root of a real
//! tree is computed again, from its nonces and from each of its proofs, by plain code that keeps a
//! tally. A count stands only if that code reaches the real root.

use anyhow::{Context, Result, ensure};
use getrandom::SysRng;
use lomos_core::{Bits, Setup, TriLeafTree};
use lomos_hash::{Kernel, Midstate};
use lomos_meter::{Construction, Samples};
use serde::Serialize;

type Hash = [u8; 32];

const HEIGHT: u8 = 12;
const LEAVES: usize = 1 << HEIGHT;

/// One message length, with 32-byte hashes in a tree of 4,096 leaves.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Counts {
    /// The message length `m`.
    pub bits: usize,
    /// The least, the mean and the most bytes of a proof, over a whole tree.
    pub proof_bytes: [f64; 3],
    /// The paper's best and worst case, `32 (3 (m + 2) + log l ∓ log (m + 2))`.
    pub paper_proof_bytes: [f64; 2],
    /// The share of proofs whose hashes lie within those two.
    pub within: f64,
    /// Values hashed to build the tree.
    pub setup: usize,
    /// The paper's `8 l - 2`.
    pub paper_setup: usize,
    /// The mean of the values hashed to verify a proof.
    pub verify: f64,
    /// The paper's `4 (m + 2) + 2 log l`.
    pub paper_verify: usize,
}

struct Tally {
    seeded: Midstate,
    values: usize,
}

impl Tally {
    fn hash(&mut self, role: u8, level: u8, index: usize, values: &[Hash]) -> Hash {
        self.values += values.len();
        let index = (index as u64).to_be_bytes();
        let parts = [values.as_flattened(), &[role, level], &index[3..]];
        Kernel::current().hash_after(&self.seeded, &parts)
    }

    /// The leaf above a triple in which the `opened` places hold nonces and the rest digests.
    fn leaf(&mut self, index: usize, mut triple: [Hash; 3], opened: &[usize]) -> Hash {
        for &symbol in opened {
            triple[symbol] = self.hash(1, 0, 3 * index + symbol, &[triple[symbol]]);
        }
        self.hash(2, 0, index, &triple)
    }

    fn root(&mut self, mut first: usize, mut nodes: Vec<Hash>, siblings: &[Hash]) -> Option<Hash> {
        let mut siblings = siblings.iter().copied();
        for level in 1..=HEIGHT {
            if first % 2 == 1 {
                nodes.insert(0, siblings.next()?);
            }
            if nodes.len() % 2 == 1 {
                nodes.push(siblings.next()?);
            }
            first /= 2;
            let pairs = nodes.chunks(2).zip(first..);
            nodes = pairs.map(|(pair, index)| self.hash(3, level, index, pair)).collect();
        }
        nodes.pop()
    }
}

/// Builds a tree, uses all of it on random messages of 1 to 256 `bits`, and counts.
pub fn count(bits: usize) -> Result<Counts> {
    let mut storage = vec![0; TriLeafTree::<32>::storage_len(HEIGHT)];
    let mut tree = TriLeafTree::<32, _>::start(HEIGHT, &mut storage[..], &mut SysRng)?.finish();
    let key = ed25519_dalek::SigningKey::from_bytes(&[0; 32]);
    let mut record = [0; 256];
    let setup = Setup::new(&[]).with(tree.commitment());
    let record = setup.sign::<ed25519_dalek::Signature>(&key, &mut record)?;
    // The seed and the root follow the header, the hash width and the height.
    let &[seed, root, ..] = record[19..].as_chunks::<32>().0 else { anyhow::bail!("no root") };
    let tally = || Tally { seeded: Kernel::current().midstate(&seed), values: 0 };

    let mut sizes = Samples::default();
    let mut hashed = Samples::default();
    let mut proof = vec![0; TriLeafTree::<32>::max_proof_len(HEIGHT, bits)];
    for _ in 0..Construction::TriLeaf32.capacity(HEIGHT, bits) {
        let mut message = [0; 32];
        let first = tree.position() as usize;
        getrandom::fill(&mut message)?;
        let proof = tree.prove(Bits::new(&message, bits).context("too many bits")?, &mut proof)?;
        let (triples, siblings) = proof[4..].as_chunks().0.split_at(3 * (bits + 2));
        let inner = (0..bits).map(|bit| usize::from(message[bit / 8] >> (7 - bit % 8) & 1));
        let symbols = [2].into_iter().chain(inner).chain([2]);
        let mut tally = tally();
        let opened = triples.as_chunks().0.iter().zip(symbols).zip(first..);
        let leaves =
            opened.map(|((&triple, symbol), at)| tally.leaf(at, triple, &[symbol])).collect();
        ensure!(tally.root(first, leaves, siblings) == Some(root), "a proof missed the root");
        sizes.push(proof.len() as f64);
        hashed.push(tally.values as f64);
    }

    // Dropping the tree would wipe the nonces, which are at the start of its storage.
    std::mem::forget(tree);
    let nonces = storage.as_chunks().0.as_chunks().0[..LEAVES].iter().zip(0..);
    let mut tally = tally();
    let leaves = nonces.map(|(&triple, at)| tally.leaf(at, triple, &[0, 1, 2])).collect();
    ensure!(tally.root(0, leaves, &[]) == Some(root), "the nonces missed the root");

    let opened = bits + 2;
    let height = usize::from(HEIGHT);
    let [best, worst] = [-1.0, 1.0]
        .map(|sign| 32.0 * ((3 * opened + height) as f64 + sign * (opened as f64).log2()));
    let within = sizes.0.iter().filter(|&&size| (best..=worst).contains(&(size - 4.0))).count();
    Ok(Counts {
        bits,
        proof_bytes: [sizes.quantile(0.0), sizes.mean(), sizes.quantile(1.0)],
        paper_proof_bytes: [best, worst],
        within: within as f64 / sizes.0.len() as f64,
        setup: tally.values,
        paper_setup: 8 * LEAVES - 2,
        verify: hashed.mean(),
        paper_verify: 4 * opened + 2 * height,
    })
}
