//! Sizes a stream's setups from the rate at which it spends them.

use core::time::Duration;

use lomos_goose::Kind;

use crate::construction::{Profile, Shape};
use crate::time::{micros, ms};
use crate::{Construction, Instant, Signing};

/// A rate that is measured over less than this says little.
const SHORTEST_MEASUREMENT: Duration = ms(20);

pub(super) struct Sizer {
    construction: Construction,
    has_short_messages: bool,
    pub(super) profile: Profile,
    size: u8,
    /// The start of a measurement, and the digests signed since.
    measurement: Option<(Instant, u64)>,
}

impl Sizer {
    pub(super) fn new(kind: Kind, signing: Signing) -> Self {
        let construction = signing.construction;
        let has_short_messages = signing.has_short_messages(kind);
        let profile = Profile::of(kind, construction);
        Self {
            construction,
            has_short_messages,
            profile,
            size: profile.least_size,
            measurement: None,
        }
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
            let greatest = self.size.saturating_add(self.profile.greatest_rise);
            self.size = self.profile.size_for(needed).min(greatest);
            self.measurement = Some((now, 0));
        }
    }

    /// The shape of the next setup.
    pub(super) fn shape(&self) -> Shape {
        Shape::new(self.construction, &self.profile, self.size, self.has_short_messages)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::at;

    #[test]
    fn a_setup_grows_and_shrinks_to_last_four_seconds_of_phasors() {
        let mut sizer = Sizer::new(Kind::Synchrophasor, Signing::default());
        (0..50).for_each(|_| sizer.count_digest(at(0)));
        sizer.measure(at(19));
        assert_eq!(sizer.size, 5);
        sizer.measure(at(1000));
        assert_eq!(sizer.size, 8);
        sizer.measure(at(2000));
        assert_eq!(sizer.size, 5);
    }

    #[test]
    fn a_compact_setup_of_samples_only_doubles() {
        let signing = Signing { construction: Construction::Compact, ..Signing::default() };
        let mut sizer = Sizer::new(Kind::Sv, signing);
        let sizes = [0, 1, 2, 3, 4].map(|second| {
            (0..4800).for_each(|_| sizer.count_digest(at(1000 * second)));
            sizer.measure(at(1000 * (second + 1)));
            sizer.size
        });
        assert_eq!(sizes, [10, 11, 12, 13, 13]);
    }
}
