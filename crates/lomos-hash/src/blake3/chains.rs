//! The chains of a fast tree: their secret starts, and the steps along them.

use super::lanes::{Lanes, Work};
use super::{Blake3, Hash, Role, TreeKey, key_words};
use crate::lanes::MAX_LANES;
use crate::lanes::schedule::Schedule;
use crate::{CHAIN_LEN, CHAINS, KeyPairs, prefetch};

/// The hashes that give a slot's secrets, four each: its chains' starts, and then its randomizer.
const SECRET_HASHES: usize = (CHAINS + 1) / 4;

impl Blake3 {
    /// Computes every chain value and the randomizer of each slot from `first` on.
    ///
    /// # Panics
    /// If there are fewer randomizers than slots.
    pub fn grow_chains(
        self,
        key: &TreeKey,
        secret: &[u8; 32],
        first: u32,
        chains: &mut KeyPairs,
        randomizers: &mut [Hash],
    ) {
        self.run(&mut Start { secret, first, chains, randomizers });
        self.run(&mut Grow { key, first, chains: chains.as_flattened_mut() });
    }

    /// Takes each of a slot's values, which is `digits[i]` steps along its chain, to the end.
    /// Only the low four bits of a digit count.
    pub fn finish_chains(
        self,
        key: &TreeKey,
        slot: u32,
        digits: &[u8; CHAINS],
        values: &mut [Hash; CHAINS],
    ) {
        self.run(&mut Finish { key, slot, digits, values });
    }
}

struct Start<'a> {
    secret: &'a [u8; 32],
    first: u32,
    chains: &'a mut KeyPairs,
    randomizers: &'a mut [Hash],
}

impl Work for Start<'_> {
    #[inline(always)]
    fn run<L: Lanes>(&mut self, lanes: L) {
        let halves = self.secret.as_chunks().0;
        let key = key_words(&halves[0], &halves[1]);
        let count = self.chains.len();
        for first in (0..count).step_by(L::COUNT) {
            // Lanes past the last slot repeat it.
            let slot = |lane: usize| (first + lane).min(count - 1);
            for part in 0..SECRET_HASHES {
                let address = |lane| Role::Secrets.at(0, part, self.first + slot(lane) as u32);
                let output = lanes.hash::<0>(&key, |_, _| &[0; 16], address);
                for (chain, quad) in (4 * part..).zip(output) {
                    if chain < CHAINS {
                        lanes.store(quad, |lane, start| self.chains[slot(lane)][chain][0] = start);
                    } else {
                        lanes.store(quad, |lane, bytes| self.randomizers[slot(lane)] = bytes);
                    }
                }
            }
        }
    }
}

struct Grow<'a> {
    key: &'a TreeKey,
    first: u32,
    chains: &'a mut [[Hash; CHAIN_LEN]],
}

impl Work for Grow<'_> {
    #[inline(always)]
    fn run<L: Lanes>(&mut self, lanes: L) {
        let count = self.chains.len();
        for first in (0..count).step_by(L::COUNT) {
            // Lanes past the last chain repeat it.
            let item = |lane: usize| (first + lane).min(count - 1);
            let mut addresses = [0; MAX_LANES];
            for (lane, address) in addresses[..L::COUNT].iter_mut().enumerate() {
                let slot = self.first + (item(lane) / CHAINS) as u32;
                *address = Role::Step.at(0, item(lane) % CHAINS, slot);
            }
            let mut value = lanes.load(|lane| &self.chains[item(lane)][0]);
            for index in 1..CHAIN_LEN {
                // A tree is larger than the caches, so the next chains are fetched meanwhile.
                if index <= L::COUNT
                    && let Some(chain) = self.chains.get(first + L::COUNT + index - 1)
                {
                    chain.iter().step_by(4).for_each(prefetch);
                }
                value = lanes.step(self.key, value, &addresses);
                lanes.store(value, |lane, bytes| self.chains[item(lane)][index] = bytes);
                addresses[..L::COUNT].iter_mut().for_each(|address| *address += 1);
            }
        }
    }
}

struct Finish<'a> {
    key: &'a TreeKey,
    slot: u32,
    digits: &'a [u8; CHAINS],
    values: &'a mut [Hash; CHAINS],
}

impl Work for Finish<'_> {
    #[inline(always)]
    fn run<L: Lanes>(&mut self, lanes: L) {
        let mut addresses = [0; MAX_LANES];
        // One lane needs no schedule, nor the stack that it takes.
        if L::COUNT == 1 {
            for (chain, (bytes, digit)) in self.values.iter_mut().zip(self.digits).enumerate() {
                let mut value = lanes.load(|_| bytes);
                for step in digit & 15..CHAIN_LEN as u8 - 1 {
                    addresses[0] = Role::Step.at(step, chain, self.slot);
                    value = lanes.step(self.key, value, &addresses);
                }
                lanes.store(value, |_, end| *bytes = end);
            }
            return;
        }

        // Idle lanes work on a spare chain. The size is a power of two so that a mask bounds indices.
        let mut values = [[0; 16]; 64];
        values[..CHAINS].copy_from_slice(self.values);
        let mut schedule = Schedule::idle();
        let rounds = schedule.plan(self.digits, L::COUNT);
        for round in 0..rounds {
            for (lane, address) in addresses[..L::COUNT].iter_mut().enumerate() {
                *address = Role::Step.at(0, 0, self.slot) | schedule.entry(lane * rounds + round);
            }
            let chain = |lane: usize| (addresses[lane] >> 8) as usize % 64;
            let value = lanes.load(|lane| &values[chain(lane)]);
            let value = lanes.step(self.key, value, &addresses);
            lanes.store(value, |lane, bytes| values[chain(lane)] = bytes);
        }
        self.values.copy_from_slice(&values[..CHAINS]);
    }
}
