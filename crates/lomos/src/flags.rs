//! Readers of values that several commands take.

use std::ops::RangeInclusive;

use clap::builder::RangedI64ValueParser;
use lomos_stream::limits::MTU;

/// An MTU for a capture: any that the format allows.
pub fn capture_mtu() -> RangedI64ValueParser<u16> {
    within(*MTU.start() as u16..=*MTU.end() as u16)
}

/// A whole number in `range`.
pub fn within(range: RangeInclusive<u16>) -> RangedI64ValueParser<u16> {
    clap::value_parser!(u16).range(i64::from(*range.start())..=i64::from(*range.end()))
}
