//! Which frame new setups take as their baseline.
//!
//! A new baseline costs a new set of trees, so it is adopted only when a retransmission is likely:
//! one has been seen, or the stream has gone quiet and its last baseline was of use.

use core::time::Duration;

use crate::Instant;
use crate::time::ms;
use crate::wire::Baseline;

const QUIET: Duration = ms(100);
const LEAST_INTERVAL: Duration = ms(500);

#[derive(Default)]
pub(super) struct Tracker {
    wanted: Option<Baseline>,
    adopted: Option<Instant>,
    /// Whether a retransmission of `wanted` has been seen.
    was_of_use: bool,
    /// The last frame if it is no retransmission of `wanted`, and from when it could be adopted.
    candidate: Option<(Baseline, Instant)>,
}

impl Tracker {
    pub(super) fn wanted(&self) -> Option<Baseline> {
        self.wanted
    }

    pub(super) fn observe(&mut self, frame: Baseline, now: Instant) {
        let repeats = |earlier: &Baseline| earlier.difference(&frame).is_some();
        if self.wanted.as_ref().is_some_and(repeats) {
            // Later setups start from here, which keeps the difference short.
            (self.wanted, self.was_of_use, self.candidate) = (Some(frame), true, None);
            return;
        }
        let is_certain =
            self.wanted.is_none() || self.candidate.is_some_and(|(last, _)| repeats(&last));
        let from = match (is_certain, self.was_of_use) {
            (true, _) => now,
            (false, true) => now + QUIET,
            (false, false) => Instant::NEVER,
        };
        let allowed = self.adopted.map_or(now, |last| last + LEAST_INTERVAL);
        self.candidate = Some((frame, from.max(allowed)));
    }

    /// Adopts the candidate if that is due, and returns when to look again.
    pub(super) fn tend(&mut self, now: Instant) -> Instant {
        if let Some((frame, _)) = self.candidate.take_if(|(_, from)| *from <= now) {
            (self.wanted, self.adopted, self.was_of_use) = (Some(frame), Some(now), false);
        }
        self.candidate.map_or(Instant::NEVER, |(_, from)| from)
    }
}
