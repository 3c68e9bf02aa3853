//! `lomos verify`: what a device behind a bridge would receive from a capture.

mod forensic;
mod original;
mod policy;
mod summary;
mod verifier;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use lomos_config::limits::max_delay_advice;
use lomos_stream::Freshness;
use lomos_stream::limits::is_valid_max_delay;

use self::forensic::{Filter, Format, Listing};
use self::verifier::Verifier;
use super::Outcome;
use super::several::report_on_each;
use crate::capture::{self, PortFlags};
use crate::output;

/// Verify a capture, and say why each refused frame was refused
#[derive(clap::Args)]
#[command(override_usage = "lomos verify [OPTIONS] --trust <PUB>... <IN>...")]
#[command(after_help = "Examples:
  lomos verify signed.pcap --trust bay1.pub -o delivered.pcap
  lomos verify --trust keys/ bay1.pcap bay2.pcap
  lomos verify bus.pcap --config /etc/lomos/lomos.toml
  lomos verify journal.pcap --authority ca.crt --certificates certificates --forensic
  lomos verify journal.pcap --trust bay1.pub --forensic --since 2026-03-01T14:05 --csv > trip.csv")]
pub struct Args {
    /// The captures: pcap or pcapng, plain or in gzip; - for standard input
    #[arg(value_name = "IN")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    ports: PortFlags,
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

pub fn run(mut args: Args) -> Result<Outcome> {
    if args.forensic && args.output.as_deref().is_some_and(output::is_stdout) {
        bail!("--forensic lists the messages on standard output, so give -o a file");
    }
    let named = args.trust.captures(&args.inputs)?;
    ensure!(
        named.len() == 1 || args.output.is_none(),
        "-o takes one capture; `mergecap` joins several"
    );
    let (mut config, policy) = args.trust.read(args.forensic)?;
    if !args.trust.has_config() {
        config.network.ports = args.ports.ports()?;
    }
    config.max_delay = args.max_delay.unwrap_or(config.max_delay);
    config.freshness = if args.forensic { Freshness::Forensic } else { Freshness::OneWay };
    let output = args.output.as_deref();
    let alone = |file: &Path| {
        let verifier = Verifier::new(&config, &policy, None)?;
        let (report, outcome, _) =
            verifier.read_all(&[file.into()], &[file.into()], Vec::new(), output)?;
        Ok((report, outcome))
    };
    if !args.forensic {
        let [file] = &named[..] else { return report_on_each(&named, args.json, alone) };
        let (report, outcome) = alone(file)?;
        capture::print(&report, args.json, output)?;
        return Ok(outcome);
    }

    let format = match (args.json, args.csv) {
        (true, _) => Format::Json,
        (_, true) => Format::Csv,
        _ => Format::Text,
    };
    let listing = Listing::start(format, args.filter)?;
    let mut warnings = Vec::new();
    // One capture is written from one capture.
    let files = match output {
        None => forensic::journal::files(&named, &config, &mut warnings)?,
        Some(_) => named.clone(),
    };
    let verifier = Verifier::new(&config, &policy, Some(listing))?;
    let (report, outcome, listing) = verifier.read_all(&named, &files, warnings, output)?;
    listing.map_or(Ok(()), |listing| listing.finish(&report))?;
    Ok(outcome)
}
