//! Building and running the targets in `fuzz/` on the stable compiler, without cargo-fuzz.

use std::fs::{self, File};
use std::num::NonZero;
use std::path::Path;
use std::process::{Child, Command};
use std::thread::available_parallelism;

use anyhow::{Context, Result, ensure};

use crate::{shell, target};

/// What cargo-fuzz gives the compiler when it uses no sanitizer.
const FLAGS: &str = "--cfg fuzzing -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

/// Builds the fuzz targets and runs each for a while; it needs a C++ compiler
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo xtask fuzz --seconds 600 subscriber record")]
pub struct Args {
    /// The targets to run [default: all]
    targets: Vec<String>,
    /// How long each runs
    #[arg(long, default_value = "5")]
    seconds: NonZero<u32>,
    /// How many run at once [default: one a core]
    #[arg(long)]
    jobs: Option<NonZero<usize>>,
}

pub fn run(args: &Args) -> Result<()> {
    let fuzz = shell::root().join("fuzz");
    let mut targets = Vec::new();
    for entry in fs::read_dir(fuzz.join("fuzz_targets"))? {
        targets.extend(entry?.path().file_stem().map(|name| name.to_string_lossy().into_owned()));
    }
    targets.sort();
    for name in &args.targets {
        ensure!(targets.contains(name), "no target {name:?}; there are {}", targets.join(", "));
    }
    targets.retain(|name| args.targets.is_empty() || args.targets.contains(name));

    // Naming the target keeps the flags away from build scripts.
    let host = &target::host()?;
    let mut cargo = shell::cargo();
    cargo.current_dir(&fuzz).env("RUSTFLAGS", FLAGS);
    cargo.args(["build", "--release", "--target-dir", "target", "--target", host]);
    shell::run(cargo.args(targets.iter().flat_map(|name| ["--bin", name])))?;

    let programs = fuzz.join("target").join(host).join("release");
    let mut failed = 0;
    println!("{:18} {:>12} {:>8}", "target", "executions", "edges");
    for batch in targets.chunks(args.jobs.map_or_else(available_parallelism, Ok)?.get()) {
        let start = |name: &String| start(&fuzz, &programs.join(name), name, args.seconds);
        for (name, child) in batch.iter().zip(batch.iter().map(start).collect::<Vec<_>>()) {
            let is_clean = child?.wait()?.success();
            let log = fs::read(fuzz.join("artifacts").join(name).join("log"))?;
            let log = String::from_utf8_lossy(&log);
            let after = |label| log.rsplit_once(label)?.1.split_whitespace().next();
            let [executions, edges] = ["number_of_executed_units:", " cov:"].map(after);
            println!("{name:18} {:>12} {:>8}", executions.unwrap_or("?"), edges.unwrap_or("?"));
            if !is_clean {
                failed += 1;
                let lines: Vec<_> = log.lines().collect();
                eprintln!("{}", lines[lines.len().saturating_sub(60)..].join("\n"));
            }
        }
    }
    ensure!(failed == 0, "{failed} targets failed; their inputs and logs are in fuzz/artifacts");
    Ok(())
}

fn start(fuzz: &Path, program: &Path, name: &str, seconds: NonZero<u32>) -> Result<Child> {
    let artifacts = fuzz.join("artifacts").join(name);
    fs::create_dir_all(&artifacts)?;
    // Each target writes its seeds there as it starts.
    let corpus = fuzz.join("corpus").join(name);
    Command::new(program)
        .current_dir(&artifacts)
        .args([&format!("-max_total_time={seconds}"), "-timeout=60", "-print_final_stats=1"])
        .arg(corpus)
        .stderr(File::create(artifacts.join("log"))?)
        .spawn()
        .with_context(|| format!("cannot start {}", program.display()))
}
