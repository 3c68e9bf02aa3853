//! Which files a journal has, and what each looks like.

use std::io;
use std::path::{Path, PathBuf};

use lomos_capture::{Recorder, commented};

/// One kind of entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Series {
    /// What the box has verified, with the proofs, in the journal's own file.
    Verified,
    /// What it has signed, with the proofs.
    Signed,
    /// A sample of what it has refused or admitted unverified, each frame with its [`Mark`](crate::Mark).
    Unverified,
}

impl Series {
    /// Every series.
    pub const ALL: [Self; 3] = [Self::Verified, Self::Signed, Self::Unverified];

    /// Its older file and its newer one, for the journal at `path`.
    pub fn files(self, path: &Path) -> [PathBuf; 2] {
        let ending = match self {
            Self::Verified => "",
            Self::Signed => ".signed",
            Self::Unverified => ".unverified",
        };
        [".1", ""].map(|age| {
            let mut name = path.as_os_str().to_owned();
            name.push([ending, age].concat());
            name.into()
        })
    }

    /// The most bytes in each of its two files, of a journal that may take `max_size` in all.
    pub(crate) fn file_limit(self, max_size: u64) -> u64 {
        let sixteenths = match self {
            Self::Verified => 5,
            Self::Signed => 2,
            Self::Unverified => 1,
        };
        max_size / 16 * sixteenths
    }

    pub(crate) fn header(self) -> io::Result<Vec<u8>> {
        match self {
            Self::Verified | Self::Signed => Recorder::new(Vec::new()).map(Recorder::into_inner),
            Self::Unverified => Ok(commented::header()),
        }
    }

    /// The length of the record that starts with `head`. A crash can leave zeros, which are none.
    pub(crate) fn record_len(self, head: [u8; 16]) -> Option<u64> {
        let word = |index: usize| u64::from(u32::from_le_bytes(head.as_chunks().0[index]));
        let len = match self {
            Self::Verified | Self::Signed => 16 + word(2),
            Self::Unverified => word(1),
        };
        (len > 16).then_some(len)
    }
}
