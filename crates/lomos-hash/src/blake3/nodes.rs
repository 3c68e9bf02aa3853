//! The leaves of a fast tree, and the nodes above them.
//!
//! A leaf hashes a slot's chain ends in five groups of seven, and then the five results. A verifier
//! hashes the groups side by side, and so waits for four blocks where one long input has nine.

use super::dispatch::Serial;
use super::lanes::{Lanes, Work};
use super::{Blake3, Hash, Role, TreeKey};
use crate::{CHAIN_LEN, CHAINS, KeyPairs};

const GROUPS: usize = 5;
const GROUP_LEN: usize = CHAINS / GROUPS;

impl Blake3 {
    /// The leaf of a slot whose chains have these ends.
    pub fn leaf(self, key: &TreeKey, slot: u32, ends: &[Hash; CHAINS]) -> Hash {
        let mut groups = [[0; 16]; GROUPS];
        self.run_narrow(&mut groups_of(key, slot, |chain| &ends[chain], &mut groups));
        one(Serial(self), key, &groups, Role::Leaf.at(0, 0, slot))
    }

    /// The leaves of the slots from `first` on.
    ///
    /// # Panics
    /// If there are fewer key pairs than leaves.
    pub fn leaves(self, key: &TreeKey, first: u32, chains: &KeyPairs, leaves: &mut [Hash]) {
        // Enough slots to fill the lanes, and few enough for a microcontroller's stack.
        const BATCH: usize = if cfg!(target_os = "none") { 1 } else { 16 };
        for (batch, out) in leaves.chunks_mut(BATCH).enumerate() {
            let chains = chains[batch * BATCH..][..out.len()].as_flattened();
            let first = first + (batch * BATCH) as u32;
            let mut groups = [[0; 16]; BATCH * GROUPS];
            let groups = &mut groups[..out.len() * GROUPS];
            self.run(&mut groups_of(key, first, |chain| &chains[chain][CHAIN_LEN - 1], groups));
            self.run(&mut Rows::<_, _, GROUPS> {
                key,
                value: |index| &groups[index],
                address: |row| Role::Leaf.at(0, 0, first + row as u32),
                out,
            });
        }
    }

    /// Node number `index` of `level`.
    pub fn parent(self, key: &TreeKey, level: u8, index: u32, children: &[Hash; 2]) -> Hash {
        one(Serial(self), key, children, Role::Node.at(level, 0, index))
    }

    /// The nodes of `level` from number `first` on.
    ///
    /// # Panics
    /// If there are fewer pairs of children than nodes.
    pub fn parents(
        self,
        key: &TreeKey,
        level: u8,
        first: u32,
        children: &[[Hash; 2]],
        out: &mut [Hash],
    ) {
        self.run(&mut Rows::<_, _, 2> {
            key,
            value: |index| &children.as_flattened()[index],
            address: |row| Role::Node.at(level, 0, first + row as u32),
            out,
        });
    }
}

/// Hashes the groups of the slots from `first` on. `end` counts chains through all those slots.
#[inline(always)]
fn groups_of<'a, 'o>(
    key: &'o TreeKey,
    first: u32,
    end: impl Fn(usize) -> &'a Hash,
    out: &'o mut [Hash],
) -> impl Work {
    let address = move |row| Role::Group.at(0, row % GROUPS, first + (row / GROUPS) as u32);
    Rows::<_, _, GROUP_LEN> { key, value: end, address, out }
}

#[inline(always)]
fn one<const N: usize>(lane: Serial, key: &TreeKey, values: &[Hash; N], address: u32) -> Hash {
    super::bytes_of(lane.hash::<N>(&key.words, |_, index| &values[index], |_| address)[0])
}

/// Rows of `N` values, each hashed with its address. `value` counts through all rows.
struct Rows<'a, V, A, const N: usize> {
    key: &'a TreeKey,
    value: V,
    address: A,
    out: &'a mut [Hash],
}

impl<'v, V: Fn(usize) -> &'v Hash, A: Fn(usize) -> u32, const N: usize> Work for Rows<'_, V, A, N> {
    #[inline(always)]
    fn run<L: Lanes>(&mut self, lanes: L) {
        let count = self.out.len();
        for first in (0..count).step_by(L::COUNT) {
            // Lanes past the last row repeat it.
            let row = |lane: usize| (first + lane).min(count - 1);
            let value = |lane, index| (self.value)(row(lane) * N + index);
            let output = lanes.hash::<N>(&self.key.words, value, |lane| (self.address)(row(lane)));
            lanes.store(output[0], |lane, bytes| self.out[row(lane)] = bytes);
        }
    }
}
