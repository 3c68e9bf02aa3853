//! Trips first: what a box needs if frames queue up in front of it.
//!
//! The box keeps one queue for each [`Class`]. A [`Sorter`] says which one a frame belongs in, and
//! [`Turns`] which one to serve next. [`Queueing`] says how long a frame may have waited.

mod class;
mod sorter;
mod turns;

use core::time::Duration;

pub use self::class::Class;
pub use self::sorter::Sorter;
pub use self::turns::Turns;
use crate::Reason;
use crate::time::ms;

/// No frame is signed that has been in the box for this long, whatever the settings.
pub(crate) const LONGEST_WAIT: Duration = ms(1000);

/// Settings for a caller that has queues of its own, and passes each frame's time of arrival.
///
/// Beside applying these limits, the publisher and the subscriber then keep every call short for
/// the sake of a trip that may come next. Samples that have waited for a tree or a setup, and
/// answers to many streams, do not leave all at once: the caller must work them off with `catch_up` while `is_behind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Queueing {
    /// Any frame that has waited this long is dropped as [`Reason::TooOld`]: 1 s by default, which
    /// is also the most that a publisher allows.
    pub max_wait: Duration,
    /// A sample that has waited this long is dropped as [`Reason::Shed`]: 100 ms by default.
    pub shed_after: Duration,
}

impl Default for Queueing {
    fn default() -> Self {
        Self { max_wait: LONGEST_WAIT, shed_after: ms(100) }
    }
}

impl Queueing {
    /// The limits of a caller that has set none.
    pub(crate) fn without_shedding(max_wait: Duration) -> Self {
        Self { max_wait, shed_after: Duration::MAX }
    }

    /// How long a frame of this class may wait.
    pub fn patience(&self, class: Class) -> Duration {
        match class {
            Class::Sample => self.shed_after.min(self.max_wait),
            Class::Trip | Class::Bulk => self.max_wait,
        }
    }

    /// Why a frame that has waited for `age` must be dropped, if it must.
    pub fn lateness(&self, class: Class, age: Duration) -> Option<Reason> {
        // A trip that comes late can open a breaker after the fault has been cleared, and working
        // through late samples would only make those behind them late as well.
        let is_late = age >= self.patience(class);
        // Samples are shed long before this, unless the box has stood still.
        let is_backlog = class == Class::Sample && age < LONGEST_WAIT;
        is_late.then_some(if is_backlog { Reason::Shed } else { Reason::TooOld })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_samples_are_shed_and_anything_can_be_too_old() {
        let verdicts = |age| Class::ALL.map(|class| Queueing::default().lateness(class, ms(age)));
        assert_eq!(verdicts(99), [None; 3]);
        assert_eq!(verdicts(100), [None, Some(Reason::Shed), None]);
        assert_eq!(verdicts(1000), [Some(Reason::TooOld); 3]);
    }
}
