//! The two clocks: this box's own, and a signer's run time.

use core::ops::{Add, Sub};
use core::time::Duration;

/// A reading of this box's monotonic clock, from any origin. Arithmetic on it saturates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(i64);

impl Instant {
    pub(crate) const NEVER: Self = Self(i64::MAX);
    pub(crate) const LONG_AGO: Self = Self(i64::MIN);

    /// The instant `nanos` nanoseconds after the clock's origin.
    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    /// Nanoseconds since the clock's origin.
    pub const fn as_nanos(self) -> i64 {
        self.0
    }

    pub(crate) fn earlier_by(self, span: Duration) -> Self {
        Self(self.0.saturating_sub_unsigned(span.as_nanos().try_into().unwrap_or(u64::MAX)))
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add_unsigned(span.as_nanos().try_into().unwrap_or(u64::MAX)))
    }
}

impl Sub for Instant {
    type Output = Duration;

    /// Zero if `earlier` is in fact later.
    fn sub(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.max(earlier.0).abs_diff(earlier.0))
    }
}

/// Microseconds since a signer started, on its own clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RunTime(pub(crate) u64);

impl RunTime {
    pub(crate) fn of(since_start: Duration) -> Self {
        Self(micros(since_start))
    }

    pub(crate) fn plus(self, micros: u32) -> Self {
        Self(self.0.saturating_add(micros.into()))
    }
}

pub(crate) fn micros(span: Duration) -> u64 {
    span.as_secs().saturating_mul(1_000_000).saturating_add(span.subsec_micros().into())
}

pub(crate) const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}
