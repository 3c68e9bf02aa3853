//! Sizes a stream's setups from the rate at which it spends them.

use core::time::Duration;

use lomos_goose::Kind;

use crate::construction::{Profile, Shape};
use crate::time::{micros, ms};
use crate::{Instant, Signing};

/// A rate that is measured over less than this says little.
const SHORTEST_MEASUREMENT: Duration = ms(20);

pub(super) struct Sizer {
    kind: Kind,
    pub(super) profile: Profile,
    size: u8,
    /// The start of a measurement, and the digests signed since.
    measurement: Option<(Instant, u64)>,
}

impl Sizer {
    pub(super) fn new(kind: Kind) -> Self {
        let profile = Profile::of(kind);
        Self { kind, profile, size: profile.least_size, measurement: None }
    }

    pub(super) fn count_digest(&mut self, now: Instant) {
        self.measurement.get_or_insert((now, 0)).1 += 1;
    }

    /// Takes the rate since the last measurement into account, if it has been long enough.
    pub(super) fn measure(&mut self, now: Instant) {
        if let Some((start, digests)) = self.measurement
            && now - start >= SHORTEST_MEASUREMENT
        {
            let needed =
                digests.saturating_mul(micros(self.profile.duration)) / micros(now - start);
            self.size = self.profile.size_for(needed);
            self.measurement = Some((now, 0));
        }
    }

    /// The shape of the next setup.
    pub(super) fn shape(&self, signing: Signing) -> Shape {
        let has_short_messages = signing.has_short_messages(self.kind);
        Shape::new(signing.construction, &self.profile, self.size, has_short_messages)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::at;

    #[test]
    fn a_setup_grows_and_shrinks_to_last_four_seconds_of_phasors() {
        let mut sizer = Sizer::new(Kind::Synchrophasor);
        (0..50).for_each(|_| sizer.count_digest(at(0)));
        sizer.measure(at(19));
        assert_eq!(sizer.size, 5);
        sizer.measure(at(1000));
        assert_eq!(sizer.size, 8);
        sizer.measure(at(2000));
        assert_eq!(sizer.size, 5);
    }
}
