//! The vectors of format 2, which have a folder of their own.

mod captures;
mod records;
mod rogue;
mod trees;

use std::fs;
use std::path::Path;

use anyhow::Result;

const CAPTURES: &str = "format-2/captures";

pub fn write(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder.join(CAPTURES))?;
    let (sheet, commitments) = trees::sheet()?;
    sheet.save(2, &folder.join("format-2/trees.txt"))?;
    records::sheet(commitments)?.save(2, &folder.join("format-2/records.txt"))?;
    captures::sheet(folder)?.save(2, &folder.join("format-2/captures.txt"))
}
