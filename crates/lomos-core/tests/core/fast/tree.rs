//! The signer: its proofs, its steps and its storage.

use lomos_core::{Error, FastTree, KnownNodes};
use lomos_hash::Kernel;

use super::reference::Reference;
use super::{all_proofs, root_of};
use crate::{Finite, rng};

#[test]
fn every_slot_proves_once_as_the_reference_does_on_every_path() {
    let reference = Reference::new(5, &mut rng(1));
    for kernel in Kernel::available() {
        kernel.select();
        let mut tree = FastTree::new(5, &mut rng(1)).unwrap();
        assert_eq!(tree.commitment().root(), reference.root());
        let root = root_of(&tree);
        let mut known = KnownNodes::default();
        let mut buffer = [0; FastTree::proof_len(5)];
        for slot in 0..32 {
            let message = vec![slot as u8; (slot * slot * 4) as usize];
            assert_eq!((tree.position(), tree.remaining()), (slot, 32 - slot));
            let proof = tree.prove(&message, &mut buffer).unwrap();
            assert_eq!(proof, reference.prove(slot as usize, &message));
            assert_eq!(root.verify(&message, proof), Ok(slot));
            assert_eq!(root.verify_with(&mut known, &message, proof), Ok(slot));
        }
        assert_eq!(tree.prove(b"one more", &mut buffer), Err(Error::Exhausted));
    }
}

#[test]
fn a_renewed_tree_built_in_steps_is_a_fresh_tree() {
    let fresh = all_proofs(FastTree::new(6, &mut rng(2)).unwrap(), b"trip");
    // The least step, steps that do not fill the lanes, and one of several batches.
    for blocks in [0, 3300, 5500, 20_000] {
        let mut used = FastTree::new(6, &mut rng(3)).unwrap();
        used.prove(b"x", &mut [0; 1024]).unwrap();
        let mut building = used.renew(&mut rng(2)).unwrap();
        assert!(!building.step(blocks));
        while !building.step(blocks) {}
        assert!(all_proofs(building.finish(), b"trip") == fresh, "{blocks} blocks a step");
    }
}

#[test]
fn a_tree_in_borrowed_storage_keeps_to_its_part_and_wipes_it() {
    const LEN: usize = FastTree::storage_len(2);
    let mut storage = [0xEE; LEN + 16];
    let tree = FastTree::start(2, &mut storage, &mut rng(4)).unwrap().finish();
    assert_eq!(format!("{tree:?}"), "FastTree { height: 2, position: 0, .. }");
    let on_the_heap = FastTree::new(2, &mut rng(4)).unwrap();
    assert!(all_proofs(tree, b"trip") == all_proofs(on_the_heap, b"trip"));
    assert!(storage[..LEN].iter().all(|&byte| byte == 0));
    assert_eq!(storage[LEN..], [0xEE; 16]);
}

#[test]
fn a_short_buffer_spends_no_slot() {
    let mut tree = FastTree::new(1, &mut rng(5)).unwrap();
    assert_eq!(tree.prove(b"x", &mut [0; 595]), Err(Error::ShortBuffer { needed: 596 }));
    assert_eq!(tree.remaining(), 2);
}

#[test]
fn a_tree_needs_a_height_in_range_enough_storage_and_entropy() {
    for height in [0, 17, 255] {
        assert_eq!(FastTree::storage_len(height), 0);
        assert_eq!(FastTree::new(height, &mut rng(6)).unwrap_err(), Error::Height);
    }
    let needed = FastTree::storage_len(3);
    let error = FastTree::start(3, vec![0; needed - 1], &mut rng(6)).unwrap_err();
    assert_eq!(error, Error::ShortBuffer { needed });
    // The secret takes 32 bytes, and the seed 16.
    for len in [31, 47] {
        assert_eq!(FastTree::new(1, &mut Finite(&[9; 48][..len])).unwrap_err(), Error::Entropy);
    }
    let enough_for_one = &mut Finite(&[9; 48]);
    let tree = FastTree::new(1, enough_for_one).unwrap();
    assert_eq!(tree.renew(enough_for_one).unwrap_err(), Error::Entropy);
}
