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
    let value = |it: &Construction| PossibleValue::new(it.name()).help(summary(*it));
    PossibleValuesParser::new(Construction::ALL.iter().map(value)).try_map(|word| {
        let named = Construction::ALL.iter().find(|it| it.name().eq_ignore_ascii_case(&word));
        named.copied().ok_or("there is no such construction")
    })
}

fn summary(construction: Construction) -> Option<&'static str> {
    Some(match construction {
        Construction::Auto => "Tri-leaf for GOOSE retransmissions, Winternitz for the rest",
        Construction::TriLeaf => "The paper's scheme alone",
        Construction::Winternitz => "Winternitz for every frame",
        Construction::Fast => "Winternitz over BLAKE3, for the least CPU (format 2)",
        Construction::Compact => "Ed25519 from tokens, for the fewest bytes (format 2)",
        _ => return None,
    })
}
