//! `lomos verify`: what a device behind an enforcing bridge would receive from a capture.

mod forensic;
mod summary;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use getrandom::SysRng;
use lomos_capture::{Packet, Record};
use lomos_config::limits::max_delay_advice;
use lomos_keys::PublicKey;
use lomos_stream::limits::is_valid_max_delay;
use lomos_stream::{Freshness, Instant, Output, Sink, Subscriber, SubscriberConfig};

use self::forensic::Listing;
use self::summary::{Refusals, Report};
use super::Outcome;
use crate::capture::{self, Input, Rewriter, Usable};
use crate::{output, report};

/// Verify a capture, and say why each refused frame was refused
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lomos verify signed.pcap --trust bay1.pub -o delivered.pcap
  lomos verify journal.pcap --trust bay1.pub --forensic")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// The public keys that may sign any stream
    #[arg(long, value_name = "PUB", num_args = 1.., required = true)]
    trust: Vec<PathBuf>,
    /// Write what the device would receive; - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// List who signed what and when, and judge neither order nor lateness
    #[arg(long)]
    forensic: bool,
    /// Refuse a frame that is this much later than the first of its stream
    #[arg(long, value_name = "TIME", default_value = "1s", conflicts_with = "forensic")]
    #[arg(value_parser = max_delay)]
    max_delay: Duration,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

fn max_delay(text: &str) -> Result<Duration, String> {
    let time = lomos_config::units::duration(text)?;
    is_valid_max_delay(time).then_some(time).ok_or_else(max_delay_advice)
}

/// A subscriber, and all that listens to it.
struct Verifier {
    subscriber: Subscriber,
    out: Rewriter,
    refusals: Refusals,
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
    let capture = args.input.open()?;
    config.network.ports = capture.ports();
    config.max_delay = args.max_delay;
    config.freshness = if args.forensic { Freshness::Forensic } else { Freshness::OneWay };
    let key_files = config.unlisted.keys.iter().map(|key| key.id()).zip(args.trust).collect();
    let now = Instant::from_nanos(0);
    let mut verifier = Verifier {
        subscriber: Subscriber::new(config, now, &mut SysRng)?,
        out: Rewriter::new(args.output.as_deref())?,
        refusals: Refusals::default(),
        listing: args.forensic.then(|| Listing::start(key_files, args.json)).transpose()?,
        now,
    };

    let capture = capture.read(|record, usable| verifier.take(record, usable))?;
    verifier.flush()?;
    verifier.out.commit()?;

    let mut report = Report::new(capture, &verifier.subscriber, verifier.now, verifier.refusals);
    if report.verified + report.refused == 0 {
        report::warn(format_args!("{}: {}", report.capture.file, capture::NOTHING_PROTECTED));
        report.capture.warnings.push(capture::NOTHING_PROTECTED.to_owned());
    }
    match verifier.listing {
        Some(listing) => listing.finish(&report)?,
        None => capture::print(&report, args.json, args.output.as_deref())?,
    }
    Ok(Outcome::finding_if(report.refused > 0))
}

impl Verifier {
    #[inline]
    fn take(&mut self, record: &Record<'_>, usable: Usable) -> Result<()> {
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
                self.refusals.add(packet.number(), None, summary::Cause::of_flaw(usable));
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
                self.refusals.add(tag, stream, summary::Cause::Refused(reason));
            }
            (Output::Verified(verified), Some(listing)) => listing.add(verified),
            _ => {}
        };
        self.out.pass(at_hand, watch, |sink| act(&mut self.subscriber, self.now, sink))
    }
}
