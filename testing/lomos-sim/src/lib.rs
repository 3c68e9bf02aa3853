//! Evidence for the guarantees in `docs/security.md`, around the real `lomos-stream`.
//!
//! - A [`Source`] generates a device's traffic in any [`Framing`], and a [`Device`] reads it.
//! - A [`Rig`] is one publisher and one subscriber whose frames a test moves by hand.
//! - A [`World`] is any number of both on virtual time, with a [`Network`] between them. It panics
//!   at the step that breaks a guarantee.
//! - [`hostile_run`] makes a world and an adversary from a seed, and [`figures`] measures loss and
//!   recovery.
//!
//! Nothing here reads a clock or the system's entropy, so a seed repeats its run exactly.
#![forbid(unsafe_code)]

mod bridge;
mod budget;
mod device;
mod dice;
pub mod figures;
mod framing;
mod hostile;
mod keys;
mod leaves;
mod network;
mod oracle;
mod rig;
mod traffic;
mod world;

use std::time::Duration;

pub use bridge::Pace;
pub use budget::{smallest_publisher_budget, smallest_subscriber_budget};
pub use device::Device;
pub use dice::Dice;
pub use framing::{Framing, rewrite};
pub use hostile::{hostile_run, hostile_run_in_fixed_memory};
pub use keys::Key;
pub use lomos_traffic::session::Dialect;
pub use network::{Network, Part};
pub use oracle::Tally;
pub use rig::{Rig, publisher_config, subscriber_config};
pub use traffic::Source;
pub use world::World;

/// Ethernet frames in the order of their sending.
pub type Frames = Vec<Vec<u8>>;

/// So many milliseconds.
pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// So many microseconds.
pub const fn us(micros: u64) -> Duration {
    Duration::from_micros(micros)
}

fn be16(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?).into())
}
