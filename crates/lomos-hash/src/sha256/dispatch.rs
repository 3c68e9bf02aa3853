//! From a [`Kernel`] to the lanes that run SHA-256.
#![allow(unsafe_code)]

use core::ops::Range;

use super::lanes::Work;
use super::portable::{self, Compress};
#[cfg(target_arch = "x86_64")]
use super::{avx2, avx512, sha_ni};
use crate::{Kernel, Path};

impl Kernel {
    /// The path for inputs too few to fill the lanes.
    #[cfg(target_arch = "x86_64")]
    fn narrow(self) -> Path {
        match self.path() {
            Path::Avx512 | Path::ShaNi if Path::ShaNi.is_supported() => Path::ShaNi,
            _ => Path::Portable,
        }
    }

    /// The compression function for one input, where SHA-NI is not in use.
    #[inline]
    fn scalar(self) -> Compress<1> {
        #[cfg(target_arch = "x86_64")]
        if self.path() != Path::Portable && Path::Avx2.is_supported() {
            // SAFETY: the AVX2 path is only supported together with BMI1 and BMI2.
            return |state, block| unsafe { avx2::compress_one(state, block) };
        }
        portable::compress
    }

    /// Absorbs blocks that depend on each other.
    #[inline]
    pub(super) fn compress(self, state: &mut [u32; 8], blocks: &[[u8; 64]]) {
        #[cfg(target_arch = "x86_64")]
        if self.narrow() == Path::ShaNi {
            // SAFETY: `narrow` has checked that the CPU has SHA-NI.
            return unsafe { sha_ni::compress_serial(state, blocks) };
        }
        portable::compress_serial(self.scalar(), state, blocks);
    }

    /// Runs `items` of `work` on the widest lanes.
    #[inline]
    pub(super) fn run_wide(self, work: &mut impl Work, items: Range<usize>) {
        match self.path() {
            // SAFETY: a kernel only exists for a path that the CPU supports.
            #[cfg(target_arch = "x86_64")]
            Path::Avx512 => unsafe { avx512::run(work, items) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Path::ShaNi => unsafe { sha_ni::run::<{ sha_ni::WIDE }>(work, items) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Path::Avx2 => unsafe { avx2::run(work, items) },
            _ => portable::run::<{ portable::WIDE }>(portable::compress, work, items),
        }
    }

    /// Runs all `count` items of `work`, the last few on narrower lanes where that is quicker.
    #[inline]
    pub(super) fn run(self, work: &mut impl Work, count: usize) {
        // A last batch of at most `few` items is quicker on the narrow path.
        let (lanes, few) = match self.path() {
            #[cfg(target_arch = "x86_64")]
            Path::Avx512 => (16, if self.narrow() == Path::ShaNi { 8 } else { 1 }),
            #[cfg(target_arch = "x86_64")]
            Path::ShaNi => (sha_ni::WIDE, sha_ni::WIDE),
            Path::Avx2 => (8, 3),
            _ => (portable::WIDE, 1),
        };
        let split = if count % lanes <= few { count - count % lanes } else { count };
        if split > 0 {
            self.run_wide(work, 0..split);
        }
        if split < count {
            self.run_narrow(work, split..count);
        }
    }

    #[inline]
    fn run_narrow(self, work: &mut impl Work, items: Range<usize>) {
        #[cfg(target_arch = "x86_64")]
        if items.len() > 1 && self.narrow() == Path::ShaNi {
            let paired = items.end - items.len() % 2;
            // SAFETY: `narrow` has checked that the CPU has SHA-NI.
            unsafe { sha_ni::run::<2>(work, items.start..paired) };
            if paired < items.end {
                self.run_single(work, paired..items.end);
            }
            return;
        }
        self.run_single(work, items);
    }

    /// Runs `items` of `work` one after another.
    #[inline]
    pub(super) fn run_single(self, work: &mut impl Work, items: Range<usize>) {
        #[cfg(target_arch = "x86_64")]
        if self.narrow() == Path::ShaNi {
            // SAFETY: `narrow` has checked that the CPU has SHA-NI.
            return unsafe { sha_ni::run::<1>(work, items) };
        }
        portable::run(self.scalar(), work, items);
    }
}
