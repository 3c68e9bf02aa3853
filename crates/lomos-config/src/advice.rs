//! Findings that come from holding the entries against each other.

use std::collections::{BTreeSet, HashMap};

use lomos_goose::StreamId;

use crate::finding::Findings;
use crate::streams::Places;
use crate::{Config, Construction, Mode, Stream, Subscribed};

/// Above this share of the link, an event burst queues behind the steady load.
const BUSY: f64 = 0.7;

pub(crate) fn give(config: &Config, places: &Places, findings: &Findings) {
    let published = config.publish.iter().map(|entry| &entry.stream).zip(&places.publish);
    let subscribed = config.subscribe.iter().map(|entry| &entry.stream).zip(&places.subscribe);
    let ours = each_once(published.clone(), findings);
    each_once(subscribed.clone(), findings);
    for (stream, &at) in subscribed.clone() {
        if let Some(&other) = ours.get(&stream.id) {
            let line = findings.line(other);
            findings.warn(at, format!("this stream is also published here, at line {line}"));
        }
    }
    labels(published.chain(subscribed), findings);
    shared_addresses(config, places, findings);
    lax_default(config, places, findings);
    load(config, places, findings);
}

fn each_once<'a>(
    streams: impl Iterator<Item = (&'a Stream, &'a usize)>,
    findings: &Findings,
) -> HashMap<StreamId, usize> {
    let mut first = HashMap::new();
    for (stream, &at) in streams {
        let earlier = *first.entry(stream.id).or_insert(at);
        if earlier != at {
            let line = findings.line(earlier);
            findings.error(at, format!("{} is already listed at line {line}", stream.id));
        }
    }
    first
}

fn labels<'a>(streams: impl Iterator<Item = (&'a Stream, &'a usize)>, findings: &Findings) {
    let mut first = HashMap::new();
    for (stream, &at) in streams {
        let Some(label) = &stream.label else { continue };
        let (id, earlier) = *first.entry(label).or_insert((stream.id, at));
        if id != stream.id {
            let line = findings.line(earlier);
            findings
                .error(at, format!("the stream at line {line} already has the label {label:?}"));
        }
    }
}

/// A relay that picks its frames by address and APPID alone is only as safe as the weakest stream
/// that has them.
fn shared_addresses(config: &Config, places: &Places, findings: &Findings) {
    let signers = |entry: &Subscribed| {
        let keys = entry.keys.iter().map(|key| key.id.to_string());
        let names = entry.signers.iter().map(|name| name.to_ascii_lowercase());
        keys.chain(names).collect::<BTreeSet<_>>()
    };
    let mut first = HashMap::new();
    for (entry, &at) in config.subscribe.iter().zip(&places.subscribe) {
        let id = entry.stream.id;
        let address = (id.kind(), id.destination(), id.appid());
        let (mode, keys, earlier) =
            first.entry(address).or_insert_with(|| (entry.mode, signers(entry), at));
        let difference = match (*mode != entry.mode, *keys != signers(entry)) {
            (false, false) => continue,
            (true, false) => "mode",
            (false, true) => "signer",
            (true, true) => "signer and mode",
        };
        let message = format!(
            "this stream shares {} and APPID 0x{:04X} with the one at line {} but differs in \
             {difference}; a device that does not check the name takes one for the other",
            id.destination(),
            id.appid(),
            findings.line(*earlier),
        );
        findings.warn(at, message);
    }
}

fn lax_default(config: &Config, places: &Places, findings: &Findings) {
    let enforced = config.subscribe.iter().position(|entry| entry.mode == Mode::Enforce);
    if let Some(index) = enforced.filter(|_| config.default_mode != Mode::Enforce) {
        let message = format!(
            "this stream is enforced, but with default-mode = \"{}\" a forged frame under another \
             name still reaches the device; enforce the default when the roll-out is done",
            config.default_mode
        );
        findings.warn(places.subscribe[index], message);
    }
}

fn load(config: &Config, places: &Places, findings: &Findings) {
    let speed = config.ports.speed as f64;
    let estimate = config.estimate();
    let compact = config.estimate_with(Construction::Compact);
    let upgrade = "once their subscribers know format 2";
    let both_ends = "at their publishers and here";
    let directions = [
        ("published", estimate.sent, compact.sent, upgrade, places.publish.last()),
        ("subscribed", estimate.received, compact.received, both_ends, places.subscribe.last()),
    ];
    for (which, bits, compact_bits, condition, at) in directions {
        let Some(&at) = at.filter(|_| bits > BUSY * speed) else { continue };
        // A cure must get the load below the mark that it has passed.
        let (verdict, mark) =
            if bits > speed { ("overload", speed) } else { ("nearly fill", BUSY * speed) };
        let cure = match compact_bits <= mark {
            true => format!(
                "for about {:.1}, set construction = \"compact\" {condition}, or ",
                compact_bits / 1e6
            ),
            false => String::new(),
        };
        let message = format!(
            "once signed, the {which} streams {verdict} the link: about {:.1} of {} Mbit/s; \
             {cure}use a faster link and set `speed` under [ports]",
            bits / 1e6,
            speed / 1e6,
        );
        findings.warn(at, message);
    }
}
