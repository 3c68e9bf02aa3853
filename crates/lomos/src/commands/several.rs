//! A command that reports on each of several files by itself.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Serialize;

use super::Outcome;
use crate::report;
use crate::text::safe;

#[derive(Serialize)]
#[serde(untagged)]
enum Entry<R> {
    Read(R),
    Unread { file: String, error: String },
}

/// Prints each file's report under its name, or as JSON a list of them, and gives the worst outcome.
/// A file that cannot be read is an error once the others have been.
pub fn report_on_each<R: Serialize + Display>(
    files: &[PathBuf],
    as_json: bool,
    mut examine: impl FnMut(&Path) -> Result<(R, Outcome)>,
) -> Result<Outcome> {
    let mut entries = Vec::new();
    let mut findings = 0;
    let mut unread = 0;
    for path in files {
        let file = path.display().to_string();
        match examine(path) {
            Ok((report, outcome)) => {
                findings += usize::from(outcome == Outcome::Finding);
                match as_json {
                    true => entries.push(Entry::Read(report)),
                    false => report::text(format_args!("==> {} <==\n{report}\n", safe(&file)))?,
                }
            }
            Err(error) => {
                unread += 1;
                let error = format!("{error:#}");
                report::error(&error);
                entries.push(Entry::Unread { file, error });
            }
        }
    }
    let total = files.len();
    if as_json {
        report::json(&entries)?;
    } else if findings > 0 {
        report::text(format_args!("Faults found in {findings} of {total} files.\n"))?;
    }
    ensure!(unread == 0, "{unread} of {total} files could not be read");
    Ok(Outcome::finding_if(findings > 0))
}
