//! Keeps a capture that `-o` replaces, since its proofs are the evidence and the output has none.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// If `output` is the file `input`, copies that to an unused name beside it, and returns the name.
pub fn keep(input: &Path, output: &Path) -> Result<Option<PathBuf>> {
    let input = if input == Path::new("-") { Path::new("/dev/stdin") } else { input };
    let is_same =
        input.canonicalize().ok().is_some_and(|it| Some(it) == output.canonicalize().ok());
    if !is_same || !output.is_file() {
        return Ok(None);
    }
    let names = (1..).map(|number| match number {
        1 => output.with_added_extension("original"),
        _ => output.with_added_extension(format!("original-{number}")),
    });
    let mut unused = names.filter(|name| name.symlink_metadata().is_err());
    let copy = unused.next().context("no name is free")?;
    link_or_copy(output, &copy)
        .with_context(|| format!("cannot keep {} as {}", output.display(), copy.display()))?;
    Ok(Some(copy))
}

/// A memory stick has no hard links.
fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from.canonicalize()?, to).or_else(|_| {
        fs::copy(from, to)?;
        File::open(to)?.sync_all()
    })
}
