//! What an instruction set must provide, so that each algorithm is written once.

use super::rounds::{CHUNK_END, CHUNK_START, IV, KEYED_HASH, ROOT};
use super::{Hash, TreeKey};
use crate::lanes::MAX_LANES;

/// Several hashes side by side. A value of the type shows that the CPU has its instructions.
///
/// Closures given to these methods must hold no vector code: they do not inherit the caller's
/// target features.
pub(super) trait Lanes: Copy {
    const COUNT: usize;
    /// Four consecutive 32-bit words of every lane.
    type Quad: Copy;

    fn words(self, lane: impl Fn(usize) -> [u32; 4]) -> Self::Quad;
    fn splat(self, words: [u32; 4]) -> Self::Quad;
    fn load<'a>(self, lane: impl Fn(usize) -> &'a Hash) -> Self::Quad;
    fn store(self, quad: Self::Quad, lane: impl FnMut(usize, Hash));
    /// As [`rounds::compress`](super::rounds::compress).
    fn compress(self, state: &[Self::Quad; 4], block: &[Self::Quad; 4]) -> [Self::Quad; 4];
    /// The next value of a chain: the hash of 32 zero bytes, the value and the address.
    fn step(self, key: &TreeKey, value: Self::Quad, addresses: &[u32; MAX_LANES]) -> Self::Quad;

    /// The first 64 bytes of the hash of `N` values and an address. `value` takes a lane and a
    /// number below `N`.
    #[inline(always)]
    fn hash<'a, const N: usize>(
        self,
        &[a, b, c, d, e, f, g, h]: &[u32; 8],
        value: impl Fn(usize, usize) -> &'a Hash,
        address: impl Fn(usize) -> u32,
    ) -> [Self::Quad; 4] {
        const { assert!(N < 64, "the input must fit in one chunk") };
        let zero = self.splat([0; 4]);
        let mut state = [self.splat([a, b, c, d]), self.splat([e, f, g, h]), zero, zero];
        for number in 0..=N / 4 {
            let is_last = number == N / 4;
            let mut block = [zero; 4];
            for (quad, words) in block.iter_mut().enumerate() {
                if !is_last || quad < N % 4 {
                    *words = self.load(|lane| value(lane, 4 * number + quad));
                } else if quad == N % 4 {
                    *words = self.words(|lane| [address(lane), 0, 0, 0]);
                }
            }
            let start = if number == 0 { CHUNK_START } else { 0 };
            let (len, end) = if is_last { (N % 4 * 16 + 4, CHUNK_END | ROOT) } else { (64, 0) };
            state[2] = self.splat(IV);
            state[3] = self.splat([0, 0, len as u32, KEYED_HASH | start | end]);
            state = self.compress(&state, &block);
        }
        state
    }
}

/// An algorithm over independent hashes. `run` must be `#[inline(always)]`, so that it is compiled
/// with the target features of its lanes.
pub(super) trait Work {
    fn run<L: Lanes>(&mut self, lanes: L);
}
