//! `lomos test-mode`.

use std::fmt;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use serde::Serialize;

use super::Outcome;
use super::status::Bridge;
use crate::bridge::control::{self, MAX_TEST_MODE, Request};
use crate::{report, text};

/// Let a test set's unsigned frames of one stream reach the device, for a while
///
/// Only frames that are marked as simulated are admitted: in Reserved1 and, for GOOSE, in the PDU
/// too. The live stream goes on being verified. An alarm is in force until the time is up, and a
/// restart of the bridge ends it too.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  sudo lomos test-mode 'bay 2 trip' --for 2h
  sudo lomos test-mode 'bay 2 trip' --off")]
pub struct Args {
    /// A subscribed stream's label, its gocbRef or svID, or its identity as `lomos status` shows it
    stream: String,
    /// How long, such as 30m or 2h; at most 24h
    #[arg(long = "for", value_name = "TIME", value_parser = lomos_config::units::duration, required_unless_present = "off")]
    duration: Option<Duration>,
    /// End test mode now
    #[arg(long, conflicts_with = "duration")]
    off: bool,
    #[command(flatten)]
    bridge: Bridge,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    stream: String,
    seconds: f64,
    until: Option<String>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let duration = args.duration.unwrap_or_default();
    ensure!(duration <= MAX_TEST_MODE, "test mode lasts at most 24h; ask again when that is up");
    let user = ["SUDO_USER", "USER"].into_iter().find_map(|name| std::env::var(name).ok());
    let request = Request::TestMode { stream: args.stream, duration, user };
    let stream = control::ask(&args.bridge.socket()?, request)?;
    let until = (!duration.is_zero())
        .then(|| text::utc(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + duration));
    report::print(&Report { stream, seconds: duration.as_secs_f64(), until }, args.json)?;
    Ok(Outcome::Good)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.until {
            Some(until) => {
                writeln!(f, "{} admits unsigned simulated frames until {until}", self.stream)
            }
            None => writeln!(f, "{} is out of test mode", self.stream),
        }
    }
}
