//! What the capture commands share: the input, its flaws, its clock and the output.

mod flaws;
mod names;
pub mod operands;
mod progress;
mod proofs;
mod rewriter;
mod tap;
mod unreadable;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use lomos_capture::{Error, Packet, Reader, Record};
use lomos_goose::Ports;
use lomos_stream::Instant;
use serde::Serialize;

use self::flaws::Flaws;
pub use self::flaws::Usable;
pub use self::names::OtherNames;
use self::progress::Progress;
pub use self::proofs::Proofs;
pub use self::rewriter::Rewriter;
use self::tap::{Protected, Tap};
pub use self::unreadable::Unreadable;
use crate::output;
use crate::report;

/// The warning for a capture that a command has no work in.
pub const NOTHING_PROTECTED: &str = "it has no GOOSE, Sampled Values or synchrophasors over UDP";

/// The flags that say which UDP ports matter.
#[derive(clap::Args)]
pub struct PortFlags {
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
    /// The protection frames that a mirror had wrapped.
    pub mirrored: u64,
    /// The flaws of the capture. They have been printed on standard error.
    pub warnings: Vec<String>,
}

/// A capture that is open for reading.
pub struct Capture {
    name: String,
    ports: Ports,
    reader: Reader<'static>,
    opens_mirrors: bool,
}

impl PortFlags {
    pub fn ports(&self) -> Result<Ports> {
        let ports = self.udp_port.iter().try_fold(Ports::default(), |all, &port| all.protect(port));
        let ports = ports.context("--udp-port takes at most 62 ports")?;
        if ports.protected().contains(&self.record_port) {
            bail!("port {} cannot carry both streams and records", self.record_port);
        }
        Ok(ports.with_record_port(self.record_port))
    }

    pub fn extra_ports(&self) -> &[u16] {
        &self.udp_port
    }
}

impl Capture {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path, ports: Ports) -> Result<Self> {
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
        Ok(Self { name, ports, reader, opens_mirrors: true })
    }

    /// Has [`read`](Self::read) give a mirror's packets as they are, and only count what they hold.
    pub fn leaving_mirrors_closed(self) -> Self {
        Self { opens_mirrors: false, ..self }
    }

    /// Calls `each` for every record, and warns about the capture's flaws. A frame comes as it was on
    /// its cable: out of any mirror's packet, and without a frame check sequence.
    ///
    /// A cut-off last record is a flaw. Damage, or having no Ethernet at all, is an error.
    pub fn read(
        mut self,
        mut each: impl FnMut(&Record<'_>, Usable) -> Result<()>,
    ) -> Result<Summary> {
        let mut flaws = Flaws::new(self.ports);
        let failed = || format!("cannot read {}", self.name);
        let mut tap = Tap::new(self.ports);
        let mut frames = 0;
        let mut started = false;
        let cut_off = loop {
            match self.reader.next_record() {
                Ok(Some(Record::Packet(packet))) => {
                    frames += 1;
                    give(&packet, &mut tap, &mut flaws, self.opens_mirrors, &mut each)?;
                }
                Ok(Some(record)) => each(&record, Usable::Other)?,
                Ok(None) => break None,
                Err(error @ Error::CutOff { .. }) if started => break Some(error),
                Err(error) => return Err(error).with_context(failed),
            }
            started = true;
        };
        let format = self.reader.format();
        // This clears the progress line.
        drop(self.reader);
        let mut warnings = flaws.warnings(frames).with_context(failed)?;
        warnings.extend(tap.warning());
        warnings.extend(cut_off.map(|error| format!("{error}; the frames before that were read")));
        for warning in &warnings {
            report::warn(format_args!("{}: {warning}", self.name));
        }
        Ok(Summary { file: self.name, format, frames, mirrored: flaws.mirrored(), warnings })
    }
}

#[inline]
fn give(
    packet: &Packet<'_>,
    tap: &mut Tap,
    flaws: &mut Flaws,
    opens_mirrors: bool,
    each: &mut impl FnMut(&Record<'_>, Usable) -> Result<()>,
) -> Result<()> {
    let packet = tap.find_fcs(packet).unwrap_or_else(|| packet.clone());
    let mut inner = None;
    if let Some(Protected { mirrored, is_certain }) = tap.open_mirror(&packet) {
        if is_certain {
            flaws.add_mirrored(packet.number(), mirrored.is_truncated);
        }
        let is_of_use = is_certain || !mirrored.is_truncated;
        inner = Some(mirrored).filter(|_| opens_mirrors && is_of_use);
    }
    let in_its_place = inner.as_ref().map(|inner| {
        let usable = if inner.is_truncated { Usable::Snapped } else { Usable::Whole };
        (Record::Packet(packet.holding(&inner.frame)), usable)
    });
    // The earlier fragments of a mirror's packet have gone on as other traffic, and need their last.
    if inner.is_none_or(|inner| inner.is_reassembled) {
        let usable = flaws.judge(&packet);
        each(&Record::Packet(packet), usable)?;
    }
    in_its_place.map_or(Ok(()), |(record, usable)| each(&record, usable))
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
