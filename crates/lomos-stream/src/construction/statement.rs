//! What a proof signs.

use lomos_core::Bits;

use super::position::Place;

/// What a signer states about one frame.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Statement {
    /// It is a retransmission of the setup's baseline.
    Short(ShortMessage),
    /// Its covered bytes have this hash, and it arrived so many microseconds into the setup's life.
    Digest { frame_hash: [u8; 32], elapsed: u32 },
}

/// A retransmission in a few bits: its tick, and then how far its sqNum is past the baseline's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ShortMessage {
    pub(crate) tick: u16,
    pub(super) sq_num_difference: u16,
    bytes: [u8; 4],
    pub(super) bit_len: usize,
}

impl ShortMessage {
    /// Returns `None` if the tick does not fit in `tick_bits`, which is 1 to 16.
    pub(crate) fn new(tick: u16, tick_bits: u8, sq_num_difference: u16) -> Option<Self> {
        // The tick has a fixed width, or the bits could be split into another tick and difference.
        if u32::from(tick) >> tick_bits != 0 {
            return None;
        }
        let difference_bits = u16::BITS - sq_num_difference.leading_zeros();
        let bit_len = u32::from(tick_bits) + difference_bits;
        let value = u32::from(tick) << difference_bits | u32::from(sq_num_difference);
        let bytes = (value << (u32::BITS - bit_len)).to_be_bytes();
        Some(Self { tick, sq_num_difference, bytes, bit_len: bit_len as usize })
    }

    pub(super) fn bits(&self) -> Option<Bits<'_>> {
        Bits::new(&self.bytes, self.bit_len)
    }
}

/// The length of [`digest_message`]. It is too long for a Tri-leaf tree to take as a short message,
/// so neither kind of statement can pass for the other.
const DIGEST_LEN: usize = 44;
pub(super) const DIGEST_BITS: usize = 8 * DIGEST_LEN;

/// The bytes of a [`Statement::Digest`] in format 1. They take in the signer's place in both trees,
/// so that frames keep their order from one tree to the other.
pub(super) fn digest_message(frame_hash: &[u8; 32], elapsed: u32, at: Place) -> [u8; DIGEST_LEN] {
    let numbers = [elapsed, at.offset, at.slot].map(u32::to_be_bytes);
    let mut message = [0; DIGEST_LEN];
    message[..32].copy_from_slice(frame_hash);
    message[32..].copy_from_slice(numbers.as_flattened());
    message
}

/// The same in format 2. Its setups have one tree, which signs the slot by itself.
pub(super) fn format_2_message(frame_hash: &[u8; 32], elapsed: u32) -> [u8; 36] {
    let mut message = [0; 36];
    message[..32].copy_from_slice(frame_hash);
    message[32..].copy_from_slice(&elapsed.to_be_bytes());
    message
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_message_is_the_tick_and_then_the_difference_without_leading_zeros() {
        let bits = |tick, difference| {
            ShortMessage::new(tick, 8, difference).map(|short| (short.bytes, short.bit_len))
        };
        assert_eq!(bits(0xA5, 0), Some(([0xA5, 0, 0, 0], 8)));
        assert_eq!(bits(0xA5, 0b101), Some(([0xA5, 0b1010_0000, 0, 0], 11)));
        assert_eq!(bits(0x100, 0), None);
    }
}
