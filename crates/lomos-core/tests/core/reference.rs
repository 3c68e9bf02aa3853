//! A slow, readable Tri-leaf tree that shares nothing with the crate.

use rand_core::Rng;
use sha2::{Digest, Sha256};

pub const BREAK: usize = 2;

pub struct Reference {
    width: usize,
    height: u8,
    secret: Vec<u8>,
    seed: Vec<u8>,
}

fn sha256(prefix: &[u8], data: &[u8], role: u8, level: u8, index: usize) -> Vec<u8> {
    let padding = vec![0; 64 - prefix.len()];
    let index = (index as u64).to_be_bytes();
    Sha256::digest([prefix, &padding, data, &[role, level], &index[3..]].concat()).to_vec()
}

pub fn pack(bits: &[bool]) -> Vec<u8> {
    let byte = |bits: &[bool]| (0..).zip(bits).map(|(i, &bit)| u8::from(bit) << (7 - i)).sum();
    bits.chunks(8).map(byte).collect()
}

impl Reference {
    pub fn new(width: usize, height: u8, rng: &mut impl Rng) -> Self {
        let mut secret = vec![0; 32];
        let mut seed = vec![0; width];
        rng.fill_bytes(&mut secret);
        rng.fill_bytes(&mut seed);
        Self { width, height, secret, seed }
    }

    fn hash(&self, data: &[u8], role: u8, level: u8, index: usize) -> Vec<u8> {
        sha256(&self.seed, data, role, level, index)[..self.width].to_vec()
    }

    fn nonce(&self, leaf: usize, symbol: usize) -> Vec<u8> {
        let at = (3 * leaf + symbol) * self.width;
        sha256(&self.secret, &[], 5, 0, at / 32)[at % 32..][..self.width].to_vec()
    }

    fn digest(&self, leaf: usize, symbol: usize) -> Vec<u8> {
        self.hash(&self.nonce(leaf, symbol), 1, 0, 3 * leaf + symbol)
    }

    pub fn node(&self, level: u8, index: usize) -> Vec<u8> {
        if level == 0 {
            return self.hash(&[0, 1, BREAK].map(|s| self.digest(index, s)).concat(), 2, 0, index);
        }
        let children = [self.node(level - 1, 2 * index), self.node(level - 1, 2 * index + 1)];
        self.hash(&children.concat(), 3, level, index)
    }

    pub fn root(&self) -> Vec<u8> {
        self.node(self.height, 0)
    }

    /// Opens the leaves from `offset` on to `symbols`, whether or not they make a message.
    pub fn open(&self, offset: usize, randomizer: &[u8], symbols: &[usize]) -> Vec<u8> {
        let mut proof = [&(offset as u32).to_be_bytes(), randomizer].concat();
        for (leaf, &opened) in (offset..).zip(symbols) {
            for symbol in [0, 1, BREAK] {
                proof.extend(if symbol == opened {
                    self.nonce(leaf, symbol)
                } else {
                    self.digest(leaf, symbol)
                });
            }
        }
        for level in 0..self.height {
            let left = offset >> level;
            let right = (offset + symbols.len() - 1) >> level;
            if left % 2 == 1 {
                proof.extend(self.node(level, left - 1));
            }
            if right.is_multiple_of(2) {
                proof.extend(self.node(level, right + 1));
            }
        }
        proof
    }

    /// The proof and the next offset, or `None` if the tree is used up.
    pub fn prove(&self, offset: usize, message: &[bool]) -> Option<(Vec<u8>, usize)> {
        let mut bits: Vec<usize> = message.iter().map(|&bit| bit.into()).collect();
        let mut randomizer = vec![];
        if message.is_empty() || message.len() > 8 * self.width {
            randomizer = sha256(&self.secret, &[], 6, 0, offset)[..self.width].to_vec();
            let input = [randomizer.clone(), self.root(), pack(message)].concat();
            let digest = self.hash(&input, 4, (message.len() % 8) as u8, offset);
            bits = (0..8 * self.width)
                .map(|i| usize::from(digest[i / 8] >> (7 - i % 8) & 1))
                .collect();
            bits.push(0);
        }
        let symbols = [&[BREAK], &bits[..], &[BREAK]].concat();
        let last = offset + symbols.len() - 1;
        (last < 1 << self.height).then(|| (self.open(offset, &randomizer, &symbols), last))
    }
}
