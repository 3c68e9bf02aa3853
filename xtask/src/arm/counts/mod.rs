//! How many ARMv7 instructions one Sampled Values frame costs, in the whole `lomos` process.
//!
//! These are counts, not times: they leave out the kernel, and say nothing of caches or pipelines.

mod counter;
mod openssl;
mod samples;

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::machine::ARMV7;
use crate::{cross, shell};
use counter::{Cost, Counter};

/// Which frames of a stream are counted under one construction.
///
/// A stream's first setups are small, and a setup is built and checked ahead of its frames. So the
/// counted frames come after that growth and fill whole setups: then they pay for exactly as many
/// setups as they spend.
struct Workload {
    construction: &'static str,
    /// The frames that a full-sized setup proves.
    setup_len: usize,
    /// The frames of the short run, which ends within a full-sized setup.
    warm_up: usize,
    /// How many setups the long run spends beyond that.
    setups: usize,
    /// The most instructions that a frame may take to sign and to verify. They are about a sixth
    /// above the counts, so that the task fails if NEON or a table goes unused.
    ceilings: [u64; 2],
}

const WORKLOADS: [Workload; 3] = [
    Workload {
        construction: "winternitz",
        setup_len: 512,
        warm_up: 1024,
        setups: 4,
        ceilings: [750_000, 440_000],
    },
    Workload {
        construction: "fast",
        setup_len: 512,
        warm_up: 1024,
        setups: 4,
        ceilings: [200_000, 120_000],
    },
    // Its setups double from 512 tokens, and the smaller ones prove 8,192 frames in all.
    Workload {
        construction: "compact",
        setup_len: 8192,
        warm_up: 8704,
        setups: 1,
        ceilings: [460_000, 312_000],
    },
];

/// What one way of signing costs for each frame.
struct Row {
    name: String,
    sign: Cost,
    verify: Cost,
    bytes_added: usize,
}

/// Prints a table, and then the dearest `functions` of each count.
pub fn print(functions: usize) -> Result<()> {
    let program = cross::release_with_symbols(&ARMV7.target()?)?;
    let folder = shell::target_dir()?.join("arm-counts");
    let work = folder.join("work");
    shell::fresh_folder(&work)?;
    let counter = Counter::build(&work)?;
    shell::output(ARMV7.qemu().arg(&program).args(["keygen", "unit"]).current_dir(&work))?;

    let mut rows = Vec::new();
    for workload in &WORKLOADS {
        rows.push(workload.count(&counter, &program, &work).context(workload.construction)?);
    }
    match openssl::fetch(&folder.join("openssl")) {
        Ok(library) => rows.push(openssl::count(&counter, &library, &work)?),
        Err(error) if env::var_os("CI").is_none() => println!("OpenSSL is skipped: {error:#}"),
        Err(error) => return Err(error),
    }

    println!(
        "ARMv7 instructions for one 9-2LE frame, setups included. They are counts, not times."
    );
    println!("{:<28}{:>10}{:>10}{:>13}", "", "sign", "verify", "bytes added");
    for Row { name, sign, verify, bytes_added } in &rows {
        println!("{name:<28}{:>10}{:>10}{bytes_added:>13}", sign.total(), verify.total());
    }
    for row in rows.iter().filter(|_| functions > 0) {
        println!("\n{}, sign\n{}", row.name, row.sign.dearest(functions));
        println!("\n{}, verify\n{}", row.name, row.verify.dearest(functions));
    }
    for (workload, row) in WORKLOADS.iter().zip(&rows) {
        for (cost, ceiling) in [&row.sign, &row.verify].into_iter().zip(workload.ceilings) {
            let count = cost.total();
            ensure!(count <= ceiling, "{}: {count} instructions are over {ceiling}", row.name);
        }
    }
    Ok(fs::remove_dir_all(work)?)
}

impl Workload {
    fn count(&self, counter: &Counter, program: &Path, work: &Path) -> Result<Row> {
        let construction = self.construction;
        let runs = [self.warm_up, self.warm_up + self.setups * self.setup_len];
        for frames in runs {
            fs::write(work.join(format!("{frames}.plain")), samples::capture(frames))?;
        }
        let sign = counter.cost(program, runs, |frames| {
            format!("sign {frames}.plain --key unit.key --construction {construction} -o {frames}.signed")
        })?;
        let verify = counter.cost(program, runs, |frames| {
            format!("verify {frames}.signed --trust unit.pub -o {frames}.restored")
        })?;

        let mut bytes_added = 0;
        for frames in runs {
            let read = |kind| fs::read(work.join(format!("{frames}.{kind}")));
            ensure!(read("restored")? == read("plain")?, "{frames} frames were not restored");
            let proofs = samples::proofs(&read("signed")?)?;
            self.check_steady(&proofs.setup_lens)?;
            bytes_added = bytes_added.max(proofs.bytes_added);
        }
        Ok(Row { name: format!("lomos, {construction}"), sign, verify, bytes_added })
    }

    /// Fails unless setups had their full size from the end of the warm-up on. `setup_lens` has the
    /// frames that each proved.
    fn check_steady(&self, setup_lens: &[usize]) -> Result<()> {
        // The last setup is not used up, so it does not show its size.
        let (_, spent) = setup_lens.split_last().context("no frame has a proof")?;
        let full = spent.iter().rev().take_while(|&&len| len == self.setup_len).count();
        let growth: usize = spent[..spent.len() - full].iter().sum();
        ensure!(
            growth < self.warm_up && setup_lens.iter().all(|&len| len <= self.setup_len),
            "setups should prove {} frames each from frame {} on, but they proved {setup_lens:?}",
            self.setup_len,
            self.warm_up,
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Workload;

    #[test]
    fn only_setups_of_the_full_size_are_steady() {
        let workload =
            Workload { construction: "", setup_len: 8, warm_up: 10, setups: 2, ceilings: [0; 2] };
        assert!(workload.check_steady(&[2, 4, 8, 8, 4]).is_ok());
        for unsteady in [&[2, 4, 4, 8, 8][..], &[2, 4, 8, 4, 8], &[2, 4, 16, 4], &[2, 24], &[]] {
            assert!(workload.check_steady(unsteady).is_err(), "{unsteady:?}");
        }
    }
}
