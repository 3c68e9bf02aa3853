//! The values of a GOOSE message, for people to read. No verdict depends on this.
//!
//! They are the `Data` of MMS (ISO 9506) in BER. Whatever cannot be read is shown in hexadecimal,
//! and every text is printable ASCII.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, UNIX_EPOCH};

/// Deeper structures are shown in hexadecimal. Real data sets have at most five levels.
const MAX_DEPTH: usize = 8;
const ARRAY: u8 = 0xA1;
const STRUCTURE: u8 = 0xA2;

/// One simple value of a data set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    /// Its place, counted from 1. `3.2` is the second member of the third entry.
    pub entry: String,
    /// What it is, such as `true` or `49.98`.
    pub text: String,
}

/// An entry that differs between two messages. It has `None` in a message that lacks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change<'a> {
    /// As in [`Value::entry`].
    pub entry: &'a str,
    /// Its earlier text.
    pub from: Option<&'a str>,
    /// Its later text.
    pub to: Option<&'a str>,
}

/// The simple values in the contents of allData, in their order.
pub fn read(all_data: &[u8]) -> Vec<Value> {
    let mut values = Vec::new();
    walk(all_data, "", MAX_DEPTH, &mut values);
    values
}

/// The entries that differ, in the later message's order, and then those that it lacks.
pub fn changes<'a>(earlier: &'a [Value], later: &'a [Value]) -> Vec<Change<'a>> {
    let old: HashMap<_, _> = earlier.iter().map(|value| (&value.entry, &value.text[..])).collect();
    let kept: HashSet<_> = later.iter().map(|value| &value.entry).collect();
    let present = later.iter().map(|Value { entry, text }| Change {
        entry,
        from: old.get(entry).copied(),
        to: Some(text),
    });
    let gone = earlier.iter().filter(|value| !kept.contains(&value.entry));
    let gone = gone.map(|Value { entry, text }| Change { entry, from: Some(text), to: None });
    present.filter(|change| change.from != change.to).chain(gone).collect()
}

fn walk(mut bytes: &[u8], parent: &str, depth: usize, values: &mut Vec<Value>) {
    let mut number = 0;
    while !bytes.is_empty() {
        number += 1;
        let entry = format!("{parent}{number}");
        let Some((tag, contents, rest)) = element(bytes) else {
            return values.push(Value { entry, text: hex(bytes) });
        };
        match tag {
            ARRAY | STRUCTURE if depth > 0 => walk(contents, &(entry + "."), depth - 1, values),
            _ => values.push(Value {
                entry,
                text: simple(tag, contents).unwrap_or_else(|| hex(contents)),
            }),
        }
        bytes = rest;
    }
}

/// The tag and contents of the first element, and what follows it.
fn element(bytes: &[u8]) -> Option<(u8, &[u8], &[u8])> {
    let (&[tag, first], rest) = bytes.split_first_chunk()?;
    let (len, rest) = match first {
        ..=0x7F => (first.into(), rest),
        0x81..=0x84 => {
            let (digits, rest) = rest.split_at_checked(usize::from(first & 0x7F))?;
            (usize::try_from(unsigned(digits)).ok()?, rest)
        }
        _ => return None,
    };
    let (contents, rest) = rest.split_at_checked(len)?;
    Some((tag, contents, rest))
}

fn simple(tag: u8, contents: &[u8]) -> Option<String> {
    let is_number = (1..=9).contains(&contents.len());
    Some(match (tag, contents) {
        (0x83, &[flag]) => (flag != 0).to_string(),
        (0x84, &[unused @ ..8, ref bytes @ ..]) => {
            let bits: String = bytes.iter().map(|byte| format!("{byte:08b}")).collect();
            format!("0b{}", &bits[..bits.len().checked_sub(unused.into())?])
        }
        (0x85, _) if is_number => {
            let padding = 128 - 8 * contents.len();
            ((unsigned(contents) as i128) << padding >> padding).to_string()
        }
        (0x86, _) if is_number => unsigned(contents).to_string(),
        // A floating-point number starts with the width of its exponent.
        (0x87, [8, bytes @ ..]) => format!("{:?}", f32::from_be_bytes(bytes.try_into().ok()?)),
        (0x87, [11, bytes @ ..]) => format!("{:?}", f64::from_be_bytes(bytes.try_into().ok()?)),
        (0x8A | 0x90, text) => format!("\"{}\"", text.escape_ascii()),
        // Seconds, 24 bits of a fraction, and the clock's quality.
        (0x91, &[ref time @ .., quality]) if time.len() == 7 => {
            let nanos = (unsigned(time) * 1_000_000_000) >> 24;
            let time =
                humantime::format_rfc3339_micros(UNIX_EPOCH + Duration::from_nanos(nanos as u64));
            format!("{time}/{quality:02x}")
        }
        _ => return None,
    })
}

/// Of at most 16 bytes.
fn unsigned(bytes: &[u8]) -> u128 {
    bytes.iter().fold(0, |value, &byte| value << 8 | u128::from(byte))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold("0x".to_owned(), |text, byte| text + &format!("{byte:02x}"))
}

#[cfg(test)]
mod tests {
    use lomos_testkit::unhex;

    use super::*;

    fn shown(hex: &str) -> String {
        let values = read(&unhex(&hex.replace(' ', "")));
        values
            .iter()
            .map(|value| format!("{}={}", value.entry, value.text))
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn each_kind_of_value_has_its_text() {
        assert_eq!(
            shown("8301ff 830100 840206 80 8403 03 0008"),
            "1=true 2=false 3=0b10 4=0b0000000000001"
        );
        assert_eq!(shown("8502ff38 860500ffffffff 8705084247eb85"), "1=-200 2=4294967295 3=49.98");
        assert_eq!(shown("8a033d1b22 8902abcd"), r#"1="=\x1b\"" 2=0xabcd"#);
        assert_eq!(shown("9108 6553f100 800000 0a"), "1=2023-11-14T22:13:20.500000Z/0a");
    }

    #[test]
    fn structures_are_numbered_and_damage_is_shown_as_it_is() {
        assert_eq!(
            shown("830100 a2810b 830101 a106 850101 850102 8305ff"),
            "1=false 2.1=true 2.2.1=1 2.2.2=2 3=0x8305ff"
        );
        assert_eq!(shown("8300 840107 8700"), "1=0x 2=0x07 3=0x");
    }

    #[test]
    fn changes_are_the_entries_that_differ_come_or_go() {
        let earlier = read(&unhex("830100850107850101"));
        let later = read(&unhex("830101850107a203850101"));
        let changes = changes(&earlier, &later).into_iter().map(|it| (it.entry, it.from, it.to));
        let expected =
            [("1", Some("false"), Some("true")), ("3.1", None, Some("1")), ("3", Some("1"), None)];
        assert!(changes.eq(expected));
    }
}
