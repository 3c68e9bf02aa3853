//! Who signed what and when. It is written as it is found, so a journal may have any length.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use lomos_stream::{KeyId, Verified};
use serde::Serialize;

use super::summary::Report;
use crate::output::Output;
use crate::report::to_json;
use crate::text::{safe, safe_lines};

/// The first time that has no four-digit year.
const YEAR_10000: Duration = Duration::from_secs(253_402_300_800);

pub struct Listing {
    out: Output,
    key_files: BTreeMap<KeyId, PathBuf>,
    json: bool,
    is_empty: bool,
    result: Result<()>,
}

#[derive(Serialize)]
struct Entry {
    frame: u64,
    /// By the signer's wall clock, which may be wrong.
    signed_at: Option<String>,
    key_id: String,
    key_file: String,
    stream: String,
    st_num: Option<u64>,
    sq_num: Option<u64>,
    simulated: bool,
    proof: &'static str,
    run: String,
    setup: u64,
}

impl Listing {
    pub fn start(key_files: BTreeMap<KeyId, PathBuf>, json: bool) -> Result<Self> {
        let out = Output::create(Path::new("-"))?;
        Ok(Self { out, key_files, json, is_empty: true, result: Ok(()) })
    }

    pub fn add(&mut self, verified: &Verified<'_>) {
        if self.result.is_ok() {
            self.result = self.write(&self.entry(verified));
            self.is_empty = false;
        }
    }

    /// Ends the list with the report. As JSON, the list is the report's `messages`.
    pub fn finish(mut self, report: &Report) -> Result<()> {
        self.result?;
        let rest = match (self.json, self.is_empty) {
            (true, true) => to_json(report)?.replacen('{', "{\n  \"messages\": [],", 1),
            (true, false) => to_json(report)?.replacen('{', "\n  ],", 1),
            (false, true) => safe_lines(report),
            (false, false) => {
                format!("\n{}Order and lateness were not judged.\n", safe_lines(report))
            }
        };
        self.out.write_all(rest.as_bytes())?;
        self.out.commit()
    }

    fn entry(&self, Verified { message, claim, tag, signed_at, .. }: &Verified<'_>) -> Entry {
        let signed_at = signed_at.filter(|time| *time < YEAR_10000);
        let key_file = self.key_files.get(&claim.key).map(|path| path.display().to_string());
        Entry {
            frame: *tag,
            signed_at: signed_at
                .map(|time| humantime::format_rfc3339_micros(UNIX_EPOCH + time).to_string()),
            key_id: claim.key.to_string(),
            key_file: key_file.unwrap_or_default(),
            stream: message.stream().to_string(),
            st_num: message.st_num(),
            sq_num: message.sq_num(),
            simulated: message.is_simulated(),
            proof: claim.form.name(),
            run: format!("{:016x}", u64::from_be_bytes(claim.run)),
            setup: claim.setup,
        }
    }

    fn write(&mut self, entry: &Entry) -> Result<()> {
        let out = &mut self.out;
        if self.json {
            let before = if self.is_empty { "{\n  \"messages\": [" } else { "," };
            let entry = to_json(entry)?.trim_end().replace('\n', "\n    ");
            return Ok(write!(out, "{before}\n    {entry}")?);
        }
        if self.is_empty {
            writeln!(out, "{:>7}  {:27}  Key and message", "Frame", "Signed (the signer's clock)")?;
        }
        let time = entry.signed_at.as_deref().unwrap_or("unknown");
        let file = safe(&entry.key_file);
        let id = &entry.key_id;
        write!(out, "{:>7}  {time:27}  {file} ({id})  {}", entry.frame, entry.stream)?;
        if let (Some(st_num), Some(sq_num)) = (entry.st_num, entry.sq_num) {
            write!(out, "  stNum {st_num} sqNum {sq_num}")?;
        }
        Ok(writeln!(out, "{}", if entry.simulated { "  simulated" } else { "" })?)
    }
}
