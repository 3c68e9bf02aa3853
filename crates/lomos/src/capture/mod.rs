//! What the capture commands share: the input, its flaws, its clock and the output.

mod flaws;
mod progress;
mod proofs;
mod rewriter;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use lomos_capture::{Error, Packet, Reader, Record};
use lomos_goose::Ports;
use lomos_stream::Instant;
use serde::Serialize;

use self::flaws::Flaws;
pub use self::flaws::Usable;
use self::progress::Progress;
pub use self::proofs::Proofs;
pub use self::rewriter::Rewriter;
use crate::output;
use crate::report;

/// The warning for a capture that a command has no work in.
pub const NOTHING_PROTECTED: &str = "it has no GOOSE, Sampled Values or synchrophasors over UDP";

/// The arguments that say what to read.
#[derive(clap::Args)]
pub struct Input {
    /// The capture: pcap or pcapng, plain or in gzip; - for standard input
    #[arg(value_name = "IN")]
    path: PathBuf,
    /// A UDP port that carries only routed streams, beyond 102 and 4713
    #[arg(long, value_name = "PORT", value_delimiter = ',', help_heading = "Routed streams")]
    udp_port: Vec<u16>,
    /// The UDP port of setups and proofs
    #[arg(long, value_name = "PORT", help_heading = "Routed streams")]
    #[arg(default_value_t = Ports::default().record_port())]
    record_port: u16,
}

/// What is known about a capture once it has been read.
#[derive(Serialize)]
pub struct Summary {
    pub file: String,
    pub format: &'static str,
    pub frames: u64,
    /// The flaws of the capture. They have been printed on standard error.
    pub warnings: Vec<String>,
}

/// A capture that is open for reading.
pub struct Capture {
    name: String,
    ports: Ports,
    reader: Reader<'static>,
}

impl Input {
    pub fn ports(&self) -> Result<Ports> {
        let ports = self.udp_port.iter().try_fold(Ports::default(), |all, &port| all.protect(port));
        let ports = ports.context("--udp-port takes at most 62 ports")?;
        if ports.protected().contains(&self.record_port) {
            bail!("port {} cannot carry both streams and records", self.record_port);
        }
        Ok(ports.with_record_port(self.record_port))
    }

    /// Takes a configuration's ports in the place of the flags'.
    pub fn set_ports(&mut self, ports: &Ports) {
        self.udp_port = ports.protected().to_vec();
        self.record_port = ports.record_port();
    }

    pub fn extra_ports(&self) -> &[u16] {
        &self.udp_port
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn open(&self) -> Result<Capture> {
        self.open_other(&self.path)
    }

    /// Opens another capture with the same ports.
    pub fn open_other(&self, path: &Path) -> Result<Capture> {
        let piped = path == Path::new("-");
        let name = if piped { "standard input".to_owned() } else { path.display().to_string() };
        let open = || {
            let (input, size): (Box<dyn Read>, _) = if piped {
                if io::stdin().is_terminal() {
                    bail!("it is a terminal; pipe a capture in, or name a file");
                }
                (Box::new(io::stdin().lock()), 0)
            } else {
                let file = File::open(path)?;
                let size = file.metadata()?.len();
                (Box::new(file), size)
            };
            Ok(Reader::new(Progress::new(input, size))?)
        };
        let reader = open().with_context(|| format!("cannot read {name}"))?;
        Ok(Capture { name, ports: self.ports()?, reader })
    }
}

impl Capture {
    pub fn ports(&self) -> Ports {
        self.ports
    }

    /// Calls `each` for every record, and warns about the capture's flaws.
    ///
    /// A cut-off last record is a flaw. Damage, or having no Ethernet at all, is an error.
    pub fn read(
        mut self,
        mut each: impl FnMut(&Record<'_>, Usable) -> Result<()>,
    ) -> Result<Summary> {
        let mut flaws = Flaws::new(self.ports);
        let failed = || format!("cannot read {}", self.name);
        let mut started = false;
        let cut_off = loop {
            match self.reader.next_record() {
                Ok(Some(record)) => each(&record, flaws.judge(&record))?,
                Ok(None) => break None,
                Err(error @ Error::CutOff { .. }) if started => break Some(error),
                Err(error) => return Err(error).with_context(failed),
            }
            started = true;
        };
        let format = self.reader.format();
        // This clears the progress line.
        drop(self.reader);
        let mut warnings = flaws.warnings().with_context(failed)?;
        warnings.extend(cut_off.map(|error| format!("{error}; the frames before that were read")));
        for warning in &warnings {
            report::warn(format_args!("{}: {warning}", self.name));
        }
        Ok(Summary { file: self.name, format, frames: flaws.frames(), warnings })
    }
}

/// Prints a command's report, on standard error if `output` has taken standard output.
pub fn print(report: &(impl Serialize + Display), json: bool, output: Option<&Path>) -> Result<()> {
    if output.is_some_and(output::is_stdout) {
        return report::print_aside(report, json);
    }
    report::print(report, json)
}

/// The latest time that is told apart from later ones, in nanoseconds: the year 2116. The sum of
/// two such times fits an [`Instant`].
pub const END_OF_TIME: i64 = i64::MAX / 2;

/// The packet's timestamp.
pub fn timestamp(packet: &Packet<'_>) -> Instant {
    Instant::from_nanos(packet.time().min(END_OF_TIME as u64) as i64)
}

/// Time that never goes back: the sum of the forward steps between timestamps.
#[derive(Default)]
pub struct Clock {
    last: Option<Instant>,
    elapsed: Duration,
}

impl Clock {
    /// Takes the next packet, and returns the time since the first.
    pub fn advance(&mut self, packet: &Packet<'_>) -> Duration {
        let now = timestamp(packet);
        self.elapsed = self.elapsed.saturating_add(now - self.last.replace(now).unwrap_or(now));
        self.elapsed
    }
}
