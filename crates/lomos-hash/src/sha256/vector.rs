//! SHA-256 on the lanes of a wide register: all that AVX2 and AVX-512 have in common.

use super::lanes::Lanes;
use super::rounds::{self, Mix};
use crate::lanes::vector::Vector;

/// The `pshufb` pattern that reverses the bytes of each word.
pub(super) const SWAP_BYTES: [u8; 16] = [3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12];

/// What SHA-256 needs of a register beside its rounds.
pub(super) trait Register: Vector + Mix {
    fn swap_bytes(self) -> Self;
    fn or(self, other: Self) -> Self;
    /// The low half of each word of `self`, then the high half of that word of `next`.
    fn straddle(self, next: Self) -> Self;
    /// The compression function, not inlined.
    fn compress(state: &[[Self; 4]; 2], block: &[[Self; 4]; 4]) -> [[Self; 4]; 2];
}

/// The register inside is all zeros.
#[derive(Clone, Copy)]
pub(super) struct Vectors<V>(pub(super) V);

impl<V: Register> Lanes for Vectors<V> {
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
    fn load<'a>(self, lane: impl Fn(usize) -> &'a [u8; 16]) -> [V; 4] {
        let [a, b, c, d] = self.0.load(lane);
        [a.swap_bytes(), b.swap_bytes(), c.swap_bytes(), d.swap_bytes()]
    }

    #[inline(always)]
    fn store(self, [a, b, c, d]: [V; 4], lane: impl FnMut(usize, [u8; 16])) {
        V::store([a.swap_bytes(), b.swap_bytes(), c.swap_bytes(), d.swap_bytes()], lane);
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
