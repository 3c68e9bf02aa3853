//! Readers of values that several commands take.

use std::ops::RangeInclusive;

use clap::builder::{PossibleValue, PossibleValuesParser, RangedI64ValueParser, TypedValueParser};
use lomos_stream::Construction;
use lomos_stream::limits::MTU;

/// An MTU for a capture: any that the format allows.
pub fn capture_mtu() -> RangedI64ValueParser<u16> {
    within(*MTU.start() as u16..=*MTU.end() as u16)
}

/// A whole number in `range`.
pub fn within(range: RangeInclusive<u16>) -> RangedI64ValueParser<u16> {
    clap::value_parser!(u16).range(i64::from(*range.start())..=i64::from(*range.end()))
}

/// A construction by its name.
pub fn construction() -> impl TypedValueParser<Value = Construction> {
    let value = |it: &Construction| PossibleValue::new(it.name()).help(it.summary());
    PossibleValuesParser::new(Construction::ALL.iter().map(value)).try_map(|word| {
        let named = Construction::ALL.iter().find(|it| it.name().eq_ignore_ascii_case(&word));
        named.copied().ok_or("there is no such construction")
    })
}
