//! A root accepts a message and a proof only if its tree made that proof for that message.

use lomos_core::{Bits, Commitment, Setup, VerifiedSetup};
use lomos_sim::Key;

/// A message's length in bits (2), its bytes, and then a proof.
pub fn input(message: &[u8], bits: usize, proof: &[u8]) -> Vec<u8> {
    [&(bits as u16).to_be_bytes(), message, proof].concat()
}

/// Reads an [`input`] whose spare bits are zero, so that each case is written in one way.
pub fn read(input: &[u8]) -> Option<(Bits<'_>, &[u8])> {
    let (bits, rest) = input.split_first_chunk()?;
    let bits = usize::from(u16::from_be_bytes(*bits));
    let (message, proof) = rest.split_at_checked(bits.div_ceil(8))?;
    let spare = message.last().map_or(0, |last| last & !(0xFF << (8 * message.len() - bits)));
    Some((Bits::new(message, bits).filter(|_| spare == 0)?, proof))
}

pub fn verified(tree: Commitment) -> VerifiedSetup<'static> {
    let key = Key::new(1);
    let record = Setup::new(b"").with(tree).sign(&key, vec![0; 256].leak()).unwrap();
    VerifiedSetup::check(record, &key).unwrap()
}

/// Messages and their lengths in bits: raw ones, and ones that are proved by their digest.
pub const MESSAGES: [(&[u8], usize); 6] =
    [(&[0x80], 1), (&[0x5A, 0xC0], 10), (b"trip", 32), (b"", 0), (&[7; 16], 128), (&[7; 40], 320)];
