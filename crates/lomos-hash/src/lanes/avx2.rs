//! Eight lanes of AVX2.
#![allow(unsafe_code)]

use core::arch::x86_64::*;
use core::mem::transmute;
use core::ops::Range;

use super::rounds::Word;
use super::vector::{SWAP_BYTES, Vector, Vectors, intrinsics};
use super::{Lanes, MAX_LANES, Work};

#[derive(Clone, Copy)]
struct Ymm(__m256i);

#[target_feature(enable = "avx2")]
pub(crate) fn run(work: &mut impl Work, items: Range<usize>) {
    work.run(Vectors(Ymm(_mm256_setzero_si256())), items);
}

#[target_feature(enable = "avx2")]
#[inline(never)]
fn compress(state: &[[Ymm; 4]; 2], block: &[[Ymm; 4]; 4]) -> [[Ymm; 4]; 2] {
    Vectors(Ymm(_mm256_setzero_si256())).compress(*state, *block)
}

/// One block in general registers, with the rotation that spares a copy of its input.
#[target_feature(enable = "bmi1,bmi2")]
pub(crate) fn compress_one(state: &mut [[u32; 1]; 8], block: &[[u32; 1]; 16]) {
    super::portable::compress_lanes(state, block);
}

impl Ymm {
    intrinsics! {
        fn xor(self, other: Self) -> Self { Self(_mm256_xor_si256(self.0, other.0)) }
        fn and(self, other: Self) -> Self { Self(_mm256_and_si256(self.0, other.0)) }
        fn rotate<const BY>(self) -> Self {
            let left = _mm256_sll_epi32(self.0, _mm_cvtsi32_si128(32 - BY));
            Self(_mm256_or_si256(_mm256_srli_epi32::<BY>(self.0), left))
        }
    }
}

impl Word for Ymm {
    intrinsics! {
        fn constant(self, value: u32) -> Self { Self(_mm256_set1_epi32(value as i32)) }
        fn add(self, other: Self) -> Self { Self(_mm256_add_epi32(self.0, other.0)) }
        fn small_sigma<const A, const B, const C>(self) -> Self {
            self.rotate::<A>().xor(self.rotate::<B>()).xor(Self(_mm256_srli_epi32::<C>(self.0)))
        }
    }

    #[inline(always)]
    fn big_sigma<const A: i32, const B: i32, const C: i32>(self) -> Self {
        self.rotate::<A>().xor(self.rotate::<B>()).xor(self.rotate::<C>())
    }

    #[inline(always)]
    fn choose(self, if_set: Self, if_clear: Self) -> Self {
        if_clear.xor(self.and(if_set.xor(if_clear)))
    }

    #[inline(always)]
    fn majority(self, b: Self, c: Self) -> Self {
        b.xor(self.xor(b).and(b.xor(c)))
    }
}

impl Vector for Ymm {
    const PARTS: usize = 2;

    #[inline(always)]
    fn of_parts<'a>(self, part: impl Fn(usize) -> &'a [u8; 16]) -> Self {
        // SAFETY: `self` shows that the CPU has AVX2, and each pointer is to 16 bytes.
        Self(unsafe { _mm256_loadu2_m128i(part(1).as_ptr().cast(), part(0).as_ptr().cast()) })
    }

    intrinsics! {
        fn of_words(self, words: &[u32; MAX_LANES]) -> Self {
            Self(_mm256_loadu_si256(words.as_ptr().cast()))
        }
        fn to_parts(self, mut part: impl FnMut(usize, [u8; 16])) {
            part(0, transmute::<__m128i, [u8; 16]>(_mm256_castsi256_si128(self.0)));
            part(1, transmute::<__m128i, [u8; 16]>(_mm256_extracti128_si256::<1>(self.0)));
        }
        fn swap_bytes(self) -> Self {
            Self(_mm256_shuffle_epi8(self.0, transmute::<[[u8; 16]; 2], __m256i>([SWAP_BYTES; 2])))
        }
        fn or(self, other: Self) -> Self { Self(_mm256_or_si256(self.0, other.0)) }
        fn straddle(self, next: Self) -> Self {
            Self(_mm256_or_si256(_mm256_slli_epi32::<16>(self.0), _mm256_srli_epi32::<16>(next.0)))
        }
        fn compress(state: &[[Self; 4]; 2], block: &[[Self; 4]; 4]) -> [[Self; 4]; 2] {
            compress(state, block)
        }
        fn transpose([a, b, c, d]: [Self; 4]) -> [Self; 4] {
            let low = [_mm256_unpacklo_epi32(a.0, b.0), _mm256_unpacklo_epi32(c.0, d.0)];
            let high = [_mm256_unpackhi_epi32(a.0, b.0), _mm256_unpackhi_epi32(c.0, d.0)];
            [
                Self(_mm256_unpacklo_epi64(low[0], low[1])),
                Self(_mm256_unpackhi_epi64(low[0], low[1])),
                Self(_mm256_unpacklo_epi64(high[0], high[1])),
                Self(_mm256_unpackhi_epi64(high[0], high[1])),
            ]
        }
    }
}
