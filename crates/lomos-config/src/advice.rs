//! Findings that come from holding the entries against each other.

use std::collections::{BTreeSet, HashMap};

use lomos_goose::StreamId;
use lomos_stream::limits::MAX_STREAMS;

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
    shared_with_encrypted(config, places, findings);
    other_names(config, places, findings);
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
    let mut first = HashMap::new();
    let entries = config.subscribe.iter().zip(&places.subscribe);
    let names = entries.flat_map(|(entry, &at)| {
        // An other name with the entry's own APPID shares what the entry shares.
        let id = entry.stream.id;
        let others = entry.stream.other_names.iter().filter(move |it| it.appid() != id.appid());
        others.copied().chain([id]).map(move |id| (id, entry, at))
    });
    for (id, entry, at) in names {
        let address = (id.kind(), id.destination(), id.appid());
        let (other, earlier) = *first.entry(address).or_insert((entry, at));
        // An encrypted stream has no APPID to share.
        let is_readable = !id.is_encrypted() && !other.stream.id.is_encrypted();
        let Some(difference) = difference(entry, other).filter(|_| is_readable) else { continue };
        let message = format!(
            "this stream shares {} and APPID 0x{:04X} with the one at line {} but differs in \
             {difference}; a device that does not check the name takes one for the other",
            id.destination(),
            id.appid(),
            findings.line(earlier),
        );
        findings.warn(at, message);
    }
}

/// The bridge cannot see which streams an encrypted session holds, so its key speaks for all that a
/// device decrypts at its address.
fn shared_with_encrypted(config: &Config, places: &Places, findings: &Findings) {
    let entries = || config.subscribe.iter().zip(places.subscribe.iter().copied());
    let mut encrypted: HashMap<_, Vec<_>> = HashMap::new();
    for (entry, at) in entries().filter(|(entry, _)| entry.stream.id.is_encrypted()) {
        encrypted.entry(entry.stream.id.destination()).or_default().push((entry, at));
    }
    for (entry, at) in entries() {
        let id = entry.stream.id;
        let others = encrypted.get(&id.destination()).into_iter().flatten();
        // An address has an encrypted stream of each kind at most. More are errors already.
        for &(other, other_at) in others.take(2).filter(|(it, _)| it.stream.id.overlaps(&id)) {
            let is_reported_there = id.is_encrypted() && at < other_at;
            if let Some(difference) = difference(entry, other).filter(|_| !is_reported_there) {
                let message = format!(
                    "this stream shares {} with the encrypted one at line {} but differs in \
                     {difference}; that one's key speaks for whatever a device decrypts there, \
                     and it is checked in the stricter mode, so give each signer its own address",
                    id.destination(),
                    findings.line(other_at),
                );
                findings.warn(at, message);
            }
        }
        if id.is_encrypted() && entry.signers.len() > 1 {
            let message = "this encrypted stream has several signers, and each speaks for whatever \
                           a device decrypts at its address";
            findings.warn(at, message);
        }
    }
}

/// What makes one entry weaker than the other, if anything may.
fn difference(one: &Subscribed, other: &Subscribed) -> Option<&'static str> {
    let signers = |entry: &Subscribed| {
        let keys = entry.keys.iter().map(|key| key.id.to_string());
        let names = entry.signers.iter().map(|name| name.to_ascii_lowercase());
        keys.chain(names).collect::<BTreeSet<_>>()
    };
    if std::ptr::eq(one, other) {
        return None;
    }
    match (one.mode != other.mode, signers(one) != signers(other)) {
        (false, false) => None,
        (true, false) => Some("mode"),
        (false, true) => Some("signer"),
        (true, true) => Some("signer and mode"),
    }
}

/// A name is trusted in one way only: as its own entry says, or else as the first that has it.
fn other_names(config: &Config, places: &Places, findings: &Findings) {
    let entries = || config.subscribe.iter().zip(places.subscribe.iter().copied());
    let mut owners: HashMap<_, _> = entries().map(|it| (it.0.stream.id, it)).collect();
    for (entry, at) in entries() {
        for name in &entry.stream.other_names {
            if name.is_encrypted() || name.destination() != entry.stream.id.destination() {
                findings.error(at, format!("no message of this stream can name {name}"));
            }
            let (owner, owner_at) = *owners.entry(*name).or_insert((entry, at));
            if let Some(difference) = difference(entry, owner) {
                let line = findings.line(owner_at);
                let message = format!(
                    "{name} is also at line {line}, which differs in {difference} and holds for it"
                );
                findings.warn(at, message);
            }
        }
        if owners.len() > MAX_STREAMS {
            let limit = format!("a bridge takes at most {MAX_STREAMS} streams and other names");
            return findings.error(at, limit);
        }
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
