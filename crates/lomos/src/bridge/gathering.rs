//! Taking samples in batches when there are many.
//!
//! Waking the frame thread costs more than signing a frame, so with many streams a wake-up for each
//! sample would take the CPU that the samples need. Trips always wake it at once.

use std::time::Duration;

use lomos_stream::Instant;

/// How long samples are left to gather, which is about the period of one stream.
pub(super) const PAUSE: Duration = Duration::from_micros(200);
/// Samples are counted over this long.
const WINDOW: Duration = Duration::from_millis(20);
/// From this many in a window, they gather. That is 22,000 a second: more than four streams send.
const MANY: u32 = 440;

pub(super) struct Gathering {
    window_end: Instant,
    count: u32,
    /// The last window that had many samples keeps them gathering for one more.
    until: Instant,
}

impl Gathering {
    pub(super) fn new(now: Instant) -> Self {
        Self { window_end: now, count: 0, until: now }
    }

    pub(super) fn count_sample(&mut self, now: Instant) {
        if now >= self.window_end {
            self.window_end = now + WINDOW;
            self.count = 0;
        }
        self.count += 1;
        if self.count == MANY {
            self.until = self.window_end + WINDOW;
        }
    }

    /// Whether a sample that comes now should wait for the end of a [`PAUSE`].
    pub(super) fn is_on(&self, now: Instant) -> bool {
        now < self.until
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(micros: i64) -> Instant {
        Instant::from_nanos(1000 * micros)
    }

    /// Counts a second of samples, and says after each round of them whether they gather.
    fn run(gathering: &mut Gathering, streams: usize) -> Vec<bool> {
        let round = |number: i64| {
            let now = at(number * 1_000_000 / 4800);
            (0..streams).for_each(|_| gathering.count_sample(now));
            gathering.is_on(now)
        };
        (0..4800).map(round).collect()
    }

    #[test]
    fn the_samples_of_four_streams_never_wait() {
        assert!(!run(&mut Gathering::new(at(0)), 4).contains(&true));
    }

    #[test]
    fn those_of_five_gather_from_the_first_window_until_they_stop() {
        let mut gathering = Gathering::new(at(0));
        assert!(!run(&mut gathering, 5)[96..].contains(&false));
        assert!(!gathering.is_on(at(1_040_000)));
    }
}
