//! WOTS+ chains and the path above them, as in FIPS 205 SLH-DSA-SHA2-128s on layer 6, tree 0.
//!
//! A step hashes the seed's block, a 22-byte compressed address and a 16-byte value. The address
//! is layer (1), tree (8), type (1), key pair (4), chain (4) and step (4).

use core::ops::Range;

use super::lanes::{Lanes, Work};
use crate::lanes::MAX_LANES;
use crate::lanes::schedule::Schedule;
use crate::{CHAIN_LEN, CHAINS, Kernel, KeyPairs, Midstate};

const LAYER: u32 = 6;
const TYPE_HASH: u32 = 0;
const TYPE_TREE: u32 = 2;
const TYPE_PRF: u32 = 5;

impl Kernel {
    /// Computes every chain value of the key pairs from `first` on.
    pub fn grow_chains(self, seed: &Midstate, secret: &[u8; 16], first: u32, out: &mut KeyPairs) {
        let out = out.as_flattened_mut();
        let count = out.len();
        self.run_wide(&mut Grow { seed, secret, first, out }, 0..count);
    }

    /// Takes each of a key pair's values, which is `digits[i]` steps along its chain, to the end.
    /// Only the low four bits of a digit count.
    pub fn finish_chains(
        self,
        seed: &Midstate,
        key_pair: u32,
        digits: &[u8; CHAINS],
        values: &mut [[u8; 16]; CHAINS],
    ) {
        self.run_wide(&mut Finish { seed, key_pair, digits, values }, 0..CHAINS);
    }

    /// The root above leaf number `index`, given its siblings from the bottom level up.
    pub fn climb(
        self,
        seed: &Midstate,
        index: u32,
        leaf: [u8; 16],
        siblings: &[[u8; 16]],
    ) -> [u8; 16] {
        let mut climb = Climb { seed, index, node: leaf, siblings };
        self.run_single(&mut climb, 0..1);
        climb.node
    }
}

/// The first 16 bytes of an address.
#[inline(always)]
fn address(kind: u32, key_pair: u32) -> [u32; 4] {
    [LAYER << 24, 0, kind << 16 | key_pair >> 16, key_pair << 16]
}

/// One hash. `position` has the last 6 bytes of the address: the chain and the step.
#[inline(always)]
fn step<L: Lanes>(
    lanes: L,
    seed: [L::Quad; 2],
    address: L::Quad,
    position: L::Quad,
    value: L::Quad,
) -> L::Quad {
    let [head, tail] = lanes.shift_by_six(value);
    let block = [
        address,
        lanes.or(position, head),
        lanes.or(tail, lanes.splat([0, 0x8000, 0, 0])),
        lanes.splat([0, 0, 0, 8 * (64 + 22 + 16)]),
    ];
    lanes.compress(seed, block)[0]
}

struct Grow<'a> {
    seed: &'a Midstate,
    secret: &'a [u8; 16],
    first: u32,
    out: &'a mut [[[u8; 16]; CHAIN_LEN]],
}

impl Work for Grow<'_> {
    #[inline(always)]
    fn run<L: Lanes>(&mut self, lanes: L, items: Range<usize>) {
        let seed = lanes.state(self.seed);
        let secret = lanes.load(|_| self.secret);
        for first in items.clone().step_by(L::COUNT) {
            let item = |lane: usize| (first + lane).min(items.end - 1);
            let key_pair = |lane| self.first + (item(lane) / CHAINS) as u32;
            let chain = lanes.words(|lane| [((item(lane) % CHAINS) as u32) << 16, 0, 0, 0]);
            let prf = lanes.words(|lane| address(TYPE_PRF, key_pair(lane)));
            let hash = lanes.words(|lane| address(TYPE_HASH, key_pair(lane)));

            // The first hash derives the chain's start from the secret; the rest walk the chain.
            let mut address = prf;
            let mut position = chain;
            let mut value = secret;
            for index in 0..CHAIN_LEN {
                value = step(lanes, seed, address, position, value);
                lanes.store(value, |lane, bytes| self.out[item(lane)][index] = bytes);
                address = hash;
                position = lanes.or(chain, lanes.splat([0, (index as u32) << 16, 0, 0]));
            }
        }
    }
}

struct Finish<'a> {
    seed: &'a Midstate,
    key_pair: u32,
    digits: &'a [u8; CHAINS],
    values: &'a mut [[u8; 16]; CHAINS],
}

impl Work for Finish<'_> {
    #[inline(always)]
    fn run<L: Lanes>(&mut self, lanes: L, _: Range<usize>) {
        // Idle lanes work on a spare chain. The size is a power of two so that a mask bounds indices.
        let mut values = [[0; 16]; 64];
        values[..CHAINS].copy_from_slice(self.values);
        let mut schedule = Schedule::idle();
        let rounds = schedule.plan(self.digits, L::COUNT);

        let seed = lanes.state(self.seed);
        let address = lanes.splat(address(TYPE_HASH, self.key_pair));
        for round in 0..rounds {
            let mut entries = [0; MAX_LANES];
            for (lane, entry) in entries[..L::COUNT].iter_mut().enumerate() {
                *entry = schedule.entry(lane * rounds + round);
            }
            let chain = |lane: usize| (entries[lane] >> 8) as usize % 64;
            let position =
                lanes.words(|lane| [entries[lane] >> 8 << 16, (entries[lane] & 0xFF) << 16, 0, 0]);
            let value = lanes.load(|lane| &values[chain(lane)]);
            let value = step(lanes, seed, address, position, value);
            lanes.store(value, |lane, bytes| values[chain(lane)] = bytes);
        }
        self.values.copy_from_slice(&values[..CHAINS]);
    }
}

struct Climb<'a> {
    seed: &'a Midstate,
    index: u32,
    node: [u8; 16],
    siblings: &'a [[u8; 16]],
}

impl Work for Climb<'_> {
    /// Each hash waits on the one before, so the node stays in a register all the way up.
    #[inline(always)]
    fn run<L: Lanes>(&mut self, lanes: L, _: Range<usize>) {
        let seed = lanes.state(self.seed);
        let address = lanes.splat(address(TYPE_TREE, 0));
        let mut node = lanes.load(|_| &self.node);
        let mut index = self.index;
        for (level, sibling) in (1..).zip(self.siblings) {
            let sibling = lanes.load(|_| sibling);
            let (left, right) = if index & 1 == 0 { (node, sibling) } else { (sibling, node) };
            index /= 2;
            let left = lanes.shift_by_six(left);
            let right = lanes.shift_by_six(right);
            let position = lanes.splat([level << 16 | index >> 16, index << 16, 0, 0]);
            let block = [
                address,
                lanes.or(position, left[0]),
                lanes.or(left[1], right[0]),
                lanes.or(right[1], lanes.splat([0, 0x8000, 0, 8 * (64 + 22 + 32)])),
            ];
            node = lanes.compress(seed, block)[0];
        }
        lanes.store(node, |_, bytes| self.node = bytes);
    }
}
