//! `lomos verify` on a signed SV capture, from its start to its exit.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use lomos_capture::{Reader, Record, Recorder};
use lomos_meter::{Samples, Traffic, time};
use rand_chacha::ChaCha8Rng;
use rand_core::SeedableRng;

use crate::baseline::Ecdsa;
use crate::{Figure, Unit};

/// Frames and their times in nanoseconds.
type Frames = Vec<(u64, Vec<u8>)>;

fn read(capture: &Path) -> Result<Frames> {
    let mut reader = Reader::new(File::open(capture)?)?;
    let mut frames = Vec::new();
    while let Some(record) = reader.next_record()? {
        if let Record::Packet(packet) = record {
            frames.push((packet.time(), packet.frame().to_vec()));
        }
    }
    ensure!(frames.len() > 1, "it has fewer than two frames");
    Ok(frames)
}

fn generate() -> Frames {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let at = |number| (Traffic::Sv.period() * number).as_nanos() as u64;
    (0..10_000).map(|number| (at(number), Traffic::Sv.frame(1, number, &mut rng))).collect()
}

/// Writes `frames` this many times over, at their own pace.
fn write(frames: &Frames, copies: u64, to: &Path) -> Result<()> {
    let span = frames[frames.len() - 1].0.saturating_sub(frames[0].0);
    let lap = span + span / (frames.len() as u64 - 1);
    let mut recorder = Recorder::new(BufWriter::new(File::create(to)?))?;
    for copy in 0..copies {
        frames.iter().try_for_each(|(time, frame)| recorder.write(time + copy * lap, frame))?;
    }
    Ok(recorder.flush()?)
}

pub fn measure(
    lomos: Option<&Path>,
    capture: Option<&Path>,
    ecdsa: &mut Ecdsa,
) -> Result<Vec<Figure>> {
    let beside = std::env::current_exe()?.with_file_name("lomos");
    let lomos = lomos.unwrap_or(&beside);
    let lomos = fs::canonicalize(lomos)
        .with_context(|| format!("cannot find {lomos:?}; `cargo build --release` makes it"))?;
    let frames = match capture {
        Some(path) => read(path).with_context(|| format!("cannot read {path:?}"))?,
        None => generate(),
    };
    let directory = tempfile::tempdir()?;
    let run = |args: &[&str]| {
        let (output, ns) =
            time(|| Command::new(&lomos).args(args).current_dir(&directory).output());
        let output = output.with_context(|| format!("cannot run {lomos:?}"))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "lomos {}: {}: {complaint}", args[0], output.status);
        Ok(ns)
    };

    run(&["keygen", "unit"])?;
    let mut figures = Vec::new();
    for (copies, runs) in [(1, 7), (10, 3)] {
        let signed = format!("signed-{copies}.pcap");
        write(&frames, copies, &directory.path().join("plain.pcap"))?;
        run(&["sign", "plain.pcap", "--key", "unit.key", "-o", &signed])?;
        let mut times = Samples::default();
        let mut baseline = Samples::default();
        for _ in 0..runs {
            times.push(run(&["verify", &signed, "--trust", "unit.pub"])?);
            (0..5).try_for_each(|_| ecdsa.sample(&mut baseline))?;
        }
        let count = copies * frames.len() as u64;
        let each = times.median() / count as f64;
        let work = format!("lomos verify, {count} frames");
        let ratio = baseline.median() / each;
        figures.push(Figure::new(work, each, ratio, Unit::TimesFasterThanEcdsa, Some(8.0)));
    }
    Ok(figures)
}
