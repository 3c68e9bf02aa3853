//! Building the program for 32-bit ARM Linux.

use anyhow::Result;

use crate::shell;

/// Builds the lomos program for armv7-unknown-linux-gnueabihf
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo xtask cross --no-neon")]
pub struct Args {
    /// Build for a processor without NEON
    #[arg(long)]
    no_neon: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let mut cargo = shell::cargo();
    cargo.args(["build", "--release", "-p", "lomos", "--target", "armv7-unknown-linux-gnueabihf"]);
    if !args.no_neon {
        cargo.env("CARGO_TARGET_ARMV7_UNKNOWN_LINUX_GNUEABIHF_RUSTFLAGS", "-Ctarget-feature=+neon");
    }
    shell::run(&mut cargo)
}
