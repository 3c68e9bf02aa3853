//! A Merkle tree of Winternitz one-time keys, written once over its [`Hashes`].
//!
//! `sha256` makes it the tree of format 1, and `crate::fast` that of format 2. Both lay out a proof
//! like this:
//!
//! ```text
//! slot (4) | randomizer | 35 chain values | siblings, from the bottom level up
//! ```

mod root;
mod sha256;
mod tree;

use core::ops::RangeInclusive;

use lomos_hash::{CHAIN_LEN, CHAINS};
pub use root::WinternitzRoot;
pub use sha256::WinternitzTree;
pub(crate) use tree::{Hashes, Slots, Tree, wrap_tree};

use crate::Error;

pub(crate) const HEIGHTS: RangeInclusive<u8> = 1..=16;

pub(crate) type Hash = [u8; 16];

pub(crate) const fn storage_len(height: u8) -> usize {
    let slot = 16 * (CHAINS * CHAIN_LEN + 3);
    if height < *HEIGHTS.start() || height > *HEIGHTS.end() { 0 } else { slot << height }
}

pub(crate) const fn proof_len(height: u8) -> usize {
    4 + 16 * (1 + CHAINS + height as usize)
}

/// A proof that has the right shape for its tree, and is not yet verified.
pub(crate) struct Proof<'a> {
    pub(crate) slot: u32,
    pub(crate) randomizer: &'a Hash,
    pub(crate) values: &'a [Hash; CHAINS],
    /// One for each level of the tree.
    pub(crate) siblings: &'a [Hash],
}

impl<'a> Proof<'a> {
    #[inline]
    pub(crate) fn read(height: u8, proof: &'a [u8]) -> Result<Self, Error> {
        let (slot, rest) = proof.split_first_chunk().ok_or(Error::ProofLength)?;
        let slot = u32::from_be_bytes(*slot);
        // The sender chooses the slot, so it may lie outside the tree.
        if slot >= 1 << height {
            return Err(Error::OutOfRange);
        }
        // The signed height decides how far to climb, not the number of siblings sent.
        if proof.len() != proof_len(height) {
            return Err(Error::ProofLength);
        }
        let (randomizer, rest) = rest.as_chunks().0.split_first().ok_or(Error::ProofLength)?;
        let (values, siblings) = rest.split_first_chunk().ok_or(Error::ProofLength)?;
        Ok(Self { slot, randomizer, values, siblings })
    }
}
