//! The results as a web page, CSV, JSON and text.

mod common;
mod data;
mod figures;
mod findings;
mod html;
mod tables;

pub use data::json;

use self::common::{by_delay, describe, interruptions, verdict};
use crate::run::{Entry, Results};
use crate::units::{duration, whole};

/// The name and the contents of each file of the output directory.
pub fn files(results: &Results) -> Vec<(&'static str, String)> {
    let again = [&results.by_length, &results.by_height, &results.wide_area];
    vec![
        ("schemes.csv", data::csv(&results.schemes, true)),
        ("by-length.csv", data::csv(again[0], false)),
        ("by-height.csv", data::csv(again[1], false)),
        ("wide-area.csv", data::csv(again[2], false)),
        ("round-trips.csv", data::round_trips(&results.schemes)),
        ("report.html", html::page(results)),
    ]
}

/// A summary for the terminal.
pub fn text(results: &Results) -> String {
    let line = |[name, sign, verify, bytes, delay, verdict]: [&str; 6]| {
        format!("\n{name:32} {sign:>9} {verify:>9} {bytes:>7} {delay:>9}  {verdict}")
    };
    let mut text = describe(&results.job) + "\n";
    text += &line(["Scheme", "Sign", "Verify", "Bytes", "Delay", "Budget"]);
    for entry @ Entry { about, job, cost } in by_delay(results) {
        let [sign, verify, delay] =
            [cost.sign.median, cost.verify.median, cost.delay(job)].map(duration);
        let bytes = whole(cost.bytes_per_message());
        text += &line([about.name, &sign, &verify, &bytes, &delay, &verdict(entry)]);
    }
    for (about, _) in &results.failures {
        text += &line([about.name, "", "", "", "", "not measured"]);
    }
    text.extend(interruptions(results).map(|caution| format!("\n\n{caution}")));
    text
}
