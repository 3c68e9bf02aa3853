//! Four lanes of NEON on 64-bit ARM, where the target itself promises it.
#![allow(unsafe_code)]

use core::arch::aarch64::*;
use core::mem::transmute;

use super::vector::{Vector, intrinsics};
use super::{MAX_LANES, Word};

#[derive(Clone, Copy)]
pub(crate) struct Neon(uint32x4_t);

impl Neon {
    #[inline]
    #[target_feature(enable = "neon")]
    pub(crate) fn zero() -> Self {
        Self(vdupq_n_u32(0))
    }
}

impl Word for Neon {
    intrinsics! {
        fn constant(self, value: u32) -> Self { Self(vdupq_n_u32(value)) }
        fn add(self, other: Self) -> Self { Self(vaddq_u32(self.0, other.0)) }
        fn xor(self, other: Self) -> Self { Self(veorq_u32(self.0, other.0)) }
        fn rotate<const BY>(self) -> Self {
            if BY == 16 {
                return Self(vreinterpretq_u32_u16(vrev32q_u16(vreinterpretq_u16_u32(self.0))));
            }
            Self(vsriq_n_u32::<BY>(vshlq_u32(self.0, vdupq_n_s32(32 - BY)), self.0))
        }
    }
}

impl Vector for Neon {
    const PARTS: usize = 1;

    #[inline(always)]
    fn of_parts<'a>(self, part: impl Fn(usize) -> &'a [u8; 16]) -> Self {
        // SAFETY: a register accepts every bit pattern.
        Self(unsafe { transmute::<[u8; 16], uint32x4_t>(*part(0)) })
    }

    intrinsics! {
        fn of_words(self, words: &[u32; MAX_LANES]) -> Self {
            Self(vld1q_u32(words.as_ptr()))
        }
        fn to_parts(self, mut part: impl FnMut(usize, [u8; 16])) {
            part(0, transmute::<uint32x4_t, [u8; 16]>(self.0));
        }
        fn transpose([a, b, c, d]: [Self; 4]) -> [Self; 4] {
            let low = [vzip1q_u32(a.0, c.0), vzip1q_u32(b.0, d.0)];
            let high = [vzip2q_u32(a.0, c.0), vzip2q_u32(b.0, d.0)];
            [
                Self(vzip1q_u32(low[0], low[1])),
                Self(vzip2q_u32(low[0], low[1])),
                Self(vzip1q_u32(high[0], high[1])),
                Self(vzip2q_u32(high[0], high[1])),
            ]
        }
    }
}
