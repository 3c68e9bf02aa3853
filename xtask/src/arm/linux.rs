//! The core and the program on armv7 Linux, under qemu-user.
//!
//! All of it uses the dev profile, in which the hash and tree crates are optimised, so the tests
//! and the program share their dependencies.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::shell;
use crate::target::{ARM_GCC, Target};

const QEMU: (&str, &str) = ("qemu-arm", "qemu-user");
const OBJDUMP: (&str, &str) = ("arm-linux-gnueabihf-objdump", "binutils-arm-linux-gnueabihf");
/// A BeagleBoard's processor, and where Debian keeps the ARM C library.
const QEMU_ARGS: [&str; 4] = ["-cpu", "cortex-a8", "-L", "/usr/arm-linux-gnueabihf"];
/// One vectorised SHA-256 block has about 600 additions. Stray ones in other code are far fewer.
const LEAST_VECTOR_ADDITIONS: usize = 300;

pub fn check() -> Result<()> {
    shell::require(&[ARM_GCC, QEMU, OBJDUMP])?;
    let target = Target::armv7(true)?;
    let runner = serde_json::json!([&[QEMU.0][..], &QEMU_ARGS].concat());
    let mut test = target.cargo("test");
    test.arg(format!("--config=target.{}.runner={runner}", target.triple));
    shell::run(test.args(["--package=lomos-core", "--package=lomos-hash", "--tests"]))?;

    shell::run(target.cargo("build").arg("--package=lomos"))?;
    let on_arm = target.program("debug", "lomos")?;
    let listing =
        shell::output(Command::new(OBJDUMP.0).args(["-dC", "--no-show-raw-insn"]).arg(&on_arm))?;
    let (count, function) = most_vector_additions(&listing);
    ensure!(count >= LEAST_VECTOR_ADDITIONS, "the ARM hash kernel does not use NEON");
    println!("NEON: {count} vector additions in {function}");

    // This builds the program with the features that `cargo test` has built it with already.
    shell::run(shell::cargo().args(["test", "--locked", "--no-run"]))?;
    exchange(&on_arm, &shell::target_dir()?.join("debug/lomos"))
}

/// The function of lomos-hash with the most four-lane additions in a disassembly, and their number.
fn most_vector_additions(listing: &str) -> (usize, &str) {
    let functions = listing.split("\n\n").filter_map(|function| function.split_once(">:\n"));
    functions
        .filter_map(|(head, body)| {
            Some((body.matches("vadd.i32\tq").count(), head.split_once('<')?.1))
        })
        .filter(|(_, name)| name.contains("lomos_hash::"))
        .max()
        .unwrap_or_default()
}

/// Each side makes a key and signs, and the other must get the original capture back.
fn exchange(on_arm: &Path, on_host: &Path) -> Result<()> {
    let folder = shell::target_dir()?.join("arm-exchange");
    shell::fresh_folder(&folder)?;
    let lomos = |side: &str, arguments: &str| {
        let mut command = Command::new(if side == "arm" { Path::new(QEMU.0) } else { on_host });
        if side == "arm" {
            command.args(QEMU_ARGS).arg(on_arm);
        }
        shell::output(command.current_dir(&folder).args(arguments.split(' ')))
    };
    fs::copy(shell::root().join("vectors/captures/unsigned.pcap"), folder.join("in.pcap"))?;
    let original = fs::read(folder.join("in.pcap"))?;
    let choices = [("p256", "auto"), ("ed25519", "tri-leaf"), ("ml-dsa-65", "winternitz")];
    for (signer, verifier) in [("arm", "host"), ("host", "arm")] {
        for (algorithm, construction) in choices {
            let name = format!("{signer}-{algorithm}");
            lomos(signer, &format!("keygen {name} --algorithm {algorithm}"))?;
            let sign = format!("sign in.pcap --key {name}.key --construction {construction}");
            lomos(signer, &format!("{sign} -o {name}.pcap"))?;
            lomos(verifier, &format!("verify {name}.pcap --trust {name}.pub -o {name}.out"))?;
            // The file header may differ in its snap length.
            let restored = fs::read(folder.join(format!("{name}.out")))?;
            ensure!(restored.get(24..) == original.get(24..), "{name}.out differs from in.pcap");
            println!("signed on {signer}, verified on {verifier}: {algorithm}, {construction}");
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::most_vector_additions;

    #[test]
    fn only_four_lane_additions_in_the_hash_crate_count() {
        let listing = "\n\n0010 <lomos_hash::scalar>:\n 10:\tadd\tr0, r1\n 14:\tvadd.i32\td0, d1, d2\
                       \n\n0020 <other::lanes>:\n 20:\tvadd.i32\tq0, q1, q2\n";
        assert_eq!(most_vector_additions(listing).0, 0);
        let listing = listing.replace("other", "lomos_hash");
        assert_eq!(most_vector_additions(&listing), (1, "lomos_hash::lanes"));
    }
}
