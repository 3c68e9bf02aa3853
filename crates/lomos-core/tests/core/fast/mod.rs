//! The `fast` construction.

mod known_nodes;
mod reference;
mod refusals;
mod tree;

use lomos_core::{FastRoot, FastTree};

use crate::through_setup;

fn root_of<S: AsMut<[u8]>>(tree: &FastTree<S>) -> FastRoot {
    through_setup(tree.commitment(), |setup| setup.fast().unwrap())
}

/// A proof of `message` in each slot that is left.
fn all_proofs<S: AsMut<[u8]>>(mut tree: FastTree<S>, message: &[u8]) -> Vec<Vec<u8>> {
    (0..tree.remaining()).map(|_| tree.prove(message, &mut [0; 1024]).unwrap().to_vec()).collect()
}
