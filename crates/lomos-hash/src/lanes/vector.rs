//! Lanes as the elements of a wide register: all that AVX2 and AVX-512 have in common.

use super::rounds::{self, Word};
use super::{Lanes, MAX_LANES};

/// The `pshufb` pattern that reverses the bytes of each word.
pub(super) const SWAP_BYTES: [u8; 16] = [3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12];

/// A register of `4 * PARTS` words. Holding one shows that the CPU has its instructions.
pub(super) trait Vector: Word {
    /// The 128-bit parts of the register.
    const PARTS: usize;

    fn of_words(self, words: &[u32; MAX_LANES]) -> Self;
    fn of_parts<'a>(self, part: impl Fn(usize) -> &'a [u8; 16]) -> Self;
    fn to_parts(self, part: impl FnMut(usize, [u8; 16]));
    fn swap_bytes(self) -> Self;
    fn or(self, other: Self) -> Self;
    /// The low half of each word of `self`, then the high half of that word of `next`.
    fn straddle(self, next: Self) -> Self;
    /// Transposes the four-by-four matrix of words in each part.
    fn transpose(rows: [Self; 4]) -> [Self; 4];
    /// The compression function, not inlined.
    fn compress(state: &[[Self; 4]; 2], block: &[[Self; 4]; 4]) -> [[Self; 4]; 2];
}

/// The register inside is all zeros.
#[derive(Clone, Copy)]
pub(super) struct Vectors<V>(pub(super) V);

impl<V: Vector> Lanes for Vectors<V> {
    const COUNT: usize = 4 * V::PARTS;
    type Quad = [V; 4];

    #[inline(always)]
    fn words(self, lane: impl Fn(usize) -> [u32; 4]) -> [V; 4] {
        let [mut a, mut b, mut c, mut d] = [[0; MAX_LANES]; 4];
        for i in 0..Self::COUNT {
            [a[i], b[i], c[i], d[i]] = lane(i);
        }
        [self.0.of_words(&a), self.0.of_words(&b), self.0.of_words(&c), self.0.of_words(&d)]
    }

    #[inline(always)]
    fn splat(self, [a, b, c, d]: [u32; 4]) -> [V; 4] {
        [self.0.constant(a), self.0.constant(b), self.0.constant(c), self.0.constant(d)]
    }

    #[inline(always)]
    fn load<'a>(self, lane: impl Fn(usize) -> &'a [u8; 16]) -> [V; 4] {
        V::transpose([
            self.0.of_parts(|part| lane(4 * part)).swap_bytes(),
            self.0.of_parts(|part| lane(4 * part + 1)).swap_bytes(),
            self.0.of_parts(|part| lane(4 * part + 2)).swap_bytes(),
            self.0.of_parts(|part| lane(4 * part + 3)).swap_bytes(),
        ])
    }

    #[inline(always)]
    fn store(self, quad: [V; 4], mut lane: impl FnMut(usize, [u8; 16])) {
        let [a, b, c, d] = V::transpose(quad);
        a.swap_bytes().to_parts(|part, bytes| lane(4 * part, bytes));
        b.swap_bytes().to_parts(|part, bytes| lane(4 * part + 1, bytes));
        c.swap_bytes().to_parts(|part, bytes| lane(4 * part + 2, bytes));
        d.swap_bytes().to_parts(|part, bytes| lane(4 * part + 3, bytes));
    }

    #[inline(always)]
    fn or(self, a: [V; 4], b: [V; 4]) -> [V; 4] {
        [a[0].or(b[0]), a[1].or(b[1]), a[2].or(b[2]), a[3].or(b[3])]
    }

    #[inline(always)]
    fn shift_by_six(self, [a, b, c, d]: [V; 4]) -> [[V; 4]; 2] {
        let zero = self.0;
        [
            [zero, zero.straddle(a), a.straddle(b), b.straddle(c)],
            [c.straddle(d), d.straddle(zero), zero, zero],
        ]
    }

    #[inline(always)]
    fn compress(self, [s, t]: [[V; 4]; 2], [p, q, r, u]: [[V; 4]; 4]) -> [[V; 4]; 2] {
        let [a, b, c, d, e, f, g, h] = rounds::compress(
            [s[0], s[1], s[2], s[3], t[0], t[1], t[2], t[3]],
            [
                p[0], p[1], p[2], p[3], q[0], q[1], q[2], q[3], r[0], r[1], r[2], r[3], u[0], u[1],
                u[2], u[3],
            ],
        );
        [[a, b, c, d], [e, f, g, h]]
    }

    #[inline(always)]
    fn compress_any(self, state: [[V; 4]; 2], block: [[V; 4]; 4]) -> [[V; 4]; 2] {
        V::compress(&state, &block)
    }
}

/// Defines methods whose bodies are intrinsics of the register type that they are called on.
macro_rules! intrinsics {
    ($(fn $name:ident $(<$(const $c:ident),+>)? ($($argument:tt)*) $(-> $output:ty)? { $($body:tt)* })*) => {$(
        #[inline(always)]
        fn $name $(<$(const $c: i32),+>)? ($($argument)*) $(-> $output)? {
            // SAFETY: the first register of this type is made in a function that needs the target
            // features, and all others come from it. Loads stay inside the arrays they are given,
            // and registers and byte arrays of one size accept each other's every bit pattern.
            unsafe { $($body)* }
        }
    )*};
}
pub(super) use intrinsics;
