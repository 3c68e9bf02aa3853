//! The two kinds of ARM Linux box that qemu-user stands in for.

use std::process::Command;

use anyhow::Result;

use crate::shell;
use crate::target::{Architecture, Target};

pub struct Machine {
    pub architecture: Architecture,
    /// qemu, with the processor and the folder where Debian keeps its C library.
    pub runner: [&'static str; 5],
    pub objdump: &'static str,
    /// How objdump starts an addition of four 32-bit lanes, and what it has after that.
    pub vector_addition: (&'static str, &'static str),
}

/// A BeagleBoard's processor.
pub const ARMV7: Machine = Machine {
    architecture: Architecture::Armhf,
    runner: ["qemu-arm", "-cpu", "cortex-a8", "-L", "/usr/arm-linux-gnueabihf"],
    objdump: "arm-linux-gnueabihf-objdump",
    vector_addition: ("vadd.i32\t", "q"),
};

/// The least 64-bit processor in common use.
pub const AARCH64: Machine = Machine {
    architecture: Architecture::Arm64,
    runner: ["qemu-aarch64", "-cpu", "cortex-a53", "-L", "/usr/aarch64-linux-gnu"],
    objdump: "aarch64-linux-gnu-objdump",
    vector_addition: ("add\t", ".4s"),
};

impl Machine {
    /// Its target, with NEON. Fails unless programs can be both built for it and run.
    pub fn target(&self) -> Result<Target> {
        shell::require(&[(self.runner[0], "qemu-user")])?;
        self.architecture.target(true)
    }

    /// The emulator. More options may follow, and then a program with its arguments.
    pub fn qemu(&self) -> Command {
        let mut qemu = Command::new(self.runner[0]);
        qemu.args(&self.runner[1..]);
        qemu
    }
}
