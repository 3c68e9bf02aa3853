//! `lomos speed`: what this box can do, for sizing one that has no compiler.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use lomos_hash::{Kernel, Path};
use lomos_meter::streams::{Link, Load};
use lomos_meter::{Case, Construction, Costs, Proofs, Samples, Traffic, blocks};
use serde::Serialize;

use super::Outcome;
use crate::report;
use crate::text::{bit_rate, safe, table};

/// Goes wherever the stream counts are shown or promised, since a box sized by them would overload.
const COUNTS_ARE_CEILINGS: &str = "\
    The stream counts leave out the sockets and the kernel, and fill a whole core.\n\
    A live bridge holds far fewer SV streams. Size a box by the live figures in docs/performance.md.";

/// Measure how fast this box signs and verifies, without a network
#[derive(clap::Args)]
#[command(after_help = format!(
    "{COUNTS_ARE_CEILINGS}\n\nExample:\n  lomos speed\n  lomos speed --hash-path portable --json"
))]
pub struct Args {
    /// The instructions to hash with; the default is the fastest that this CPU has
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(Path::ALL.map(Path::name)))]
    hash_path: Option<String>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

/// The cases take turns, a whole tree each, until this has passed.
const PROOF_TIME: Duration = Duration::from_secs(2);

#[derive(Serialize)]
struct Report {
    cpu: String,
    hash_path: &'static str,
    hash_paths: Vec<&'static str>,
    dependent_block_ns: f64,
    parallel_block_ns: f64,
    p256_sign_ns: u64,
    p256_verify_ns: u64,
    results: Vec<Operations>,
    streams: Vec<Streams>,
}

/// Medians for one kind of tree and one message length.
#[derive(Serialize)]
struct Operations {
    construction: &'static str,
    hash_bytes: usize,
    height: u8,
    message_bits: usize,
    prove_ns: u64,
    verify_ns: u64,
    /// With no remembered nodes and no tables, if the construction has either.
    #[serde(skip_serializing_if = "Option::is_none")]
    verify_unaided_ns: Option<u64>,
    /// Building a tree or tokens and signing the setup, shared among its messages.
    setup_ns_per_message: u64,
    /// Checking that signature and building any table, shared likewise.
    verify_setup_ns_per_message: u64,
    proof_bytes: u64,
}

#[derive(Serialize)]
struct Streams {
    traffic: &'static str,
    frames_per_second: u32,
    signed_bits_per_second: u64,
    sign: End,
    verify: End,
}

#[derive(Serialize)]
struct End {
    /// The median on a frame's own path.
    frame_ns: u64,
    /// The mean, with trees and public-key operations.
    total_ns: u64,
    /// A ceiling: it counts no sockets and no kernel.
    streams_per_core: u64,
}

/// The trees and messages to measure with one construction.
fn cases_of(construction: Construction) -> Vec<Case> {
    let usual = Case::usual(construction);
    match construction {
        Construction::TriLeaf16 | Construction::TriLeaf32 => {
            [8, 32, 128].map(|message_bits| Case { message_bits, ..usual }).into()
        }
        Construction::Winternitz | Construction::Fast | Construction::Compact => vec![usual],
    }
}

/// The measurements behind one row of [`Operations`].
struct Trial {
    case: Case,
    proofs: Proofs,
    costs: Costs,
    unaided: Option<(Proofs, Costs)>,
}

impl Trial {
    fn new(case: Case) -> Result<Self> {
        let unaided = case.unaided().map(Proofs::new).transpose()?;
        let unaided = unaided.map(|proofs| (proofs, Costs::default()));
        Ok(Self { case, proofs: Proofs::new(case)?, costs: Costs::default(), unaided })
    }

    fn take_turn(&mut self) -> Result<()> {
        self.proofs.whole_tree(&mut self.costs)?;
        self.unaided.iter_mut().try_for_each(|(proofs, costs)| proofs.whole_tree(costs))
    }
}

pub fn run(args: Args) -> Result<Outcome> {
    let hash_paths: Vec<_> = Kernel::available().map(|kernel| kernel.path().name()).collect();
    if let Some(name) = &args.hash_path {
        let named =
            Kernel::available().find(|kernel| kernel.path().name().eq_ignore_ascii_case(name));
        named
            .with_context(|| {
                format!("this CPU has no {name} path; it has {}", hash_paths.join(", "))
            })?
            .select();
    }

    let cases = Construction::ALL.into_iter().flat_map(cases_of);
    let mut trials = cases.map(Trial::new).collect::<Result<Vec<_>>>()?;
    let start = Instant::now();
    let mut dependent = Samples::default();
    let mut parallel = Samples::default();
    while dependent.0.is_empty() || start.elapsed() < PROOF_TIME {
        trials.iter_mut().try_for_each(Trial::take_turn)?;
        dependent.push(blocks::dependent_ns());
        parallel.push(blocks::parallel_ns());
    }

    let tenths = |samples: Samples| (10.0 * samples.median()).round() / 10.0;
    let report = Report {
        cpu: lomos_meter::cpu_name(),
        hash_path: Kernel::current().path().name(),
        hash_paths,
        dependent_block_ns: tenths(dependent),
        parallel_block_ns: tenths(parallel),
        p256_sign_ns: whole(trials[0].costs.sign.median()),
        p256_verify_ns: whole(trials[0].costs.check.median()),
        results: trials.iter().map(Operations::of).collect(),
        // An SV run is a whole number of trees, after enough frames for the trees to reach full size.
        streams: vec![
            Streams::measure(Traffic::Sv, 1024, 4096)?,
            Streams::measure(Traffic::BusyGoose, 20, 200)?,
        ],
    };
    report::print(&report, args.json)?;
    Ok(Outcome::Good)
}

fn whole(value: f64) -> u64 {
    value.round() as u64
}

impl Operations {
    fn of(Trial { case, costs, unaided, .. }: &Trial) -> Self {
        let setup = costs.build.median() + costs.sign.median();
        let verify_setup = costs.check.median() + costs.root.median();
        Self {
            construction: case.construction.name(),
            hash_bytes: case.construction.hash_bytes(),
            height: case.height,
            message_bits: case.message_bits,
            prove_ns: whole(costs.prove.median()),
            verify_ns: whole(costs.verify.median()),
            verify_unaided_ns: unaided.as_ref().map(|(_, costs)| whole(costs.verify.median())),
            setup_ns_per_message: whole(setup / case.capacity() as f64),
            verify_setup_ns_per_message: whole(verify_setup / case.capacity() as f64),
            proof_bytes: whole(costs.proof_bytes.mean()),
        }
    }
}

impl Streams {
    fn measure(traffic: Traffic, warm_up: usize, frames: usize) -> Result<Self> {
        let mut link = Link::new(traffic, 0..1, true)?;
        link.carry(warm_up)?;
        let loads = link.carry(frames)?;
        let rate = f64::from(traffic.rate());
        let end = |load: &Load| End {
            frame_ns: whole(load.frame.median()),
            total_ns: whole(load.total()),
            streams_per_core: (1e9 / (rate * load.total())) as u64,
        };
        Ok(Self {
            traffic: traffic.name(),
            frames_per_second: traffic.rate(),
            signed_bits_per_second: whole(8.0 * rate * loads.wire_bytes.mean()),
            sign: end(&loads.sign),
            verify: end(&loads.verify),
        })
    }
}

fn micros(ns: u64) -> String {
    format!("{:.2}", ns as f64 / 1e3)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "CPU: {}", safe(&self.cpu))?;
        writeln!(f, "Hash path: {} (this CPU has {})", self.hash_path, self.hash_paths.join(", "))?;
        let alone = self.dependent_block_ns;
        let together = self.parallel_block_ns;
        writeln!(f, "SHA-256 block: {alone} ns alone, {together} ns among many")?;
        let sign = micros(self.p256_sign_ns);
        let verify = micros(self.p256_verify_ns);
        writeln!(f, "P-256, once a setup: {sign} µs to sign, {verify} µs to verify\n")?;

        let headings = [
            "Tree",
            ">Hash bytes",
            ">Message bits",
            ">Prove µs",
            ">Verify µs",
            ">Unaided µs",
            ">Setup µs",
            ">Check µs",
            ">Proof bytes",
        ];
        let rows = self.results.iter().map(|row| {
            let mut cells = vec![row.construction.into(), row.hash_bytes.to_string()];
            cells.push(row.message_bits.to_string());
            cells.extend([row.prove_ns, row.verify_ns].map(micros));
            cells.push(row.verify_unaided_ns.map_or("-".into(), micros));
            cells.extend([row.setup_ns_per_message, row.verify_setup_ns_per_message].map(micros));
            cells.push(row.proof_bytes.to_string());
            cells
        });
        writeln!(f, "{}", table(&headings, rows))?;

        let headings = [
            "Stream",
            ">Frames/s",
            ">Signed",
            ">Sign µs",
            ">Verify µs",
            ">A core signs",
            ">A core verifies",
        ];
        let rows = self.streams.iter().map(|row| {
            let ends = [&row.sign, &row.verify];
            let mut cells = vec![row.traffic.into(), row.frames_per_second.to_string()];
            cells.push(bit_rate(row.signed_bits_per_second as f64));
            cells.extend(ends.map(|end| micros(end.frame_ns)));
            cells.extend(ends.map(|end| format!("{} streams*", end.streams_per_core)));
            cells
        });
        writeln!(f, "{}", table(&headings, rows))?;
        writeln!(f, "* {}\n", COUNTS_ARE_CEILINGS.replace('\n', "\n  "))?;
        f.write_str(
            "Times are medians for one message. Unaided is Verify with no remembered nodes or tables.\n\
             Setup and Check are its share of the work that signer and verifier do ahead of time.\n\
             The streams use the default construction. A busy GOOSE stream has an event every second.\n\
             `lomos check` gives the memory and bandwidth of a configuration.\n",
        )
    }
}
