//! The ranges that a bridge's file and its command line share.

use std::ops::RangeInclusive;

use lomos_stream::limits::{MAX_DELAY, MTU};

/// The usual limit of jumbo frames on switches and network cards.
const JUMBO_MTU: u16 = 9216;

/// The MTUs of a bridge's network. A capture is bound by no hardware, and may have any in [`MTU`].
pub const BRIDGE_MTU: RangeInclusive<u16> = *MTU.start() as u16..=JUMBO_MTU;

/// What to tell someone whose `max-delay` lies outside [`MAX_DELAY`].
pub fn max_delay_advice() -> String {
    format!("write a time from {:?} to {:?}", MAX_DELAY.start(), MAX_DELAY.end())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_range_of_max_delay_is_given_as_one_would_type_it() {
        assert_eq!(super::max_delay_advice(), "write a time from 10ms to 60s");
    }
}
