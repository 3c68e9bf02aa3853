//! One hash at a time, and the plain code that computes it on any CPU.

use super::lanes::Lanes;
use super::rounds::{self, IV, STEP_ROW};
use super::{Hash, TreeKey, bytes_of, words_of};
use crate::lanes::MAX_LANES;

/// A state, a block or an output.
pub(super) type Quads = [[u32; 4]; 4];

/// A compression function for one input.
pub(super) trait OneLane: Copy {
    /// As [`rounds::compress`].
    fn compress_one(self, state: &Quads, block: &Quads) -> Quads;
}

/// General registers. It has one copy of the rounds, to spare flash.
#[derive(Clone, Copy)]
pub(super) struct Plain;

impl OneLane for Plain {
    #[inline(never)]
    fn compress_one(self, state: &Quads, block: &Quads) -> Quads {
        rounds::compress(*state, *block)
    }
}

impl<L: OneLane> Lanes for L {
    const COUNT: usize = 1;
    type Quad = [u32; 4];

    #[inline(always)]
    fn words(self, lane: impl Fn(usize) -> [u32; 4]) -> [u32; 4] {
        lane(0)
    }

    #[inline(always)]
    fn splat(self, words: [u32; 4]) -> [u32; 4] {
        words
    }

    #[inline(always)]
    fn load<'a>(self, lane: impl Fn(usize) -> &'a Hash) -> [u32; 4] {
        words_of(lane(0))
    }

    #[inline(always)]
    fn store(self, quad: [u32; 4], mut lane: impl FnMut(usize, Hash)) {
        lane(0, bytes_of(quad));
    }

    #[inline(always)]
    fn compress(self, state: &Quads, block: &Quads) -> Quads {
        self.compress_one(state, block)
    }

    #[inline(always)]
    fn step(self, key: &TreeKey, value: [u32; 4], addresses: &[u32; MAX_LANES]) -> [u32; 4] {
        let key = key.words.as_chunks().0;
        let block = [[0; 4], [0; 4], value, [addresses[0], 0, 0, 0]];
        self.compress(&[key[0], key[1], IV, STEP_ROW], &block)[0]
    }
}
