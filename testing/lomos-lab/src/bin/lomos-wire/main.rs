//! The wire benchmark: live bridges in network namespaces. `cargo xtask wire` builds and runs it.

#[cfg(target_os = "linux")]
mod experiments;
#[cfg(target_os = "linux")]
mod meter;
#[cfg(target_os = "linux")]
mod overload;
#[cfg(target_os = "linux")]
mod ptp;
#[cfg(target_os = "linux")]
mod reload;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};

/// Measures live bridges in network namespaces. It needs root.
#[derive(Parser)]
#[command(
    bin_name = "cargo xtask wire",
    after_help = "Example:\n  cargo xtask wire load --streams 4"
)]
struct Cli {
    /// The program to measure [default: the `lomos` that was built with this one]
    #[arg(long, value_name = "FILE", global = true)]
    program: Option<PathBuf>,
    /// Give the bridges' frame threads real-time priority
    #[arg(long, global = true)]
    realtime: bool,
    /// Let the bridges of these stations poll for frames: `a` signs and `b` verifies
    #[arg(long, value_name = "STATIONS", value_delimiter = ',', global = true)]
    poll: Vec<String>,
    /// What proves the frames of every stream, as in a configuration
    #[arg(long, value_name = "NAME", default_value = "auto", global = true)]
    construction: String,
    #[command(subcommand)]
    experiment: Option<Experiment>,
}

#[derive(Subcommand)]
enum Experiment {
    /// One-way delay and loss of SV through two bridges, beside the same two only forwarding (the default)
    Delay,
    /// The same for a PMU's datagrams
    Pmu,
    /// Loss and memory with many SV streams of 4,800 frames a second and 100 GOOSE streams
    Load {
        /// How many SV streams
        #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
        streams: u16,
        /// For how long
        #[arg(long, default_value_t = 60)]
        seconds: usize,
        /// The speed of the link between the bridges, in Mbit/s [default: no limit]
        #[arg(long, value_name = "MBIT")]
        link: Option<u32>,
    },
    /// Loss and delay of trips while other traffic overloads the bridges or the link
    Overload {
        /// Which overloads [default: all]
        causes: Vec<Cause>,
        /// How many trips, at 100 a second
        #[arg(long, default_value_t = 2000)]
        trips: usize,
    },
    /// The offset between two PTP clocks through two bridges, beside that on a bare cable (needs ptp4l)
    Ptp,
    /// The time of a reload with 1,000 certificates, and the delay of trips meanwhile (needs openssl)
    Reload,
    /// The time from a killed bridge being ready again to the delivery of an event
    Restart,
    /// Loss, delay and memory of an SV stream under 20,000 forgeries a second
    Flood,
    /// The round trip of a 140-byte multicast among 4 to 64 hosts
    Hosts,
}

/// What overloads a bridge.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Cause {
    /// 20 SV streams, more than two cores can sign and verify
    Cpu,
    /// 3 SV streams on a link of 100 Mbit/s
    Sv,
    /// 120 Mbit/s of unrelated UDP on that link
    Udp,
    /// A TCP connection in merged frames on that link
    Tcp,
    /// Forged GOOSE, as fast as one thread sends it
    Forgeries,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let beside = || std::env::current_exe().unwrap_or_default().with_file_name("lomos");
    let program = cli.program.unwrap_or_else(beside);
    #[cfg(target_os = "linux")]
    if lomos_lab::is_possible() {
        let bench = experiments::Bench::new(&program, cli.realtime, cli.poll, cli.construction);
        match cli.experiment.unwrap_or(Experiment::Delay) {
            Experiment::Delay => bench.sv_delay(),
            Experiment::Pmu => bench.pmu_delay(),
            Experiment::Load { streams, seconds, link } => bench.load(streams, seconds, link),
            Experiment::Overload { causes, trips } => {
                let causes = if causes.is_empty() { Cause::value_variants() } else { &causes };
                causes.iter().for_each(|&cause| overload::run(&bench, cause, trips))
            }
            Experiment::Ptp => ptp::run(&bench.lab),
            Experiment::Reload => reload::run(&bench.lab),
            Experiment::Restart => bench.restart(),
            Experiment::Flood => bench.flood(),
            Experiment::Hosts => bench.hosts(),
        }
        return ExitCode::SUCCESS;
    }
    eprintln!("error: measuring {} needs Linux, root and iproute2", program.display());
    ExitCode::from(2)
}
