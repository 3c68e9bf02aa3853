//! Finding the other files of a journal beside the one that is named.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use getrandom::SysRng;
use lomos_capture::{Reader, Record};
use lomos_journal::Series;
use lomos_stream::{Instant, KeyId, Subscriber, SubscriberConfig};

use crate::{capture, report};

/// The files to read, in order and each once, though several that are named may be of one journal.
/// Adds to `warnings` for each that is left out.
pub fn files(
    named: &[PathBuf],
    config: &SubscriberConfig,
    warnings: &mut Vec<String>,
) -> Result<Vec<PathBuf>> {
    // The shortest name is a journal's own, and gives its other files in their order.
    let is_of_another = |file: &PathBuf| {
        let of_journal =
            |journal: &PathBuf| Series::ALL.iter().any(|it| it.files(journal).contains(file));
        let name = file.as_os_str().as_encoded_bytes();
        let mut shorter = named.iter().filter(|other| {
            *other != file && name.starts_with(other.as_os_str().as_encoded_bytes())
        });
        shorter.any(of_journal)
    };
    let mut files = Vec::new();
    for journal in named.iter().filter(|file| !is_of_another(file)) {
        files.extend(files_of(journal, config, warnings)?);
    }
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(file.clone()));
    Ok(files)
}

/// The named one is among them unless it has just been rotated away.
fn files_of(
    named: &Path,
    config: &SubscriberConfig,
    warnings: &mut Vec<String>,
) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for series in Series::ALL.into_iter().filter(|_| named != Path::new("-")) {
        for file in series.files(named) {
            // A pipe has no length, and only the one that is named is read.
            let has_bytes =
                |it: std::fs::Metadata| if it.is_file() { it.len() > 0 } else { file == named };
            if !file.metadata().is_ok_and(has_bytes) {
                continue;
            }
            // To read what a box has received, nobody should need that box's own key.
            if series == Series::Signed
                && let Some(key) = only_untrusted_key(&file, config)?
            {
                let warning = format!(
                    "{} is left out: give --trust the box's own key, {key}, to read what it has signed",
                    file.display()
                );
                report::warn(&warning);
                warnings.push(warning);
            } else {
                files.push(file);
            }
        }
    }
    if files.is_empty() {
        files.push(named.into());
    }
    Ok(files)
}

/// The key that a file names, if it is not trusted and no setup in the file is by one that is.
fn only_untrusted_key(file: &Path, config: &SubscriberConfig) -> Result<Option<KeyId>> {
    // Whatever is wrong with the file is reported when it is read in earnest.
    let Some(mut reader) = File::open(file).ok().and_then(|file| Reader::new(file).ok()) else {
        return Ok(None);
    };
    let mut now = Instant::from_nanos(0);
    let mut subscriber = Subscriber::new(config.clone(), now, &mut SysRng)?;
    while let Ok(Some(record)) = reader.next_record() {
        if let Record::Packet(packet) = record {
            now = capture::timestamp(&packet);
            subscriber.handle(packet.frame(), now, &mut |_| {});
            // Only a trusted key's setup is worth a check.
            if subscriber.next_job().is_some() {
                return Ok(None);
            }
        }
    }
    let named = subscriber.streams(now).filter_map(|stream| stream.untrusted_key);
    Ok(named.max_by_key(|&(_, at)| at).map(|(key, _)| key))
}
