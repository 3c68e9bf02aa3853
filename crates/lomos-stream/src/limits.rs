//! The ranges that settings must lie in, for programs that check them as they are typed.

use core::ops::RangeInclusive;
use core::time::Duration;

/// The most streams that one publisher or one subscriber handles.
pub const MAX_STREAMS: usize = 8192;

/// The range of [`Network::mtu`](crate::Network::mtu) and
/// [`Network::path_mtu`](crate::Network::path_mtu). The least is the size that every IPv4 host must
/// take, and the longest record still fits in the fragments that the format allows.
pub const MTU: RangeInclusive<usize> = 576..=16384;

/// The range of [`SubscriberConfig::max_delay`](crate::SubscriberConfig::max_delay), which counts in
/// whole milliseconds.
pub const MAX_DELAY: RangeInclusive<Duration> = Duration::from_millis(10)..=Duration::from_secs(60);

/// Whether `max_delay` lies in [`MAX_DELAY`], once any part of a millisecond is left out.
pub fn is_valid_max_delay(max_delay: Duration) -> bool {
    let least = MAX_DELAY.start().as_millis();
    let most = MAX_DELAY.end().as_millis();
    (least..=most).contains(&max_delay.as_millis())
}
