//! Counting a program's instructions with the qemu plugin in `plugin.rs`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};

use crate::arm::machine::ARMV7;
use crate::{shell, target};

pub struct Counter {
    /// It holds the plugin, and programs run in it.
    folder: PathBuf,
}

/// The instructions that one frame takes in each function.
pub struct Cost(BTreeMap<String, f64>);

impl Counter {
    pub fn build(folder: &Path) -> Result<Self> {
        let mut rustc = target::rustc();
        rustc.args(["--edition=2024", "--crate-type=cdylib", "-Dwarnings"]);
        rustc.arg("xtask/src/arm/counts/plugin.rs").arg("-o").arg(folder.join("plugin.so"));
        shell::run(&mut rustc)?;
        Ok(Self { folder: folder.into() })
    }

    /// Subtracts a short run from a long one, which leaves out the program's start and end.
    /// `arguments` gives the command line for a run of so many frames.
    pub fn cost(
        &self,
        program: &Path,
        [short, long]: [usize; 2],
        arguments: impl Fn(usize) -> String + Sync,
    ) -> Result<Cost> {
        let run = |frames| self.run(program, frames, &arguments(frames));
        let logs = thread::scope(|scope| {
            let threads = [short, long].map(|frames| scope.spawn(move || run(frames)));
            threads.map(|thread| thread.join().expect("a count has panicked"))
        });
        let [short_log, long_log] = logs;
        let cost = Cost::between(&short_log?, &long_log?, long - short)?;
        ensure!(cost.total() > 0, "qemu counted no instructions in {}", program.display());
        Ok(cost)
    }

    /// Returns the plugin's report, with Rust's names made readable.
    fn run(&self, program: &Path, frames: usize, arguments: &str) -> Result<String> {
        let log = format!("{frames}.log");
        let mut qemu = ARMV7.qemu();
        qemu.args(["-plugin", "./plugin.so", "-d", "plugin", "-D", &log]);
        shell::output(qemu.arg(program).args(arguments.split(' ')).current_dir(&self.folder))?;
        let log = fs::File::open(self.folder.join(log))?;
        shell::output(Command::new("arm-linux-gnueabihf-c++filt").arg("--no-verbose").stdin(log))
    }
}

impl Cost {
    /// From the plugin's reports on two runs, of which the second has so many more `frames`.
    fn between(short_log: &str, long_log: &str, frames: usize) -> Result<Self> {
        let mut functions = BTreeMap::new();
        for (log, sign) in [(short_log, -1.0), (long_log, 1.0)] {
            for line in log.lines() {
                let (count, name) = line.split_once(' ').context("qemu's log has no count")?;
                let count: f64 = count.parse().with_context(|| format!("qemu logged: {line}"))?;
                *functions.entry(name.into()).or_default() += sign * count / frames as f64;
            }
        }
        Ok(Self(functions))
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum::<f64>().round() as u64
    }

    /// A line for each of the `limit` functions that take the most.
    pub fn dearest(&self, limit: usize) -> String {
        let functions = self.0.iter().map(|(name, count)| (count.round() as u64, name));
        let mut functions: Vec<_> = functions.collect();
        functions.sort_by_key(|&(count, _)| Reverse(count));
        let lines = functions.iter().take(limit).map(|(count, name)| format!("{count:>10} {name}"));
        lines.collect::<Vec<_>>().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::Cost;

    #[test]
    fn what_both_runs_do_costs_a_frame_nothing() {
        let cost =
            Cost::between("900 start\n40 hash\n", "900 start\n80 hash\n8 build\n", 4).unwrap();
        assert_eq!(cost.total(), 12);
        assert_eq!(cost.dearest(2), "        10 hash\n         2 build");
    }
}
