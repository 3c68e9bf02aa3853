//! Following a stream's count of missed frames. Any loss is worth an event, and loss that goes on
//! is an alarm.

use std::time::Duration;

use lomos_stream::Instant;

use crate::facts::Facts;
use crate::{Fault, Remark, Role};

/// Gaps within this time of the first are one burst.
const BURST: Duration = Duration::from_secs(1);
/// So many bursts within one window are sustained loss.
const BURSTS: usize = 3;
/// The window is so many times the stream's patience, within the two bounds.
const WINDOW_IN_PATIENCES: u32 = 5;
const SHORTEST_WINDOW: Duration = Duration::from_secs(10);
const LONGEST_WINDOW: Duration = Duration::from_secs(300);
/// The least time between two events of one stream.
const REMARK_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Loss {
    /// The count at the last review.
    missed: u64,
    /// When each of the last bursts began, and the count before it. The newest is first.
    bursts: [Option<(Instant, u64)>; BURSTS],
    /// The count before the alarm in force.
    before_alarm: Option<u64>,
    /// When the last event was given, and the count then.
    remarked: Option<(Instant, u64)>,
}

impl Loss {
    /// The alarm, if loss goes on.
    pub(crate) fn review(
        &mut self,
        facts: &Facts<'_>,
        patience: Duration,
        now: Instant,
    ) -> Option<Fault> {
        let before = std::mem::replace(&mut self.missed, facts.counts.missed);
        if self.missed > before && self.bursts[0].is_none_or(|(began, _)| now - began >= BURST) {
            self.bursts.rotate_right(1);
            self.bursts[0] = Some((now, before));
        }
        let window = (WINDOW_IN_PATIENCES * patience).clamp(SHORTEST_WINDOW, LONGEST_WINDOW);
        let [newest, .., oldest] =
            self.bursts.map(|burst| burst.filter(|&(began, _)| now - began < window));
        // Once raised, it stays until a whole window has passed with no loss.
        self.before_alarm =
            self.before_alarm.or(oldest.map(|(_, before)| before)).filter(|_| newest.is_some());
        let place = match facts.role {
            Role::Publish => "between the device and this box",
            Role::Subscribe => "after they were signed",
        };
        let missed = self.missed.saturating_sub(self.before_alarm?);
        Some(Fault {
            name: Fault::LOSSY,
            message: format!("frames keep being lost {place}: at least {missed} so far"),
        })
    }

    /// What has been missed since the last event, if another is due.
    pub(crate) fn remark(&mut self, facts: &Facts<'_>, now: Instant) -> Option<Remark> {
        let count = self.missed.saturating_sub(self.remarked.map_or(0, |(_, missed)| missed));
        if count == 0 || self.remarked.is_some_and(|(at, _)| now - at < REMARK_INTERVAL) {
            return None;
        }
        self.remarked = Some((now, self.missed));
        Some(Remark::Missed { count, gap: facts.last_gap? })
    }
}
