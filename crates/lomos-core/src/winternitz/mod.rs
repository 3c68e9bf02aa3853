//! A tree of WOTS+ one-time keys: the XMSS tree of FIPS 205 SLH-DSA-SHA2-128s on layer 6, tree 0.
//!
//! ```text
//! slot (4) | randomizer | 35 chain values | siblings, from the bottom level up
//! ```

mod root;
mod tree;

use core::ops::RangeInclusive;

use lomos_hash::{CHAINS, Kernel};
pub use root::WinternitzRoot;
pub use tree::WinternitzTree;

use crate::hashing::{Public, truncate};

pub(crate) const HEIGHTS: RangeInclusive<u8> = 1..=16;

type Hash = [u8; 16];

const fn proof_len(height: u8) -> usize {
    4 + 16 * (1 + CHAINS + height as usize)
}

/// How far along each chain a digest's signature lies: its nibbles, then those of its checksum.
fn digits(digest: &Hash) -> [u8; CHAINS] {
    let mut digits = [0; CHAINS];
    for (pair, byte) in digits.as_chunks_mut().0.iter_mut().zip(digest) {
        *pair = [byte >> 4, byte & 15];
    }
    // Anyone can move along a chain and so raise a digit. That lowers the checksum, and nobody can
    // move back along its chains.
    let checksum: u16 = digits[..32].iter().map(|&digit| u16::from(15 - digit)).sum();
    digits[32..].copy_from_slice(&[8, 4, 0].map(|shift| (checksum >> shift & 15) as u8));
    digits
}

/// FIPS 205's compressed address: layer, tree, type and three words.
fn address(kind: u8, words: [u32; 3]) -> [u8; 22] {
    let mut address = [0; 22];
    address[0] = 6;
    address[9] = kind;
    address[10..].copy_from_slice(words.map(u32::to_be_bytes).as_flattened());
    address
}

/// The leaf of a slot: the hash of its chains' ends.
fn leaf(tree: &Public<16>, slot: usize, ends: &[Hash; CHAINS]) -> Hash {
    let address = address(1, [slot as u32, 0, 0]);
    truncate(Kernel::current().hash_after(&tree.seeded, &[&address, ends.as_flattened()]))
}

fn parent(tree: &Public<16>, level: u8, index: usize, children: &[Hash; 2]) -> Hash {
    let address = address(2, [0, level.into(), index as u32]);
    truncate(Kernel::current().hash_after(&tree.seeded, &[&address, children.as_flattened()]))
}
