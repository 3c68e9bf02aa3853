//! What an instruction set must provide, so that each algorithm is written once.

use core::ops::Range;

use crate::Midstate;

/// Several hashes side by side. A value of the type shows that the CPU has its instructions.
///
/// Closures given to these methods must hold no vector code: they do not inherit the caller's
/// target features.
pub(crate) trait Lanes: Copy {
    const COUNT: usize;
    /// Four consecutive 32-bit words of every lane.
    type Quad: Copy;

    fn words(self, lane: impl Fn(usize) -> [u32; 4]) -> Self::Quad;
    fn splat(self, words: [u32; 4]) -> Self::Quad;
    /// Reads big-endian words.
    fn load<'a>(self, lane: impl Fn(usize) -> &'a [u8; 16]) -> Self::Quad;
    /// Writes big-endian words.
    fn store(self, quad: Self::Quad, lane: impl FnMut(usize, [u8; 16]));
    fn or(self, a: Self::Quad, b: Self::Quad) -> Self::Quad;
    /// Six zero bytes, the quad's 16, then ten zero bytes.
    fn shift_by_six(self, quad: Self::Quad) -> [Self::Quad; 2];
    fn compress(self, state: [Self::Quad; 2], block: [Self::Quad; 4]) -> [Self::Quad; 2];

    /// As `compress`, where the block has too few constant words to be worth a copy of the code.
    #[inline(always)]
    fn compress_any(self, state: [Self::Quad; 2], block: [Self::Quad; 4]) -> [Self::Quad; 2] {
        self.compress(state, block)
    }

    #[inline(always)]
    fn state(self, midstate: &Midstate) -> [Self::Quad; 2] {
        let [a, b, c, d, e, f, g, h] = midstate.0;
        [self.splat([a, b, c, d]), self.splat([e, f, g, h])]
    }
}

/// An algorithm over independent items. `run` must be `#[inline(always)]`, so that it is compiled
/// with the target features of its lanes.
pub(crate) trait Work {
    fn run<L: Lanes>(&mut self, lanes: L, items: Range<usize>);
}
