//! One self-contained page.

use super::common::{by_delay, describe, hardware, interruptions};
use super::figures::{self, FAMILIES};
use super::{findings, tables};
use crate::chart::COLOURS;
use crate::run::Results;
use crate::scheme::Forgery;
use crate::units::escape;

pub fn page(results: &Results) -> String {
    let legend = FAMILIES.map(|(family, style)| {
        format!("<span style=\"color:{}\">■</span> {}", COLOURS[style], family.name())
    });
    let trips = FAMILIES.into_iter().filter_map(|(family, _)| {
        let chart = figures::round_trips(results, family)?;
        let name = family.name();
        Some(format!("<figure>{chart}<figcaption>Family: {name}.</figcaption></figure>"))
    });
    let link =
        results.server.map_or("the loopback interface".into(), |at| format!("the network to {at}"));
    format!(
        include_str!("page.html"),
        style = include_str!("style.css"),
        job = escape(&describe(&results.job)),
        hardware = escape(&hardware()),
        cautions = cautions(results),
        answer = answer(results),
        findings = wins_and_losses(results),
        budget = tables::budget(results),
        legend = legend.join(" &nbsp; "),
        delays = figures::delays(results),
        bytes = figures::sizes(results),
        times = tables::times(results),
        sizes = tables::sizes(results),
        figure_6 = figures::setup_time(results),
        figure_7 = figures::setup_rate(results),
        figure_8 = figures::online(results, "Signing one message", |cost| cost.sign.median),
        figure_9 = figures::online(results, "Verifying one message", |cost| cost.verify.median),
        formulas = tables::formulas(results),
        wide_area = tables::wide_area(results),
        sandia = tables::sandia(results),
        link = link,
        trips = trips.collect::<String>(),
    )
}

fn cautions(results: &Results) -> String {
    let mut cautions: Vec<String> = Vec::new();
    if cfg!(debug_assertions) {
        cautions.push("This build is not optimised, so its times mean nothing.".into());
    }
    if results.quick {
        cautions
            .push("A quick run has few samples of slow schemes; their p99 is their worst.".into());
    }
    cautions.extend(interruptions(results));
    let failures = results.failures.iter();
    cautions.extend(failures.map(|(about, why)| format!("{} was not measured: {why}", about.name)));
    cautions.iter().map(|text| format!("<p class=\"caution\">{}</p>", escape(text))).collect()
}

fn answer(results: &Results) -> String {
    let mut meeting = by_delay(results);
    meeting.retain(|entry| entry.cost.misses(&entry.job).is_empty());
    let all = format!("{} of {} schemes meet the budget.", meeting.len(), results.schemes.len());
    meeting.retain(|entry| entry.about.security_bits >= 128 && entry.about.forgery == Forgery::No);
    let names: Vec<&str> = meeting.iter().map(|entry| entry.about.name).collect();
    let names = if names.is_empty() { "none".into() } else { names.join("; ") };
    format!(
        "<strong>{all}</strong> Those that also give 128-bit security and let no receiver forge, \
         least delay first: {}.",
        escape(&names)
    )
}

fn wins_and_losses(results: &Results) -> String {
    let Some(findings) = findings::of(&results.schemes) else { return String::new() };
    let list = |title: &str, items: &[String]| {
        let items: String = items.iter().map(|item| format!("<li>{}</li>", escape(item))).collect();
        let items = if items.is_empty() { "<li>Nowhere in this run.</li>".into() } else { items };
        format!("<section><h2>Where LoMoS {title}</h2><ul>{items}</ul></section>")
    };
    format!(
        "<div class=\"pair\">{}{}</div><p class=\"note\">Rivals are taken at 128 bits. \
         Each figure but the keys is for one message.</p>",
        list("wins", &findings.wins),
        list("loses", &findings.losses),
    )
}
