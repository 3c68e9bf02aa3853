//! Which instructions do the hashing. Each hash has a `dispatch` module that acts on the choice.

use core::sync::atomic::{AtomicU8, Ordering};

/// A family of instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    /// 16 inputs at once, with SHA-NI for narrow work if the CPU has it.
    Avx512,
    /// The x86 SHA extensions, on interleaved inputs. BLAKE3 runs on AVX2, or else on SSE2.
    ShaNi,
    /// 8 inputs at once.
    Avx2,
    /// What needs no choice: SSE2 on x86, NEON on an ARM that has it, and else plain code.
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
    pub(crate) fn is_supported(self) -> bool {
        cpufeatures::new!(has_avx512, "avx2", "avx512f", "avx512bw", "avx512vl");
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
    pub(crate) fn is_supported(self) -> bool {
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
}
