//! Building the program for 32-bit ARM Linux.

use std::path::PathBuf;

use anyhow::Result;

use crate::shell;
use crate::target::Target;

/// Builds the lomos program for armv7-unknown-linux-gnueabihf
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo xtask cross --no-neon")]
pub struct Args {
    /// Build for a processor without NEON
    #[arg(long)]
    no_neon: bool,
}

pub fn run(args: &Args) -> Result<()> {
    println!("{}", release(&Target::armv7(!args.no_neon)?)?.display());
    Ok(())
}

/// Builds the program as it is released, and returns its path.
pub fn release(target: &Target) -> Result<PathBuf> {
    let mut build = target.cargo("build");
    // Set for this package alone, so that its dependencies are shared with other release builds.
    build.arg("--config=profile.release.package.lomos.strip=true");
    shell::run(build.args(["--release", "--package=lomos"]))?;
    target.program("release", "lomos")
}
