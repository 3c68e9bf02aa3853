//! How far a verifier has got in one run of a signer: its anchor in time, and its mark in order.

use core::time::Duration;

use super::proved::Proved;
use crate::construction::Position;
use crate::time::RunTime;
use crate::{Freshness, Instant, SubscriberConfig};

/// Two clocks are taken to drift apart by at most one part in this many: 200 ppm.
const DRIFT: i64 = 5000;
const NANOS_A_MICRO: i128 = 1000;

/// The settings that say how old a frame may be.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub(crate) freshness: Freshness,
    pub(crate) max_delay: Duration,
    pub(crate) anchor_life: Duration,
}

impl Timing {
    pub(crate) fn of(config: &SubscriberConfig) -> Self {
        let SubscriberConfig { freshness, max_delay, anchor_life, .. } = *config;
        Self { freshness, max_delay, anchor_life }
    }
}

/// The signer's clock showed `theirs` no earlier than ours showed `ours`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Anchor {
    pub(crate) ours: Instant,
    pub(crate) theirs: RunTime,
}

impl Anchor {
    /// Places a frame on the verifier's clock. Gives `None` if it is centuries from the anchor.
    pub(super) fn date(self, proved: &Proved, timing: Timing) -> Option<Dating> {
        let since_anchor = (i128::from(proved.sent.0) - i128::from(self.theirs.0)) * NANOS_A_MICRO;
        let since_anchor = i64::try_from(since_anchor).ok()?;
        let sent = i128::from(self.ours.as_nanos()) + i128::from(since_anchor);
        let allowance = i128::from((since_anchor / DRIFT).abs());
        let uncertainty = NANOS_A_MICRO * i128::from(proved.uncertainty);
        let max_age = timing.max_delay.as_nanos() as i128 + uncertainty + allowance;
        Some(Dating { sent, allowance, max_age })
    }
}

/// Where a frame lies on the verifier's clock, in nanoseconds.
pub(super) struct Dating {
    /// When it was sent at the earliest, but for drift.
    sent: i128,
    /// How far the clocks may have drifted apart since the anchor.
    allowance: i128,
    /// The greatest age at which it is fresh.
    max_age: i128,
}

impl Dating {
    pub(super) fn is_fresh(&self, now: Instant) -> bool {
        i128::from(now.as_nanos()) - self.sent <= self.max_age
    }

    /// Whether it was sent after `time`, however the clocks have drifted.
    pub(super) fn is_surely_after(&self, time: Instant) -> bool {
        self.sent - self.allowance > i128::from(time.as_nanos())
    }
}

/// The state of one run that the judge goes by.
#[derive(Default)]
pub(crate) struct Progress {
    pub(crate) anchor: Option<Anchor>,
    mark: Option<Position>,
}

impl Progress {
    /// Where the last delivered frame's proof ended, once there has been one.
    pub(crate) fn mark(&self) -> Option<Position> {
        self.mark
    }

    /// The allowance for drift grows with the anchor's age, so an anchor cannot serve for ever.
    pub(super) fn has_live_anchor(&self, timing: Timing, now: Instant) -> bool {
        self.anchor.is_some_and(|anchor| now - anchor.ours <= timing.anchor_life)
    }

    /// Moves the mark past a frame that is being delivered. Nothing else moves it.
    pub(crate) fn advance(&mut self, proved: &Proved, timing: Timing, now: Instant) {
        if timing.freshness != Freshness::Forensic {
            self.anchor.get_or_insert(Anchor { ours: now, theirs: proved.sent });
            self.mark = Some(proved.span.mark_after(self.mark));
        }
    }

    /// When a delivered frame turns stale.
    pub(crate) fn fresh_until(&self, proved: &Proved, timing: Timing) -> Option<Instant> {
        let Dating { sent, max_age, .. } = self.anchor?.date(proved, timing)?;
        Some(Instant::from_nanos((sent + max_age).try_into().ok()?))
    }
}
