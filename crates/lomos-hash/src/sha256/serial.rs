//! SHA-256 of one input.

use super::rounds::INITIAL;
use crate::{Kernel, Midstate};

impl Kernel {
    /// Absorbs `prefix`, padded with zeros to one block.
    pub fn midstate<const N: usize>(self, prefix: &[u8; N]) -> Midstate {
        const { assert!(N <= 64) };
        let mut block = [0; 64];
        block[..N].copy_from_slice(prefix);
        let mut state = INITIAL;
        self.compress(&mut state, &[block]);
        Midstate(state)
    }

    /// SHA-256 of the concatenated `parts`.
    pub fn hash(self, parts: &[&[u8]]) -> [u8; 32] {
        self.finish(INITIAL, 0, parts)
    }

    /// SHA-256 of the block in `midstate`, then the concatenated `parts`.
    pub fn hash_after(self, midstate: &Midstate, parts: &[&[u8]]) -> [u8; 32] {
        self.finish(midstate.0, 64, parts)
    }

    fn finish(self, mut state: [u32; 8], mut total: u64, parts: &[&[u8]]) -> [u8; 32] {
        // Most inputs fit in this buffer with their padding, and so take one call to compress.
        const ROOM: usize = 192;
        let mut buffer = [[0; 64]; ROOM / 64 + 1];
        let mut filled = 0;
        for mut part in parts.iter().copied() {
            total += part.len() as u64;
            if filled + part.len() > ROOM {
                let (head, rest) = part.split_at(filled.next_multiple_of(64) - filled);
                buffer.as_flattened_mut()[filled..][..head.len()].copy_from_slice(head);
                self.compress(&mut state, &buffer[..filled.div_ceil(64)]);
                let (blocks, tail) = rest.as_chunks();
                self.compress(&mut state, blocks);
                buffer = [[0; 64]; _];
                filled = 0;
                part = tail;
            }
            buffer.as_flattened_mut()[filled..][..part.len()].copy_from_slice(part);
            filled += part.len();
        }
        buffer.as_flattened_mut()[filled] = 0x80;
        let last = (filled + 8) / 64;
        buffer[last][56..].copy_from_slice(&(total * 8).to_be_bytes());
        self.compress(&mut state, &buffer[..=last]);

        let mut digest = [0; 32];
        for (bytes, word) in digest.as_chunks_mut().0.iter_mut().zip(state) {
            *bytes = word.to_be_bytes();
        }
        digest
    }
}
