//! Counters, times and rates as reports word them.

use lomos_goose::{Flaw, Ports};
pub use lomos_program::text::*;

/// Which field of a frame made it malformed.
pub fn flaw(frame: &[u8], ports: &Ports) -> String {
    let in_proof = "its proof or extension is cut short, or has an unknown form";
    Flaw::of(frame, ports).map_or(in_proof.into(), |flaw| flaw.to_string())
}

/// " (also MU02)" for the `other_names` of `stream`, each without the start that the two share.
pub fn also_named(stream: &str, other_names: &[String]) -> String {
    let shared = stream.match_indices('/').nth(2).map_or("", |(at, _)| &stream[..=at]);
    let short = other_names.iter().map(|other| other.strip_prefix(shared).unwrap_or(other));
    match other_names {
        [] => String::new(),
        _ => format!(" (also {})", Vec::from_iter(short).join(", ")),
    }
}

/// The message that follows a gap, by its counters: "stNum 3 sqNum 7", "smpCnt 13".
pub fn place_of_gap(st_num: Option<u64>, sq_num: Option<u64>, smp_cnt: Option<u16>) -> String {
    match (st_num.zip(sq_num), smp_cnt) {
        (Some((st_num, sq_num)), _) => format!("stNum {st_num} sqNum {sq_num}"),
        (None, Some(smp_cnt)) => format!("smpCnt {smp_cnt}"),
        (None, None) => "a message".into(),
    }
}

/// A time since 1970, as in "2024-05-01T12:00:00.000Z".
#[cfg(target_os = "linux")]
pub fn utc(time: std::time::Duration) -> String {
    humantime::format_rfc3339_millis(std::time::UNIX_EPOCH + time).to_string()
}

/// "8.3 kbit/s", "35.1 Mbit/s".
pub fn bit_rate(bits_per_second: f64) -> String {
    match bits_per_second {
        ..1e6 => format!("{:.1} kbit/s", bits_per_second / 1e3),
        _ => format!("{:.1} Mbit/s", bits_per_second / 1e6),
    }
}
