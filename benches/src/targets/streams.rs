//! Many streams through `lomos-stream`.

use std::thread;

use anyhow::{Result, anyhow};
use lomos_compare::measure::cpu_ns;
use lomos_meter::streams::{Burst, Link, Receiver, Sender};
use lomos_meter::{Samples, Traffic};

use crate::baseline::Ecdsa;
use crate::{Figure, Unit};

const COUNTS: [u16; 3] = [10, 100, 1000];

/// Retransmissions from one publisher to one subscriber. The three sizes take turns.
pub fn goose(ecdsa: &mut Ecdsa) -> Result<Vec<Figure>> {
    let mut runs = Vec::new();
    for count in COUNTS {
        let mut link = Link::new(Traffic::IdleGoose, 0..count, false)?;
        link.carry(3 * usize::from(count))?;
        runs.push((count, link, Samples::default(), Samples::default()));
    }
    let mut baseline = Samples::default();
    for _ in 0..10 {
        for (_, link, sign, verify) in &mut runs {
            let loads = link.carry(1000)?;
            sign.0.extend(loads.sign.frame.0);
            verify.0.extend(loads.verify.frame.0);
            ecdsa.sample(&mut baseline)?;
        }
    }
    let figures = runs.iter().flat_map(|(count, _, sign, verify)| {
        let both = sign.median() + verify.median();
        let name = format!("GOOSE among {count} streams");
        let ratio = baseline.median() / both;
        [
            Figure::time(format!("{name}, sign"), sign.median()),
            Figure::new(name + ", sign + verify", both, ratio, Unit::TimesFasterThanEcdsa, None),
        ]
    });
    Ok(figures.collect())
}

/// The frames before a PMU's trees have their full size.
const WARM_UP: usize = 50;
/// One full-size tree, so that one setup for each PMU is checked while the clock runs.
const MEASURED: usize = 256;

/// PMUs with a key each. Their traffic is signed first, so the verifier has the core to itself.
pub fn pmus(ecdsa: &mut Ecdsa) -> Result<Vec<Figure>> {
    let record = |number: u16| {
        let mut sender = Sender::new(Traffic::Pmu, number..number + 1, false)?;
        let bursts: Vec<Burst> = (0..WARM_UP + MEASURED).map(|_| sender.send().0).collect();
        anyhow::Ok((sender.public, bursts))
    };
    let numbers: Vec<u16> = (0..COUNTS[2]).collect();
    let share = numbers.len().div_ceil(thread::available_parallelism()?.get());
    let pmus = thread::scope(|scope| {
        let spawn = |part: &[u16]| {
            let part = part.to_vec();
            scope.spawn(|| part.into_iter().map(record).collect::<Result<Vec<_>>>())
        };
        let mut pmus = Vec::new();
        for signer in numbers.chunks(share).map(spawn).collect::<Vec<_>>() {
            pmus.extend(signer.join().map_err(|_| anyhow!("a signer panicked"))??);
        }
        anyhow::Ok(pmus)
    })?;

    let mut figures = Vec::new();
    for count in COUNTS {
        let pmus = &pmus[..count.into()];
        let mut receiver = Receiver::new(pmus.iter().map(|(key, _)| key.clone()))?;
        let mut frames = Samples::default();
        let mut baseline = Samples::default();
        let mut cpu = 0.0;
        for number in 0..WARM_UP + MEASURED {
            let before = cpu_ns();
            let round = pmus.iter().map(|(_, bursts)| Ok(receiver.receive(&bursts[number])?.frame));
            let round = round.collect::<Result<Vec<f64>>>()?;
            if number >= WARM_UP {
                cpu += cpu_ns() - before;
                frames.0.extend(round);
            }
            if number % 16 == 0 {
                ecdsa.sample(&mut baseline)?;
            }
        }
        let frame = frames.median();
        let total = cpu / frames.0.len() as f64;
        let share = total * f64::from(count) * f64::from(Traffic::Pmu.rate()) / 1e9;
        let name = format!("Verifier of {count} PMUs");
        let ratio = baseline.median() / frame;
        figures.extend([
            Figure::new(format!("{name}, a frame"), frame, ratio, Unit::TimesFasterThanEcdsa, None),
            Figure::new(name + ", CPU time in all", total, share, Unit::CoreShare, Some(1.0)),
        ]);
    }
    Ok(figures)
}
