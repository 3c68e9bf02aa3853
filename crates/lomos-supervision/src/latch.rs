//! Keeping an alarm from flapping. It comes at once, and goes only when its cause has stayed away.

use std::time::Duration;

use lomos_stream::Instant;

use crate::Fault;

/// How long the cause must stay away: longer than one stray frame makes a stream look healthy.
const LEAST_HOLD: Duration = Duration::from_secs(3);
/// An alarm that comes back within this time is held twice as long as before, up to this time.
const MEMORY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Latch {
    held: Option<Held>,
    /// The last alarm that cleared: its name, when, and after what hold.
    cleared: Option<(&'static str, Instant, Duration)>,
}

struct Held {
    fault: Fault,
    last_found: Instant,
    hold: Duration,
    /// Since when reviews have found another cause.
    differs_since: Option<Instant>,
}

impl Latch {
    pub(crate) fn fault(&self) -> Option<&Fault> {
        self.held.as_ref().map(|held| &held.fault)
    }

    /// Takes what a review has found. Another cause must last for `settling` to replace the first.
    pub(crate) fn update(&mut self, found: Option<Fault>, settling: Duration, now: Instant) {
        let Some(fault) = found else {
            if let Some(held) = self.held.take_if(|held| now - held.last_found >= held.hold) {
                self.cleared = Some((held.fault.name, now, held.hold));
            }
            return;
        };
        if let Some(held) = self.held.as_mut().filter(|held| held.fault.name != fault.name)
            && now - *held.differs_since.get_or_insert(now) < settling
        {
            held.last_found = now;
            return;
        }
        let hold = match (&self.held, self.cleared) {
            (Some(held), _) => held.hold,
            (None, Some((name, at, hold))) if name == fault.name && now - at < MEMORY => {
                (2 * hold).min(MEMORY)
            }
            (None, _) => LEAST_HOLD,
        };
        self.held = Some(Held { fault, last_found: now, hold, differs_since: None });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_that_keeps_coming_back_ends_up_as_one_alarm() {
        let mut latch = Latch::default();
        let mut changes = Vec::new();
        for second in 0..300 {
            let was_raised = latch.fault().is_some();
            let is_found = second % 10 == 0 && second < 200;
            let fault = is_found.then(|| Fault { name: Fault::SILENT, message: String::new() });
            latch.update(
                fault,
                Duration::ZERO,
                Instant::from_nanos(0) + Duration::from_secs(second),
            );
            changes.extend((latch.fault().is_some() != was_raised).then_some(second));
        }
        assert_eq!(changes, [0, 3, 10, 16, 20, 202]);
    }
}
