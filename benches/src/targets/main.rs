//! The `lomos-targets` program: each speed target, beside OpenSSL's ECDSA P-256 in the same run.

mod baseline;
mod process;
mod streams;
mod trees;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use lomos_compare::chart::{self, Axis, Bar, Scale};
use lomos_compare::files;
use lomos_compare::units::{duration, number};
use lomos_hash::{Kernel, Path};
use serde::Serialize;

/// Measures each speed target of LoMoS, beside OpenSSL's ECDSA P-256 in the same run
#[derive(Parser)]
#[command(name = "lomos-targets", version, after_help = AFTER_HELP)]
struct Args {
    /// The parts to run; the default is all
    #[arg(value_enum)]
    parts: Vec<Part>,
    /// The SV capture for `lomos verify`; the default is 10,000 generated frames
    #[arg(long, value_name = "FILE")]
    capture: Option<PathBuf>,
    /// The `lomos` program; the default is the one beside this program
    #[arg(long, value_name = "FILE")]
    lomos: Option<PathBuf>,
    /// Draw the ratios to ECDSA in this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

const AFTER_HELP: &str = "\
Example:
  cargo build --release -p lomos -p lomos-compare
  target/release/lomos-targets --plot speed.svg

Exit status: 0 the targets hold on the fastest hash path, 1 one does not, 2 bad usage.";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// Setup, Prove and Verify on every hash path
    Trees,
    /// `lomos verify` as a whole process
    Process,
    /// A frame's cost among 10, 100 and 1,000 GOOSE streams
    Streams,
    /// One verifier following 10, 100 and 1,000 PMUs; takes 400 MB
    Pmus,
}

/// What a time is compared with.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Unit {
    TimesFasterThanEcdsa,
    DependentBlocks,
    TimesItsBlocks,
    CoreShare,
    /// The time stands alone.
    None,
}

/// One result.
#[derive(Serialize)]
struct Figure {
    work: String,
    hash_path: &'static str,
    ns: f64,
    ratio: f64,
    unit: Unit,
    target: Option<f64>,
}

impl Figure {
    /// A figure on the current hash path.
    fn new(work: impl Into<String>, ns: f64, ratio: f64, unit: Unit, target: Option<f64>) -> Self {
        Self {
            work: work.into(),
            hash_path: Kernel::current().path().name(),
            ns,
            ratio,
            unit,
            target,
        }
    }

    fn time(work: impl Into<String>, ns: f64) -> Self {
        Self::new(work, ns, 1.0, Unit::None, None)
    }

    fn misses(&self) -> bool {
        self.target.is_some_and(|target| match self.unit {
            Unit::TimesFasterThanEcdsa => self.ratio < target,
            _ => self.ratio > target,
        })
    }

    fn line(&self) -> String {
        let ratio = match self.unit {
            Unit::TimesFasterThanEcdsa => format!("{} times faster", number(self.ratio)),
            Unit::DependentBlocks => format!("{} dependent blocks", number(self.ratio)),
            Unit::TimesItsBlocks => format!("{} times its hashing alone", number(self.ratio)),
            Unit::CoreShare => format!("{} of a core", number(self.ratio)),
            Unit::None => String::new(),
        };
        let verdict = if self.misses() { "misses" } else { "meets" };
        let verdict = self.target.map_or(String::new(), |target| format!("{verdict} {target}"));
        let work = &self.work;
        let path = self.hash_path;
        let time = duration(self.ns);
        format!("{work:46} {path:9} {time:>8}  {ratio:22} {verdict}").trim_end().into()
    }
}

fn plot(figures: &[Figure]) -> String {
    let bar = |figure: &Figure| Bar {
        name: format!("{}, {}", figure.work.replace(trees::ONLINE, ""), figure.hash_path),
        value: figure.ratio,
        label: String::new(),
        style: [2, 0, 4, 5]
            [Path::ALL.iter().position(|p| p.name() == figure.hash_path).unwrap_or(0)],
        limit: None,
    };
    let mut drawn: Vec<&Figure> =
        figures.iter().filter(|each| each.work.ends_with(trees::ONLINE)).collect();
    // The hash paths of one work belong side by side.
    drawn.sort_by_key(|each| figures.iter().position(|first| first.work == each.work));
    let bars: Vec<Bar> = drawn.into_iter().map(bar).collect();
    let title = "Times faster than OpenSSL ECDSA P-256 sign + verify";
    chart::bars(
        title,
        Axis { title, scale: Scale::Log(2.0), label: |mark| mark.to_string() },
        &bars,
    )
}

fn run(args: &Args) -> Result<ExitCode> {
    let wanted = |part| args.parts.is_empty() || args.parts.contains(&part);
    let mut ecdsa = baseline::Ecdsa::new()?;
    let mut figures = Vec::new();
    // First, since it is the part whose files may be missing.
    if wanted(Part::Process) {
        files::note("measuring lomos verify");
        figures.extend(process::measure(
            args.lomos.as_deref(),
            args.capture.as_deref(),
            &mut ecdsa,
        )?);
    }
    if wanted(Part::Trees) {
        files::note("measuring trees");
        figures.splice(..0, trees::measure(&mut ecdsa)?);
    }
    if wanted(Part::Streams) {
        files::note("measuring GOOSE streams");
        figures.extend(streams::goose(&mut ecdsa)?);
    }
    if wanted(Part::Pmus) {
        files::note("measuring PMUs");
        figures.extend(streams::pmus(&mut ecdsa)?);
    }

    let hardware = format!("{}, {}", lomos_meter::cpu_name(), openssl::version::version());
    if args.json {
        files::print(&format!(
            "{:#}",
            serde_json::json!({"hardware": hardware, "figures": figures})
        ))?;
    } else {
        let lines: Vec<String> = figures.iter().map(Figure::line).collect();
        files::print(&format!("{hardware}\n{}", lines.join("\n")))?;
    }
    if let Some(path) = &args.plot {
        files::replace(path, &plot(&figures))?;
    }
    let fastest = Kernel::current().path().name();
    Ok(u8::from(figures.iter().any(|each| each.hash_path == fastest && each.misses())).into())
}

fn main() -> ExitCode {
    run(&Args::parse()).unwrap_or_else(|error| {
        files::note(&format!("error: {error:#}"));
        ExitCode::from(2)
    })
}
