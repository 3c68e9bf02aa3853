//! Four lanes of NEON on 32-bit ARM.
//!
//! The rounds are assembly, in `armv7.s`. The intrinsics of this architecture are not stable, and the
//! compiler's vectoriser spends three instructions on a rotation that takes one or two.
#![allow(unsafe_code)]

use core::arch::naked_asm;
use core::ffi::c_ulong;
use core::mem::MaybeUninit;

use super::lanes::Lanes;
use super::{Hash, TreeKey, bytes_of, words_of};
use crate::lanes::MAX_LANES;

/// Four words of each lane, lane after lane. The assembly transposes them as it loads and stores.
type Quad = [[u32; 4]; 4];

/// Holding one shows that the CPU has NEON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Neon(());

impl Neon {
    /// Asks Linux, because stable Rust does not tell whether a build for this target may use NEON.
    pub(super) fn detect() -> Option<Self> {
        const AT_HWCAP: c_ulong = 16;
        const HWCAP_NEON: c_ulong = 1 << 12;
        #[link(name = "c")]
        unsafe extern "C" {
            safe fn getauxval(key: c_ulong) -> c_ulong;
        }
        (getauxval(AT_HWCAP) & HWCAP_NEON != 0).then_some(Self(()))
    }
}

impl Lanes for Neon {
    const COUNT: usize = 4;
    type Quad = Quad;

    #[inline(always)]
    fn words(self, lane: impl Fn(usize) -> [u32; 4]) -> Quad {
        [lane(0), lane(1), lane(2), lane(3)]
    }

    #[inline(always)]
    fn splat(self, words: [u32; 4]) -> Quad {
        [words; 4]
    }

    #[inline(always)]
    fn load<'a>(self, lane: impl Fn(usize) -> &'a Hash) -> Quad {
        [words_of(lane(0)), words_of(lane(1)), words_of(lane(2)), words_of(lane(3))]
    }

    #[inline(always)]
    fn store(self, quad: Quad, mut lane: impl FnMut(usize, Hash)) {
        for (index, words) in quad.into_iter().enumerate() {
            lane(index, bytes_of(words));
        }
    }

    #[inline(always)]
    fn compress(self, state: &[Quad; 4], block: &[Quad; 4]) -> [Quad; 4] {
        let mut out = MaybeUninit::uninit();
        // SAFETY: `self` shows that the CPU has NEON, and the function writes all of `out`.
        unsafe {
            compress(&mut out, state, block);
            out.assume_init()
        }
    }

    #[inline(always)]
    fn step(self, key: &TreeKey, value: Quad, addresses: &[u32; MAX_LANES]) -> Quad {
        let mut out = MaybeUninit::uninit();
        // SAFETY: as above.
        unsafe {
            step(&mut out, &key.primed, &value, addresses);
            out.assume_init()
        }
    }
}

/// # Safety
/// The CPU must have NEON.
// SAFETY: the assembly keeps to the C calling convention, and stays within its arguments.
#[unsafe(naked)]
unsafe extern "C" fn compress(
    out: &mut MaybeUninit<[Quad; 4]>,
    state: &[Quad; 4],
    block: &[Quad; 4],
) {
    naked_asm!(".set .Lis_step, 0", include_str!("armv7.s"), options(raw))
}

/// # Safety
/// The CPU must have NEON.
// SAFETY: as above.
#[unsafe(naked)]
unsafe extern "C" fn step(
    out: &mut MaybeUninit<Quad>,
    primed: &[u32; 16],
    value: &Quad,
    addresses: &[u32; MAX_LANES],
) {
    naked_asm!(".set .Lis_step, 1", include_str!("armv7.s"), options(raw))
}
