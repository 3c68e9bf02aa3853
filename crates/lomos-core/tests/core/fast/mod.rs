mod reference;

use lomos_core::{Error, FastRoot, FastTree, KnownNodes};
use lomos_hash::Kernel;
use reference::Reference;

use crate::{rng, through_setup};

fn root_of(tree: &FastTree) -> FastRoot {
    through_setup(tree.commitment(), |setup| setup.fast().unwrap())
}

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
