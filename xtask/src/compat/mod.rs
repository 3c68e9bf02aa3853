//! `cargo xtask compat`: holding today's tree against every release.
//!
//! Each release is built from its commit, so the checks compare with what users have and not with a
//! description of it. A release that cannot be had is a failure, never a skip.

mod api;
mod captures;
mod interface;
mod release;

use std::path::PathBuf;

use anyhow::Result;

use crate::cross;
use release::Release;

/// The version and commit of every release. Add a line with each new one.
const RELEASES: &[(&str, &str)] = &[("0.1.0", "9d949e0c7e9156575d5086b383732c16cd095cb9")];

/// Checks the public crates and the program's captures against every release
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo xtask compat --only captures")]
pub struct Args {
    /// Run one of the two checks
    #[arg(long, value_name = "CHECK")]
    only: Option<Check>,
    /// Take this build of lomos as today's, in place of a new debug build
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Check {
    /// Code that uses a released public crate still compiles
    Api,
    /// The released program and today's verify each other's captures
    Captures,
}

pub fn run(args: &Args) -> Result<()> {
    let is_wanted = |check| args.only.is_none_or(|only| only == check);
    let unpack = |&(version, commit)| Release::unpack(version, commit);
    let releases = RELEASES.iter().map(unpack).collect::<Result<Vec<_>>>()?;
    if is_wanted(Check::Api) {
        api::check(&releases)?;
    }
    if is_wanted(Check::Captures) {
        let today = cross::host_program(args.program.as_deref())?;
        releases.iter().try_for_each(|release| captures::check(release, &today))?;
    }
    Ok(())
}
