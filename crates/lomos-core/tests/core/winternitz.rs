use lomos_core::{Bits, Error, WinternitzTree};
use lomos_hash::Kernel;
use rand_core::Rng;
use slh_dsa::{Sha2_128s, SigningKey};

use crate::{rng, winternitz_root};

#[test]
fn the_root_equals_that_of_slh_dsa_from_the_same_seeds() {
    let mut source = rng(5);
    let mut secret = [0; 32];
    let mut seed = [0; 16];
    source.fill_bytes(&mut secret);
    source.fill_bytes(&mut seed);
    let oracle = SigningKey::<Sha2_128s>::slh_keygen_internal(&secret[..16], &secret[16..], &seed);
    let tree = WinternitzTree::new(9, &mut rng(5)).unwrap();
    assert_eq!(tree.commitment().root(), &oracle.to_bytes()[48..]);
}

#[test]
fn every_slot_proves_once_on_every_path() {
    for kernel in Kernel::available() {
        kernel.select();
        let mut tree = WinternitzTree::new(4, &mut rng(6)).unwrap();
        let root = winternitz_root(tree.commitment());
        let mut buffer = [0; WinternitzTree::proof_len(4)];
        for slot in 0..16 {
            let message = vec![slot as u8; slot as usize * 37];
            assert_eq!((tree.position(), tree.remaining()), (slot, 16 - slot));
            assert_eq!(
                root.verify(&message[..], tree.prove(&message[..], &mut buffer).unwrap()),
                Ok(slot)
            );
        }
        assert_eq!(tree.prove(b"one more", &mut buffer), Err(Error::Exhausted));
    }
}

#[test]
fn any_change_to_a_proof_or_message_is_refused() {
    let mut tree = WinternitzTree::new(3, &mut rng(7)).unwrap();
    let root = winternitz_root(tree.commitment());
    let proof = tree.prove(b"trip", &mut [0; 1024]).unwrap().to_vec();
    for at in 0..proof.len() {
        let mut altered = proof.clone();
        altered[at] ^= 1 << (at % 8);
        assert!(root.verify(b"trip", &altered).is_err(), "byte {at}");
        assert_eq!(root.verify(b"trip", &proof[..at]), Err(Error::ProofLength));
    }
    assert_eq!(root.verify(b"trap", &proof), Err(Error::BadProof));
    // The last bit of "p" is zero, so only the length tells these apart.
    assert_eq!(root.verify(Bits::new(b"trip", 31).unwrap(), &proof), Err(Error::BadProof));
    assert_eq!(
        root.verify(b"trip", &[&[0, 0, 0, 8], &proof[4..]].concat()),
        Err(Error::OutOfRange)
    );
}

#[test]
fn a_short_buffer_spends_no_slot() {
    let mut tree = WinternitzTree::new(1, &mut rng(8)).unwrap();
    assert_eq!(tree.prove(b"x", &mut [0; 595]), Err(Error::ShortBuffer { needed: 596 }));
    assert_eq!(tree.remaining(), 2);
}

#[test]
fn a_renewed_tree_built_in_steps_is_a_fresh_tree() {
    let mut used = WinternitzTree::new(3, &mut rng(9)).unwrap();
    used.prove(b"x", &mut [0; 1024]).unwrap();
    let mut building = used.renew(&mut rng(10)).unwrap();
    assert!(!building.step(1));
    let mut renewed = building.finish();
    let mut fresh = WinternitzTree::new(3, &mut rng(10)).unwrap();
    assert_eq!(renewed.prove(b"y", &mut [0; 1024]), fresh.prove(b"y", &mut [0; 1024]));
}
