//! The report's tables.

use super::common::{by_delay, verdict};
use crate::measure::Spread;
use crate::run::{Entry, Results};
use crate::scheme::Family;
use crate::units::{duration, escape, number, whole};
use crate::wide_area;

/// A row's class and its cells.
type Row = (&'static str, Vec<String>);

/// A heading that starts with `<` marks a column of words, not numbers.
fn table(headings: &[&str], rows: impl IntoIterator<Item = Row>) -> String {
    let cell = |tag: &str, heading: &str, text: &str| {
        let class = if heading.starts_with('<') { " class=\"words\"" } else { "" };
        format!("<{tag}{class}>{}</{tag}>", escape(text))
    };
    let head: String = headings.iter().map(|h| cell("th", h, h.trim_start_matches('<'))).collect();
    let mut html = format!("<div class=\"scroll\"><table><thead><tr>{head}</tr></thead><tbody>\n");
    for (class, cells) in rows {
        let cells: String =
            headings.iter().zip(&cells).map(|(h, text)| cell("td", h, text)).collect();
        html += &format!("<tr class=\"{class}\">{cells}</tr>\n");
    }
    html + "</tbody></table></div>\n"
}

fn row(entry: &Entry, cells: impl IntoIterator<Item = String>) -> Row {
    let class = if entry.about.family == Family::Lomos { "ours" } else { "" };
    (class, [entry.about.name.into()].into_iter().chain(cells).collect())
}

fn count(value: usize) -> String {
    whole(value as f64)
}

fn spread(spread: Spread) -> String {
    match spread.samples {
        0 => "none".into(),
        _ => format!("{} / {}", duration(spread.median), duration(spread.p99)),
    }
}

pub fn budget(results: &Results) -> String {
    let headings = [
        "<Scheme",
        "<Budget",
        "Delay",
        "Messages a second",
        "Mbit/s",
        "Security, bits",
        "<A receiver can forge",
        "<Quantum resistant",
        "<What it gives up",
    ];
    let rows = by_delay(results).into_iter().map(|entry @ Entry { about, job, cost }| {
        let (class, cells) = row(
            entry,
            [
                verdict(entry),
                duration(cost.delay(job)),
                whole(cost.sustained_rate()),
                number(cost.mbit(job)),
                about.security_bits.to_string(),
                about.forgery.name().into(),
                about.quantum.name().into(),
                about.drawback.into(),
            ],
        );
        let missed = if class.is_empty() { "misses" } else { "ours misses" };
        (if cost.misses(job).is_empty() { class } else { missed }, cells)
    });
    table(&headings, rows)
}

pub fn times(results: &Results) -> String {
    let headings = [
        "<Scheme",
        "Key generation",
        "Messages a session",
        "Offline signing",
        "Offline verifying",
        "Signing",
        "Verifying",
        "Samples",
    ];
    let rows = results.schemes.iter().map(|entry @ Entry { cost, .. }| {
        let session =
            if cost.session_messages == 0 { "any".into() } else { count(cost.session_messages) };
        let spreads = [cost.offline_sign, cost.offline_verify, cost.sign, cost.verify].map(spread);
        let cells = [duration(cost.keygen), session].into_iter().chain(spreads);
        row(entry, cells.chain([count(cost.sign.samples)]))
    });
    table(&headings, rows)
}

pub fn sizes(results: &Results) -> String {
    let headings = [
        "<Scheme",
        "Tag",
        "Announcement a session",
        "Keys to or from the sender",
        "Keys to a receiver",
        "Stored at the sender",
        "Stored at a receiver",
        "Transmission",
    ];
    let rows = results.schemes.iter().map(|entry @ Entry { job, cost, .. }| {
        let sizes = [
            cost.tag_bytes,
            cost.announcement_bytes,
            cost.sender_distributed,
            cost.receiver_distributed,
            cost.sender_stored,
            cost.receiver_stored,
        ];
        row(entry, sizes.map(count).into_iter().chain([duration(cost.transmission(job))]))
    });
    table(&headings, rows)
}

pub fn sandia(results: &Results) -> String {
    let headings = [
        "<Scheme",
        "Key generation",
        "Signing",
        "Verifying",
        "CPU time a message",
        "Round trip",
        "Round trip, p99",
        "Stored keys, bytes",
        "Peak memory, KiB",
        "<Quantum resistant",
    ];
    let rows = results.schemes.iter().map(|entry @ Entry { about, cost, .. }| {
        let trip = |percent: usize| cost.round_trip.get(percent).copied().unwrap_or(0.0);
        let times = [
            cost.keygen,
            cost.sign.median,
            cost.verify.median,
            cost.cpu_per_message,
            trip(50),
            trip(99),
        ];
        let sizes = [cost.sender_stored, cost.peak_memory / 1024].map(count);
        row(
            entry,
            times.map(duration).into_iter().chain(sizes).chain([about.quantum.name().into()]),
        )
    });
    table(&headings, rows)
}

pub fn wide_area(results: &Results) -> String {
    let times = ["<Scheme", "Key generation a session", "Signing", "Verifying", "Both"];
    let rows = results.wide_area.iter().filter_map(|entry @ Entry { about, cost, .. }| {
        let (_, paper) = wide_area::PAPER.iter().find(|(id, _)| *id == about.id)?;
        let sizes = wide_area::sizes(cost).into_iter().zip(paper).map(|(ours, &theirs)| {
            if ours == theirs {
                count(ours)
            } else {
                format!("{} [{}]", count(ours), count(theirs))
            }
        });
        let keys = cost.keygen + cost.offline_sign.median;
        let times = [keys, cost.sign.median, cost.verify.median, cost.online()].map(duration);
        Some(row(entry, times.into_iter().chain(sizes)))
    });
    table(&[&times[..], &wide_area::COLUMNS].concat(), rows)
}

pub fn formulas(results: &Results) -> String {
    let headings = [
        "Message bits",
        "Proof bytes: least / mean / most",
        "Paper: best / worst",
        "Proofs within them",
        "Hashed in Setup",
        "Paper",
        "Hashed in Verify",
        "Paper",
    ];
    let rows = results.counts.iter().map(|counts| {
        let cells = vec![
            count(counts.bits),
            counts.proof_bytes.map(whole).join(" / "),
            counts.paper_proof_bytes.map(whole).join(" / "),
            format!("{:.0}%", 100.0 * counts.within),
            count(counts.setup),
            count(counts.paper_setup),
            number(counts.verify),
            count(counts.paper_verify),
        ];
        ("", cells)
    });
    table(&headings, rows)
}
