//! A released program and today's verify each other's captures, with each other's keys.
//! Format 2 is for today's program alone, and a release that lacks it must refuse it.
//!
//! This reads captures and reports with none of the project's crates, so that a fault in those
//! cannot hide itself.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Release;
use crate::pcap::{frames, is_record};
use crate::shell;

// What format 1 has, and so what every release can read.
const ALGORITHMS: [&str; 3] = ["p256", "ed25519", "ml-dsa-65"];
const CONSTRUCTIONS: [&str; 3] = ["auto", "tri-leaf", "winternitz"];
const PLACEMENTS: [&str; 2] = ["inline", "detached"];
/// The constructions of format 2, which no release can read.
const FORMAT_2: [&str; 2] = ["fast", "compact"];
/// What reports count proofs as. A release has no key for a kind that it lacks.
const KINDS: [&str; 4] = ["tri_leaf", "winternitz", "fast", "compact"];

/// A few messages each of GOOSE, SV, R-GOOSE, R-SV and C37.118.
const EVERY_KIND: &str = "crates/lomos/tests/fixtures/v1/plain.pcap";

pub fn check(release: &Release, today: &Path) -> Result<()> {
    let released = release.build_program()?;
    ensure!(fs::read(&released)? != fs::read(today)?, "today's program is the released one");
    let pairs = [("released-signs", &*released, today), ("today-signs", today, &*released)];
    let counts = thread::scope(|scope| {
        let threads = pairs.map(|(name, signer, verifier)| {
            let pair = Pair { signer, verifier, folder: release.folder.join(name) };
            scope.spawn(move || {
                pair.check_format_1().with_context(|| format!("in {}", pair.folder.display()))
            })
        });
        threads.map(|thread| thread.join().expect("a check has panicked"))
    });
    let count = counts.into_iter().sum::<Result<usize>>()?;
    println!(
        "release {} and today's program verified {count} captures of each other's, \
        and refused as many altered ones",
        release.version
    );

    let folder = release.folder.join("format-2");
    let pair = Pair { signer: today, verifier: today, folder };
    let count = pair.check_format_2(&released);
    let count = count.with_context(|| format!("in {}", pair.folder.display()))?;
    println!(
        "release {} refused {count} captures of format 2, and today's program verified them",
        release.version
    );
    Ok(())
}

/// Two programs, of which one signs and the other verifies.
struct Pair<'a> {
    signer: &'a Path,
    verifier: &'a Path,
    /// Their working folder, which keeps the files of a case that fails.
    folder: PathBuf,
}

impl Pair<'_> {
    /// Fills the folder with the two unsigned captures, and returns their names.
    fn prepare(&self) -> Result<[&'static str; 2]> {
        shell::fresh_folder(&self.folder)?;
        fs::copy(shell::root().join(EVERY_KIND), self.folder.join("every-kind.pcap"))?;
        // The demo's traffic is long enough to use many trees up.
        self.run(self.signer, "demo --save demo", 0)?;
        Ok(["every-kind.pcap", "demo/plain.pcap"])
    }

    /// Returns how many captures were signed and verified.
    fn check_format_1(&self) -> Result<usize> {
        let [every_kind, long] = self.prepare()?;
        let mut cases = Vec::new();
        for (maker, program) in [("signer", self.signer), ("verifier", self.verifier)] {
            for algorithm in ALGORITHMS {
                let key = format!("{algorithm}-by-{maker}");
                self.run(program, &format!("keygen {key} --algorithm {algorithm}"), 0)?;
                cases.push((every_kind, key));
            }
        }
        cases.push((long, "p256-by-signer".into()));
        self.default_is_format_1(every_kind, "p256-by-signer").context("with no options")?;

        let mut count = 0;
        for (plain, key) in &cases {
            for construction in CONSTRUCTIONS {
                for placement in PLACEMENTS {
                    self.round_trip(plain, key, construction, placement)?;
                    count += 1;
                }
            }
        }
        Ok(count)
    }

    /// Upgrading a signer must not black out an older verifier.
    fn default_is_format_1(&self, plain: &str, key: &str) -> Result<()> {
        let args = format!("sign {plain} --key {key}.key -o signed.pcap");
        let report = self.run(self.signer, &args, 0)?;
        ensure!(
            count(&report, "tri_leaf") + count(&report, "winternitz") == report["signed"],
            "not all are of format 1: {report}"
        );
        self.verifies(plain, key, &report)
    }

    /// Returns how many captures were signed and verified, and refused by the `released` program.
    fn check_format_2(&self, released: &Path) -> Result<usize> {
        let captures = self.prepare()?;
        let key = "by-release";
        self.run(released, &format!("keygen {key}"), 0)?;
        let mut count = 0;
        for plain in captures {
            for construction in FORMAT_2 {
                for placement in PLACEMENTS {
                    let case = || format!("{plain}, {construction}, {placement}");
                    let signed = self.round_trip(plain, key, construction, placement)?;
                    self.refuses_format_2(released, key, &signed).with_context(case)?;
                    count += 1;
                }
            }
        }
        Ok(count)
    }

    /// The `released` program must deliver no message of `signed.pcap`. For an inline proof it must
    /// name the version, which tells its operator to upgrade.
    fn refuses_format_2(&self, released: &Path, key: &str, signed: &Value) -> Result<()> {
        let report =
            self.delivers_nothing(released, "signed.pcap", key, count(signed, "signed"))?;
        let mut refusals = report["refusals"].as_array().into_iter().flatten();
        let named = refusals.find(|refusal| refusal["reason"] == "version");
        let inline = count(signed, "signed") - count(signed, "detached");
        ensure!(
            named.map_or(0, |refusal| count(refusal, "count")) >= inline,
            "not all {inline} inline proofs were refused as `version`: {report}"
        );
        Ok(())
    }

    /// Signs, verifies, and verifies again with every message altered. Returns the signer's report.
    fn round_trip(
        &self,
        plain: &str,
        key: &str,
        construction: &str,
        placement: &str,
    ) -> Result<Value> {
        let case = || format!("{plain}, {key}, {construction}, {placement}");
        let signed = self.sign(plain, key, construction, placement).with_context(case)?;
        self.verifies(plain, key, &signed).with_context(case)?;
        self.refuses_altered(plain, key).with_context(case)?;
        Ok(signed)
    }

    /// Writes `signed.pcap`, checks that it is signed in the way asked for, and returns the report.
    fn sign(&self, plain: &str, key: &str, construction: &str, placement: &str) -> Result<Value> {
        let options = format!("--construction {construction} --placement {placement}");
        let args = format!("sign {plain} --key {key}.key -o signed.pcap {options}");
        let report = self.run(self.signer, &args, 0)?;
        let messages = frames(&self.read(plain)?)?.len();
        ensure!(messages > 0 && report["signed"] == messages, "not all are signed: {report}");
        let kinds: &[&str] = match (construction, placement) {
            // `auto` takes Tri-leaf for short proofs alone, and those are never detached.
            ("auto", "inline") => &["tri_leaf", "winternitz"],
            ("auto", _) => &["winternitz"],
            ("tri-leaf", _) => &["tri_leaf"],
            _ => &[construction],
        };
        let is_as_asked =
            KINDS.iter().all(|kind| (count(&report, kind) > 0) == kinds.contains(kind))
                && (report["detached"] == messages) == (placement == "detached");
        ensure!(is_as_asked, "the options were not followed: {report}");
        Ok(report)
    }

    /// The verifier must count what the signer counted, and restore the capture byte for byte.
    fn verifies(&self, plain: &str, key: &str, signed: &Value) -> Result<()> {
        let args = format!("verify signed.pcap --trust {key}.pub -o restored.pcap");
        let verified = self.run(self.verifier, &args, 0)?;
        ensure!(
            counts(&verified, "verified")? == counts(signed, "signed")?,
            "the counts differ:\n{signed}\n{verified}"
        );
        ensure!(verified["bad_records"] == 0, "it could not use every record: {verified}");
        ensure!(self.read("restored.pcap")? == self.read(plain)?, "restored.pcap is not {plain}");
        Ok(())
    }

    /// With one bit of each message's data changed, the verifier must deliver none.
    fn refuses_altered(&self, plain: &str, key: &str) -> Result<()> {
        let originals = frames(&self.read(plain)?)?;
        let mut capture = self.read("signed.pcap")?;
        let mut messages = frames(&capture)?;
        messages.retain(|frame| !is_record(&capture[frame.clone()]));
        ensure!(messages.len() == originals.len(), "signed.pcap has {} messages", messages.len());
        for (message, original) in messages.iter().zip(&originals) {
            // An inline proof comes after this byte.
            capture[message.start + original.len() - 1] ^= 1;
        }
        fs::write(self.folder.join("altered.pcap"), capture)?;
        self.delivers_nothing(self.verifier, "altered.pcap", key, originals.len() as u64).map(drop)
    }

    /// `verifier` must refuse all the `messages` of `capture`. Returns its report.
    fn delivers_nothing(
        &self,
        verifier: &Path,
        capture: &str,
        key: &str,
        messages: u64,
    ) -> Result<Value> {
        let args = format!("verify {capture} --trust {key}.pub -o restored.pcap");
        let report = self.run(verifier, &args, 1)?;
        let is_refused = report["verified"] == 0 && report["refused"] == messages;
        ensure!(is_refused, "not every message of {capture} was refused: {report}");
        let delivered = frames(&self.read("restored.pcap")?)?;
        ensure!(delivered.is_empty(), "a frame of {capture} was delivered");
        Ok(report)
    }

    /// Runs a command that must exit with `status`, and returns its report.
    fn run(&self, program: &Path, args: &str, status: i32) -> Result<Value> {
        let described = format!("`{} {args}`", program.display());
        let mut command = Command::new(program);
        command.args(args.split(' ')).arg("--json").current_dir(&self.folder);
        let output = command.output().with_context(|| format!("cannot start {described}"))?;
        ensure!(
            output.status.code() == Some(status),
            "{described} should exit with {status} ({})\n{}{}",
            output.status,
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr),
        );
        serde_json::from_slice(&output.stdout).with_context(|| format!("{described} gave no JSON"))
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        fs::read(self.folder.join(name)).with_context(|| format!("cannot read {name}"))
    }
}

/// A number in a report, or 0 if the report has no such key.
fn count(report: &Value, key: &str) -> u64 {
    report[key].as_u64().unwrap_or(0)
}

/// Each stream's name and its counts of proofs. `total` is what the report calls their sum.
fn counts<'a>(report: &'a Value, total: &str) -> Result<Vec<(&'a Value, Vec<u64>)>> {
    let streams = report["streams"].as_array().filter(|streams| !streams.is_empty());
    let row = |stream: &'a Value| {
        let totals = [stream[total].as_u64()?, stream["detached"].as_u64()?];
        Some((&stream["stream"], [&totals[..], &KINDS.map(|kind| count(stream, kind))].concat()))
    };
    let rows = streams.and_then(|streams| streams.iter().map(row).collect());
    rows.with_context(|| format!("this report lacks the counts of its streams: {report}"))
}
