//! Letting a burst through, and then one thing in each interval.

use std::time::Duration;

use lomos_stream::Instant;

pub(super) struct RateLimit {
    burst: u32,
    interval: Duration,
    /// When the whole burst is allowed again.
    whole_at: Instant,
}

impl RateLimit {
    pub(super) fn new(burst: u32, interval: Duration) -> Self {
        Self { burst, interval, whole_at: Instant::from_nanos(i64::MIN) }
    }

    pub(super) fn allows(&self, now: Instant) -> bool {
        self.whole_at - now <= self.interval * (self.burst - 1)
    }

    /// Counts one thing that was allowed.
    pub(super) fn spend(&mut self, now: Instant) {
        self.whole_at = now.max(self.whole_at) + self.interval;
    }
}
