//! The checked-in tree vectors. They are here so that they also run wherever the core is tested.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io::Write;
use std::path::Path;

use ed25519_dalek::{Signature, Signer, SigningKey};
use lomos_core::{Bits, Error, FastTree, KnownNodes, TriLeafTree, VerifiedSetup, WinternitzTree};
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

/// The position after a vector's proof, or why it is refused.
fn expected(vector: &Vector<'_>) -> Result<u32, Error> {
    match vector["result"] {
        "ok" => Ok(vector["next"].parse().unwrap()),
        "out-of-range" => Err(Error::OutOfRange),
        "proof-length" => Err(Error::ProofLength),
        "bad-proof" => Err(Error::BadProof),
        "malformed" => Err(Error::MalformedSetup),
        other => panic!("{}: unknown result {other}", vector["name"]),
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
        let expected = expected(vector);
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

fn read(file: &str) -> Option<String> {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    // Cargo adds this file to every package that it makes.
    if package.join("Cargo.toml.orig").exists() {
        // The test harness would swallow `eprintln!`.
        _ = writeln!(std::io::stderr(), "skipped: a published package has no vectors folder");
        return None;
    }
    Some(std::fs::read_to_string(package.join("../../vectors").join(file)).unwrap())
}

fn parse(text: &str) -> Vec<Vector<'_>> {
    let mut vectors = Vec::<Vector<'_>>::new();
    for (field, value) in text.lines().filter_map(|line| line.split_once(" =")) {
        if field == "name" {
            vectors.push(vectors.last().cloned().unwrap_or_default());
        }
        vectors.last_mut().unwrap().insert(field, value.trim());
    }
    vectors
}

#[test]
fn trees_reproduce_the_good_vectors_and_refuse_the_others_for_the_stated_reason() {
    let Some(text) = read("trees.txt") else { return };
    let vectors = parse(&text);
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

/// Checks the vectors of one construction of format 2, which has this `code` in a setup.
///
/// `verify` gives the slot. `sign` builds a tree, and gives its root and its proof in a slot.
fn check_format_2(
    (tree, code): (&str, u8),
    mut verify: impl FnMut(VerifiedSetup<'_>, &[u8], &[u8]) -> Result<u32, Error>,
    sign: impl Fn(u8, &mut Stated, u32, &[u8]) -> [Vec<u8>; 2],
) {
    let Some(text) = read("format-2/trees.txt") else { return };
    let signer = SigningKey::from_bytes(&[1; 32]);
    let mut reproduced = 0;
    for vector in parse(&text).iter().filter(|vector| vector["tree"] == tree) {
        let name = vector["name"];
        let height = vector["height"].parse().unwrap();
        let [secret, seed, root, message, proof] =
            ["secret", "seed", "root", "message", "proof"].map(|field| bytes(vector, field));
        let body = [&b"LoMoS\x02\x01"[..], &[0; 8 + 2], &[code, height], &seed, &root].concat();
        let record = [&body[..], &signer.sign(&body).to_bytes()].concat();
        let setup = VerifiedSetup::check::<Signature>(&record, &signer.verifying_key()).unwrap();
        let slot = verify(setup, &message, &proof);
        assert_eq!(slot.map(|slot| slot + 1), expected(vector), "{name}");
        if let (Ok(slot), false) = (slot, secret.is_empty()) {
            let entropy = &mut Stated([secret, seed].concat());
            assert_eq!(sign(height, entropy, slot, &message), [root, proof], "{name}");
            reproduced += 1;
        }
    }
    assert!(reproduced >= 4);
}

#[test]
fn fast_trees_reproduce_the_good_vectors_and_refuse_the_others_for_the_stated_reason() {
    let mut known = KnownNodes::default();
    let verify = |setup: VerifiedSetup<'_>, message: &[u8], proof: &[u8]| {
        let root = setup.fast()?;
        let result = root.verify(message, proof);
        assert_eq!(root.verify_with(&mut known, message, proof), result);
        result
    };
    check_format_2(("fast", 4), verify, |height, entropy, slot, message| {
        let mut tree = FastTree::new(height, entropy).unwrap();
        let mut proof = vec![0; FastTree::proof_len(height)];
        for _ in 0..=slot {
            tree.prove(message, &mut proof).unwrap();
        }
        [tree.commitment().root().to_vec(), proof]
    });
}

#[cfg(feature = "compact")]
#[test]
fn compact_keys_reproduce_the_good_vectors_and_refuse_the_others_for_the_stated_reason() {
    use lomos_core::{BaseTable, CompactKey, KeyTable, TableEntry};

    let storage = || vec![TableEntry::EMPTY; TableEntry::count(4)];
    let base = BaseTable::new(4, storage()).unwrap();
    let verify = |setup: VerifiedSetup<'_>, message: &[u8], proof: &[u8]| {
        let root = setup.compact()?;
        let result = root.verify(message, proof);
        let table = KeyTable::new(&root, 4, storage()).unwrap();
        assert_eq!(table.verify(&base, message, proof), result);
        result
    };
    check_format_2(("compact", 5), verify, |height, entropy, slot, message| {
        let mut key = CompactKey::new(height, entropy).unwrap();
        let mut proof = vec![0; CompactKey::PROOF_LEN];
        for _ in 0..=slot {
            key.prove(message, &mut proof).unwrap();
        }
        [key.commitment().root().to_vec(), proof]
    });
}
