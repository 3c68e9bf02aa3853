//! The paper's Tri-leaf tree.
//!
//! Each leaf holds three secret nonces, for `0`, `1` and `BREAK`. A message opens consecutive
//! leaves to `BREAK bits BREAK`, and shares its first `BREAK` with the message before it.
//!
//! ```text
//! offset (4) | randomizer, for a digest only | three values a leaf | siblings
//! ```
//!
//! A leaf's values are its digests in the order `0`, `1`, `BREAK`, with the nonce in place of the
//! opened one. Siblings go from the bottom level up, left before right.

mod root;
mod tree;

use core::ops::RangeInclusive;

pub use root::TriLeafRoot;
pub use tree::TriLeafTree;

use crate::Bits;

pub(crate) const HEIGHTS: RangeInclusive<u8> = 2..=22;
const BREAK: usize = 2;

/// Which leaves a message opens.
///
/// A message of 1 to `8 N` bits is opened as it is. Any other is opened as its `8 N`-bit digest
/// and one more `0`, the flag. The `BREAK`s fix the length, so no digest passes for a raw message.
/// No message opens zero bits, so two `BREAK`s in a row are never a proof.
#[derive(Clone, Copy)]
struct Span<const N: usize> {
    first: usize,
    leaves: usize,
    by_digest: bool,
}

impl<const N: usize> Span<N> {
    /// Returns `None` if the leaves do not all lie in the tree.
    fn new(first: usize, message_bits: usize, height: u8) -> Option<Self> {
        const { assert!(N == 16 || N == 32, "hashes have 16 or 32 bytes") };
        let by_digest = !(1..=8 * N).contains(&message_bits);
        let leaves = 2 + if by_digest { 8 * N + 1 } else { message_bits };
        (first.checked_add(leaves)? <= 1 << height).then_some(Self { first, leaves, by_digest })
    }

    fn last(self) -> usize {
        self.first + self.leaves - 1
    }

    fn proof_len(self, height: u8) -> usize {
        // A left sibling for each 1 in the first index, and a right one for each 0 in the last.
        let siblings = self.first.count_ones() + u32::from(height) - self.last().count_ones();
        4 + N * (usize::from(self.by_digest) + 3 * self.leaves + siblings as usize)
    }

    /// Calls `each` with the number of every leaf, counted from the first, and its symbol.
    #[inline(always)]
    fn symbols(self, bits: Bits<'_>, mut each: impl FnMut(usize, usize)) {
        each(0, BREAK);
        let mut leaf = 1;
        let mut open = |byte: u8, count: u8| {
            for bit in 0..count {
                each(leaf, usize::from(byte >> (7 - bit) & 1));
                leaf += 1;
            }
        };
        bits.whole_bytes().iter().for_each(|&byte| open(byte, 8));
        match bits.last_byte() {
            (&[byte], count) => open(byte, count),
            _ => open(0, self.by_digest.into()),
        }
        each(self.leaves - 1, BREAK);
    }
}
