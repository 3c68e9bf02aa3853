//! The hashes of a fast tree, on keyed BLAKE3 (O'Connor, Aumasson, Neves and Wilcox-O'Hearn,
//! "BLAKE3: one function, fast everywhere").
//!
//! Each is the start of `keyed_hash(key, data ‖ address)`. No two hashes of a tree have the same
//! address, and every input ends in its own, so no input serves two of them.

#[cfg(all(target_arch = "arm", target_os = "linux", target_endian = "little"))]
mod armv7;
mod chains;
mod dispatch;
mod lanes;
mod nodes;
mod plain;
mod rounds;
#[cfg(target_arch = "x86_64")]
mod rows;
mod serial;
#[cfg(any(
    target_arch = "x86_64",
    all(target_arch = "aarch64", target_feature = "neon", target_endian = "little")
))]
mod vector;

pub use dispatch::Blake3;

type Hash = [u8; 16];

/// The key of a tree's public hashes: its seed, then 16 zero bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TreeKey {
    words: [u32; 8],
    /// What all chain steps under this key have in common.
    primed: [u32; 16],
}

impl TreeKey {
    /// The key of the tree with this public seed.
    pub fn new(seed: &[u8; 16]) -> Self {
        let words = key_words(seed, &[0; 16]);
        Self { words, primed: rounds::prime(&words) }
    }
}

/// What a hash is for.
#[derive(Clone, Copy)]
enum Role {
    Step = 0,
    Group = 1,
    Leaf = 2,
    Node = 3,
    Digest = 4,
    /// Keyed with the secret, and never seen by a verifier.
    Secrets = 5,
}

impl Role {
    /// An address, as a little-endian word: the role and a step or level (1 byte), a chain or
    /// group (1), and a slot or a node's index (2). A tree has at most 65,536 slots.
    #[inline(always)]
    const fn at(self, level: u8, part: usize, index: u32) -> u32 {
        (self as u32) << 5 | level as u32 | (part as u32) << 8 | index << 16
    }
}

#[inline(always)]
fn words_of(bytes: &Hash) -> [u32; 4] {
    let words = bytes.as_chunks().0;
    core::array::from_fn(|word| u32::from_le_bytes(words[word]))
}

#[inline(always)]
fn bytes_of(words: [u32; 4]) -> Hash {
    let mut bytes = [0; 16];
    for (out, word) in bytes.as_chunks_mut().0.iter_mut().zip(words) {
        *out = word.to_le_bytes();
    }
    bytes
}

#[inline(always)]
fn key_words(first: &Hash, second: &Hash) -> [u32; 8] {
    let [a, b, c, d] = words_of(first);
    let [e, f, g, h] = words_of(second);
    [a, b, c, d, e, f, g, h]
}
