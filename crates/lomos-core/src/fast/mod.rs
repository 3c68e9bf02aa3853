//! The fast construction: the Winternitz tree over keyed BLAKE3, with digits of a constant sum.
//!
//! `lomos-hash` has the hashes and their addresses, and `crate::winternitz` the tree and its proof.

mod digits;
mod root;
mod tree;

use lomos_hash::TreeKey;
pub use root::{FastRoot, KnownNodes};
pub use tree::FastTree;

use crate::setup::FORMAT_2_HEIGHTS;
use crate::winternitz::{HEIGHTS, Hash};

// A hash's address has 16 bits for its slot, and `KnownNodes` has room for the tallest of `HEIGHTS`.
const _: () = assert!(*FORMAT_2_HEIGHTS.end() <= *HEIGHTS.end() && *HEIGHTS.end() <= 16);

/// What a verifier needs to know of a tree.
#[derive(Clone, Copy)]
struct FastPublic {
    height: u8,
    seed: Hash,
    key: TreeKey,
    root: Hash,
}

impl FastPublic {
    fn new(height: u8, seed: Hash, root: Hash) -> Self {
        Self { height, seed, key: TreeKey::new(&seed), root }
    }
}
