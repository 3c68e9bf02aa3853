//! Four 64-bit numbers in a register of AVX2, for the curve arithmetic of `lomos-core`, which
//! forbids `unsafe`.
#![allow(unsafe_code)]

use core::arch::x86_64::*;
use core::mem::transmute;
use core::ops::{Add, BitAnd, Sub};

use crate::{Kernel, Path};

/// Holding one shows that the CPU has AVX2.
#[derive(Clone, Copy, Debug)]
pub struct Avx2(());

impl Kernel {
    /// `None` if the CPU lacks AVX2, or this kernel is the portable one.
    #[inline]
    pub fn avx2(self) -> Option<Avx2> {
        (self.path() != Path::Portable && Path::Avx2.is_supported()).then_some(Avx2(()))
    }
}

impl Avx2 {
    /// Runs `work` in a function of its own that is compiled for AVX2. Operations on [`Wide`] are
    /// quick only if they are inlined into it, so `work` must be `#[inline(always)]`.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[inline(never)]
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `self` shows that the CPU has AVX2.
        unsafe { with_avx2(work) }
    }

    /// A register with these numbers.
    #[inline(always)]
    pub fn wide(self, numbers: [u64; 4]) -> Wide {
        // SAFETY: a register accepts any 32 bytes.
        Wide(unsafe { transmute::<[u64; 4], __m256i>(numbers) })
    }
}

/// Four numbers, on which each operation works alike. Sums and differences wrap around.
#[derive(Clone, Copy, Debug)]
pub struct Wide(__m256i);

/// Defines methods whose bodies are intrinsics of AVX2.
macro_rules! intrinsics {
    ($($(#[$doc:meta])* $public:vis fn $name:ident $(<const $c:ident>)? ($($argument:tt)*) -> Self { $body:expr })*) => {$(
        $(#[$doc])*
        #[inline(always)]
        $public fn $name $(<const $c: i32>)? ($($argument)*) -> Self {
            // SAFETY: every `Wide` comes from an `Avx2`, and these intrinsics touch no memory.
            Self(unsafe { $body })
        }
    )*};
}

impl Wide {
    intrinsics! {
        /// The 64-bit products of the low 32 bits of each.
        pub fn times(self, other: Self) -> Self { _mm256_mul_epu32(self.0, other.0) }
        /// Shifts each to the left.
        pub fn left<const BY>(self) -> Self { _mm256_slli_epi64::<BY>(self.0) }
        /// Shifts each to the right.
        pub fn right<const BY>(self) -> Self { _mm256_srli_epi64::<BY>(self.0) }
        /// Takes `other` where `mask` has all bits set, and keeps its own where it has none.
        pub fn or_where(self, mask: Self, other: Self) -> Self {
            _mm256_blendv_epi8(self.0, other.0, mask.0)
        }
    }

    /// Its numbers.
    #[inline(always)]
    pub fn numbers(self) -> [u64; 4] {
        // SAFETY: four numbers accept any 32 bytes.
        unsafe { transmute::<__m256i, [u64; 4]>(self.0) }
    }
}

impl Add for Wide {
    type Output = Self;
    intrinsics! { fn add(self, other: Self) -> Self { _mm256_add_epi64(self.0, other.0) } }
}

impl Sub for Wide {
    type Output = Self;
    intrinsics! { fn sub(self, other: Self) -> Self { _mm256_sub_epi64(self.0, other.0) } }
}

impl BitAnd for Wide {
    type Output = Self;
    intrinsics! { fn bitand(self, other: Self) -> Self { _mm256_and_si256(self.0, other.0) } }
}
