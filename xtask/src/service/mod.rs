//! Testing the amd64 package under a real systemd, in a Debian machine that qemu emulates.
//!
//! The checks are in `guest/checks.sh`. A container would start sooner, but it cannot raise a
//! resource limit above its host's, and it mounts /proc/sys in its own way. The units rely on both.

mod disk;
mod machine;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::target::Architecture::Amd64;
use crate::{cross, dist, shell};

/// Installs, runs, upgrades and removes the amd64 .deb under systemd in qemu (needs root)
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo xtask service --deb target/dist/lomos_0.1.0_amd64.deb")]
pub struct Args {
    /// Test this package, and build none
    #[arg(long, value_name = "FILE")]
    deb: Option<PathBuf>,
    /// Package this build of lomos, in place of a new release build
    #[arg(long, value_name = "FILE", conflicts_with = "deb")]
    program: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    ensure!(fs::metadata("/proc/self")?.uid() == 0, "making the machine's disk needs root");
    shell::require(&[
        ("mmdebstrap", "mmdebstrap"),
        ("mke2fs", "e2fsprogs"),
        ("qemu-system-x86_64", "qemu-system-x86"),
    ])?;
    let folder = shell::target_dir()?.join("service");
    let work = folder.join("work");
    shell::fresh_folder(&work)?;

    let deb = match (&args.deb, &args.program) {
        (Some(deb), _) => deb.clone(),
        (None, Some(program)) => dist::test_deb(program, Amd64, &work)?,
        (None, None) => dist::test_deb(&cross::release(&Amd64.target(false)?)?, Amd64, &work)?,
    };
    ensure!(deb.is_file(), "there is no file {}", deb.display());
    let system = disk::System::get(&folder.join("debian"))?;
    let image = system.write_image(&deb, &work)?;
    machine::run_checks(&system.kernel(), &image, &folder.join("console.log"))?;
    Ok(fs::remove_dir_all(work)?)
}
