//! Two ways to save time that need `unsafe`, for a crate that forbids it. Neither changes a result.
#![allow(unsafe_code)]

use crate::Kernel;

/// Starts to bring the first byte of `value` into the cache, and does not wait for it. It does
/// nothing but on x86-64.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    // SAFETY: every x86-64 CPU has SSE, and a prefetch touches nothing.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(core::ptr::from_ref(value).cast());
    }
    let _ = value;
}

impl Kernel {
    /// Runs `work`, compiled for BMI2 if this kernel allows that. Its wide multiplication can use
    /// any register, which spares arithmetic on large numbers many moves.
    ///
    /// Only the code that is inlined into `work` gains, and `work` must be `#[inline(always)]`.
    #[inline(always)]
    pub fn with_wide_multiplication<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        if self.path() != crate::Path::Portable && crate::Path::Avx2.is_supported() {
            #[target_feature(enable = "bmi1,bmi2")]
            fn with_bmi2<T>(work: impl FnOnce() -> T) -> T {
                work()
            }
            // SAFETY: the AVX2 path is only supported together with BMI1 and BMI2.
            return unsafe { with_bmi2(work) };
        }
        work()
    }
}
