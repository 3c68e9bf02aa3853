//! The results as a web page, CSV, JSON and text.

mod data;
mod figures;
mod findings;
mod html;
mod tables;

pub use data::json;

use crate::Job;
use crate::run::{Entry, Results};
use crate::units::{duration, number, whole};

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

/// A caution, if the box was too busy for the results to be fair.
fn interruptions(results: &Results) -> Option<String> {
    let count = results.schemes.iter().filter(|entry| entry.cost.was_interrupted).count();
    (count > 0).then(|| {
        format!(
            "Other programs took the core from {count} of the schemes, which lengthens their delay \
             and lowers their rate. Run again on an idle box."
        )
    })
}

fn describe(job: &Job) -> String {
    let plain = |value: f64| if value.fract() == 0.0 { whole(value) } else { number(value) };
    let length = match job.message_bits % 8 {
        0 => format!("{}-byte", job.message_bytes()),
        _ => format!("{}-bit", job.message_bits),
    };
    format!(
        "{length} messages, {} a second, to {} receiver{} over {} Mbit/s, within {}.",
        plain(job.rate),
        job.receivers,
        if job.receivers == 1 { "" } else { "s" },
        plain(job.link_mbit),
        duration(1e3 * job.budget_us)
    )
}

fn by_delay(results: &Results) -> Vec<&Entry> {
    let mut entries: Vec<&Entry> = results.schemes.iter().collect();
    entries.sort_by(|a, b| a.cost.delay(&a.job).total_cmp(&b.cost.delay(&b.job)));
    entries
}

fn verdict(entry: &Entry) -> String {
    match &entry.cost.misses(&entry.job)[..] {
        [] => "meets".into(),
        misses => format!("misses {}", misses.join(", ")),
    }
}

fn hardware() -> String {
    let path = lomos_hash::Kernel::current().path().name();
    format!("{}, hash path {path}, {}", lomos_meter::cpu_name(), openssl::version::version())
}
