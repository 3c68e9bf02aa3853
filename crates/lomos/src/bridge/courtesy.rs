//! Making a busy thread offer its CPU now and then.
//!
//! Linux otherwise takes a CPU away only at its tick, every 4 or 10 ms. A trip would wait that long
//! behind a build, and the kernel's own threads that carry frames behind the frame thread.

use std::thread;
use std::time::Duration;

use lomos_stream::Instant;

use super::threads::now;

/// The longest that a busy thread keeps its CPU from one that is more due.
const TURN: Duration = Duration::from_micros(150);

pub(super) struct Courtesy {
    since: Instant,
}

impl Courtesy {
    /// For a thread that has just woken.
    pub(super) fn new() -> Self {
        Self { since: now() }
    }

    /// Call this between small steps of work. The thread goes on at once if no other is more due.
    pub(super) fn offer_cpu(&mut self) {
        if now() - self.since >= TURN {
            thread::yield_now();
            *self = Self::new();
        }
    }
}
