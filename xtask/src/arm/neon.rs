//! Looking for NEON in a program's machine code.
//!
//! A kernel that the compiler has left scalar is several times slower, and passes every test.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::machine::Machine;
use crate::shell;

/// The modules that have a kernel, each with the least vector additions that one of its functions
/// must have. A vectorised block has about 600 with SHA-256 and 250 with BLAKE3, and stray ones in
/// other code are far fewer.
const KERNELS: [(&str, usize); 2] = [("lomos_hash::sha256", 300), ("lomos_hash::blake3", 150)];

pub fn check(machine: &Machine, program: &Path) -> Result<()> {
    let mut objdump = Command::new(machine.objdump);
    let listing = shell::output(objdump.args(["-dC", "--no-show-raw-insn"]).arg(program))?;
    for (module, least) in KERNELS {
        let (count, function) = most_vector_additions(machine, &listing, module);
        ensure!(count >= least, "{module} does not use NEON: it has {count} vector additions");
        println!("NEON: {count} vector additions in {function}");
    }
    Ok(())
}

/// The function of `module` with the most four-lane additions in a disassembly, and their number.
fn most_vector_additions<'a>(
    machine: &Machine,
    listing: &'a str,
    module: &str,
) -> (usize, &'a str) {
    let (mnemonic, operand) = machine.vector_addition;
    let is_vector_addition = |line: &&str| {
        let operands = line.split_once(":\t").and_then(|(_, code)| code.strip_prefix(mnemonic));
        operands.is_some_and(|operands| operands.contains(operand))
    };
    let functions = listing.split("\n\n").filter_map(|function| function.split_once(">:\n"));
    functions
        .filter_map(|(head, body)| Some((head.split_once('<')?.1, body)))
        .filter(|(name, _)| name.contains(module))
        .map(|(name, body)| (body.lines().filter(is_vector_addition).count(), name))
        .max()
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::most_vector_additions;
    use crate::arm::machine::{AARCH64, ARMV7};

    #[test]
    fn only_four_lane_additions_in_the_module_count() {
        for (machine, two_lanes, four_lanes) in [
            (ARMV7, "vadd.i32\td0, d1, d2", "vadd.i32\tq0, q1, q2"),
            (AARCH64, "add\tv0.2s, v1.2s, v2.2s", "add\tv0.4s, v1.4s, v2.4s"),
        ] {
            let listing = format!(
                "\n\n0010 <lomos_hash::scalar>:\n 10:\tadd\tr0, r1\n 14:\t{two_lanes}\
                 \n\n0020 <other::lanes>:\n 20:\t{four_lanes}\n"
            );
            assert_eq!(most_vector_additions(&machine, &listing, "lomos_hash").0, 0);
            let listing = listing.replace("other", "lomos_hash");
            assert_eq!(
                most_vector_additions(&machine, &listing, "lomos_hash"),
                (1, "lomos_hash::lanes")
            );
        }
    }
}
