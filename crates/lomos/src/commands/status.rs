//! `lomos status`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use lomos_config::{DEFAULT_CONTROL_SOCKET, OwnKey};

use super::Outcome;
use crate::bridge::control::{self, Request};
use crate::bridge::status::Status;
use crate::report;

/// Show what a running bridge has signed, delivered and refused, and why
///
/// The exit status is 1 while an alarm is in force.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sudo lomos status")]
pub struct Args {
    #[command(flatten)]
    bridge: Bridge,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Which bridge to talk to.
#[derive(clap::Args)]
pub struct Bridge {
    /// The bridge's control socket
    #[arg(long, value_name = "PATH", default_value = DEFAULT_CONTROL_SOCKET)]
    socket: PathBuf,
    /// Take the control socket from this configuration
    #[arg(long, value_name = "FILE", conflicts_with = "socket")]
    config: Option<PathBuf>,
}

impl Bridge {
    pub fn socket(self) -> Result<PathBuf> {
        let Some(file) = self.config else { return Ok(self.socket) };
        let config = lomos_config::check(&file, OwnKey::Skip)?.config;
        Ok(config
            .with_context(|| {
                format!(
                    "{} is not valid; run `lomos check` on it, or give --socket",
                    file.display()
                )
            })?
            .control_socket)
    }
}

pub fn run(args: Args) -> Result<Outcome> {
    let status: Status = control::ask(&args.bridge.socket()?, Request::Status)?;
    report::print(&status, args.json)?;
    Ok(Outcome::finding_if(status.alarm_count() > 0))
}
