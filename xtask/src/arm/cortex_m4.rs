//! The libraries on a microcontroller: they build, and a verify-only image links and runs.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell;
use crate::target::Target;

const QEMU: (&str, &str) = ("qemu-system-arm", "qemu-system-arm");
const SIZE: (&str, &str) = ("arm-linux-gnueabihf-size", "binutils-arm-linux-gnueabihf");

pub fn check() -> Result<()> {
    shell::require(&[QEMU, SIZE])?;
    let target = Target::cortex_m4()?;
    // Apart, or lomos-stream would turn on the core's `alloc` feature for both.
    let without_alloc = ["--package=lomos-core", "--package=lomos-goose", "--no-default-features"];
    shell::run(target.cargo("build").args(without_alloc))?;
    shell::run(target.cargo("build").arg("--package=lomos-stream"))?;

    // The image has no allocator, so it links only if nothing in it uses `alloc`.
    for (subcommand, rest) in [("build", &[][..]), ("clippy", &["--", "-Dwarnings"])] {
        let mut cargo = target.cargo(subcommand);
        cargo.args(["--release", "--manifest-path=examples/cortex-m4/Cargo.toml", "--target-dir"]);
        shell::run(cargo.arg(shell::target_dir()?).args(rest))?;
    }
    let image = target.program("release", "verify-only")?;

    let sections = shell::output(Command::new(SIZE.0).arg("-A").arg(&image))?;
    let size =
        |names: &[&str]| names.iter().map(|name| section(&sections, name)).sum::<Result<u32>>();
    println!("Cortex-M4 verify-only image, in bytes");
    println!("flash: {}", size(&[".vector_table", ".text", ".rodata", ".data"])?);
    println!("static RAM: {}", size(&[".data", ".bss"])?);

    let mut qemu = Command::new("timeout");
    qemu.args(["60", QEMU.0, "-machine", "mps2-an386", "-nodefaults", "-display", "none"]);
    qemu.args(["-semihosting-config", "enable=on,target=native", "-kernel"]);
    let report = shell::output(qemu.arg(&image))?;
    ensure!(report.contains("stack"), "the image reported nothing");
    print!("{report}");
    Ok(())
}

fn section(listing: &str, name: &str) -> Result<u32> {
    let size = listing.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        (words.next() == Some(name)).then(|| words.next()?.parse().ok())?
    });
    size.with_context(|| format!("the image has no section {name}"))
}
