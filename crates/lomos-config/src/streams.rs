//! The `[[publish]]` and `[[subscribe]]` entries.

use std::collections::BTreeSet;

use lomos_stream::limits::MAX_STREAMS;

use crate::identity::{IDENTITY, OtherName, identity};
use crate::keys::Files;
use crate::settings::TOP;
use crate::table::{Table, Value};
use crate::{Config, Construction, Mode, Placement, Published, Stream, Subscribed};

pub(crate) const COMMON: &[&str] =
    &["label", "vlan", "priority", "rate", "frame-size", "idle", "construction", "other-names"];

/// The longest DNS name.
const MAX_SIGNER: usize = 253;

/// Where the entries of `Config::publish` and `Config::subscribe` start, in their order.
#[derive(Default)]
pub(crate) struct Places {
    pub publish: Vec<usize>,
    pub subscribe: Vec<usize>,
}

pub(crate) fn read(root: &Table<'_>, files: &mut Files<'_>, config: &mut Config) -> Places {
    let entries = |key, extra: &[&str]| -> Vec<Table<'_>> {
        let known = [IDENTITY, COMMON, extra].concat();
        let values = root.list(key);
        if let Some(excess) = values.get(MAX_STREAMS) {
            excess.refuse::<()>(format!("a bridge takes at most {MAX_STREAMS} streams"));
        }
        let tables = values.into_iter().take(MAX_STREAMS).filter_map(Value::table);
        tables.map(|table| table.only(&known, TOP)).collect()
    };
    let mut places = Places::default();
    for table in entries("publish", &["placement"]) {
        if let Some(published) = published(&table) {
            config.publish.push(published);
            places.publish.push(table.at);
        }
    }
    if let Some(&at) = places.publish.first().filter(|_| root.get("key").is_none()) {
        let message = "publishing needs this box's key; add key = \"NAME.key\" at the top of the \
                       file (`lomos keygen NAME` makes one)";
        root.findings.error(at, message);
    }
    for table in entries("subscribe", &["mode", "keys", "signers"]) {
        if let Some(subscribed) = subscribed(&table, files, config) {
            config.subscribe.push(subscribed);
            places.subscribe.push(table.at);
        }
    }
    places
}

fn construction(table: &Table<'_>) -> Construction {
    let value = table.get("construction");
    value.and_then(|value| value.word(Construction::ALL, Construction::name)).unwrap_or_default()
}

fn published(table: &Table<'_>) -> Option<Published> {
    let construction = construction(table);
    let placement = table
        .get("placement")
        .and_then(|value| Some((value, value.word(Placement::ALL, Placement::name)?)));
    let mut published = Published::from(stream(table)?);
    published.construction = construction;
    match placement {
        Some((value, Placement::Inline)) if published.stream.id.kind().is_routed() => {
            value.warn("the proofs of a routed stream are always detached");
        }
        Some((_, placement)) => published.placement = placement,
        None => {}
    }
    Some(published)
}

fn subscribed(table: &Table<'_>, files: &mut Files<'_>, config: &Config) -> Option<Subscribed> {
    // Under a laxer default, a missing mode could mean either, and a wrong guess blocks a trip.
    let mode = match table.get("mode") {
        None if config.default_mode == Mode::Enforce => Some(Mode::Enforce),
        _ => {
            table.require("mode", "\"monitor\"").and_then(|value| value.word(Mode::ALL, Mode::name))
        }
    };
    let listed = table.list("keys");
    let mut keys = Vec::new();
    let mut seen = BTreeSet::new();
    let mut unreadable = false;
    for &value in &listed {
        match files.public_key(value) {
            Some(key) if config.revoked.contains(&key.id) => {
                value.warn(format!("{} is revoked and counts for nothing", key.path.display()));
            }
            Some(key) if seen.insert(key.id) => keys.push(key),
            Some(_) => {}
            None => unreadable = true,
        }
    }
    let signers = signers(table);
    let warn = |message| table.findings.warn(table.at, message);
    match mode.filter(|_| keys.is_empty() && table.list("signers").is_empty() && !unreadable) {
        Some(Mode::Enforce) if table.require("keys", "[\"publisher.pub\"]").is_some() => {
            warn(
                "this stream is enforced and has no valid key, so none of its frames is delivered",
            );
        }
        Some(Mode::Monitor) => warn("this stream has no valid key, so none of its frames verifies"),
        _ => {}
    }
    let construction = construction(table);
    Some(Subscribed { stream: stream(table)?, mode: mode?, keys, signers, construction })
}

pub(crate) fn signers(table: &Table<'_>) -> Vec<String> {
    let name = |value: Value<'_>| match value.string()?.trim() {
        "" => value.refuse("the name is empty"),
        name if name.len() > MAX_SIGNER || name.contains(char::is_control) => {
            value.refuse(format!("a name has at most {MAX_SIGNER} bytes, on one line"))
        }
        name if name.contains('*') => value.refuse("write the whole name; * stands for nothing"),
        name => Some(name.to_owned()),
    };
    table.list("signers").into_iter().filter_map(name).collect()
}

fn stream(table: &Table<'_>) -> Option<Stream> {
    let traits = Traits::read(table);
    let mut stream = Stream::from(identity(table)?);
    traits.apply(&mut stream);
    Some(stream)
}

/// What an entry says of a [`Stream`] beyond its identity.
#[derive(Debug)]
pub(crate) struct Traits {
    other_names: Vec<OtherName>,
    label: Option<String>,
    vlan: Option<u16>,
    priority: Option<u8>,
    rate: Option<f64>,
    frame_size: Option<u16>,
    is_idle: Option<bool>,
}

impl Traits {
    pub fn read(table: &Table<'_>) -> Self {
        let rate = |text: &str| {
            let rate = text.parse().ok().filter(|rate| *rate > 0.0 && *rate <= 100_000.0);
            rate.ok_or_else(|| "write frames a second, above 0 and up to 100000".to_owned())
        };
        Self {
            other_names: OtherName::read_all(table),
            label: table.get("label").and_then(label),
            vlan: table.integer("vlan", 0..=4094),
            priority: table.integer("priority", 0..=7),
            rate: table.get("rate").and_then(|value| value.parse(rate)),
            frame_size: table.integer("frame-size", 14..=u16::MAX),
            is_idle: table.flag("idle"),
        }
    }

    pub fn apply(&self, stream: &mut Stream) {
        stream.other_names.extend(self.other_names.iter().filter_map(|it| it.beside(&stream.id)));
        stream.other_names.sort_unstable();
        stream.other_names.dedup();
        stream.label = self.label.clone().or(stream.label.take());
        stream.vlan = self.vlan.or(stream.vlan);
        stream.priority = self.priority.or(stream.priority);
        stream.rate = self.rate.or(stream.rate);
        stream.frame_size = self.frame_size.or(stream.frame_size);
        stream.is_idle = self.is_idle.unwrap_or(stream.is_idle);
    }
}

fn label(value: Value<'_>) -> Option<String> {
    let label = value.string()?;
    if !(1..=200).contains(&label.len()) || label.contains(char::is_control) {
        return value.refuse("write 1 to 200 bytes of text on one line");
    }
    Some(label.to_owned())
}
