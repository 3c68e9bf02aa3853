//! The captures and keys of a command line, in whichever order people type them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use lomos_capture::Reader;

/// The captures to read. A flag that takes many files swallows those that follow it, as in
/// `--trust a.pub s.pcap`, so they are taken back from the end of each of `lists`.
pub fn captures<const N: usize>(
    named: &[PathBuf],
    mut lists: [&mut Vec<PathBuf>; N],
) -> Result<Vec<PathBuf>> {
    let mut captures = named.to_vec();
    for list in &mut lists {
        let keys = list.iter().rposition(|file| !is_capture(file)).map_or(1, |last| last + 1);
        captures.extend(list.drain(keys.min(list.len())..));
    }
    // A pipe cannot be looked into, and a file that is no capture deserves an error that says so.
    if captures.is_empty() {
        captures.extend(lists.iter_mut().find(|list| list.len() > 1).and_then(|list| list.pop()));
    }
    ensure!(!captures.is_empty(), "name a capture to read, or - for standard input");
    Ok(captures)
}

fn is_capture(path: &Path) -> bool {
    let starts_as_one = || File::open(path).is_ok_and(|file| Reader::new(file).is_ok());
    path == Path::new("-") || path.is_file() && starts_as_one()
}

/// The key files that `--trust` names. A folder stands for its `.pub` files.
pub fn public_keys(named: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in named {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let listed = fs::read_dir(path)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<_, _>>());
        let mut keys: Vec<PathBuf> =
            listed.with_context(|| format!("cannot read {}", path.display()))?;
        keys.retain(|file| is_named_as_key(file));
        ensure!(!keys.is_empty(), "the folder {} has no .pub file", path.display());
        keys.sort();
        files.extend(keys);
    }
    Ok(files)
}

/// Hidden files are left out: macOS and editors put their own beside a key.
fn is_named_as_key(file: &Path) -> bool {
    let is_hidden = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !is_hidden && file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("pub"))
}
