//! The criterion benchmarks. Every iteration is a fresh message on leaves that were never used.

use std::cell::LazyCell;
use std::hint::black_box;
use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode};
use lomos_compare::measure::Pair;
use lomos_compare::{Preset, schemes};
use lomos_hash::Kernel;
use lomos_meter::streams::Link;
use lomos_meter::{Case, Construction, Proofs, Traffic};
use p256::ecdsa::{Signature, SigningKey};
use signature::{Signer, Verifier};

type Group<'a> = BenchmarkGroup<'a, WallTime>;

fn group<'a>(criterion: &'a mut Criterion, name: &str) -> Group<'a> {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    group
}

/// Benchmarks work that times itself, in nanoseconds, and so leaves its preparation out.
fn timed(group: &mut Group<'_>, name: String, mut once: impl FnMut() -> f64) {
    let mut is_warm = false;
    group.bench_function(name, |bencher| {
        // Keys and memory are made on first use, which a filter may never reach.
        if !std::mem::replace(&mut is_warm, true) {
            once();
        }
        bencher.iter_custom(|count| {
            Duration::from_secs_f64((0..count).map(|_| once()).sum::<f64>() / 1e9)
        });
    });
}

fn label(construction: Construction) -> String {
    match construction {
        Construction::TriLeaf16 | Construction::TriLeaf32 | Construction::Winternitz => {
            format!("{}-{}", construction.name(), construction.hash_bytes())
        }
        Construction::Fast | Construction::Compact => construction.name().into(),
    }
}

fn operations(group: &mut Group<'_>, case: Case, variable: impl std::fmt::Display, setup: bool) {
    let mut proofs = LazyCell::new(|| Proofs::new(case).unwrap());
    let name = |operation| format!("{}/{operation}/{variable}", label(case.construction));
    if setup {
        timed(group, name("setup"), || proofs.setup().unwrap().build);
    }
    timed(group, name("prove"), || proofs.batch().unwrap().prove);
    timed(group, name("verify"), || proofs.batch().unwrap().verify);
    if let Some(unaided) = case.unaided() {
        let mut proofs = LazyCell::new(|| Proofs::new(unaided).unwrap());
        timed(group, name("verify-unaided"), || proofs.batch().unwrap().verify);
    }
}

fn trees(criterion: &mut Criterion) {
    for construction in Construction::ALL {
        let case = Case::usual(construction);
        let mut bits = group(criterion, "bits");
        for message_bits in [1, 8, 32, 128, 256, 512] {
            // The tree is the same for every length.
            operations(&mut bits, Case { message_bits, ..case }, message_bits, message_bits == 1);
        }
        bits.finish();

        let mut heights = group(criterion, "height");
        let all = match construction {
            Construction::TriLeaf16 | Construction::TriLeaf32 => [8, 12, 16],
            Construction::Winternitz | Construction::Fast => [5, 9, 12],
            Construction::Compact => [10, 13, 14],
        };
        for height in all {
            operations(&mut heights, Case { height, ..case }, height, true);
        }
        heights.finish();

        let mut paths = group(criterion, "path");
        let fastest = Kernel::current();
        for kernel in Kernel::available() {
            kernel.select();
            operations(&mut paths, case, kernel.path().name(), true);
        }
        fastest.select();
    }
}

/// Whole frames through `lomos-stream`, without the trees and signatures of its jobs.
fn frames(criterion: &mut Criterion) {
    let mut group = group(criterion, "frame");
    for traffic in [Traffic::Sv, Traffic::IdleGoose, Traffic::BusyGoose, Traffic::Pmu] {
        let mut link = LazyCell::new(|| Link::new(traffic, 0..1, true).unwrap());
        let name = |operation| format!("{}/{operation}", traffic.name());
        timed(&mut group, name("sign"), || link.carry(1).unwrap().sign.frame.mean());
        timed(&mut group, name("verify"), || link.carry(1).unwrap().verify.frame.mean());
    }
}

/// Every scheme on an SV frame: OpenSSL's ECDSA P-256, ed25519-dalek and HMAC among them.
fn rivals(criterion: &mut Criterion) {
    let mut group = group(criterion, "scheme");
    let job = Preset::Sv.into();
    for &scheme in schemes::ALL {
        let mut pair = LazyCell::new(|| Pair::new(scheme, &job).unwrap());
        let name = |operation| format!("{}/{operation}", scheme.about().id);
        timed(&mut group, name("sign"), || pair.message().unwrap().sign);
        timed(&mut group, name("verify"), || pair.message().unwrap().verify);
    }

    let key = SigningKey::from_slice(&[7; 32]).unwrap();
    let message = [1; 126];
    let sign = || -> Signature { key.sign(black_box(&message)) };
    group.bench_function("p256-crate/sign", |bencher| bencher.iter(sign));
    let signature = sign();
    group.bench_function("p256-crate/verify", |bencher| {
        bencher.iter(|| key.verifying_key().verify(black_box(&message), &signature).unwrap());
    });
}

fn main() {
    // Short by default, since there are some 250 benchmarks. Criterion's options lengthen them.
    let mut criterion = Criterion::default()
        .sample_size(10)
        .nresamples(5000)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .configure_from_args();
    trees(&mut criterion);
    frames(&mut criterion);
    rivals(&mut criterion);
    criterion.final_summary();
}
