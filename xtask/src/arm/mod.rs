//! Everything that can be checked about ARM without a board. Nothing here is timed, because an
//! emulator's speed says nothing about hardware.

mod cortex_m4;
mod linux;

use anyhow::Result;

/// Checks the ARM builds under qemu
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo xtask arm cortex-m4")]
pub struct Args {
    /// Check only this
    part: Option<Part>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// Build the libraries with no operating system, and measure a verify-only image
    CortexM4,
    /// Test the core on armv7, exchange signed captures with this machine, and look for NEON
    Linux,
}

pub fn run(args: &Args) -> Result<()> {
    if args.part != Some(Part::Linux) {
        cortex_m4::check()?;
    }
    if args.part != Some(Part::CortexM4) {
        linux::check()?;
    }
    Ok(())
}
