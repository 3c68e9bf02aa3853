//! Booting the test machine, which has no network card and a clock of its own.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The last line of `guest/checks.sh`.
const PASSED: &str = "All checks passed";
const TIME_LIMIT: &str = "15m";
/// With `norandmaps`, libraries keep their addresses, so qemu need not translate them again.
const KERNEL_OPTIONS: &str = "root=/dev/nvme0n1 rw console=ttyS0 quiet panic=-1 mitigations=off \
    norandmaps cryptomgr.notests systemd.unit=checks.service";

/// Boots `image` and prints the checks' output. The kernel's and systemd's goes to `console_log`.
pub fn run_checks(kernel: &Path, image: &Path, console_log: &Path) -> Result<()> {
    let mut qemu = Command::new("timeout");
    qemu.args(["--foreground", TIME_LIMIT, "qemu-system-x86_64"]);
    qemu.args(["-accel", "tcg", "-m", "1024", "-nodefaults", "-display", "none", "-no-reboot"]);
    // The machine's time advances 1 ns an instruction, so a busy host cannot trip the watchdog.
    qemu.args(["-icount", "shift=0"]);
    qemu.arg("-kernel").arg(kernel).args(["-append", KERNEL_OPTIONS]);
    // Debian's cloud kernel has NVMe and ext4 built in, so it needs no initial RAM disk.
    let drive = format!("file={},format=raw,if=none,id=root,cache=unsafe", image.display());
    qemu.args(["-drive", &drive, "-device", "nvme,drive=root,serial=root"]);
    qemu.arg("-serial").arg(format!("file:{}", console_log.display()));
    qemu.args(["-serial", "stdio"]).stdin(Stdio::null()).stdout(Stdio::piped());

    let mut machine = qemu.spawn().context("cannot start qemu")?;
    let output = machine.stdout.take().context("qemu has no output")?;
    let mut passed = false;
    for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(line.trim_ascii_end());
        println!("{line}");
        passed |= line == PASSED;
    }
    let status = machine.wait()?;
    let see = format!("the machine's console is in {}", console_log.display());
    ensure!(status.success(), "qemu failed or ran for over {TIME_LIMIT} ({status}); {see}");
    ensure!(passed, "the package failed its checks; {see}");
    Ok(())
}
