//! SHA-256 on sixteen lanes of AVX-512, which has rotations and three-input logic.
#![allow(unsafe_code)]

use core::arch::x86_64::*;
use core::mem::transmute;
use core::ops::Range;

use super::lanes::{Lanes, Work};
use super::rounds::Mix;
use super::vector::{Register, SWAP_BYTES, Vectors};
use crate::lanes::avx512::Zmm;
use crate::lanes::vector::intrinsics;

// Truth tables for `vpternlogd`, made from those of its three inputs.
const X: i32 = 0xF0;
const Y: i32 = 0xCC;
const Z: i32 = 0xAA;
const XOR: i32 = X ^ Y ^ Z;
const CHOOSE: i32 = (X & Y) | (!X & Z);
const MAJORITY: i32 = (X & Y) | (X & Z) | (Y & Z);

#[target_feature(enable = "avx512f,avx512bw")]
pub(crate) fn run(work: &mut impl Work, items: Range<usize>) {
    work.run(Vectors(Zmm::zero()), items);
}

#[target_feature(enable = "avx512f,avx512bw")]
#[inline(never)]
fn compress(state: &[[Zmm; 4]; 2], block: &[[Zmm; 4]; 4]) -> [[Zmm; 4]; 2] {
    Vectors(Zmm::zero()).compress(*state, *block)
}

impl Mix for Zmm {
    intrinsics! {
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

impl Register for Zmm {
    intrinsics! {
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
    }
}
