//! Lanes in plain Rust.
//!
//! NEON intrinsics for 32-bit ARM are not stable, so this path relies on the compiler's loop
//! vectoriser. That works when the loop over lanes is outermost and its body is straight-line
//! scalar code; element-wise operations on arrays are many times slower.

use core::array::from_fn;
use core::ops::Range;

use super::lanes::{Lanes, Work};
use super::rounds::{self, Mix};

/// Four lanes where the target has 128-bit vectors. The `neon` feature of 32-bit ARM is invisible
/// to stable Rust, so any ARM with an operating system counts.
pub(crate) const WIDE: usize = if cfg!(any(
    target_feature = "sse2",
    target_arch = "aarch64",
    all(target_arch = "arm", not(target_os = "none"))
)) {
    4
} else {
    1
};

/// The compression function on a state and a block of `N` lanes.
pub(crate) type Compress<const N: usize> = fn(&mut [[u32; N]; 8], &[[u32; N]; 16]);

#[derive(Clone, Copy)]
struct Portable<const N: usize>(Compress<N>);

#[inline(never)]
pub(crate) fn run<const N: usize>(with: Compress<N>, work: &mut impl Work, items: Range<usize>) {
    work.run(Portable(with), items);
}

pub(crate) fn compress_serial(with: Compress<1>, state: &mut [u32; 8], blocks: &[[u8; 64]]) {
    let mut lanes = state.map(|word| [word]);
    for block in blocks {
        let words = block.as_chunks().0;
        with(&mut lanes, &from_fn(|i| [u32::from_be_bytes(words[i])]));
    }
    *state = lanes.map(|[word]| word);
}

/// A [`Compress`] for any CPU.
#[inline(never)]
pub(crate) fn compress<const N: usize>(state: &mut [[u32; N]; 8], block: &[[u32; N]; 16]) {
    compress_lanes(state, block);
}

/// Inlined, so that it is compiled with the target features of its caller.
#[inline(always)]
pub(super) fn compress_lanes<const N: usize>(state: &mut [[u32; N]; 8], block: &[[u32; N]; 16]) {
    for lane in 0..N {
        macro_rules! column {
            ($rows:ident: $($i:literal)*) => { [$($rows[$i][lane]),*] };
        }
        let result = rounds::compress(
            column!(state: 0 1 2 3 4 5 6 7),
            column!(block: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15),
        );
        [state[0][lane], state[1][lane], state[2][lane], state[3][lane]] =
            [result[0], result[1], result[2], result[3]];
        [state[4][lane], state[5][lane], state[6][lane], state[7][lane]] =
            [result[4], result[5], result[6], result[7]];
    }
}

impl<const N: usize> Lanes for Portable<N> {
    const COUNT: usize = N;
    type Quad = [[u32; N]; 4];

    #[inline(always)]
    fn words(self, lane: impl Fn(usize) -> [u32; 4]) -> Self::Quad {
        let lanes: [_; N] = from_fn(lane);
        from_fn(|word| from_fn(|lane| lanes[lane][word]))
    }

    #[inline(always)]
    fn splat(self, words: [u32; 4]) -> Self::Quad {
        words.map(|word| [word; N])
    }

    #[inline(always)]
    fn load<'a>(self, lane: impl Fn(usize) -> &'a [u8; 16]) -> Self::Quad {
        self.words(|i| {
            let words = lane(i).as_chunks().0;
            from_fn(|word| u32::from_be_bytes(words[word]))
        })
    }

    #[inline(always)]
    fn store(self, quad: Self::Quad, mut lane: impl FnMut(usize, [u8; 16])) {
        for i in 0..N {
            let mut bytes = [0; 16];
            for (out, word) in bytes.as_chunks_mut().0.iter_mut().zip(&quad) {
                *out = word[i].to_be_bytes();
            }
            lane(i, bytes);
        }
    }

    #[inline(always)]
    fn or(self, a: Self::Quad, b: Self::Quad) -> Self::Quad {
        from_fn(|word| from_fn(|lane| a[word][lane] | b[word][lane]))
    }

    #[inline(always)]
    fn shift_by_six(self, [a, b, c, d]: Self::Quad) -> [Self::Quad; 2] {
        let zero = [0; N];
        let join =
            |high: [u32; N], low: [u32; N]| from_fn(|lane| high[lane] << 16 | low[lane] >> 16);
        [[zero, join(zero, a), join(a, b), join(b, c)], [join(c, d), join(d, zero), zero, zero]]
    }

    #[inline(always)]
    fn compress(self, state: [Self::Quad; 2], block: [Self::Quad; 4]) -> [Self::Quad; 2] {
        let mut state = from_fn(|i| state[i / 4][i % 4]);
        self.0(&mut state, &from_fn(|i| block[i / 4][i % 4]));
        from_fn(|quad| from_fn(|word| state[4 * quad + word]))
    }
}

impl Mix for u32 {
    #[inline(always)]
    fn big_sigma<const A: i32, const B: i32, const C: i32>(self) -> Self {
        self.rotate_right(A as u32) ^ self.rotate_right(B as u32) ^ self.rotate_right(C as u32)
    }

    #[inline(always)]
    fn small_sigma<const A: i32, const B: i32, const C: i32>(self) -> Self {
        self.rotate_right(A as u32) ^ self.rotate_right(B as u32) ^ (self >> C)
    }

    #[inline(always)]
    fn choose(self, if_set: Self, if_clear: Self) -> Self {
        if_clear ^ (self & (if_set ^ if_clear))
    }

    #[inline(always)]
    fn majority(self, b: Self, c: Self) -> Self {
        b ^ ((self ^ b) & (b ^ c))
    }
}
