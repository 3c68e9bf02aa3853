//! The source of a release, taken from git's history, and the program that it builds.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::shell;

pub struct Release {
    pub version: &'static str,
    /// For all that is made from this release.
    pub folder: PathBuf,
}

impl Release {
    /// Files get the time of the commit, so unpacking them again causes no rebuild.
    pub fn unpack(version: &'static str, commit: &str) -> Result<Self> {
        fetch_if_missing(commit).with_context(|| {
            format!("release {version} is commit {commit}, which needs a clone with full history")
        })?;
        let release = Self { version, folder: shell::target_dir()?.join("compat").join(version) };
        let source = release.source();
        let archive = release.folder.join("source.tar");
        shell::fresh_folder(&source)?;
        shell::run(git().args(["archive", commit, "--output"]).arg(&archive))?;
        shell::run(Command::new("tar").arg("-xf").arg(&archive).arg("-C").arg(&source))?;

        // Cargo tells packages apart by their paths within a workspace. Under today's paths, the
        // release's crates and today's would be taken for each other in a shared build folder.
        let crates = format!("crates-{commit}");
        fs::rename(source.join("crates"), source.join(&crates))?;
        let manifest = source.join("Cargo.toml");
        let text = fs::read_to_string(&manifest)?;
        fs::write(&manifest, text.replace("\"crates/", &format!("\"{crates}/")))?;
        Ok(release)
    }

    /// The top folder of its workspace.
    pub fn source(&self) -> PathBuf {
        self.folder.join("source")
    }

    /// Builds its `lomos`. The dependencies are shared with today's build, and the program is not.
    pub fn build_program(&self) -> Result<PathBuf> {
        let target = self.folder.join("target");
        let mut cargo = shell::cargo();
        cargo.current_dir(self.source()).env("CARGO_BUILD_BUILD_DIR", shell::target_dir()?);
        // With an example, the dependencies get the features that tests give them, and are built already.
        cargo.args(["build", "--locked", "--bin", "lomos", "--example", "sign_bits"]);
        shell::run(cargo.arg("--target-dir").arg(&target))?;
        Ok(target.join("debug/lomos"))
    }
}

fn git() -> Command {
    let mut command = Command::new("git");
    command.current_dir(shell::root());
    command
}

/// A shallow clone lacks the commit, but its origin has it.
fn fetch_if_missing(commit: &str) -> Result<()> {
    let found = git().args(["cat-file", "-e", commit]).stderr(Stdio::null()).status();
    if found.context("cannot start git")?.success() {
        return Ok(());
    }
    shell::run(git().args(["fetch", "--quiet", "--no-tags", "origin", commit]))
}
