//! The results for programs. Sizes and times are plain integers, in the unit of the column's name.

use serde_json::{Map, Value, json};

use crate::run::{Entry, Results};

/// The version of the CSV and JSON columns.
const FORMAT: u32 = 1;

/// `alone` adds what is known only of a scheme that had a process to itself.
fn fields(entry: &Entry, alone: bool) -> Vec<(&'static str, Value)> {
    let Entry { about, job, cost } = entry;
    let whole = |value: f64| json!(value.round() as u64);
    let mut fields = vec![
        ("scheme", json!(about.id)),
        ("name", json!(about.name)),
        ("family", json!(about.family.name())),
        ("security_bits", json!(about.security_bits)),
        ("quantum_resistant", json!(about.quantum.name())),
        ("receiver_can_forge", json!(about.forgery.name())),
        ("message_bits", json!(job.message_bits)),
        ("receivers", json!(job.receivers)),
        ("tree_height", json!(job.height)),
        ("keygen_ns", whole(cost.keygen)),
        ("session_messages", json!(cost.session_messages)),
        ("sessions", json!(cost.offline_sign.samples)),
        ("offline_sign_median_ns", whole(cost.offline_sign.median)),
        ("offline_sign_p99_ns", whole(cost.offline_sign.p99)),
        ("offline_verify_median_ns", whole(cost.offline_verify.median)),
        ("offline_verify_p99_ns", whole(cost.offline_verify.p99)),
        ("messages", json!(cost.sign.samples)),
        ("sign_median_ns", whole(cost.sign.median)),
        ("sign_p99_ns", whole(cost.sign.p99)),
        ("verify_median_ns", whole(cost.verify.median)),
        ("verify_p99_ns", whole(cost.verify.p99)),
        ("sustained_per_second", whole(cost.sustained_rate())),
        ("cpu_per_message_ns", whole(cost.cpu_per_message)),
        ("tag_bytes", json!(cost.tag_bytes)),
        ("max_tag_bytes", json!(cost.max_tag_bytes)),
        ("announcement_bytes", json!(cost.announcement_bytes)),
        ("bytes_per_message", whole(cost.bytes_per_message())),
        ("sender_distributed_bytes", json!(cost.sender_distributed)),
        ("receiver_distributed_bytes", json!(cost.receiver_distributed)),
        ("sender_stored_bytes", json!(cost.sender_stored)),
        ("receiver_stored_bytes", json!(cost.receiver_stored)),
    ];
    if alone {
        let trip =
            |percent: usize| cost.round_trip.get(percent).map_or(Value::Null, |&ns| whole(ns));
        fields.extend([
            ("peak_memory_bytes", json!(cost.peak_memory)),
            ("round_trip_median_ns", trip(50)),
            ("round_trip_p99_ns", trip(99)),
            ("transmission_ns", whole(cost.transmission(job))),
            ("delay_ns", whole(cost.delay(job))),
            ("link_bits_per_second", whole(1e6 * cost.mbit(job))),
            ("meets_budget", json!(cost.misses(job).is_empty())),
            ("misses", json!(cost.misses(job).join(" "))),
        ]);
    }
    fields.push(("format", json!(FORMAT)));
    fields
}

/// A header and one line an entry, or nothing if there are no entries.
pub fn csv(entries: &[Entry], alone: bool) -> String {
    let cell = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) if text.contains([',', '"']) => {
            format!("\"{}\"", text.replace('"', "\"\""))
        }
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let mut text = String::new();
    for entry in entries {
        let (names, cells): (Vec<_>, Vec<_>) =
            fields(entry, alone).iter().map(|(name, value)| (*name, cell(value))).unzip();
        if text.is_empty() {
            text = names.join(",") + "\n";
        }
        text += &(cells.join(",") + "\n");
    }
    text
}

pub fn round_trips(entries: &[Entry]) -> String {
    let mut text = String::from("scheme,percentile,round_trip_ns\n");
    for entry in entries {
        for (percent, ns) in entry.cost.round_trip.iter().enumerate() {
            text += &format!("{},{percent},{ns:.0}\n", entry.about.id);
        }
    }
    text
}

/// The job, the hardware and the rows of `schemes.csv`, as one JSON document.
pub fn json(results: &Results) -> String {
    let object = |entry| fields(entry, true).into_iter().map(|(name, value)| (name.into(), value));
    let schemes: Vec<Map<_, _>> =
        results.schemes.iter().map(|each| object(each).collect()).collect();
    let failures =
        results.failures.iter().map(|(about, why)| json!({"scheme": about.id, "error": why}));
    let document = json!({
        "format": FORMAT,
        "hardware": super::common::hardware(),
        "job": results.job,
        "schemes": schemes,
        "failures": failures.collect::<Vec<_>>(),
        "tri_leaf_counts": results.counts,
    });
    format!("{document:#}")
}
