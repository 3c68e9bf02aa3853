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
pub(super) struct BaselineTracker {
    wanted: Option<Baseline>,
    adopted: Option<Instant>,
    /// Whether a retransmission of `wanted` has been seen.
    was_of_use: bool,
    /// The last frame if it is no retransmission of `wanted`, and from when it could be adopted.
    candidate: Option<(Baseline, Instant)>,
}

impl BaselineTracker {
    pub(super) fn wanted(&self) -> Option<Baseline> {
        self.wanted
    }

    pub(super) fn observe(&mut self, frame: Baseline, now: Instant) {
        let repeats = |earlier: &Baseline| earlier.difference(&frame).is_some();
        if self.wanted.as_ref().is_some_and(repeats) {
            // Later setups start from here, which keeps the difference short.
            self.wanted = Some(frame);
            self.was_of_use = true;
            self.candidate = None;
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
    pub(super) fn handle_timer(&mut self, now: Instant) -> Instant {
        if let Some((frame, _)) = self.candidate.take_if(|(_, from)| *from <= now) {
            self.wanted = Some(frame);
            self.adopted = Some(now);
            self.was_of_use = false;
        }
        self.candidate.map_or(Instant::NEVER, |(_, from)| from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::at;

    /// Observes a frame, and returns the state that new setups then take as their baseline.
    fn observe(tracker: &mut BaselineTracker, state: u8, sq_num: u64, millis: i64) -> u8 {
        tracker.observe(Baseline { hash: [state; 32], sq_num }, at(millis));
        tracker.handle_timer(at(millis));
        tracker.wanted().unwrap().hash[0]
    }

    #[test]
    fn a_new_state_is_adopted_once_it_is_repeated_and_twice_a_second_at_most() {
        let tracker = &mut BaselineTracker::default();
        assert_eq!(observe(tracker, 1, 0, 0), 1);
        assert_eq!(observe(tracker, 2, 0, 1000), 1);
        assert_eq!(observe(tracker, 2, 1, 1002), 2);
        assert_eq!(observe(tracker, 3, 0, 1100), 2);
        assert_eq!(observe(tracker, 3, 1, 1102), 2);
        assert_eq!(tracker.handle_timer(at(1102)), at(1502));
    }

    #[test]
    fn a_stream_that_repeats_itself_need_only_go_quiet() {
        let tracker = &mut BaselineTracker::default();
        observe(tracker, 1, 0, 0);
        observe(tracker, 1, 1, 2);
        assert_eq!(observe(tracker, 2, 0, 1000), 1);
        tracker.handle_timer(at(1100));
        assert_eq!(tracker.wanted().unwrap().hash[0], 2);
    }
}
