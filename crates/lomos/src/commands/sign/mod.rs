//! `lomos sign`: a capture as it would look behind a signing bridge.

mod signer;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueEnum;
use lomos_capture::Record;
use lomos_goose::{Frame, Ports};
use lomos_keys::PrivateKey;
use lomos_stream::{Alarm, Claim, Construction, Output, PublisherConfig, Reason, Signing};
use serde::Serialize;

use self::signer::Signer;
use super::Outcome;
use crate::capture::{
    self, Capture, OtherNames, PortFlags, Proofs, Rewriter, Summary, Unreadable, Usable,
};
use crate::text::{also_named, count, table};
use crate::{flags, report};

/// Sign every GOOSE, Sampled Values and synchrophasor stream in a capture
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lomos sign trip.pcap --key bay1.key -o signed.pcap")]
pub struct Args {
    /// The capture: pcap or pcapng, plain or in gzip; - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    #[command(flatten)]
    ports: PortFlags,
    /// The private key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// Where to write the signed capture, in the input's format; - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// What proves the frames
    #[arg(long, value_parser = flags::construction(), ignore_case = true, default_value_t)]
    construction: Construction,
    /// Where the proofs travel
    #[arg(long, value_enum, ignore_case = true, default_value = "inline")]
    placement: Placement,
    /// The network's MTU, which no added or extended frame exceeds
    #[arg(long, value_name = "BYTES", default_value_t = 1500)]
    #[arg(value_parser = flags::capture_mtu())]
    mtu: u16,
    /// A lower MTU for the records of routed streams
    #[arg(long, value_name = "BYTES", help_heading = "Routed streams")]
    #[arg(value_parser = flags::capture_mtu())]
    path_mtu: Option<u16>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Placement {
    /// In the frame, wherever they fit
    Inline,
    /// In a record ahead of the unchanged frame
    Detached,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    capture: Summary,
    key_id: String,
    signed: u64,
    #[serde(flatten)]
    proofs: Proofs,
    /// Frames added for setups and detached proofs.
    records: u64,
    /// Protection frames that were copied without a proof.
    unsigned: u64,
    unreadable: Unreadable,
    streams: Vec<Stream>,
}

#[derive(Serialize)]
struct Stream {
    stream: String,
    other_names: Vec<String>,
    signed: u64,
    #[serde(flatten)]
    proofs: Proofs,
}

/// What happened beside signing.
#[derive(Default)]
struct Notes {
    records: u64,
    unreadable: Unreadable,
    other_names: OtherNames,
    /// By what is the matter: how many frames, and the first.
    odd: BTreeMap<Oddity, (u64, u64)>,
    failure: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Oddity {
    Malformed,
    Unsupported,
    AlreadySigned,
    OverMtu,
}

pub fn run(args: Args) -> Result<Outcome> {
    let key: lomos_stream::SigningKey = PrivateKey::load(&args.key)?.into();
    let ports = args.ports.ports()?;
    let capture = Capture::open(&args.input, ports)?.leaving_mirrors_closed();
    let key_id = key.id().to_string();
    let mut signer = Signer::new(args.config(PublisherConfig::new(key), ports))?;
    let mut out = Rewriter::new(Some(&args.output))?;
    let mut notes = Notes::default();
    let mut unusable = 0;

    let mut capture = capture.read(|record, usable| match (record, usable) {
        (Record::Packet(packet), Usable::Whole) => {
            notes.examine(packet.frame(), packet.number(), &ports, args.mtu.into());
            let mut result = Ok(());
            let drive = |sink: &mut lomos_stream::Sink<'_>| result = signer.sign(packet, sink);
            out.pass(Some(packet), |output| notes.watch(output, &ports), drive)?;
            notes.failure.take().map_or(result, |failure| bail!(failure))
        }
        (Record::Other(block), _) if block.starts_section() => {
            out.pass(None, |_| {}, |sink| signer.flush(sink))?;
            out.copy(record)
        }
        _ => {
            unusable += u64::from(matches!(usable, Usable::Snapped | Usable::NotEthernet));
            out.copy(record)
        }
    })?;
    out.pass(None, |_| {}, |sink| signer.flush(sink))?;
    out.commit()?;

    let (proofs, streams) = signer.finish();
    let unsigned = unusable + capture.mirrored + notes.unreadable.count();
    let nothing = (proofs.total() + unsigned == 0).then(|| capture::NOTHING_PROTECTED.to_owned());
    for warning in notes.warnings(args.mtu).chain(nothing) {
        report::warn(format_args!("{}: {warning}", capture.file));
        capture.warnings.push(warning);
    }
    let streams = streams.into_iter().map(|(stream, proofs)| Stream {
        stream: stream.to_string(),
        other_names: notes.other_names.as_text(&stream),
        signed: proofs.total(),
        proofs,
    });
    let signed = proofs.total();
    let records = notes.records;
    let streams = streams.collect();
    let unreadable = notes.unreadable;
    let report = Report { capture, key_id, signed, proofs, records, unsigned, unreadable, streams };
    capture::print(&report, args.json, Some(&args.output))?;
    Ok(Outcome::finding_if(unsigned > 0))
}

impl Args {
    fn config(&self, mut config: PublisherConfig, ports: Ports) -> PublisherConfig {
        let mut signing = Signing::default();
        signing.construction = self.construction;
        signing.placement = match self.placement {
            Placement::Inline => lomos_stream::Placement::Inline,
            Placement::Detached => lomos_stream::Placement::Detached,
        };
        config.unlisted = Some(signing);
        config.reserve = false;
        config.network.mtu = self.mtu.into();
        config.network.path_mtu = self.path_mtu.map(usize::from);
        config.network.ports = ports;
        config
    }
}

impl Notes {
    fn examine(&mut self, bytes: &[u8], number: u64, ports: &Ports, mtu: usize) {
        let Ok(frame) = Frame::parse(bytes, ports) else { return };
        if Claim::peek(&frame).is_some() {
            self.note(Oddity::AlreadySigned, number);
        }
        let Frame::Message(message) = frame else { return };
        self.other_names.add(&message);
        // Addresses, one tag and the EtherType do not count.
        if bytes.len() > mtu + 18 {
            self.note(Oddity::OverMtu, number);
        }
    }

    fn watch(&mut self, output: &Output<'_>, ports: &Ports) {
        match *output {
            Output::Record { .. } => self.records += 1,
            Output::Refused {
                reason: reason @ (Reason::Malformed | Reason::Unsupported),
                tag,
                frame,
                ..
            } => {
                let is_malformed = reason == Reason::Malformed;
                self.note(if is_malformed { Oddity::Malformed } else { Oddity::Unsupported }, tag);
                self.unreadable.add(None, tag, frame, ports);
            }
            Output::Refused { reason, tag, .. } => {
                self.failure = Some(format!("cannot sign frame {tag}: {reason}"));
            }
            Output::Alarm { alarm: alarm @ Alarm::SigningFailed, .. } => {
                self.failure = Some(format!("cannot sign: {alarm}"));
            }
            _ => {}
        }
    }

    fn note(&mut self, oddity: Oddity, number: u64) {
        self.odd.entry(oddity).or_insert((0, number)).0 += 1;
    }

    fn warnings(&self, mtu: u16) -> impl Iterator<Item = String> {
        self.odd.iter().map(move |(oddity, &(frames, first))| {
            let what = match oddity {
                Oddity::Malformed => "malformed, and copied unsigned".to_owned(),
                Oddity::Unsupported => {
                    "tunnelled or for management, and copied unsigned".to_owned()
                }
                Oddity::AlreadySigned => "signed already, and now signed twice".to_owned(),
                Oddity::OverMtu => format!("over the MTU of {mtu} before signing"),
            };
            format!("{}, from frame {first} on: {what}", count(frames, "frame"))
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.streams.is_empty() {
            let row = |it: &Stream| {
                let names = it.stream.clone() + &also_named(&it.stream, &it.other_names);
                vec![names, it.signed.to_string(), it.proofs.to_string()]
            };
            writeln!(
                f,
                "{}",
                table(&["Stream", ">Signed", "Proofs"], self.streams.iter().map(row))
            )?;
        }
        writeln!(
            f,
            "Read {}, signed {} with key {}, and added {}.",
            count(self.capture.frames, "frame"),
            count(self.signed, "message"),
            self.key_id,
            count(self.records, "record"),
        )?;
        if self.unsigned > 0 {
            writeln!(f, "{} could not be signed.", count(self.unsigned, "protection frame"))?;
        }
        self.unreadable.fmt(f)
    }
}
