//! Sixteen lanes of AVX-512.
#![allow(unsafe_code)]

use core::arch::x86_64::*;
use core::mem::transmute;

use super::vector::{Vector, intrinsics};
use super::{MAX_LANES, Word};

#[derive(Clone, Copy)]
pub(crate) struct Zmm(pub(crate) __m512i);

impl Zmm {
    #[inline]
    #[target_feature(enable = "avx512f")]
    pub(crate) fn zero() -> Self {
        Self(_mm512_setzero_si512())
    }
}

impl Word for Zmm {
    intrinsics! {
        fn constant(self, value: u32) -> Self { Self(_mm512_set1_epi32(value as i32)) }
        fn add(self, other: Self) -> Self { Self(_mm512_add_epi32(self.0, other.0)) }
        fn xor(self, other: Self) -> Self { Self(_mm512_xor_si512(self.0, other.0)) }
        fn rotate<const BY>(self) -> Self { Self(_mm512_ror_epi32::<BY>(self.0)) }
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
