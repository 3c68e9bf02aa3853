//! The report's charts.

use crate::chart::{self, Axis, Bar, Scale, Series};
use crate::measure::Measurement;
use crate::run::{Entry, Results};
use crate::scheme::Family;
use crate::units::{duration, whole};

/// The order of styles, so that a scheme looks the same in all four of the paper's figures.
const DRAWN: [&str; 9] = [
    "tri-leaf-16",
    "tri-leaf-32",
    "winternitz",
    "ecdsa-p256-tokens",
    "dsa-3072-tokens",
    "rsa-3072-trapdoor",
    "hmac-per-destination",
    "hash-list",
    "lamport-tree",
];

pub const FAMILIES: [(Family, usize); 4] =
    [(Family::Lomos, 0), (Family::HashBased, 2), (Family::Signature, 3), (Family::Mac, 5)];

fn time_axis(title: &str) -> Axis<'_> {
    let label = |ns| duration(ns).replace(".00 ", " ").replace(".0 ", " ");
    Axis { title, scale: Scale::Log(10.0), label }
}

fn count_axis(title: &str, base: f64) -> Axis<'_> {
    Axis { title, scale: Scale::Log(base), label: whole }
}

fn bars(results: &Results, axis: Axis<'_>, of: fn(&Entry) -> f64, limit: Option<f64>) -> String {
    let bar = |entry: &Entry| Bar {
        name: entry.about.name.into(),
        value: of(entry),
        label: (axis.label)(of(entry)),
        style: FAMILIES.iter().find(|(family, _)| *family == entry.about.family).map_or(0, |f| f.1),
        limit,
    };
    let mut bars: Vec<Bar> = results.schemes.iter().map(bar).collect();
    bars.sort_by(|a, b| a.value.total_cmp(&b.value));
    chart::bars(axis.title, axis, &bars)
}

pub fn delays(results: &Results) -> String {
    let axis = time_axis("Signing, transmission and verifying; the black line is the budget");
    bars(results, axis, |entry| entry.cost.delay(&entry.job), Some(1e3 * results.job.budget_us))
}

pub fn sizes(results: &Results) -> String {
    let axis = count_axis("Bytes added to each message", 10.0);
    bars(results, axis, |entry| entry.cost.bytes_per_message(), None)
}

/// A line through each scheme's entries in `swept`. One that has none there is level at its value
/// under the user's job.
fn series(
    results: &Results,
    swept: &[Entry],
    x: fn(&Entry) -> f64,
    ends: [f64; 2],
    y: impl Fn(&Measurement) -> Option<f64>,
    drawn: usize,
) -> Vec<Series> {
    let line = |(style, &id): (usize, &&str)| {
        let whole_run = results.schemes.iter().find(|entry| entry.about.id == id)?;
        let level = y(&whole_run.cost)?;
        let own = swept.iter().filter(|entry| entry.about.id == id);
        let mut points: Vec<_> =
            own.filter_map(|entry| Some([x(entry), y(&entry.cost)?])).collect();
        if points.is_empty() {
            points = ends.map(|end| [end, level]).into();
        }
        Some(Series { name: whole_run.about.name.into(), style, points })
    };
    DRAWN[..drawn].iter().enumerate().filter_map(line).collect()
}

/// Figure 6. A setup of DSA, ECDSA or RSA is one token.
pub fn setup_time(results: &Results) -> String {
    let leaves = |entry: &Entry| f64::from(1 << entry.job.height.unwrap_or(0));
    let time = |cost: &Measurement| match cost.announcement_bytes {
        0 => cost.setup_rate().map(|rate| 1e9 / rate),
        _ => Some(cost.offline_sign.median),
    };
    let lines = series(results, &results.by_height, leaves, [16.0, 65536.0], time, 6);
    let axes =
        [count_axis("Leaves or slots in the tree", 4.0), time_axis("One setup, or one token")];
    chart::lines("Setup time", axes, &lines)
}

fn by_length(results: &Results, y: impl Fn(&Measurement) -> Option<f64>) -> Vec<Series> {
    let bits = |entry: &Entry| entry.job.message_bits as f64;
    series(results, &results.by_length, bits, [1.0, 512.0], y, DRAWN.len())
}

/// Figure 7.
pub fn setup_rate(results: &Results) -> String {
    let mut lines = by_length(results, Measurement::setup_rate);
    let points = vec![[1.0, 4000.0], [512.0, 4000.0]];
    lines.push(Series { name: "Sampled Values at 4,000 a second".into(), style: 14, points });
    let axes = [count_axis("Message bits", 2.0), count_axis("Messages a second", 10.0)];
    chart::lines("Rate that Setup allows", axes, &lines)
}

/// Figures 8 and 9.
pub fn online(results: &Results, title: &str, of: fn(&Measurement) -> f64) -> String {
    let lines = by_length(results, |cost| Some(of(cost)));
    chart::lines(title, [count_axis("Message bits", 2.0), time_axis(title)], &lines)
}

/// The cumulative distributions of one family's round trips.
pub fn round_trips(results: &Results, family: Family) -> Option<String> {
    let members = results.schemes.iter().filter(|entry| entry.about.family == family);
    let line = |(style, entry): (usize, &Entry)| {
        let points = entry.cost.round_trip.iter().zip(0..).map(|(&ns, at)| [ns, f64::from(at)]);
        Series { name: entry.about.name.into(), style, points: points.collect() }
    };
    let lines: Vec<Series> = members.enumerate().map(line).collect();
    let share = Axis {
        title: "Share that took no longer",
        scale: Scale::Percent,
        label: |p| format!("{p}%"),
    };
    (!lines.is_empty())
        .then(|| chart::lines("Round trips", [time_axis("Round trip"), share], &lines))
}
