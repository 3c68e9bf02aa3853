//! Guarantee G11: a listed stream that stops, is refused or loses frames raises an alarm that names
//! the cause, and a healthy one raises none.
//!
//! This crate is an internal part of LoMoS. Its interface changes without notice.
//!
//! It has no clock and no I/O, and decides nothing about a frame. The frame thread notes the streams
//! that it does not sign or verify in [`Sightings`]. Another thread shows a [`Supervisor`] a copy of
//! those and of each stream's state, at every [`INTERVAL`].
#![forbid(unsafe_code)]

mod facts;
mod fault;
mod forgeries;
mod latch;
mod likeness;
mod loss;
mod outage;
mod sightings;
mod supervisor;

use std::time::Duration;

pub use facts::Role;
pub use fault::{Fault, Remark, span};
pub use likeness::Likeness;
pub use sightings::{Listed, Sighting, Sightings, Unreadable, source_of};
pub use supervisor::{Supervisor, View};

/// How often a [`Supervisor`] should review the streams.
pub const INTERVAL: Duration = Duration::from_millis(250);
