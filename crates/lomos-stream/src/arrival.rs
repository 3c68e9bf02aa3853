//! A frame that one of the two halves has in hand.

use alloc::vec::Vec;

use crate::Instant;

/// A fragment of an IP packet as it arrived, with its tag.
pub(crate) type Piece = (Vec<u8>, u64);

/// A frame in hand, or an IP packet reassembled from `pieces`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) pieces: &'a [Piece],
    /// The caller's name for the frame, which its outputs carry.
    pub(crate) tag: u64,
    pub(crate) at: Instant,
}

impl<'a> Arrival<'a> {
    /// A frame that came in one piece.
    pub(crate) fn new(bytes: &'a [u8], tag: u64, at: Instant) -> Self {
        Self { bytes, pieces: &[], tag, at }
    }

    pub(crate) fn is_reassembled(self) -> bool {
        !self.pieces.is_empty()
    }

    /// The frames as they arrived, each with its tag.
    pub(crate) fn frames(self) -> impl Iterator<Item = (&'a [u8], u64)> {
        let whole = (!self.is_reassembled()).then_some((self.bytes, self.tag));
        whole.into_iter().chain(self.pieces.iter().map(|(bytes, tag)| (&bytes[..], *tag)))
    }
}
