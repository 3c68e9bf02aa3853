//! A tarball and a Debian package of each program for each architecture. Both hold the same tree of
//! files. The C library has a tarball of its own.

pub mod development;
mod package;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

pub use self::package::{GDOI, LOMOS, Package};
use crate::target::Architecture;
use crate::{cross, shell};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const MAINTAINER: &str = "LoMoS <lomos@example.org>";

/// Makes each program's tarball and .deb, and the C library's tarball, for armhf and amd64, or for arm64, in target/dist
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo xtask dist armhf")]
pub struct Args {
    /// Package only this. Otherwise the C library is packed for a Cortex-M4 too
    architecture: Option<Architecture>,
    /// Build armhf for a processor without NEON
    #[arg(long)]
    no_neon: bool,
    /// The package's Maintainer field
    #[arg(long, value_name = "NAME <EMAIL>", default_value = MAINTAINER)]
    maintainer: String,
}

pub fn run(args: &Args) -> Result<()> {
    shell::require(&[("dpkg-deb", "dpkg"), ("tar", "tar"), ("gzip", "gzip")])?;
    let both = vec![Architecture::Armhf, Architecture::Amd64];
    let out = shell::target_dir()?.join("dist");
    let work = out.join("work");
    shell::fresh_folder(&work)?;
    let manual_of = |package: &Package| work.join("manual").join(package.name);
    [LOMOS, GDOI].iter().try_for_each(|package| write_manual(package, &manual_of(package)))?;

    for architecture in args.architecture.map_or(both, |one| vec![one]) {
        let name = architecture.name();
        let target = architecture.target(!args.no_neon)?;
        for package in &[LOMOS, GDOI] {
            let program = cross::release(package.name, &target)?;
            let tree = work.join(package.name).join(name);
            let tarball = work.join(format!("{}-{VERSION}-{name}.tar.gz", package.name));
            let deb = work.join(format!("{}_{VERSION}_{name}.deb", package.name));
            stage(package, &tree, &program, architecture, Some(&manual_of(package)))?;
            write_tarball(&tree, &["etc", "lib", "usr"], &tarball)?;
            add_control_files(package, &tree, name, &args.maintainer)?;
            write_deb(&tree, "xz", &deb)?;
            [tarball, deb].iter().try_for_each(|file| publish(file, &out))?;
        }
        let libraries = development::linux_libraries(&target)?;
        publish(&development::tarball(name, target.triple, &libraries, &work)?, &out)?;
    }
    if args.architecture.is_none() {
        publish(&development::cortex_m4_tarball(&work)?, &out)?;
    }
    Ok(fs::remove_dir_all(work)?)
}

/// Moves a finished file into the folder `out`, and prints its path.
fn publish(file: &Path, out: &Path) -> Result<()> {
    let path = out.join(file.file_name().unwrap_or_default());
    fs::rename(file, &path)?;
    println!("{}", path.display());
    Ok(())
}

/// Copies a file or a folder, and makes the folders above its new place.
fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().context("a copy has no folder")?)?;
    shell::run(Command::new("cp").arg("-R").arg(from).arg(to))
}

/// Packages a `program` in the scratch folder `work`, for a test. Returns the .deb's path.
///
/// It is not compressed, and lacks the man pages and completions, which need a build of their own.
pub fn test_deb(
    package: &Package,
    program: &Path,
    architecture: Architecture,
    work: &Path,
) -> Result<PathBuf> {
    let tree = work.join(package.name).join(architecture.name());
    let deb = work.join(format!("{}.deb", package.name));
    stage(package, &tree, program, architecture, None)?;
    add_control_files(package, &tree, architecture.name(), MAINTAINER)?;
    write_deb(&tree, "none", &deb)?;
    Ok(deb)
}

/// Writes the man pages and shell completions into the folder `manual`.
fn write_manual(package: &Package, manual: &Path) -> Result<()> {
    let mut cargo = shell::cargo();
    cargo.args(["run", "--locked", "--package", package.name, "--features=manual", "--", "manual"]);
    shell::run(cargo.arg(manual))?;
    shell::run(Command::new("gzip").arg("-9nr").arg(manual.join("man")))
}

fn write_tarball(tree: &Path, folders: &[&str], tarball: &Path) -> Result<()> {
    let mut tar = Command::new("tar");
    tar.args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner"]);
    shell::run(tar.current_dir(tree).arg("--file").arg(tarball).args(folders))
}

fn write_deb(tree: &Path, compression: &str, deb: &Path) -> Result<()> {
    let mut dpkg_deb = Command::new("dpkg-deb");
    dpkg_deb.arg("--root-owner-group").arg(format!("-Z{compression}"));
    shell::output(dpkg_deb.arg("--build").arg(tree).arg(deb))?;
    Ok(())
}

/// Lays out the files as they are installed.
fn stage(
    package: &Package,
    tree: &Path,
    program: &Path,
    architecture: Architecture,
    manual: Option<&Path>,
) -> Result<()> {
    let documents = tree.join("usr/share/doc").join(package.name);
    fs::create_dir_all(tree.join("etc").join(package.name))?;
    copy(program, &tree.join("usr/bin").join(package.name))?;
    for name in ["docs", "CHANGELOG.md", "LICENSE"] {
        copy(&shell::root().join(name), &documents.join(name))?;
    }
    for (from, to) in package.files {
        copy(&shell::root().join(from), &tree.join(to))?;
    }
    if let Some(manual) = manual {
        shell::run(Command::new("cp").arg("-R").arg(manual.join(".")).arg(tree.join("usr/share")))?;
    }
    fs::write(documents.join("copyright"), copyright(package.name, architecture.triple())?)?;
    // Whatever the umask was.
    shell::run(Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(tree))
}

/// Our licence, and that of each crate which is linked in.
fn copyright(package: &str, triple: &str) -> Result<String> {
    let mut tree = shell::cargo();
    tree.args(["tree", "--locked", "--package", package, "--edges=normal,no-proc-macro"]);
    tree.args(["--prefix=none", "--format={p}: {l}", "--target", triple]);
    let listing = shell::output(&mut tree)?;
    let others = listing.lines().filter(|line| !line.starts_with("lomos"));
    let crates: BTreeSet<_> = others.map(|line| line.trim_end_matches(" (*)")).collect();
    Ok(format!(
        "LoMoS is under the Apache License 2.0: see /usr/share/common-licenses/Apache-2.0.\n\n\
         It contains the Rust standard library (MIT OR Apache-2.0) and these crates:\n\n{}\n",
        Vec::from_iter(crates).join("\n")
    ))
}

fn add_control_files(
    package: &Package,
    tree: &Path,
    architecture: &str,
    maintainer: &str,
) -> Result<()> {
    // Debian has this text in /usr/share/common-licenses.
    fs::remove_file(tree.join("usr/share/doc").join(package.name).join("LICENSE"))?;
    let glibc = newest_glibc(&fs::read(tree.join("usr/bin").join(package.name))?);
    let size = shell::output(Command::new("du").args(["-sk", "--apparent-size"]).arg(tree))?;
    let control = fs::read_to_string(shell::root().join(package.debian).join("control"))?
        .replace("@VERSION@", VERSION)
        .replace("@ARCHITECTURE@", architecture)
        .replace("@SIZE@", size.split('\t').next().unwrap_or_default())
        .replace("@GLIBC@", &format!("2.{}", glibc.context("the program does not use glibc")?))
        .replace("@MAINTAINER@", maintainer);
    let folder = tree.join("DEBIAN");
    shell::run(Command::new("cp").arg("-R").arg(shell::root().join(package.debian)).arg(&folder))?;
    fs::write(folder.join("control"), control)?;
    let mut sums = Command::new("find");
    sums.current_dir(tree).args(["lib", "usr", "-type", "f", "-exec", "md5sum", "{}", "+"]);
    fs::write(folder.join("md5sums"), shell::output(&mut sums)?)?;
    shell::run(Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(folder))
}

/// The highest `N` among the symbol versions `GLIBC_2.N` that a program asks for.
fn newest_glibc(program: &[u8]) -> Option<u32> {
    let strings = program.split(|&byte| byte == 0);
    let versions = strings.filter_map(|string| string.strip_prefix(b"GLIBC_2."));
    versions.filter_map(|rest| str::from_utf8(rest).ok()?.split('.').next()?.parse().ok()).max()
}

#[cfg(test)]
mod tests {
    #[test]
    fn glibc_versions_compare_as_numbers() {
        assert_eq!(
            super::newest_glibc(b"\0GLIBC_2.4\0GLIBC_2.34\0GLIBC_2.3.4\0GCC_3.5\0"),
            Some(34)
        );
    }
}
