//! `lomos verify`: what a device behind an enforcing bridge would receive from a capture.

mod forensic;
mod summary;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use getrandom::SysRng;
use lomos_capture::{Packet, Record};
use lomos_config::limits::max_delay_advice;
use lomos_goose::Ports;
use lomos_journal::Mark;
use lomos_keys::PublicKey;
use lomos_stream::limits::is_valid_max_delay;
use lomos_stream::{Freshness, Instant, Output, Sink, Subscriber, SubscriberConfig};

use self::forensic::{Filter, Format, Listing};
use self::summary::{Findings, Report};
use super::Outcome;
use crate::capture::{self, Input, Rewriter, Summary, Usable};
use crate::{output, report};

/// Verify a capture, and say why each refused frame was refused
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lomos verify signed.pcap --trust bay1.pub -o delivered.pcap
  lomos verify journal.pcap --trust bay1.pub --forensic
  lomos verify journal.pcap --trust bay1.pub --forensic --since 2026-03-01T14:05 --csv > trip.csv")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// The public keys that may sign any stream
    #[arg(long, value_name = "PUB", num_args = 1.., required = true)]
    trust: Vec<PathBuf>,
    /// Write what the device would receive; - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// List who signed what and when, and judge neither order nor lateness; a journal's other
    /// files are read too
    #[arg(long)]
    forensic: bool,
    /// Refuse a frame that is this much later than the first of its stream
    #[arg(long, value_name = "TIME", default_value = "1s", conflicts_with = "forensic")]
    #[arg(value_parser = max_delay)]
    max_delay: Duration,
    /// Report as JSON
    #[arg(long)]
    json: bool,
    /// List as CSV, and report on standard error
    #[arg(long, requires = "forensic", conflicts_with = "json", help_heading = "With --forensic")]
    csv: bool,
    #[command(flatten)]
    filter: Filter,
}

fn max_delay(text: &str) -> Result<Duration, String> {
    let time = lomos_config::units::duration(text)?;
    is_valid_max_delay(time).then_some(time).ok_or_else(max_delay_advice)
}

/// A subscriber, and all that listens to it.
struct Verifier {
    subscriber: Subscriber,
    out: Rewriter,
    ports: Ports,
    findings: Findings,
    listing: Option<Listing>,
    now: Instant,
}

pub fn run(args: Args) -> Result<Outcome> {
    if args.forensic && args.output.as_deref().is_some_and(output::is_stdout) {
        bail!("--forensic lists the messages on standard output, so give -o a file");
    }
    let mut config = SubscriberConfig::default();
    for path in &args.trust {
        config.unlisted.keys.push(PublicKey::load(path)?.into());
    }
    let ports = args.input.ports()?;
    config.network.ports = ports;
    config.max_delay = args.max_delay;
    config.freshness = if args.forensic { Freshness::Forensic } else { Freshness::OneWay };
    let key_files = config.unlisted.keys.iter().map(|key| key.id()).zip(args.trust).collect();
    let format = match (args.json, args.csv) {
        (true, _) => Format::Json,
        (_, true) => Format::Csv,
        _ => Format::Text,
    };
    let listing =
        args.forensic.then(|| Listing::start(key_files, format, args.filter)).transpose()?;

    let named = args.input.path();
    let mut warnings = Vec::new();
    // One capture is written from one capture.
    let files = match args.forensic && args.output.is_none() {
        true => forensic::journal::files(named, &config, &mut warnings)?,
        false => vec![named.into()],
    };
    let now = Instant::from_nanos(0);
    let mut verifier = Verifier {
        subscriber: Subscriber::new(config, now, &mut SysRng)?,
        out: Rewriter::new(None)?,
        ports,
        findings: Findings::default(),
        listing,
        now,
    };
    let mut capture =
        Summary { file: named.display().to_string(), format: "pcap", frames: 0, warnings };
    let mut has_damaged_file = false;
    for file in &files {
        let read = match verifier.read(&args.input, file, args.output.as_deref()) {
            // A damaged file beside the named one must not hide what the others hold.
            Err(error) if file != named => {
                report::warn(format_args!("{error:#}"));
                capture.warnings.push(format!("{error:#}"));
                has_damaged_file = true;
                verifier.flush()?;
                continue;
            }
            read => read?,
        };
        capture.frames += read.frames;
        if file == named {
            capture.warnings.extend(read.warnings);
            capture.file = read.file;
            capture.format = read.format;
        } else {
            capture.warnings.extend(read.warnings.iter().map(|it| format!("{}: {it}", read.file)));
        }
    }

    let mut report = Report::new(capture, &verifier.subscriber, verifier.now, verifier.findings);
    if report.verified + report.refused + report.sampled == 0 {
        report::warn(format_args!("{}: {}", report.capture.file, capture::NOTHING_PROTECTED));
        report.capture.warnings.push(capture::NOTHING_PROTECTED.to_owned());
    }
    match verifier.listing {
        Some(listing) => listing.finish(&report)?,
        None => capture::print(&report, args.json, args.output.as_deref())?,
    }
    Ok(Outcome::finding_if(report.refused > 0 || has_damaged_file))
}

impl Verifier {
    /// Reads one file to its end.
    fn read(&mut self, input: &Input, file: &Path, output: Option<&Path>) -> Result<Summary> {
        let capture = input.open_other(file)?;
        self.out = Rewriter::new(output)?;
        self.findings.other_file = (file != input.path()).then(|| file.display().to_string());
        self.listing.iter_mut().for_each(|listing| listing.begin_file(file));
        let summary = capture.read(|record, usable| self.take(record, usable))?;
        self.flush()?;
        std::mem::replace(&mut self.out, Rewriter::new(None)?).commit()?;
        Ok(summary)
    }

    #[inline]
    fn take(&mut self, record: &Record<'_>, usable: Usable) -> Result<()> {
        if let (Some(listing), Record::Packet(packet)) = (&mut self.listing, record)
            && let Some(mark) = packet.comment().and_then(Mark::parse)
        {
            self.findings.sampled += 1;
            listing.add_unverified(packet, mark, &self.ports);
            return Ok(());
        }
        match (record, usable) {
            (Record::Packet(packet), Usable::Whole) => {
                self.now = capture::timestamp(packet);
                self.drive(Some(packet), |subscriber, now, sink| {
                    if subscriber.next_deadline().is_some_and(|due| due <= now) {
                        subscriber.tick(now, sink);
                    }
                    subscriber.handle_tagged(packet.frame(), packet.number(), now, sink);
                    subscriber.run_jobs(now, sink);
                })
            }
            (Record::Packet(packet), Usable::Snapped | Usable::NotEthernet) => {
                self.findings.add_refusal(packet.number(), None, summary::Cause::of_flaw(usable));
                Ok(())
            }
            (Record::Other(block), _) if block.starts_section() => {
                self.flush()?;
                self.out.copy(record)
            }
            _ => self.out.copy(record),
        }
    }

    /// Refuses whatever still waits for a setup or a proof.
    fn flush(&mut self) -> Result<()> {
        self.drive(None, Subscriber::flush)
    }

    #[inline]
    fn drive(
        &mut self,
        at_hand: Option<&Packet<'_>>,
        act: impl FnOnce(&mut Subscriber, Instant, &mut Sink<'_>),
    ) -> Result<()> {
        let watch = |output: &Output<'_>| match (output, &mut self.listing) {
            (&Output::Refused { stream, reason, tag, .. }, _) => {
                self.findings.add_refusal(tag, stream, summary::Cause::Refused(reason));
            }
            (Output::Verified(verified), Some(listing)) => listing.add(verified, self.now),
            (Output::Verified(verified), None) if verified.missed > 0 => {
                self.findings.add_gap(verified)
            }
            _ => {}
        };
        self.out.pass(at_hand, watch, |sink| act(&mut self.subscriber, self.now, sink))
    }
}
