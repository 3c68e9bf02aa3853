//! `lomos verify`: what a device behind a bridge would receive from a capture.

mod forensic;
mod policy;
mod summary;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use getrandom::SysRng;
use lomos_capture::{Packet, Record};
use lomos_config::limits::max_delay_advice;
use lomos_goose::Ports;
use lomos_journal::Mark;
use lomos_stream::limits::is_valid_max_delay;
use lomos_stream::{Freshness, Instant, Output, Reason, Sink, Subscriber};

use self::forensic::{Filter, Format, Listing};
use self::policy::Policy;
use self::summary::{Findings, Report};
use super::Outcome;
use crate::capture::{self, Input, Rewriter, Summary, Usable};
use crate::{output, report};

/// Verify a capture, and say why each refused frame was refused
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lomos verify signed.pcap --trust bay1.pub -o delivered.pcap
  lomos verify bus.pcap --config /etc/lomos/lomos.toml
  lomos verify journal.pcap --authority ca.crt --certificates certificates --forensic
  lomos verify journal.pcap --trust bay1.pub --forensic --since 2026-03-01T14:05 --csv > trip.csv")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Write what the device would receive; - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// List who signed what and when, and judge neither order nor lateness; a journal's other
    /// files are read too
    #[arg(long)]
    forensic: bool,
    /// Refuse a frame that is this much later than the first of its stream [default: 1s, or the
    /// configuration's]
    #[arg(long, value_name = "TIME", conflicts_with = "forensic", value_parser = max_delay)]
    max_delay: Option<Duration>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
    /// List as CSV, and report on standard error
    #[arg(long, requires = "forensic", conflicts_with = "json", help_heading = "With --forensic")]
    csv: bool,
    #[command(flatten)]
    trust: policy::Flags,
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
    policy: Policy,
    findings: Findings,
    listing: Option<Listing>,
    now: Instant,
}

pub fn run(mut args: Args) -> Result<Outcome> {
    if args.forensic && args.output.as_deref().is_some_and(output::is_stdout) {
        bail!("--forensic lists the messages on standard output, so give -o a file");
    }
    let (mut config, mut policy) = args.trust.read(args.forensic)?;
    if args.trust.has_config() {
        args.input.set_ports(&config.network.ports);
    }
    let ports = args.input.ports()?;
    config.network.ports = ports;
    config.max_delay = args.max_delay.unwrap_or(config.max_delay);
    config.freshness = if args.forensic { Freshness::Forensic } else { Freshness::OneWay };
    let format = match (args.json, args.csv) {
        (true, _) => Format::Json,
        (_, true) => Format::Csv,
        _ => Format::Text,
    };
    let listing = args.forensic.then(|| Listing::start(format, args.filter)).transpose()?;

    let named = args.input.path();
    let mut warnings = std::mem::take(&mut policy.warnings);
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
        policy,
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

    let Verifier { subscriber, policy, findings, listing, now, .. } = verifier;
    let mut report = Report::new(capture, &subscriber, now, findings, &policy);
    if report.has_no_message() {
        report::warn(format_args!("{}: {}", report.capture.file, capture::NOTHING_PROTECTED));
        report.capture.warnings.push(capture::NOTHING_PROTECTED.to_owned());
    }
    match listing {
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
            // A box's own frames are in a capture of its link, and never come in by it.
            (Output::Refused { stream: Some(stream), reason: Reason::Unlisted, .. }, _)
                if self.policy.published.contains(stream) =>
            {
                self.findings.own += 1;
            }
            (&Output::Refused { stream, reason, tag, forwarded, .. }, _) => {
                self.findings.monitored += u64::from(forwarded && reason != Reason::Duplicate);
                self.findings.add_refusal(tag, stream, summary::Cause::Refused(reason));
            }
            (Output::Verified(verified), Some(listing)) => {
                listing.add(verified, self.now, &self.policy)
            }
            (Output::Verified(verified), None) if verified.missed > 0 => {
                self.findings.add_gap(verified)
            }
            _ => {}
        };
        self.out.pass(at_hand, watch, |sink| act(&mut self.subscriber, self.now, sink))
    }
}
