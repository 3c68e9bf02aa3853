//! Sixteen lanes of AVX-512, which has rotations and three-input logic.
#![allow(unsafe_code)]

use core::arch::x86_64::*;
use core::mem::transmute;
use core::ops::Range;

use super::rounds::Word;
use super::vector::{SWAP_BYTES, Vector, Vectors, intrinsics};
use super::{Lanes, MAX_LANES, Work};

// Truth tables for `vpternlogd`, made from those of its three inputs.
const X: i32 = 0xF0;
const Y: i32 = 0xCC;
const Z: i32 = 0xAA;
const XOR: i32 = X ^ Y ^ Z;
const CHOOSE: i32 = (X & Y) | (!X & Z);
const MAJORITY: i32 = (X & Y) | (X & Z) | (Y & Z);

#[derive(Clone, Copy)]
struct Zmm(__m512i);

#[target_feature(enable = "avx512f,avx512bw")]
pub(crate) fn run(work: &mut impl Work, items: Range<usize>) {
    work.run(Vectors(Zmm(_mm512_setzero_si512())), items);
}

#[target_feature(enable = "avx512f,avx512bw")]
#[inline(never)]
fn compress(state: &[[Zmm; 4]; 2], block: &[[Zmm; 4]; 4]) -> [[Zmm; 4]; 2] {
    Vectors(Zmm(_mm512_setzero_si512())).compress(*state, *block)
}

impl Word for Zmm {
    intrinsics! {
        fn constant(self, value: u32) -> Self { Self(_mm512_set1_epi32(value as i32)) }
        fn add(self, other: Self) -> Self { Self(_mm512_add_epi32(self.0, other.0)) }
        fn big_sigma<const A, const B, const C>(self) -> Self {
            let a = _mm512_ror_epi32::<A>(self.0);
            let b = _mm512_ror_epi32::<B>(self.0);
            Self(_mm512_ternarylogic_epi32::<XOR>(a, b, _mm512_ror_epi32::<C>(self.0)))
        }
        fn small_sigma<const A, const B, const C>(self) -> Self {
            // Plain XORs let the compiler fold constant words; it fuses the rest by itself.
            let a = _mm512_ror_epi32::<A>(self.0);
            let b = _mm512_ror_epi32::<B>(self.0);
            let c = _mm512_srl_epi32(self.0, _mm_cvtsi32_si128(C));
            Self(_mm512_xor_si512(_mm512_xor_si512(a, b), c))
        }
        fn choose(self, if_set: Self, if_clear: Self) -> Self {
            Self(_mm512_ternarylogic_epi32::<CHOOSE>(self.0, if_set.0, if_clear.0))
        }
        fn majority(self, b: Self, c: Self) -> Self {
            Self(_mm512_ternarylogic_epi32::<MAJORITY>(self.0, b.0, c.0))
        }
    }
}

impl Vector for Zmm {
    const PARTS: usize = 4;

    #[inline(always)]
    fn of_parts<'a>(self, part: impl Fn(usize) -> &'a [u8; 16]) -> Self {
        // SAFETY: `self` shows that the CPU has AVX-512, and each pointer is to 16 bytes.
        unsafe {
            let all = _mm512_castsi128_si512(_mm_loadu_si128(part(0).as_ptr().cast()));
            let all = _mm512_inserti32x4::<1>(all, _mm_loadu_si128(part(1).as_ptr().cast()));
            let all = _mm512_inserti32x4::<2>(all, _mm_loadu_si128(part(2).as_ptr().cast()));
            Self(_mm512_inserti32x4::<3>(all, _mm_loadu_si128(part(3).as_ptr().cast())))
        }
    }

    intrinsics! {
        fn of_words(self, words: &[u32; MAX_LANES]) -> Self {
            Self(_mm512_loadu_si512(words.as_ptr().cast()))
        }
        fn to_parts(self, mut part: impl FnMut(usize, [u8; 16])) {
            part(0, transmute::<__m128i, [u8; 16]>(_mm512_castsi512_si128(self.0)));
            part(1, transmute::<__m128i, [u8; 16]>(_mm512_extracti32x4_epi32::<1>(self.0)));
            part(2, transmute::<__m128i, [u8; 16]>(_mm512_extracti32x4_epi32::<2>(self.0)));
            part(3, transmute::<__m128i, [u8; 16]>(_mm512_extracti32x4_epi32::<3>(self.0)));
        }
        fn swap_bytes(self) -> Self {
            Self(_mm512_shuffle_epi8(self.0, transmute::<[[u8; 16]; 4], __m512i>([SWAP_BYTES; 4])))
        }
        fn or(self, other: Self) -> Self { Self(_mm512_or_si512(self.0, other.0)) }
        fn straddle(self, next: Self) -> Self {
            Self(_mm512_or_si512(_mm512_slli_epi32::<16>(self.0), _mm512_srli_epi32::<16>(next.0)))
        }
        fn compress(state: &[[Self; 4]; 2], block: &[[Self; 4]; 4]) -> [[Self; 4]; 2] {
            compress(state, block)
        }
        fn transpose([a, b, c, d]: [Self; 4]) -> [Self; 4] {
            let low = [_mm512_unpacklo_epi32(a.0, b.0), _mm512_unpacklo_epi32(c.0, d.0)];
            let high = [_mm512_unpackhi_epi32(a.0, b.0), _mm512_unpackhi_epi32(c.0, d.0)];
            [
                Self(_mm512_unpacklo_epi64(low[0], low[1])),
                Self(_mm512_unpackhi_epi64(low[0], low[1])),
                Self(_mm512_unpacklo_epi64(high[0], high[1])),
                Self(_mm512_unpackhi_epi64(high[0], high[1])),
            ]
        }
    }
}
