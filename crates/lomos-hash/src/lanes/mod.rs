//! What the two hashes share: registers that hold one word of several inputs, and a schedule that
//! keeps those lanes busy.

#[cfg(target_arch = "x86_64")]
pub(crate) mod avx2;
#[cfg(target_arch = "x86_64")]
pub(crate) mod avx512;
#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
pub(crate) mod neon;
pub(crate) mod schedule;
#[cfg(target_arch = "x86_64")]
pub(crate) mod sse2;
#[cfg(any(
    target_arch = "x86_64",
    all(target_arch = "aarch64", target_feature = "neon", target_endian = "little")
))]
pub(crate) mod vector;

pub(crate) const MAX_LANES: usize = 16;

/// Arithmetic on a 32-bit word of one or more lanes.
pub(crate) trait Word: Copy {
    /// `value` in every lane. It takes `self` because a vector shows that the CPU can make more.
    fn constant(self, value: u32) -> Self;
    fn add(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    /// Rotates to the right.
    fn rotate<const BY: i32>(self) -> Self;
}

impl Word for u32 {
    #[inline(always)]
    fn constant(self, value: u32) -> Self {
        value
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        self ^ other
    }

    #[inline(always)]
    fn rotate<const BY: i32>(self) -> Self {
        self.rotate_right(BY as u32)
    }
}
