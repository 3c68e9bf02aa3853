//! Keyed BLAKE3 of one input of any length: the digest of a message.

use core::ops::Range;

use super::dispatch::Serial;
use super::plain::{OneLane, Quads};
use super::rounds::{CHUNK_END, CHUNK_START, IV, KEYED_HASH, PARENT, ROOT};
use super::{Blake3, Hash, Role, bytes_of, words_of};

const BLOCK_LEN: usize = 64;
const CHUNK_LEN: usize = 1024;

/// A key or a chaining value.
type Half = [[u32; 4]; 2];

impl Blake3 {
    /// The digest of `message` in a slot of the tree with this seed and root, which are the key.
    /// A message of up to 44 bytes takes one compression.
    pub fn digest(
        self,
        seed: &Hash,
        root: &Hash,
        slot: u32,
        randomizer: &Hash,
        message: &[u8],
    ) -> Hash {
        let address = Role::Digest.at(0, 0, slot).to_le_bytes();
        let key = [words_of(seed), words_of(root)];
        let input = Input { lane: Serial(self), key, parts: [randomizer, message, &address] };
        let len = randomizer.len() + message.len() + address.len();
        bytes_of(input.subtree(0..len, ROOT)[0])
    }
}

/// The concatenated `parts`, to be hashed under `key`.
struct Input<'a> {
    lane: Serial,
    key: Half,
    parts: [&'a [u8]; 3],
}

impl Input<'_> {
    /// The chaining value of these bytes. `root` is the flag if they are the whole input, else 0.
    /// It recurses once for each doubling of the length past one chunk.
    fn subtree(&self, bytes: Range<usize>, root: u32) -> Half {
        if bytes.len() <= CHUNK_LEN {
            return self.chunk(bytes, root);
        }
        // The left side is the largest power of two that leaves something for the right.
        let middle = bytes.start + (1 << (bytes.len() - 1).ilog2());
        let [a, b] = self.subtree(bytes.start..middle, 0);
        let [c, d] = self.subtree(middle..bytes.end, 0);
        self.compress(self.key, &[a, b, c, d], 0, BLOCK_LEN, PARENT | root)
    }

    fn chunk(&self, bytes: Range<usize>, root: u32) -> Half {
        let counter = (bytes.start / CHUNK_LEN) as u64;
        let mut value = self.key;
        for start in bytes.clone().step_by(BLOCK_LEN) {
            let len = BLOCK_LEN.min(bytes.end - start);
            let first = if start == bytes.start { CHUNK_START } else { 0 };
            let last = if start + len == bytes.end { CHUNK_END | root } else { 0 };
            value = self.compress(value, &self.block(start), counter, len, first | last);
        }
        value
    }

    /// The block from byte `start` on, with zeros past the end of the input.
    fn block(&self, mut start: usize) -> Quads {
        let mut block = [[0; 16]; 4];
        let mut room = block.as_flattened_mut();
        for part in self.parts {
            let rest = part.get(start..).unwrap_or_default();
            let (filled, left) = room.split_at_mut(rest.len().min(room.len()));
            filled.copy_from_slice(&rest[..filled.len()]);
            room = left;
            start = start.saturating_sub(part.len());
        }
        block.each_ref().map(words_of)
    }

    fn compress(&self, value: Half, block: &Quads, counter: u64, len: usize, flags: u32) -> Half {
        let row = [counter as u32, (counter >> 32) as u32, len as u32, KEYED_HASH | flags];
        let [first, second, ..] = self.lane.compress_one(&[value[0], value[1], IV, row], block);
        [first, second]
    }
}
