//! From a [`Kernel`] to the lanes that run BLAKE3.
#![allow(unsafe_code)]

use super::lanes::Work;
use super::plain::{OneLane, Plain, Quads};
use crate::Kernel;

/// A way to compute the hashes of a fast tree that this CPU supports, from [`Kernel::blake3`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blake3(Registers);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Registers {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Sse2,
    #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
    Neon,
    #[cfg(all(target_arch = "arm", target_os = "linux", target_endian = "little"))]
    Neon(super::armv7::Neon),
    Plain,
}

impl Kernel {
    /// BLAKE3 on the widest registers that this kernel's path allows.
    #[inline]
    pub fn blake3(self) -> Blake3 {
        #[cfg(target_arch = "x86_64")]
        return Blake3(match self.path() {
            crate::Path::Avx512 => Registers::Avx512,
            crate::Path::Avx2 => Registers::Avx2,
            crate::Path::ShaNi if crate::Path::Avx2.is_supported() => Registers::Avx2,
            crate::Path::ShaNi | crate::Path::Portable => Registers::Sse2,
        });
        #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
        return Blake3(Registers::Neon);
        #[cfg(all(target_arch = "arm", target_os = "linux", target_endian = "little"))]
        if let Some(neon) = super::armv7::Neon::detect() {
            return Blake3(Registers::Neon(neon));
        }
        #[allow(unreachable_code, reason = "some targets always have vectors")]
        Blake3::PLAIN
    }
}

/// The quickest way to a hash that the next one waits on.
#[derive(Clone, Copy)]
pub(super) struct Serial(pub(super) Blake3);

impl OneLane for Serial {
    #[inline(always)]
    fn compress_one(self, state: &Quads, block: &Quads) -> Quads {
        match self.0.0 {
            // SAFETY: `Kernel::blake3` only chooses registers that the CPU has.
            #[cfg(target_arch = "x86_64")]
            Registers::Avx512 => unsafe { x86::rows_of_avx512(state, block) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Registers::Avx2 => unsafe { x86::rows_of_avx2(state, block) },
            _ => Plain.compress_one(state, block),
        }
    }
}

impl Blake3 {
    /// One hash at a time in general registers, as on a microcontroller.
    pub const PLAIN: Self = Self(Registers::Plain);

    /// Runs `work` on the widest lanes.
    #[inline]
    pub(super) fn run(self, work: &mut impl Work) {
        match self.0 {
            // SAFETY: `Kernel::blake3` only chooses registers that the CPU has.
            #[cfg(target_arch = "x86_64")]
            Registers::Avx512 => unsafe { x86::avx512(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Registers::Avx2 => unsafe { x86::avx2(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Registers::Sse2 => unsafe { x86::sse2(work) },
            // SAFETY: the target has NEON.
            #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
            Registers::Neon => unsafe { neon(work) },
            #[cfg(all(target_arch = "arm", target_os = "linux", target_endian = "little"))]
            Registers::Neon(neon) => work.run(neon),
            Registers::Plain => work.run(Plain),
        }
    }

    /// Runs `work` on at most eight lanes, which take less time than sixteen.
    #[inline]
    pub(super) fn run_narrow(self, work: &mut impl Work) {
        match self.0 {
            // SAFETY: `Kernel::blake3` only chooses registers that the CPU has.
            #[cfg(target_arch = "x86_64")]
            Registers::Avx512 => unsafe { x86::half_of_avx512(work) },
            _ => self.run(work),
        }
    }
}

#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
#[inline(never)]
#[target_feature(enable = "neon")]
fn neon(work: &mut impl Work) {
    work.run(super::vector::Vectors(crate::lanes::neon::Neon::zero()));
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::super::rows;
    use super::super::vector::Vectors;
    use super::{Quads, Work};
    use crate::lanes::avx2::Ymm;
    use crate::lanes::avx512::Zmm;
    use crate::lanes::sse2::Xmm;

    #[target_feature(enable = "avx512f,avx512bw,avx512vl")]
    pub(super) fn avx512(work: &mut impl Work) {
        work.run(Vectors(Zmm::zero()));
    }

    /// The code of AVX2, for which the compiler now has rotations and twice the registers.
    #[target_feature(enable = "avx512f,avx512bw,avx512vl")]
    pub(super) fn half_of_avx512(work: &mut impl Work) {
        work.run(Vectors(Ymm::zero()));
    }

    #[target_feature(enable = "avx2")]
    pub(super) fn avx2(work: &mut impl Work) {
        work.run(Vectors(Ymm::zero()));
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vl")]
    pub(super) fn rows_of_avx512(state: &Quads, block: &Quads) -> Quads {
        rows::compress(state, block)
    }

    #[target_feature(enable = "avx2")]
    pub(super) fn rows_of_avx2(state: &Quads, block: &Quads) -> Quads {
        rows::compress(state, block)
    }

    #[inline(never)]
    #[target_feature(enable = "sse2")]
    pub(super) fn sse2(work: &mut impl Work) {
        work.run(Vectors(Xmm::zero()));
    }
}
