//! Four lanes of SSE2, which every x86-64 CPU has.
#![allow(unsafe_code)]

use core::arch::x86_64::*;
use core::mem::transmute;

use super::vector::{Vector, intrinsics};
use super::{MAX_LANES, Word};

#[derive(Clone, Copy)]
pub(crate) struct Xmm(pub(crate) __m128i);

impl Xmm {
    #[inline]
    #[target_feature(enable = "sse2")]
    pub(crate) fn zero() -> Self {
        Self(_mm_setzero_si128())
    }
}

impl Word for Xmm {
    intrinsics! {
        fn constant(self, value: u32) -> Self { Self(_mm_set1_epi32(value as i32)) }
        fn add(self, other: Self) -> Self { Self(_mm_add_epi32(self.0, other.0)) }
        fn xor(self, other: Self) -> Self { Self(_mm_xor_si128(self.0, other.0)) }
        fn rotate<const BY>(self) -> Self {
            let left = _mm_sll_epi32(self.0, _mm_cvtsi32_si128(32 - BY));
            Self(_mm_or_si128(_mm_srli_epi32::<BY>(self.0), left))
        }
    }
}

impl Vector for Xmm {
    const PARTS: usize = 1;

    #[inline(always)]
    fn of_parts<'a>(self, part: impl Fn(usize) -> &'a [u8; 16]) -> Self {
        // SAFETY: `self` shows that the CPU has SSE2, and the pointer is to 16 bytes.
        Self(unsafe { _mm_loadu_si128(part(0).as_ptr().cast()) })
    }

    intrinsics! {
        fn of_words(self, words: &[u32; MAX_LANES]) -> Self {
            Self(_mm_loadu_si128(words.as_ptr().cast()))
        }
        fn to_parts(self, mut part: impl FnMut(usize, [u8; 16])) {
            part(0, transmute::<__m128i, [u8; 16]>(self.0));
        }
        fn transpose([a, b, c, d]: [Self; 4]) -> [Self; 4] {
            let low = [_mm_unpacklo_epi32(a.0, b.0), _mm_unpacklo_epi32(c.0, d.0)];
            let high = [_mm_unpackhi_epi32(a.0, b.0), _mm_unpackhi_epi32(c.0, d.0)];
            [
                Self(_mm_unpacklo_epi64(low[0], low[1])),
                Self(_mm_unpackhi_epi64(low[0], low[1])),
                Self(_mm_unpacklo_epi64(high[0], high[1])),
                Self(_mm_unpackhi_epi64(high[0], high[1])),
            ]
        }
    }
}
