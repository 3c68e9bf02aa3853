//! Remembered nodes change no verdict.

use std::sync::LazyLock;

use lomos_core::{Error, FastRoot, FastTree, KnownNodes, Setup, VerifiedSetup};
use proptest::prelude::*;

use super::{all_proofs, root_of};
use crate::{rng, seeded_cases};

/// Where a proof's siblings start.
const PATH: usize = 4 + 16 * 36;

/// Roots, each with a proof of `b"trip"` for every slot. The first two trees are drawn from the same
/// bytes, so the lower is a subtree of the higher.
static TREES: LazyLock<[(FastRoot, Vec<Vec<u8>>); 4]> = LazyLock::new(|| {
    [(4, 20), (3, 20), (4, 21), (1, 22)].map(|(height, seed)| {
        let tree = FastTree::new(height, &mut rng(seed)).unwrap();
        (root_of(&tree), all_proofs(tree, b"trip"))
    })
});

/// What is done to a genuine proof.
#[derive(Clone, Copy, Debug)]
enum Change {
    None,
    Message,
    /// A bit of the siblings, counted around them.
    SiblingBit(usize),
    /// The siblings from this level up are those of another slot.
    PathOf {
        slot: usize,
        level: usize,
    },
    Slot(u32),
    /// It is shown to another root.
    Root(usize),
}

fn change() -> impl Strategy<Value = Change> {
    prop_oneof![
        6 => Just(Change::None),
        1 => Just(Change::Message),
        2 => (0..512_usize).prop_map(Change::SiblingBit),
        2 => (0..16_usize, 0..4_usize).prop_map(|(slot, level)| Change::PathOf { slot, level }),
        1 => (0..17_u32).prop_map(Change::Slot),
        1 => (0..4_usize).prop_map(Change::Root),
    ]
}

proptest! {
    #![proptest_config(seeded_cases(128))]

    #[test]
    fn any_run_of_proofs_gets_the_verdicts_of_a_verifier_that_remembers_nothing(
        // Most are of one tree, or too little would be remembered.
        run in prop::collection::vec(
            (prop_oneof![4 => Just(0), 1 => 0..4_usize], 0..16_usize, change()),
            1..40,
        ),
    ) {
        let mut known = KnownNodes::default();
        for (tree, slot, change) in run {
            let (root, proofs) = &TREES[tree];
            let slot = slot % proofs.len();
            let mut root = root;
            let mut message = b"trip";
            let mut proof = proofs[slot].clone();
            let path_len = proof.len() - PATH;
            match change {
                Change::None => prop_assert_eq!(root.verify(message, &proof), Ok(slot as u32)),
                Change::Message => message = b"stay",
                Change::SiblingBit(bit) => proof[PATH + bit / 8 % path_len] ^= 1 << (bit % 8),
                Change::PathOf { slot, level } => {
                    let from = PATH + 16 * level % path_len;
                    proof[from..].copy_from_slice(&proofs[slot % proofs.len()][from..]);
                }
                Change::Slot(slot) => proof[..4].copy_from_slice(&slot.to_be_bytes()),
                Change::Root(other) => root = &TREES[other].0,
            }
            let verdict = root.verify_with(&mut known, message, &proof);
            prop_assert_eq!(verdict, root.verify(message, &proof));
        }
    }
}

#[test]
fn a_refused_proof_leaves_no_node_behind() {
    let (root, proofs) = &TREES[0];
    let mut known = KnownNodes::default();
    for _ in 0..2 {
        assert_eq!(root.verify_with(&mut known, b"stay", &proofs[3]), Err(Error::BadProof));
    }
    assert_eq!(root.verify_with(&mut known, b"trip", &proofs[2]), Ok(2));
}

#[test]
fn nodes_of_one_tree_vouch_for_nothing_in_a_taller_one_with_its_seed_and_root() {
    use ed25519_dalek::{Signature, Signer, SigningKey};
    let key = SigningKey::from_bytes(&[1; 32]);
    let tree = FastTree::new(3, &mut rng(23)).unwrap();
    let buffer = &mut [0; 256];
    let record = Setup::new(b"").with(tree.commitment()).sign::<Signature>(&key, buffer).unwrap();
    let mut body = record[..record.len() - 64].to_vec();
    let height = body.len() - 33;
    body[height] = 4;
    let record = [&body[..], &key.sign(&body).to_bytes()].concat();
    let setup = VerifiedSetup::check::<Signature>(&record, &key.verifying_key()).unwrap();
    let taller = setup.fast().unwrap();

    let root = root_of(&tree);
    let proof = &all_proofs(tree, b"trip")[0];
    let mut known = KnownNodes::default();
    assert_eq!(root.verify_with(&mut known, b"trip", proof), Ok(0));
    // Zeros are what is remembered above the lower tree's root.
    let longer = [proof, &[0; 16][..]].concat();
    assert_eq!(taller.verify_with(&mut known, b"trip", &longer), Err(Error::BadProof));
}
