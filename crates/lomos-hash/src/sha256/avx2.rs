//! SHA-256 on eight lanes of AVX2.
#![allow(unsafe_code)]

use core::arch::x86_64::*;
use core::mem::transmute;
use core::ops::Range;

use super::lanes::{Lanes, Work};
use super::rounds::Mix;
use super::vector::{Register, SWAP_BYTES, Vectors};
use crate::lanes::Word;
use crate::lanes::avx2::Ymm;
use crate::lanes::vector::intrinsics;

#[target_feature(enable = "avx2")]
pub(crate) fn run(work: &mut impl Work, items: Range<usize>) {
    work.run(Vectors(Ymm::zero()), items);
}

#[target_feature(enable = "avx2")]
#[inline(never)]
fn compress(state: &[[Ymm; 4]; 2], block: &[[Ymm; 4]; 4]) -> [[Ymm; 4]; 2] {
    Vectors(Ymm::zero()).compress(*state, *block)
}

/// One block in general registers, with the rotation that spares a copy of its input.
#[target_feature(enable = "bmi1,bmi2")]
pub(crate) fn compress_one(state: &mut [[u32; 1]; 8], block: &[[u32; 1]; 16]) {
    super::portable::compress_lanes(state, block);
}

impl Ymm {
    intrinsics! {
        fn and(self, other: Self) -> Self { Self(_mm256_and_si256(self.0, other.0)) }
    }
}

impl Mix for Ymm {
    intrinsics! {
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

impl Register for Ymm {
    intrinsics! {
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
    }
}
