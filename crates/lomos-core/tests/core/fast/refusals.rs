//! What a forger can try with a genuine proof.

use lomos_core::{Error, FastRoot, FastTree, KnownNodes};
use lomos_hash::{CHAINS, Kernel, TreeKey};
use rand_core::Rng;

use super::{all_proofs, root_of};
use crate::rng;

/// The one answer of a verifier with no nodes, and of one that has just accepted `genuine`.
fn verdict(root: &FastRoot, genuine: &[u8], message: &[u8], proof: &[u8]) -> Result<u32, Error> {
    let mut known = KnownNodes::default();
    root.verify_with(&mut known, b"trip", genuine).unwrap();
    let verdict = root.verify(message, proof);
    assert_eq!(root.verify_with(&mut known, message, proof), verdict);
    verdict
}

fn proved(seed: u64) -> (FastRoot, Vec<Vec<u8>>) {
    let tree = FastTree::new(3, &mut rng(seed)).unwrap();
    (root_of(&tree), all_proofs(tree, b"trip"))
}

#[test]
fn every_altered_byte_of_a_proof_is_refused() {
    let (root, proofs) = proved(10);
    // The last accepted proof is this one, its sibling's, and one from the tree's other half.
    for genuine in [5, 4, 0].map(|slot| &proofs[slot]) {
        assert_eq!(verdict(&root, genuine, b"trip", &proofs[5]), Ok(5));
        for at in 0..proofs[5].len() {
            let mut altered = proofs[5].clone();
            altered[at] ^= 1 << (at % 8);
            assert!(verdict(&root, genuine, b"trip", &altered).is_err(), "byte {at}");
        }
    }
}

#[test]
fn a_proof_holds_for_no_other_message_slot_or_tree() {
    let (root, proofs) = proved(11);
    let proof = &proofs[2];
    for message in [&b""[..], b"tri", b"trap", b"trip\0"] {
        assert_eq!(verdict(&root, proof, message, proof), Err(Error::BadProof));
    }
    for slot in (0..8_u32).filter(|&slot| slot != 2) {
        let moved = [&slot.to_be_bytes(), &proof[4..]].concat();
        assert_eq!(verdict(&root, proof, b"trip", &moved), Err(Error::BadProof));
    }
    assert_eq!(verdict(&root, proof, b"trip", &proved(12).1[2]), Err(Error::BadProof));
}

#[test]
fn a_proof_has_one_length_and_a_slot_inside_the_tree() {
    let (root, proofs) = proved(13);
    let proof = &proofs[0];
    let padded = [proof, &[0; 40][..]].concat();
    for len in (0..padded.len()).filter(|&len| len != proof.len()) {
        assert_eq!(verdict(&root, proof, b"trip", &padded[..len]), Err(Error::ProofLength));
    }
    // An address holds 16 bits of the slot, so slot 65,536 would hash as slot 0 does.
    for slot in [8, 1 << 16, u32::MAX] {
        let moved = [&slot.to_be_bytes(), &proof[4..]].concat();
        assert_eq!(verdict(&root, proof, b"trip", &moved), Err(Error::OutOfRange));
    }
}

// Anyone can take a revealed value further along its chain. That would forge a proof for any
// message whose digits are all at least as high.
#[test]
fn no_other_message_has_values_that_all_follow_from_a_revealed_proof() {
    let mut drawn = [0; 48];
    rng(14).fill_bytes(&mut drawn);
    let key = TreeKey::new(drawn.last_chunk().unwrap());
    let mut chains = [[[[0; 16]; 16]; CHAINS]];
    let secret = drawn.first_chunk().unwrap();
    Kernel::current().blake3().grow_chains(&key, secret, 0, &mut chains, &mut [[0; 16]]);
    let digits = |message: u8| -> Vec<usize> {
        let proofs = all_proofs(FastTree::new(1, &mut rng(14)).unwrap(), &[message]);
        let values = proofs[0][20..].chunks(16).zip(&chains[0]);
        values.map(|(value, chain)| chain.iter().position(|link| link == value).unwrap()).collect()
    };
    let all: Vec<_> = (0..64).map(digits).collect();
    for (at, revealed) in all.iter().enumerate() {
        assert_eq!(revealed.iter().sum::<usize>(), 15 * CHAINS - 185);
        let follows = |other: &&Vec<usize>| other.iter().zip(revealed).all(|(new, old)| new >= old);
        assert_eq!(all.iter().filter(follows).count(), 1, "message {at}");
    }
}
