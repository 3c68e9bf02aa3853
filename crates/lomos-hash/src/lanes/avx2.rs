//! Eight lanes of AVX2.
#![allow(unsafe_code)]

use core::arch::x86_64::*;
use core::mem::transmute;

use super::vector::{Vector, intrinsics};
use super::{MAX_LANES, Word};

/// The shuffles that rotate each word to the right by 0 to 3 bytes.
static BYTE_ROTATIONS: [__m256i; 4] = {
    let mut orders = [[0_u8; 32]; 4];
    let mut at = 0;
    while at < 4 * 32 {
        let byte = at % 16;
        orders[at / 32][at % 32] = (byte / 4 * 4 + (byte + at / 32) % 4) as u8;
        at += 1;
    }
    // SAFETY: a register accepts any 32 bytes.
    unsafe { transmute::<[[u8; 32]; 4], [__m256i; 4]>(orders) }
};

#[derive(Clone, Copy)]
pub(crate) struct Ymm(pub(crate) __m256i);

impl Ymm {
    #[inline]
    #[target_feature(enable = "avx2")]
    pub(crate) fn zero() -> Self {
        Self(_mm256_setzero_si256())
    }
}

impl Word for Ymm {
    intrinsics! {
        fn constant(self, value: u32) -> Self { Self(_mm256_set1_epi32(value as i32)) }
        fn add(self, other: Self) -> Self { Self(_mm256_add_epi32(self.0, other.0)) }
        fn xor(self, other: Self) -> Self { Self(_mm256_xor_si256(self.0, other.0)) }
        fn rotate<const BY>(self) -> Self {
            if BY % 8 == 0 {
                // A compiler that sees the order shuffles both inputs of the preceding xor, which
                // costs BLAKE3 a tenth of its time. The volatile read hides it.
                let order = core::ptr::read_volatile(&BYTE_ROTATIONS[BY as usize / 8]);
                return Self(_mm256_shuffle_epi8(self.0, order));
            }
            let left = _mm256_sll_epi32(self.0, _mm_cvtsi32_si128(32 - BY));
            Self(_mm256_or_si256(_mm256_srli_epi32::<BY>(self.0), left))
        }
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
