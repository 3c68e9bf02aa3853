//! When a frame arrived, on the clock that nothing can steer.
//!
//! The kernel stamps frames with the wall clock, which the adversary can step and slew. So a stamp
//! counts only if the two clocks have kept their distance since before the frame came. Otherwise
//! the frame is taken to be as old as it can be.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::ptr;
use std::time::Duration;

use lomos_stream::Instant;

use crate::{Clock, check, own};

/// How often the wall clock is looked at, and so the most by which a frame seems older than it is.
const INTERVAL: Duration = Duration::from_micros(250);
/// How often it is looked at while no stamp is needed.
const IDLE_INTERVAL: Duration = Duration::from_millis(10);
/// How far the clocks may drift apart, in nanoseconds, before that counts as a step.
const TOLERANCE: u64 = 1_000_000;

/// Watches the wall clock, and dates frames by their stamps.
#[derive(Debug)]
pub(crate) struct Stamps {
    /// A timer that the kernel cancels at any step, also at one that is taken back unseen.
    step_alarm: File,
    steady: Steady,
}

impl Stamps {
    pub(crate) fn new() -> io::Result<Self> {
        let flags = libc::TFD_CLOEXEC | libc::TFD_NONBLOCK;
        // SAFETY: the call takes no pointer.
        let step_alarm =
            File::from(own(unsafe { libc::timerfd_create(libc::CLOCK_REALTIME, flags) })?);
        // SAFETY: the struct holds only numbers.
        let mut never: libc::itimerspec = unsafe { std::mem::zeroed() };
        never.it_value.tv_sec = libc::time_t::MAX;
        let flags = libc::TFD_TIMER_ABSTIME | libc::TFD_TIMER_CANCEL_ON_SET;
        // SAFETY: the pointer is to `never`, which the kernel only reads.
        check(unsafe {
            libc::timerfd_settime(step_alarm.as_raw_fd(), flags, &raw const never, ptr::null_mut())
        })?;
        let offset = offset();
        Ok(Self { step_alarm, steady: Steady::new(offset, Clock::now()) })
    }

    /// When a frame with this stamp arrived, at the earliest. It is known to be after `floor`.
    pub(crate) fn date(&mut self, stamp: i64, floor: Instant, now: Instant) -> Instant {
        if now - floor < INTERVAL {
            return floor;
        }
        if now - self.steady.until >= INTERVAL {
            self.check(now);
        }
        self.steady.date(stamp, floor)
    }

    /// Call this all the time, or the drift of an hour would pass for a step when a stamp is first
    /// needed. Returns a time from which stamps count, which is `now` or a moment later.
    pub(crate) fn watch(&mut self, now: Instant) -> Instant {
        if now - self.steady.until >= IDLE_INTERVAL {
            self.check(now);
        }
        now.max(self.steady.since)
    }

    fn check(&mut self, now: Instant) {
        let offset = offset();
        let read = self.step_alarm.read(&mut [0; 8]);
        let was_stepped = !read.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
        if was_stepped || !self.steady.extend(offset, now) {
            self.steady = Steady::new(offset, Clock::now());
        }
    }
}

/// The wall clock less the monotonic one. Being preempted between the two readings makes this too
/// large, which can only make frames seem older.
fn offset() -> i64 {
    let monotonic = Clock::now();
    Clock::wall().saturating_sub(monotonic.as_nanos())
}

/// A time during which the offset between the clocks has stood still.
#[derive(Debug)]
struct Steady {
    since: Instant,
    until: Instant,
    first_offset: i64,
    largest_offset: i64,
}

impl Steady {
    fn new(offset: i64, now: Instant) -> Self {
        Self { since: now, until: now, first_offset: offset, largest_offset: offset }
    }

    /// Returns false if the offset has moved.
    fn extend(&mut self, offset: i64, now: Instant) -> bool {
        let has_stood_still = offset.abs_diff(self.first_offset) <= TOLERANCE;
        if has_stood_still {
            self.until = now;
            self.largest_offset = self.largest_offset.max(offset);
        }
        has_stood_still
    }

    fn date(&self, stamp: i64, floor: Instant) -> Instant {
        // It may have been stamped before the clock was moved.
        if floor < self.since {
            return floor;
        }
        let stamped = Instant::from_nanos(stamp.saturating_sub(self.largest_offset));
        // Or after a move that has not been seen yet, but then it came after `until`.
        stamped.min(self.until).max(floor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: i64 = 1_000_000;
    const OFFSET: i64 = 1_000_000 * MS;

    fn at(millis: i64) -> Instant {
        Instant::from_nanos(millis * MS)
    }

    #[test]
    fn after_a_stall_each_frame_has_the_age_of_its_own_stamp() {
        let mut steady = Steady::new(OFFSET, at(0));
        assert!(steady.extend(OFFSET, at(4000)));
        let dates = [1500, 3990].map(|millis| steady.date(OFFSET + millis * MS, at(1000)));
        assert_eq!(dates, [at(1500), at(3990)]);
    }

    #[test]
    fn a_frame_from_before_a_move_is_as_old_as_the_last_empty_queue() {
        for moved in [OFFSET - 3000 * MS, OFFSET + 2 * MS] {
            assert!(!Steady::new(OFFSET, at(0)).extend(moved, at(4000)));
            assert_eq!(Steady::new(moved, at(4000)).date(OFFSET + 1500 * MS, at(1000)), at(1000));
        }
    }

    #[test]
    fn an_unseen_step_keeps_a_frame_between_the_last_empty_queue_and_the_last_look() {
        let mut steady = Steady::new(OFFSET, at(0));
        assert!(steady.extend(OFFSET, at(1001)));
        assert_eq!([0, 2 * OFFSET].map(|stamp| steady.date(stamp, at(1000))), [at(1000), at(1001)]);
    }

    #[test]
    fn slewing_adds_up_and_never_makes_a_frame_younger() {
        let mut steady = Steady::new(OFFSET, at(0));
        assert!(steady.extend(OFFSET + MS, at(20)) && steady.extend(OFFSET, at(40)));
        assert_eq!(steady.date(OFFSET + 21 * MS, at(0)), at(20));
        assert!(steady.extend(OFFSET - MS, at(60)) && !steady.extend(OFFSET - 2 * MS, at(80)));
    }
}
