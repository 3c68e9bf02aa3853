//! The peer in the counts: ECDSA P-256 in Debian's armhf build of OpenSSL.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::counter::Counter;
use super::{Row, samples};
use crate::shell;
use crate::target::ARMV7_GCC;

/// Nothing is prepared ahead of a signature, so a few hundred give the steady cost.
const RUNS: [usize; 2] = [20, 420];
/// Two numbers of 32 bytes, with no header or encoding.
const SIGNATURE_LEN: usize = 64;

/// Unpacks Debian's `libssl-dev` for armhf into `folder`, once, and returns the path of its `usr`.
///
/// apt keeps its lists in that folder too, so the machine gains no architecture and no package.
pub fn fetch(folder: &Path) -> Result<PathBuf> {
    let usr = folder.join("usr");
    if usr.is_dir() {
        return Ok(usr);
    }
    shell::require(&[("apt-get", "apt"), ("dpkg-deb", "dpkg")])?;
    let state = folder.join("apt");
    shell::fresh_folder(&state)?;
    fs::create_dir_all(state.join("lists/partial"))?;
    for action in [&["update"][..], &["download", "libssl-dev"]] {
        let mut apt = Command::new("apt-get");
        apt.args(["-qq", "-oAPT::Architecture=armhf", "-oAPT::Architectures=armhf"]);
        apt.arg(format!("-oDir::State::Lists={}/lists", state.display()));
        apt.arg(format!("-oDir::Cache={}", state.display()));
        // Otherwise apt would prefer a version that is installed for this machine.
        apt.arg("-oDir::State::status=/dev/null");
        shell::run(apt.args(action).current_dir(&state)).context("cannot get libssl-dev:armhf")?;
    }
    let mut files = fs::read_dir(&state)?.flatten().map(|file| file.path());
    let deb = files.find(|file| file.extension().is_some_and(|extension| extension == "deb"));
    let deb = deb.context("apt-get downloaded no package")?;
    shell::run(Command::new("dpkg-deb").arg("--extract").arg(deb).arg(&state))?;
    // The folder appears whole or not at all.
    fs::rename(state.join("usr"), &usr)?;
    fs::remove_dir_all(state)?;
    Ok(usr)
}

/// Counts `ecdsa.c`, linked with the library under `usr`.
pub fn count(counter: &Counter, usr: &Path, work: &Path) -> Result<Row> {
    let program = work.join("ecdsa");
    let mut gcc = Command::new(ARMV7_GCC.0);
    gcc.current_dir(usr).args(["-O2", "-Wall", "-Iinclude", "-Iinclude/arm-linux-gnueabihf"]);
    gcc.arg(shell::root().join("xtask/src/arm/counts/ecdsa.c"));
    shell::run(gcc.args(["lib/arm-linux-gnueabihf/libcrypto.a", "-pthread", "-o"]).arg(&program))?;

    let headers = fs::read_to_string(usr.join("include/openssl/opensslv.h"))?;
    let version = headers.split_once("OPENSSL_VERSION_STR \"");
    let version = version.and_then(|(_, rest)| rest.split('"').next());
    let name = format!("OpenSSL {} ECDSA P-256", version.context("OpenSSL states no version")?);

    let frame_len = samples::frame(0).len();
    let cost =
        |action| counter.cost(&program, RUNS, |frames| format!("{action} {frames} {frame_len}"));
    Ok(Row { name, sign: cost("sign")?, verify: cost("verify")?, bytes_added: SIGNATURE_LEN })
}
