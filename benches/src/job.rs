//! What the user wants to send, and within what limits.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

/// The longest message, in bytes: a jumbo frame.
pub const MAX_MESSAGE_BYTES: usize = 9000;
/// The most receivers of one stream.
pub const MAX_RECEIVERS: usize = 1000;

/// A stream of messages.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// The length of every message.
    pub message_bits: usize,
    /// Messages a second.
    pub rate: f64,
    /// How many receive each message.
    pub receivers: usize,
    /// The link's speed in Mbit/s.
    pub link_mbit: f64,
    /// The time allowed for signing, transmitting and verifying, in microseconds.
    pub budget_us: f64,
    /// The height of LoMoS trees, if not their default.
    pub height: Option<u8>,
}

/// Common kinds of traffic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Preset {
    /// A GOOSE burst: 160 bytes, 500 a second, 8 receivers, 100 Mbit/s, 1 ms
    Goose,
    /// Sampled Values: 126 bytes, 4,800 a second, 4 receivers, 1 Gbit/s, one sample period
    Sv,
    /// The wide-area paper's synchrophasors: 74 bytes, 50 a second, 3 receivers, 100 Mbit/s, 4 ms
    Pmu,
    /// The LoMoS paper's short command: 32 bits, 4,000 a second, 8 receivers, 1 Gbit/s, 2 ms
    Paper,
}

impl From<Preset> for Job {
    fn from(preset: Preset) -> Self {
        let (message_bits, rate, receivers, link_mbit, budget_us) = match preset {
            Preset::Goose => (8 * 160, 500.0, 8, 100.0, 1000.0),
            Preset::Sv => (8 * 126, 4800.0, 4, 1000.0, 208.0),
            Preset::Pmu => (8 * 74, 50.0, 3, 100.0, 4000.0),
            Preset::Paper => (32, 4000.0, 8, 1000.0, 2000.0),
        };
        Self { message_bits, rate, receivers, link_mbit, budget_us, height: None }
    }
}

impl Job {
    /// The wide-area paper's setting for its Tables II and III.
    pub fn wide_area() -> Self {
        Self { receivers: 50, ..Preset::Pmu.into() }
    }

    /// The bytes that hold a message.
    pub fn message_bytes(&self) -> usize {
        self.message_bits.div_ceil(8)
    }

    /// Nanoseconds to put this many bytes on the link.
    pub fn transmission_ns(&self, bytes: f64) -> f64 {
        bytes * 8000.0 / self.link_mbit
    }

    /// Refuses a job outside the limits.
    pub fn check(&self) -> Result<()> {
        ensure!(
            (1..=8 * MAX_MESSAGE_BYTES).contains(&self.message_bits),
            "a message must have from 1 bit to {MAX_MESSAGE_BYTES} bytes"
        );
        ensure!(
            (1..=MAX_RECEIVERS).contains(&self.receivers),
            "--receivers must be from 1 to {MAX_RECEIVERS}"
        );
        let numbers = [
            ("--rate", self.rate),
            ("--link-mbit", self.link_mbit),
            ("--budget-us", self.budget_us),
        ];
        for (name, value) in numbers {
            ensure!((1e-3..=1e9).contains(&value), "{name} must be from 0.001 to 1000000000");
        }
        Ok(())
    }
}
