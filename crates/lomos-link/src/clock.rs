//! A clock that nothing on the network can steer.

use lomos_stream::Instant;

/// The raw monotonic clock, which NTP and PTP leave alone, and which stands still in suspend.
#[derive(Debug)]
pub struct Clock {
    /// Nanoseconds spent in suspend, as last seen.
    asleep: i64,
}

impl Default for Clock {
    fn default() -> Self {
        Self { asleep: asleep() }
    }
}

impl Clock {
    /// The time since some moment at boot.
    pub fn now() -> Instant {
        Instant::from_nanos(read(libc::CLOCK_MONOTONIC_RAW))
    }

    /// Nanoseconds since 1970 on the wall clock, with which the kernel stamps frames.
    pub fn wall() -> i64 {
        read(libc::CLOCK_REALTIME)
    }

    /// Whether the box has been suspended since the last call.
    pub fn has_slept(&mut self) -> bool {
        let has_slept = glance() > self.asleep + 5_000_000;
        if has_slept {
            self.asleep = asleep();
        }
        has_slept
    }
}

/// Being preempted between the two readings can only make this too small.
fn glance() -> i64 {
    read(libc::CLOCK_BOOTTIME) - read(libc::CLOCK_MONOTONIC)
}

fn asleep() -> i64 {
    glance().max(glance()).max(glance())
}

#[allow(clippy::useless_conversion, reason = "the fields have 32 bits on some targets")]
fn read(clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec::default();
    // SAFETY: the pointer is to a `timespec`. These clocks exist on every supported kernel.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    i64::from(time.tv_sec) * 1_000_000_000 + i64::from(time.tv_nsec)
}
