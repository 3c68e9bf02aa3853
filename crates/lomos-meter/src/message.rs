//! A message, in the form that each construction takes.

use lomos_core::Bits;
use lomos_hash::Kernel;

/// A message of any number of bits.
#[derive(Clone, Copy, Debug)]
pub struct Message<'a> {
    pub(crate) bits: Bits<'a>,
    bytes: &'a [u8],
}

impl<'a> Message<'a> {
    /// The first `bits` bits of `bytes`, or `None` if it has fewer. The constructions of format 2
    /// take whole bytes, and so cover all of the last one.
    pub fn new(bytes: &'a [u8], bits: usize) -> Option<Self> {
        Some(Self { bits: Bits::new(bytes, bits)?, bytes: bytes.get(..bits.div_ceil(8))? })
    }

    /// What a stream proves of a frame in format 2: its SHA-256, and four bytes for its time.
    /// Signer and verifier each compute it, so both timings include the hash.
    pub(crate) fn statement(self) -> [u8; 36] {
        let mut statement = [0; 36];
        statement[..32].copy_from_slice(&Kernel::current().hash(&[self.bytes]));
        statement
    }
}
