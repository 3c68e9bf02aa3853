//! `lomos demo`: a trip, four attacks and a stopwatch, on generated traffic.

mod bench;
mod story;
mod traffic;

use std::fmt;
use std::fs;
use std::hint::black_box;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use lomos_capture::Recorder;
use lomos_keys::{Algorithm, PrivateKey};
use lomos_meter::Samples;
use lomos_stream::Form;
use serde::Serialize;
use signature::{Signer, Verifier};

use self::bench::{Bench, Origin};
use self::story::{Scene, Story};
use super::{Outcome, keygen};
use crate::output::Output;
use crate::report;
use crate::text::{safe, table};

/// Marks a public key whose private half is gone, so that the next demo may replace it.
const KEY_NOTE: &str = "Made by `lomos demo`. The private key was not kept.\n";

/// Show a trip delivered and attacks refused, on generated traffic; needs no root and no files
#[derive(clap::Args)]
#[command(after_help = "Example:
  lomos demo --save demo
  lomos verify demo/attacked.pcap --trust demo/demo.pub")]
pub struct Args {
    /// Save plain.pcap, signed.pcap, attacked.pcap and demo.pub in this directory
    #[arg(short = 'o', long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    scenes: Vec<Scene>,
    published: usize,
    /// Whether the device received the published frames, byte for byte, and nothing else.
    intact: bool,
    timings: Vec<Timing>,
    /// Building trees, and signing and checking setups, for each published frame.
    ahead_of_time_ns: u64,
    optimised: bool,
    saved: Option<String>,
}

#[derive(Serialize)]
struct Timing {
    scheme: &'static str,
    samples: usize,
    sign_ns: u64,
    verify_ns: u64,
    added_bytes: usize,
}

pub fn run(args: Args) -> Result<Outcome> {
    let key = keygen::generate(Algorithm::P256)?;
    let public_pem = key.public_key().to_pem();
    let Story { scenes, bench } = story::tell(key)?;
    let mut timings = vec![
        Timing::of_form("LoMoS Tri-leaf (GOOSE retransmissions)", &bench, Form::TriLeafShort),
        Timing::of_form("LoMoS Winternitz (GOOSE events, SV)", &bench, Form::Winternitz),
    ];
    timings.push(Timing::of_ecdsa(&keygen::generate(Algorithm::P256)?, &bench)?);
    if let Some(directory) = &args.save {
        save(directory, &bench, &public_pem)?;
    }
    let report = Report {
        published: bench.published.len(),
        intact: bench.published.iter().map(|(_, frame)| frame).eq(&bench.delivered),
        scenes,
        timings,
        ahead_of_time_ns: bench.in_jobs.as_nanos() as u64 / bench.published.len() as u64,
        optimised: !cfg!(debug_assertions),
        saved: args.save.map(|directory| directory.display().to_string()),
    };
    report::print(&report, args.json)?;
    let as_promised = report.intact && report.scenes.iter().all(|it| it.delivered == it.genuine);
    Ok(Outcome::finding_if(!as_promised))
}

impl Timing {
    fn of_form(scheme: &'static str, bench: &Bench, form: Form) -> Self {
        let samples = bench.samples.iter().filter(|sample| sample.form == form);
        Self::of(scheme, samples.map(|it| (it.signing, it.verifying, it.added_bytes)).collect())
    }

    fn of_ecdsa(key: &PrivateKey, bench: &Bench) -> Result<Self> {
        let public = key.public_key();
        let sample = |(_, frame): &(u64, Vec<u8>)| {
            let start = Instant::now();
            let signature = black_box(key.try_sign(frame)?);
            let signed = Instant::now();
            public.verify(frame, &signature)?;
            Ok((signed - start, signed.elapsed(), signature.as_ref().len()))
        };
        let samples = bench.published.iter().take(201).map(sample).collect::<Result<_>>()?;
        Ok(Self::of("ECDSA P-256 (the p256 crate)", samples))
    }

    fn of(scheme: &'static str, samples: Vec<(Duration, Duration, usize)>) -> Self {
        let median = |of: fn(&(Duration, Duration, usize)) -> f64| {
            Samples(samples.iter().map(of).collect()).median()
        };
        Self {
            scheme,
            samples: samples.len(),
            sign_ns: median(|(signing, ..)| signing.as_nanos() as f64) as u64,
            verify_ns: median(|(_, verifying, _)| verifying.as_nanos() as f64) as u64,
            added_bytes: median(|&(.., added_bytes)| added_bytes as f64) as usize,
        }
    }

    fn row(&self) -> Vec<String> {
        let times = [self.sign_ns, self.verify_ns, self.sign_ns + self.verify_ns].map(micros);
        [&[self.scheme.to_owned()], &times[..], &[self.added_bytes.to_string()]].concat()
    }
}

fn micros(nanos: u64) -> String {
    format!("{:.1} µs", nanos as f64 / 1e3)
}

fn save(directory: &Path, bench: &Bench, public_pem: &str) -> Result<()> {
    fs::create_dir_all(directory)
        .with_context(|| format!("cannot make {}", directory.display()))?;
    let wire = |origins: &'static [Origin]| {
        let frames = bench.wire.iter().filter(move |(origin, ..)| origins.contains(origin));
        frames.map(|(_, time, frame)| (*time, frame)).collect::<Vec<_>>()
    };
    let mut outputs = Vec::new();
    for (name, frames) in [
        ("plain.pcap", bench.published.iter().map(|(time, frame)| (*time, frame)).collect()),
        ("signed.pcap", wire(&[Origin::Bridge])),
        ("attacked.pcap", wire(&[Origin::Bridge, Origin::Attacker])),
    ] {
        let mut recorder = Recorder::new(Output::create(&directory.join(name))?)?;
        frames.into_iter().try_for_each(|(time, frame)| recorder.write(time, frame))?;
        outputs.push(recorder.into_inner());
    }
    let key_path = directory.join("demo.pub");
    if key_path.is_file()
        && fs::read_to_string(&key_path).is_ok_and(|old| old.starts_with(KEY_NOTE))
    {
        fs::remove_file(&key_path)
            .with_context(|| format!("cannot replace {}", key_path.display()))?;
    }
    let mut key = Output::create(&key_path)?;
    write!(key, "{KEY_NOTE}{public_pem}")?;
    outputs.into_iter().chain([key]).try_for_each(Output::commit)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "  relay ── signing bridge ══ network, with an attacker ══ verifying bridge ── breaker\n"
        )?;
        writeln!(
            f,
            "{}",
            table(&[">ms", "On the network", "At the breaker"], self.scenes.iter().map(Scene::row))
        )?;
        let verdict = if self.intact { "byte for byte, and nothing else" } else { "NOT intact" };
        writeln!(
            f,
            "The breaker got the {} genuine GOOSE and SV frames {verdict}.\n",
            self.published
        )?;
        let headings =
            ["One frame on this machine (median)", ">Sign", ">Verify", ">Both", ">Added bytes"];
        writeln!(f, "{}", table(&headings, self.timings.iter().map(Timing::row)))?;
        let ahead = micros(self.ahead_of_time_ns);
        writeln!(f, "Off the frame's path, trees, spares and setups took {ahead} a frame.")?;
        if !self.optimised {
            writeln!(
                f,
                "This build is not optimised; use `cargo run --release -- demo` for real times."
            )?;
        }
        match self.saved.as_ref().map(safe) {
            Some(to) => {
                writeln!(f, "\nSaved. Try: lomos verify {to}/attacked.pcap --trust {to}/demo.pub")
            }
            None => writeln!(f, "\nTo keep the captures and the public key: lomos demo --save DIR"),
        }
    }
}
