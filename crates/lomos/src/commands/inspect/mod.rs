//! `lomos inspect`: the streams in a capture, their rates and their proofs.

mod fragments;
mod starter;
pub mod survey;
mod tcp;

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use lomos_capture::Record;
use lomos_goose::{Destination, StreamId};
use serde::Serialize;

use self::starter::Starter;
use self::survey::{MAX_LISTED_STREAMS, Seen, Survey, Totals};
use super::Outcome;
use super::several::report_on_each;
use crate::capture::{self, Capture, OtherNames, PortFlags, Proofs, Summary, Usable};
use crate::text::{also_named, count, safe, table};

/// List the streams in a capture with their rates and proofs, and write a starter configuration
#[derive(clap::Args)]
#[command(override_usage = "lomos inspect [OPTIONS] <IN>...")]
#[command(after_help = "Examples:
  lomos inspect bay1.pcapng
  lomos inspect bay1.pcapng --starter lomos.toml --device 00:21:c1:25:08:a2 --key bay1.key")]
pub struct Args {
    /// The captures: pcap or pcapng, plain or in gzip; - for standard input
    #[arg(value_name = "IN")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    ports: PortFlags,
    /// Report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    starter: Starter,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    capture: Summary,
    #[serde(flatten)]
    totals: Totals,
    streams: Vec<Stream>,
    starter: Option<String>,
}

#[derive(Serialize)]
struct Stream {
    stream: String,
    other_names: Vec<String>,
    kind: &'static str,
    destination: String,
    appid: u16,
    name: String,
    sources: Vec<String>,
    vlan: Option<u16>,
    priority: Option<u8>,
    messages: u64,
    frames_per_second: Option<f64>,
    /// Without any inline proof.
    min_bytes: usize,
    max_bytes: usize,
    /// As captured, with it.
    min_wire_bytes: usize,
    max_wire_bytes: usize,
    state_changes: u64,
    simulated: u64,
    #[serde(flatten)]
    proofs: Proofs,
    /// The keys that the proofs name. Nothing has been verified.
    key_ids: BTreeSet<String>,
}

pub fn run(mut args: Args) -> Result<Outcome> {
    let files = capture::operands::captures(&args.inputs, [&mut args.starter.trust])?;
    args.starter.check()?;
    if let [file] = &files[..] {
        capture::print(&inspect(file, &args)?, args.json, args.starter.path())?;
        return Ok(Outcome::Good);
    }
    ensure!(args.starter.path().is_none(), "--starter takes one capture; `mergecap` joins several");
    report_on_each(&files, args.json, |file| Ok((inspect(file, &args)?, Outcome::Good)))
}

fn inspect(file: &Path, args: &Args) -> Result<Report> {
    let ports = args.ports.ports()?;
    let mut survey = Survey::new(ports);
    let capture = Capture::open(file, ports)?.read(|record, usable| {
        if let (Record::Packet(packet), Usable::Whole) = (record, usable) {
            survey.add(packet);
        }
        Ok(())
    })?;
    survey.streams.retain(|_, seen| seen.messages > 0);
    args.starter.write(&capture.file, &survey, args.ports.extra_ports())?;
    let streams = survey.streams.iter().map(|(id, seen)| Stream::of(id, seen, &survey.other_names));
    Ok(Report {
        capture,
        streams: streams.collect(),
        totals: survey.totals,
        starter: args.starter.path().map(|path| path.display().to_string()),
    })
}

impl Stream {
    fn of(id: &StreamId, seen: &Seen, other_names: &OtherNames) -> Self {
        Self {
            stream: id.to_string(),
            other_names: other_names.as_text(id),
            kind: id.kind().name(),
            destination: id.destination().to_string(),
            appid: id.appid(),
            name: String::from_utf8_lossy(id.name()).into_owned(),
            sources: seen.sources.iter().map(|&mac| Destination::Mac(mac).to_string()).collect(),
            vlan: seen.vlan(),
            priority: seen.priority(),
            messages: seen.messages,
            frames_per_second: seen.rate(),
            min_bytes: seen.min_bytes,
            max_bytes: seen.max_bytes,
            min_wire_bytes: seen.min_wire_bytes,
            max_wire_bytes: seen.max_wire_bytes,
            state_changes: seen.state_changes,
            simulated: seen.simulated,
            proofs: seen.proofs,
            key_ids: seen.keys.iter().map(ToString::to_string).collect(),
        }
    }

    fn row(&self) -> Vec<String> {
        let span =
            |min: usize, max| if min == max { min.to_string() } else { format!("{min}-{max}") };
        let simulated = if self.simulated > 0 { " (simulated)" } else { "" };
        let keys = self.key_ids.iter().map(|id| format!(", key {id}"));
        vec![
            format!("{}{}{simulated}", self.stream, also_named(&self.stream, &self.other_names)),
            self.sources.join(" "),
            self.vlan.map_or("-".to_owned(), |vlan| vlan.to_string()),
            self.messages.to_string(),
            self.frames_per_second.map_or("-".to_owned(), |rate| rate.to_string()),
            span(self.min_bytes, self.max_bytes),
            span(self.min_wire_bytes, self.max_wire_bytes),
            self.proofs.to_string() + &keys.collect::<String>(),
        ]
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let totals = &self.totals;
        if !self.streams.is_empty() {
            let headings = [
                "Stream",
                "From",
                ">VLAN",
                ">Messages",
                ">Per second",
                ">Bytes",
                ">On the wire",
                "Proofs",
            ];
            writeln!(f, "{}", table(&headings, self.streams.iter().map(Stream::row)))?;
        }
        writeln!(
            f,
            "Read {} over {:.3} s: {} in {}, {}, {}.",
            count(self.capture.frames, "frame"),
            totals.seconds,
            count(totals.messages, "message"),
            count(self.streams.len() as u64, "stream"),
            count(totals.records, "LoMoS record"),
            count(totals.other, "other frame"),
        )?;
        let unlisted =
            format!("Messages of streams past the first {MAX_LISTED_STREAMS} are not listed");
        for (frames, note) in [
            (
                totals.malformed,
                "Protection traffic that cannot be read is not signed, and is refused",
            ),
            (totals.ambiguous, "A message that names several streams needs a key trusted for all"),
            (totals.unlisted, &unlisted),
            (totals.c37_118_over_tcp, "C37.118 over TCP is unprotected, and passes untouched"),
            (totals.mms, "MMS is unprotected, and passes untouched"),
        ] {
            if frames > 0 {
                writeln!(f, "{note}: {}.", count(frames, "frame"))?;
            }
        }
        totals.unreadable.fmt(f)?;
        if self.streams.iter().any(|stream| stream.proofs.total() > 0) {
            writeln!(f, "The proofs were counted, not checked; `lomos verify` checks them.")?;
        }
        match self.starter.as_deref().filter(|path| *path != "-").map(safe) {
            Some(path) => writeln!(f, "Wrote {path}. Finish it, then run `lomos check {path}`."),
            None => Ok(()),
        }
    }
}
