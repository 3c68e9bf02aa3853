//! Quantities and addresses as people type them. The command line shares these.

use std::time::Duration;

use lomos_goose::Destination;

/// Reads a time such as `500ms`, `1.5 s`, `2h` or `1h30m`. A bare number is refused.
pub fn duration(text: &str) -> Result<Duration, String> {
    const UNITS: &[(&[&str], f64)] = &[
        (&["us", "µs"], 1e3),
        (&["ms"], 1e6),
        (&["s", "sec", "secs", "second", "seconds"], 1e9),
        (&["m", "min", "mins", "minute", "minutes"], 60e9),
        (&["h", "hr", "hrs", "hour", "hours"], 3600e9),
        (&["d", "day", "days"], 86_400e9),
    ];
    let mut total = 0u64;
    let mut rest = text.trim();
    loop {
        let number = rest.find(char::is_alphabetic).unwrap_or(rest.len());
        let end =
            rest[number..].find(|c: char| c.is_ascii_digit()).map_or(rest.len(), |at| number + at);
        let part = quantity(&rest[..end], UNITS).and_then(|part| total.checked_add(part));
        total = part.ok_or("write a time with its unit, such as \"500ms\", \"1s\" or \"24h\"")?;
        rest = &rest[end..];
        if rest.is_empty() {
            return Ok(Duration::from_nanos(total));
        }
    }
}

/// Reads a size in bytes, such as `64MB` or `1 GiB`.
pub fn size(text: &str) -> Result<u64, String> {
    const UNITS: &[(&[&str], f64)] = &[
        (&["", "b"], 1.0),
        (&["k", "kb"], 1e3),
        (&["m", "mb"], 1e6),
        (&["g", "gb"], 1e9),
        (&["kib"], 1024.0),
        (&["mib"], 1_048_576.0),
        (&["gib"], 1_073_741_824.0),
    ];
    quantity(text, UNITS).ok_or_else(|| "write a size such as \"64MB\" or \"1GiB\"".into())
}

/// Reads a link speed in bits a second, such as `100Mbit/s` or `1G`. A bare number is in Mbit/s.
pub fn speed(text: &str) -> Result<u64, String> {
    const UNITS: &[(&[&str], f64)] = &[
        (&["k", "kbit", "kbit/s", "kb/s", "kbps"], 1e3),
        (&["", "m", "mbit", "mbit/s", "mb/s", "mbps"], 1e6),
        (&["g", "gbit", "gbit/s", "gb/s", "gbps"], 1e9),
    ];
    let speed = quantity(text, UNITS).filter(|&speed| speed > 0);
    speed.ok_or_else(|| "write a speed such as \"100Mbit/s\" or \"1Gbit/s\"".into())
}

/// Reads a MAC address with hyphens, colons, dots, spaces or nothing between its groups.
pub fn mac(text: &str) -> Result<[u8; 6], String> {
    let text = text.trim();
    let text = hex_digits(text).unwrap_or(text);
    let groups: Vec<&str> = text.split(['-', ':', '.', ' ', '\u{2010}', '\u{2011}', '–']).collect();
    Destination::parse_mac(&groups)
        .ok_or_else(|| "write a MAC address as six bytes, such as \"01-0C-CD-01-00-01\"".into())
}

/// The digits of a number that is marked as hexadecimal: `0x3001`, `16#3001` or `3001h`.
pub(crate) fn hex_digits(text: &str) -> Option<&str> {
    let prefixed = ["0x", "0X", "16#"].iter().find_map(|prefix| text.strip_prefix(prefix));
    prefixed.or_else(|| text.strip_suffix(['h', 'H']))
}

fn quantity(text: &str, units: &[(&[&str], f64)]) -> Option<u64> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_lowercase();
    let (_, scale) = units.iter().find(|(names, _)| names.contains(&unit.as_str()))?;
    let value = number.trim().parse::<f64>().ok()? * scale;
    (0.0..1e19).contains(&value).then(|| value.round() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_need_a_unit_and_may_have_several_parts() {
        for (text, millis) in [("250ms", 250), (" 1.5 S", 1500), ("1h 30min", 5_400_000)] {
            assert_eq!(duration(text), Ok(Duration::from_millis(millis)));
        }
        for text in ["", "5", "1h30", "-1s", "s", "1,5s", "1e9s", "inf s", "99999999999d"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn sizes_and_speeds_have_their_usual_units() {
        assert_eq!(["64MB", "2 KiB", "7"].map(size), [Ok(64_000_000), Ok(2048), Ok(7)]);
        assert_eq!(["100", "0.1 Gbit/s", "100Mbps"].map(speed), [(); 3].map(|()| Ok(100_000_000)));
        assert!(speed("0").is_err());
    }

    #[test]
    fn a_mac_reads_in_every_usual_spelling() {
        for text in [
            "01-0C-CD-01-00-0A",
            "01:0c:cd:01:00:0a",
            "1:c:cd:1:0:a",
            "010c.cd01.000a",
            "010ccd-01000a",
            "010CCD01000A",
            " 01 0C CD 01 00 0A ",
        ] {
            assert_eq!(mac(text), Ok([1, 0x0c, 0xcd, 1, 0, 0x0a]), "{text}");
        }
        for text in [
            "",
            "01-0C-CD-01-00",
            "01-0C-CD-01-00-0G",
            "10.0.0.1",
            "101-0C-CD-01-00-0A",
            "+1-0C-CD-01-00-0A",
        ] {
            assert!(mac(text).is_err(), "{text}");
        }
    }
}
