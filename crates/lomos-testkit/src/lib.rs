//! What tests need from the machine they run on.
//!
//! A test that cannot run says so and passes. When the variable `CI` is set, it fails instead.
//!
//! ```no_run
//! let Some(corpus) = lomos_testkit::corpus() else { return };
//! let Some(mut tshark) = lomos_testkit::tool("tshark") else { return };
//! tshark.arg("-r").arg(corpus.join("pcap/sv_92le_4800.pcap"));
//! ```

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io, thread};

/// The directory of real captures and SCL files: `$LOMOS_CORPUS`, or `../shared/corpus` seen from
/// the workspace.
pub fn corpus() -> Option<PathBuf> {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus");
    let path = env::var_os("LOMOS_CORPUS").map_or_else(beside, PathBuf::from);
    let found = path.canonicalize().ok();
    if found.is_none() {
        skip(&format!("no corpus at {} (set LOMOS_CORPUS)", path.display()));
    }
    found
}

/// A command for the program `name`, if it is on the `PATH` or in an `sbin` directory.
pub fn tool(name: &str) -> Option<Command> {
    let path = env::var_os("PATH").unwrap_or_default();
    let directories = env::split_paths(&path).chain(["/usr/sbin", "/sbin"].map(PathBuf::from));
    let found = directories.map(|directory| directory.join(name)).find(|file| file.is_file());
    if found.is_none() {
        skip(&format!("{name} is not installed"));
    }
    found.map(Command::new)
}

/// Whether the test runs as root on Linux.
#[must_use]
pub fn root() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ids = status.lines().find_map(|line| line.strip_prefix("Uid:"));
    let effective = ids.and_then(|ids| ids.split_whitespace().nth(1));
    if effective != Some("0") {
        skip("it needs root");
    }
    effective == Some("0")
}

/// Says that the calling test is skipped, and why.
///
/// # Panics
///
/// When the variable `CI` is set.
pub fn skip(reason: &str) {
    assert!(env::var_os("CI").is_none(), "CI must run this test, but {reason}");
    let line = format!("skipped: {}: {reason}\n", thread::current().name().unwrap_or("a test"));
    // The test harness would swallow `eprintln!`.
    let _ = io::stderr().write_all(line.as_bytes());
}
