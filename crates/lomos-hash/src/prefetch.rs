//! A hint to the cache. It needs `unsafe`, which `lomos-core` forbids.
#![allow(unsafe_code)]

/// Starts to bring the first byte of `value` into the cache, and does not wait for it. It does
/// nothing on a microcontroller.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    let address = core::ptr::from_ref(value);
    // SAFETY: every x86-64 CPU has SSE, and a prefetch touches nothing.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    // SAFETY: every 64-bit ARM CPU has the instruction, and it touches nothing.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        core::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
    // SAFETY: the same holds from ARMv6 on, which hard floating point implies.
    #[cfg(all(target_arch = "arm", target_os = "linux", target_abi = "eabihf"))]
    unsafe {
        core::arch::asm!("pld [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
    let _ = address;
}
