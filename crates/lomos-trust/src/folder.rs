//! Reading the trust folder, within limits.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Contents, Error};

/// The most files in the folder.
pub const MAX_FILES: usize = 10_000;
/// The most bytes in one file.
pub const MAX_FILE: u64 = 16 << 20;
/// The most bytes in all files together.
pub const MAX_FOLDER: u64 = 64 << 20;

/// The endings of files that lie beside certificates for good reason.
const PASSED_OVER: [&str; 2] = ["pub", "csr"];

pub(crate) type Files = BTreeMap<PathBuf, Arc<Contents>>;

/// Every file but `other`, which has its own reader.
pub(crate) fn read(folder: &Path, other: Option<&Path>) -> Result<Files, Error> {
    let other = other.and_then(|path| path.canonicalize().ok());
    let is_other = |path: &Path| {
        other.as_ref().is_some_and(|other| path.canonicalize().is_ok_and(|it| it == *other))
    };
    let mut paths = Vec::new();
    let mut total = 0;
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if is_passed_over(&path) || is_other(&path) {
            continue;
        }
        // One huge file is refused alone, and does not count against the others.
        total +=
            fs::metadata(&path).map(|it| it.len()).ok().filter(|&it| it <= MAX_FILE).unwrap_or(0);
        paths.push(path);
        if paths.len() > MAX_FILES || total > MAX_FOLDER {
            return Err(Error::FolderTooLarge);
        }
    }
    Ok(paths.into_iter().map(|path| (path.clone(), read_file(&path).into())).collect())
}

pub(crate) fn read_file(path: &Path) -> Contents {
    bytes(path).map_or_else(Contents::failed, |bytes| Contents::parse(&bytes, path))
}

/// Programs that synchronise or edit files keep their own under names that start with a dot.
fn is_passed_over(path: &Path) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let has_ending = |ending| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(ending));
    is_hidden || PASSED_OVER.into_iter().any(has_ending)
}

fn bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let metadata = fs::metadata(path)?;
    // Opening a FIFO would stall the start or a reload for ever.
    if !metadata.is_file() {
        return Err(Error::NotAFile);
    }
    if metadata.len() > MAX_FILE {
        return Err(Error::TooLarge);
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok(bytes)
}
