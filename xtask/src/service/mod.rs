//! Testing the amd64 packages under a real systemd, in a Debian machine that qemu emulates.
//!
//! The checks are in `guest/checks.sh` and `guest/gdoi.sh`. A container would start sooner, but it cannot raise a
//! resource limit above its host's, and it mounts /proc/sys in its own way. The units rely on both.

mod disk;
mod machine;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::target::Architecture::Amd64;
use crate::{cross, dist, shell};

/// Installs, runs, upgrades and removes the amd64 .debs under systemd in qemu (needs root)
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo xtask service --deb target/dist/lomos_0.2.0_amd64.deb")]
pub struct Args {
    /// Test this package of lomos and that of lomos-gdoi beside it, and build none
    #[arg(long, value_name = "FILE")]
    deb: Option<PathBuf>,
    /// Package this build of lomos and the lomos-gdoi beside it, in place of new release builds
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

    let mut debs = Vec::new();
    for package in &[dist::LOMOS, dist::GDOI] {
        let beside = |file: &Path| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            file.with_file_name(name.replacen("lomos", package.name, 1))
        };
        let deb = match (&args.deb, &args.program) {
            (Some(deb), _) => beside(deb),
            (None, Some(program)) => dist::test_deb(package, &beside(program), Amd64, &work)?,
            (None, None) => dist::test_deb(
                package,
                &cross::release(package.name, &Amd64.target(false)?)?,
                Amd64,
                &work,
            )?,
        };
        ensure!(deb.is_file(), "there is no file {}", deb.display());
        debs.push((package.name, deb));
    }
    let system = disk::System::get(&folder.join("debian"))?;
    let image = system.write_image(&debs, &work)?;
    machine::run_checks(&system.kernel(), &image, &folder.join("console.log"))?;
    Ok(fs::remove_dir_all(work)?)
}
