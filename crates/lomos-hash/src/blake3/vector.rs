//! BLAKE3 on the lanes of a register.

use super::lanes::Lanes;
use super::{Hash, TreeKey, rounds};
use crate::lanes::MAX_LANES;
use crate::lanes::vector::Vector;

/// The register inside only shows that the CPU has its instructions.
#[derive(Clone, Copy)]
pub(super) struct Vectors<V>(pub(super) V);

impl<V: Vector> Lanes for Vectors<V> {
    const COUNT: usize = 4 * V::PARTS;
    type Quad = [V; 4];

    #[inline(always)]
    fn words(self, lane: impl Fn(usize) -> [u32; 4]) -> [V; 4] {
        self.0.words(lane)
    }

    #[inline(always)]
    fn splat(self, words: [u32; 4]) -> [V; 4] {
        self.0.splat(words)
    }

    #[inline(always)]
    fn load<'a>(self, lane: impl Fn(usize) -> &'a Hash) -> [V; 4] {
        self.0.load(lane)
    }

    #[inline(always)]
    fn store(self, quad: [V; 4], lane: impl FnMut(usize, Hash)) {
        V::store(quad, lane);
    }

    #[inline(always)]
    fn compress(self, state: &[[V; 4]; 4], block: &[[V; 4]; 4]) -> [[V; 4]; 4] {
        rounds::compress(*state, *block)
    }

    #[inline(always)]
    fn step(self, key: &TreeKey, value: [V; 4], addresses: &[u32; MAX_LANES]) -> [V; 4] {
        let rows = key.primed.as_chunks().0;
        let primed =
            [self.splat(rows[0]), self.splat(rows[1]), self.splat(rows[2]), self.splat(rows[3])];
        rounds::step(primed, value, self.0.of_words(addresses))
    }
}
