//! Hands `cargo bench` over to the `lomos-compare` package.
//!
//! That package links OpenSSL, so it is not a default member of the workspace: `cargo run` and
//! `cargo test` work without it. This one is a default member, and has no dependencies.

use std::process::{Command, ExitCode};

fn main() -> std::io::Result<ExitCode> {
    let (bench, args): (Vec<_>, Vec<_>) =
        std::env::args_os().skip(1).partition(|arg| arg == "--bench");
    // Only `cargo bench` passes `--bench`; `cargo test --all-targets` runs this too.
    if bench.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    let status = Command::new(env!("CARGO"))
        .args(["bench", "--package", "lomos-compare", "--bench", "criterion", "--"])
        .args(args)
        .current_dir("../..")
        .status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
