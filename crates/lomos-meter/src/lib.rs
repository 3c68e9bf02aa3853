//! The timed workloads behind `lomos speed` and the benchmarks.
//!
//! This crate is an internal part of LoMoS. Its interface changes without notice.
//!
//! It times what a user gets: fresh random messages, each leaf or slot used once across whole
//! trees, and proofs read from bytes. A proof that does not verify is an error, so no figure comes
//! from work that failed.
#![forbid(unsafe_code)]

pub mod blocks;
mod clock;
mod construction;
mod message;
mod proofs;
mod root;
pub mod streams;
mod traffic;
mod tree;

pub use clock::{Samples, cpu_name, time};
pub use construction::Construction;
pub use message::Message;
pub use proofs::{Batch, Case, Costs, Proofs, SetupTimes};
pub use root::{Aids, Root};
pub use traffic::Traffic;
pub use tree::Tree;
