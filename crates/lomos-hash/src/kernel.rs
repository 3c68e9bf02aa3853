//! Which instructions do the hashing. All dispatch is here.
#![allow(unsafe_code)]

use core::ops::Range;
use core::sync::atomic::{AtomicU8, Ordering};

use crate::lanes::Work;
use crate::lanes::portable::{self, Compress};
#[cfg(target_arch = "x86_64")]
use crate::lanes::{avx2, avx512, sha_ni};

/// A family of instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    /// 16 inputs at once, with SHA-NI for narrow work if the CPU has it.
    Avx512,
    /// The x86 SHA extensions, on interleaved inputs.
    ShaNi,
    /// 8 inputs at once.
    Avx2,
    /// Plain code that the compiler vectorises for SSE2 or NEON.
    Portable,
}

impl Path {
    /// Every path, fastest first.
    pub const ALL: [Self; 4] = [Self::Avx512, Self::ShaNi, Self::Avx2, Self::Portable];

    /// The name in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Avx512 => "avx512",
            Self::ShaNi => "sha-ni",
            Self::Avx2 => "avx2",
            Self::Portable => "portable",
        }
    }

    #[cfg(target_arch = "x86_64")]
    fn is_supported(self) -> bool {
        cpufeatures::new!(has_avx512, "avx2", "avx512f", "avx512bw");
        cpufeatures::new!(has_sha, "sha", "ssse3", "sse4.1");
        cpufeatures::new!(has_avx2, "avx2", "bmi1", "bmi2");
        match self {
            Self::Avx512 => has_avx512::get(),
            Self::ShaNi => has_sha::get(),
            Self::Avx2 => has_avx2::get(),
            Self::Portable => true,
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn is_supported(self) -> bool {
        self == Self::Portable
    }
}

/// A [`Path`] that this CPU supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel(Path);

/// The index in [`Path::ALL`] of a supported path, or out of range before the first use.
static CURRENT: AtomicU8 = AtomicU8::new(u8::MAX);

impl Kernel {
    /// Returns `None` if this CPU lacks the path.
    pub fn new(path: Path) -> Option<Self> {
        path.is_supported().then_some(Self(path))
    }

    /// The kernels that this CPU supports, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Path::ALL.into_iter().filter_map(Self::new)
    }

    /// The kernel that the LoMoS crates use: the fastest, unless another was [selected](Self::select).
    #[inline]
    pub fn current() -> Self {
        match Path::ALL.get(usize::from(CURRENT.load(Ordering::Relaxed))) {
            Some(&path) => Self(path),
            None => {
                let fastest = Self::available().next().unwrap_or(Self(Path::Portable));
                fastest.select();
                fastest
            }
        }
    }

    /// Makes this the [current](Self::current) kernel of the whole process.
    pub fn select(self) {
        CURRENT.store(self.0 as u8, Ordering::Relaxed);
    }

    /// The path that this kernel runs.
    pub fn path(self) -> Path {
        self.0
    }

    /// The path for inputs too few to fill the lanes.
    #[cfg(target_arch = "x86_64")]
    fn narrow(self) -> Self {
        match self.0 {
            Path::Avx512 | Path::ShaNi if Path::ShaNi.is_supported() => Self(Path::ShaNi),
            _ => Self(Path::Portable),
        }
    }

    /// The compression function for one input, where SHA-NI is not in use.
    #[inline]
    fn scalar(self) -> Compress<1> {
        #[cfg(target_arch = "x86_64")]
        if self.0 != Path::Portable && Path::Avx2.is_supported() {
            // SAFETY: the AVX2 path is only supported together with BMI1 and BMI2.
            return |state, block| unsafe { avx2::compress_one(state, block) };
        }
        portable::compress
    }

    /// Absorbs blocks that depend on each other.
    #[inline]
    pub(crate) fn compress(self, state: &mut [u32; 8], blocks: &[[u8; 64]]) {
        #[cfg(target_arch = "x86_64")]
        if self.narrow().0 == Path::ShaNi {
            // SAFETY: `narrow` has checked that the CPU has SHA-NI.
            return unsafe { sha_ni::compress_serial(state, blocks) };
        }
        portable::compress_serial(self.scalar(), state, blocks);
    }

    /// Runs `items` of `work` on the widest lanes.
    #[inline]
    pub(crate) fn run_wide(self, work: &mut impl Work, items: Range<usize>) {
        match self.0 {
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
    pub(crate) fn run(self, work: &mut impl Work, count: usize) {
        // A last batch of at most `few` items is quicker on the narrow path.
        let (lanes, few) = match self.0 {
            #[cfg(target_arch = "x86_64")]
            Path::Avx512 => (16, if self.narrow().0 == Path::ShaNi { 8 } else { 1 }),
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
        if items.len() > 1 && self.narrow().0 == Path::ShaNi {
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
    pub(crate) fn run_single(self, work: &mut impl Work, items: Range<usize>) {
        #[cfg(target_arch = "x86_64")]
        if self.narrow().0 == Path::ShaNi {
            // SAFETY: `narrow` has checked that the CPU has SHA-NI.
            return unsafe { sha_ni::run::<1>(work, items) };
        }
        portable::run(self.scalar(), work, items);
    }
}
