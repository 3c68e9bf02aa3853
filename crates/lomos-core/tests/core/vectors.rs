//! The checked-in tree vectors. They are here so that they also run wherever the core is tested.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io::Write;
use std::path::Path;

use lomos_core::{Bits, Error, TriLeafTree, WinternitzTree};
use rand_core::{TryCryptoRng, TryRng};

use crate::{tri_leaf_root, winternitz_root};

type Vector<'a> = BTreeMap<&'a str, &'a str>;

fn bytes(vector: &Vector<'_>, field: &str) -> Vec<u8> {
    let text = vector[field];
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
        .collect()
}

/// Gives a tree the secret and the seed that a vector states.
struct Stated(Vec<u8>);

impl TryCryptoRng for Stated {}

impl TryRng for Stated {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        rand_core::utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        rand_core::utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, out: &mut [u8]) -> Result<(), Infallible> {
        out.copy_from_slice(self.0.drain(..out.len()).as_slice());
        Ok(())
    }
}

/// Checks the vectors of one tree. Its good ones are the tree's proofs, in order.
fn check(
    vectors: &[Vector<'_>],
    root: &[u8],
    mut prove: impl FnMut(Bits<'_>, &mut [u8]) -> Vec<u8>,
    verify: impl Fn(Bits<'_>, &[u8]) -> Result<u32, Error>,
) {
    for vector in vectors {
        let name = vector["name"];
        let message = bytes(vector, "message");
        let proof = bytes(vector, "proof");
        let message = Bits::new(&message, vector["bits"].parse().unwrap()).unwrap();
        let expected = match vector["result"] {
            "ok" => Ok(vector["next"].parse().unwrap()),
            "out-of-range" => Err(Error::OutOfRange),
            "proof-length" => Err(Error::ProofLength),
            "bad-proof" => Err(Error::BadProof),
            other => panic!("{name}: unknown result {other}"),
        };
        assert_eq!(root, bytes(vector, "root"), "{name}");
        assert_eq!(verify(message, &proof), expected, "{name}");
        assert!(expected.is_err() || prove(message, &mut vec![0; proof.len()]) == proof, "{name}");
    }
}

fn check_tri_leaf<const N: usize>(vectors: &[Vector<'_>], height: u8, entropy: &mut Stated) {
    let mut tree = TriLeafTree::<N>::new(height, entropy).unwrap();
    let commitment = tree.commitment();
    let root = tri_leaf_root::<N>(tree.commitment());
    let prove = |message: Bits<'_>, out: &mut [u8]| tree.prove(message, out).unwrap().to_vec();
    check(vectors, commitment.root(), prove, |message, proof| Ok(root.verify(message, proof)?.end));
}

fn check_winternitz(vectors: &[Vector<'_>], height: u8, entropy: &mut Stated) {
    let mut tree = WinternitzTree::new(height, entropy).unwrap();
    let commitment = tree.commitment();
    let root = winternitz_root(tree.commitment());
    let prove = |message: Bits<'_>, out: &mut [u8]| tree.prove(message, out).unwrap().to_vec();
    check(vectors, commitment.root(), prove, |message, proof| Ok(root.verify(message, proof)? + 1));
}

#[test]
fn trees_reproduce_the_good_vectors_and_refuse_the_others_for_the_stated_reason() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    // Cargo adds this file to every package that it makes.
    if package.join("Cargo.toml.orig").exists() {
        // The test harness would swallow `eprintln!`.
        _ = writeln!(std::io::stderr(), "skipped: a published package has no vectors folder");
        return;
    }
    let text = std::fs::read_to_string(package.join("../../vectors/trees.txt")).unwrap();
    let mut vectors = Vec::<Vector<'_>>::new();
    for (field, value) in text.lines().filter_map(|line| line.split_once(" =")) {
        if field == "name" {
            vectors.push(vectors.last().cloned().unwrap_or_default());
        }
        vectors.last_mut().unwrap().insert(field, value.trim());
    }

    let trees: Vec<_> = vectors.chunk_by(|one, next| one["secret"] == next["secret"]).collect();
    assert_eq!(trees.len(), 3);
    for vectors in trees {
        let first = &vectors[0];
        let seed = bytes(&vectors[0], "seed");
        let check = match (first["tree"], seed.len()) {
            ("tri-leaf", 16) => check_tri_leaf::<16>,
            ("tri-leaf", _) => check_tri_leaf::<32>,
            _ => check_winternitz,
        };
        let entropy = &mut Stated([bytes(first, "secret"), seed].concat());
        check(vectors, first["height"].parse().unwrap(), entropy);
    }
}
