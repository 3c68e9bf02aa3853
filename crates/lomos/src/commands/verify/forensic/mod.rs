//! Who signed what and when. It is written as it is found, so a journal may have any length.

mod entry;
mod filter;
pub mod journal;

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use lomos_capture::Packet;
use lomos_goose::{Frame, Message, Ports, StreamId};
use lomos_journal::Mark;
use lomos_stream::{Instant, Verified};
use lomos_supervision::source_of;

use self::entry::{CSV_HEADINGS, Entry, Standing, changes, timestamp};
pub use self::filter::Filter;
use super::policy::Policy;
use super::summary::Report;
use crate::output::Output;
use crate::report::{self, to_json};
use crate::text::{count, safe, safe_lines};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Csv,
}

pub struct Listing {
    out: Output,
    format: Format,
    filter: Filter,
    /// The file that is being read.
    file: String,
    /// The file of the last entry that was written, and whether that was a verified one.
    last_written: Option<(String, bool)>,
    /// The allData of each stream's last verified message.
    last_data: HashMap<StreamId, Vec<u8>>,
    /// Kept for the end, so that nobody takes one of them for a verified message.
    unverified: Vec<Entry>,
    filtered_out: u64,
    result: Result<()>,
}

impl Listing {
    pub fn start(format: Format, filter: Filter) -> Result<Self> {
        filter.check()?;
        Ok(Self {
            out: Output::create(Path::new("-"))?,
            format,
            filter,
            file: String::new(),
            last_written: None,
            last_data: HashMap::new(),
            unverified: Vec::new(),
            filtered_out: 0,
            result: Ok(()),
        })
    }

    pub fn begin_file(&mut self, file: &Path) {
        self.file = file.display().to_string();
    }

    /// `now` is the capture's time.
    pub fn add(&mut self, verified: &Verified<'_>, now: Instant, policy: &Policy) {
        let Verified { message, claim, tag, signed_at, .. } = verified;
        let key_file = policy.key_files.get(&claim.key).map(|path| path.display().to_string());
        let standing = Standing::Verified {
            signed_at: signed_at.and_then(timestamp),
            key_id: claim.key.to_string(),
            key_file: key_file.unwrap_or_default(),
            signer: policy.signers.get(&claim.key).cloned().map(Box::new),
            proof: claim.form.name(),
            run: format!("{:016x}", u64::from_be_bytes(claim.run)),
            setup: claim.setup,
        };
        let captured = now - Instant::from_nanos(0);
        let mut entry = self.entry(*tag, standing, captured, message.frame(), Some(message));
        if let Some(data) = message.all_data() {
            let earlier = self.last_data.insert(*message.stream(), data.into());
            entry.changes = changes(&earlier.unwrap_or_default(), message);
        }
        if self.is_shown(&entry, signed_at.unwrap_or(captured)) && self.result.is_ok() {
            self.result = self.write(&entry);
        }
    }

    /// Adds a frame that a bridge has marked in its journal. It is not judged again.
    pub fn add_unverified(&mut self, packet: &Packet<'_>, mark: Mark<'_>, ports: &Ports) {
        let message = match Frame::parse(packet.frame(), ports) {
            Ok(Frame::Message(message)) => Some(message),
            _ => None,
        };
        let standing = Standing::Unverified { reason: mark.reason().into() };
        let captured = Duration::from_nanos(packet.time());
        let mut entry =
            self.entry(packet.number(), standing, captured, packet.frame(), message.as_ref());
        entry.outcome = mark.outcome();
        entry.changes = message.map(|message| changes(&[], &message)).unwrap_or_default();
        if self.is_shown(&entry, captured) {
            self.unverified.push(entry);
        }
    }

    /// Ends the list with the report. As JSON, the list is the report's `messages` and `unverified`.
    pub fn finish(mut self, report: &Report) -> Result<()> {
        std::mem::replace(&mut self.result, Ok(()))?;
        let unverified = std::mem::take(&mut self.unverified);
        if self.format == Format::Json {
            let end = if self.last_written.is_some() { "\n  ]" } else { "{\n  \"messages\": []" };
            let unverified = to_json(&unverified)?.trim_end().replace('\n', "\n  ");
            let rest = to_json(report)?.replacen(
                '{',
                &format!("{end},\n  \"unverified\": {unverified},"),
                1,
            );
            self.out.write_all(rest.as_bytes())?;
            return self.out.commit();
        }

        unverified.iter().try_for_each(|entry| self.write(entry))?;
        let mut closing = safe_lines(report);
        if self.filtered_out > 0 {
            closing += &format!(
                "The filter left {} out of the list.\n",
                count(self.filtered_out, "frame")
            );
        }
        match (self.format, &self.last_written) {
            (Format::Csv, None) => write_csv(&mut self.out, CSV_HEADINGS)?,
            (Format::Csv, Some(_)) => {}
            (_, None) => write!(self.out, "{closing}")?,
            (_, Some(_)) => writeln!(self.out, "\n{closing}Order and lateness were not judged.")?,
        }
        self.out.commit()?;
        if self.format == Format::Csv {
            report::note(closing.trim_end());
        }
        Ok(())
    }

    fn entry(
        &self,
        number: u64,
        standing: Standing,
        captured: Duration,
        frame: &[u8],
        message: Option<&Message<'_>>,
    ) -> Entry {
        let stream = message.map(Message::stream);
        Entry {
            file: self.file.clone(),
            frame: number,
            outcome: "verified",
            standing,
            captured_at: timestamp(captured),
            stream: stream.map(StreamId::to_string),
            source: source_of(frame, stream).to_string(),
            st_num: message.and_then(Message::st_num),
            sq_num: message.and_then(Message::sq_num),
            simulated: message.is_some_and(Message::is_simulated),
            changes: Vec::new(),
        }
    }

    fn is_shown(&mut self, entry: &Entry, time: Duration) -> bool {
        let is_shown = self.filter.admits(time, entry.stream.as_deref());
        self.filtered_out += u64::from(!is_shown);
        is_shown
    }

    fn write(&mut self, entry: &Entry) -> Result<()> {
        let is_verified = matches!(entry.standing, Standing::Verified { .. });
        let section = (entry.file.clone(), is_verified);
        let last = self.last_written.replace(section);
        let out = &mut self.out;
        match self.format {
            Format::Json => {
                let before = if last.is_none() { "{\n  \"messages\": [" } else { "," };
                write!(
                    out,
                    "{before}\n    {}",
                    to_json(entry)?.trim_end().replace('\n', "\n    ")
                )?;
            }
            Format::Csv => {
                if last.is_none() {
                    write_csv(out, CSV_HEADINGS)?;
                }
                write_csv(out, entry.cells())?;
            }
            Format::Text => {
                if last != self.last_written {
                    let gap = if last.is_some() { "\n" } else { "" };
                    let [time, rest] = match is_verified {
                        true => ["Signed (the signer's clock)", "Key and message"],
                        false => ["Arrived (the box's clock)", "A sample of unverified frames"],
                    };
                    writeln!(
                        out,
                        "{gap}{:>7}  {time:27}  {rest}, in {}",
                        "Frame",
                        safe(&entry.file)
                    )?;
                }
                writeln!(out, "{entry}")?;
            }
        }
        Ok(())
    }
}

fn write_csv(out: &mut Output, cells: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<()> {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(256).from_writer(Vec::new());
    writer.write_record(cells)?;
    Ok(out.write_all(&writer.into_inner()?)?)
}
