//! Telling that a stream on the wire is probably the one that a configuration means.

use lomos_goose::StreamId;

/// The most bytes in a row that a slip of the hand changes.
const SLIP: usize = 2;

/// How two identities that nearly match differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Likeness {
    /// Whether they could as well be two streams of one station, such as `gcb01` and `gcb02`. The
    /// least likeness is therefore the best match.
    pub is_doubtful: bool,
    /// What differs, in words.
    pub difference: &'static str,
}

impl Likeness {
    /// `None` if the two are the same, or far apart.
    pub fn between(listed: &StreamId, seen: &StreamId) -> Option<Self> {
        let certain = |difference| Some(Self { is_doubtful: false, difference });
        let doubtful = |difference| Some(Self { is_doubtful: true, difference });
        let same_destination = listed.destination() == seen.destination();
        let same_appid = listed.appid() == seen.appid();
        let [name, seen_name] = [listed, seen].map(StreamId::name);
        if listed.is_encrypted() || seen.is_encrypted() {
            let is_other_form = listed.kind() == seen.kind() && listed != seen && same_destination;
            return if is_other_form { doubtful("whether it is encrypted") } else { None };
        }
        if listed.kind() != seen.kind() {
            return if name == seen_name && !name.is_empty() { certain("its kind") } else { None };
        }
        if name.is_empty() {
            return if same_destination && !same_appid { doubtful("its IDCODE") } else { None };
        }
        let is_spelt_alike = name.trim_ascii().eq_ignore_ascii_case(seen_name.trim_ascii());
        match (same_destination, same_appid) {
            (true, true) if name == seen_name => None,
            (true, true) if is_spelt_alike => certain("the capitals or spaces of its name"),
            (true, true) if is_a_slip_apart(name, seen_name) => doubtful("its name"),
            (true, false) if is_spelt_alike => certain("its APPID"),
            (false, true) if is_spelt_alike => certain("its destination"),
            (false, false) if is_spelt_alike => doubtful("its destination and APPID"),
            _ => None,
        }
    }
}

/// Whether the names differ in one place only, and there by little.
fn is_a_slip_apart(first: &[u8], second: &[u8]) -> bool {
    let is_same = |(a, b): &(&u8, &u8)| a.eq_ignore_ascii_case(b);
    let start = first.iter().zip(second).take_while(is_same).count();
    let end =
        first[start..].iter().rev().zip(second[start..].iter().rev()).take_while(is_same).count();
    first.len().max(second.len()) - start - end <= SLIP
}

#[cfg(test)]
mod tests {
    use lomos_goose::{Destination, Kind};

    use super::*;

    #[test]
    fn a_slip_in_one_part_of_the_identity_is_a_likeness_and_another_stream_is_none() {
        let stream = |mac, appid, name: &str| {
            StreamId::new(Kind::Goose, Destination::Mac([mac; 6]), appid, name.as_bytes()).unwrap()
        };
        let compare = |mac, appid, name| {
            let likeness =
                Likeness::between(&stream(1, 1, "P1/LLN0$GO$Trip"), &stream(mac, appid, name));
            likeness.map(|it| it.is_doubtful)
        };
        for (mac, appid, name, expected) in [
            (1, 1, "P1/LLN0$GO$trip", Some(false)),
            (1, 1, "P1/LLN0$GO$Trip ", Some(false)),
            (1, 2, "P1/LLN0$GO$Trip", Some(false)),
            (2, 1, "P1/LLN0$GO$Trip", Some(false)),
            (1, 1, "P1/LLN0$GO$Tirp", Some(true)),
            (1, 1, "P1/LLN$GO$Trip", Some(true)),
            (1, 1, "P1/LLN0$GO$Trip", None),
            (1, 1, "P1/LLN0$GO$Close", None),
            (2, 2, "P2/LLN0$GO$Trip", None),
            (1, 1, "", None),
        ] {
            assert_eq!(compare(mac, appid, name), expected, "{mac} {appid} {name}");
        }
    }
}
