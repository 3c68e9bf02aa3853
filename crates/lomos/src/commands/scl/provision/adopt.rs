//! `--adopt-edits`: the site file's entries that say what people have written into configurations.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;
use std::path::Path;

use lomos_config::changes::Entry;
use lomos_config::facts::Fact;
use lomos_config::{Config, Mode, Published, Settings, Stream, TrustedKey, quoted, quoted_list};
use lomos_goose::StreamId;

use super::home::Home;
use super::plan::Bridge;
use super::review::Edits;
use super::station::Station;

/// The folder beside the site file for public keys that only an edit names.
const KEYS: &str = "adopted-keys";

struct Adoption<'a> {
    station: &'a Station<'a>,
    /// How the site file names each stream that has a control block.
    blocks: HashMap<StreamId, String>,
    /// The ids of the keys that each stream's publishers have, by the plan or by an edit.
    own_keys: BTreeSet<(StreamId, String)>,
    /// The boxes that each line of a `[[box]]` entry is for.
    box_lines: BTreeMap<String, BTreeSet<String>>,
    /// The boxes that each `[[stream]]` entry is for.
    stream_entries: BTreeMap<(Entry, Addition, String), BTreeSet<String>>,
    keys: BTreeMap<String, TrustedKey>,
}

/// Whether an edit added an entry or changed one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Addition {
    Entry,
    Details,
}

/// The entries, and the keys that they name under `site_folder`.
pub fn edits(station: &Station<'_>, site_folder: &Path) -> (String, Vec<TrustedKey>) {
    let mut adoption = Adoption::new(station);
    let mut adopted = BTreeSet::new();
    for ((unit, home), review) in station.units.iter().zip(&station.homes).zip(&station.reviews) {
        // What the site file says of a bridge holds for its spares too, so theirs must not get in.
        let is_in_service = !station.is_retired(unit) && adopted.insert(unit.bridge);
        let Some(edits) = review.edits.as_ref().filter(|_| is_in_service) else { continue };
        let bridge = &station.plan.bridges[unit.bridge];
        let mode = adoption.add_box(bridge, home, edits);
        adoption.add_streams(bridge, edits, mode);
    }
    let text = adoption.text();
    let moved = |(file, key)| TrustedKey { path: site_folder.join::<String>(file), ..key };
    (text, adoption.keys.into_iter().map(moved).collect())
}

impl<'a> Adoption<'a> {
    fn new(station: &'a Station<'a>) -> Self {
        let flows = station.plan.flows.iter();
        let blocks = flows.filter_map(|flow| Some((*flow.id(), flow.group?.to_string()))).collect();
        let mut own_keys = BTreeSet::new();
        for (unit, review) in station.units.iter().zip(&station.reviews) {
            // A station with an authority lists no box's key of its own accord.
            let key = unit.live_key().filter(|_| !station.site.trust.has_authorities());
            let Some(key) = key.map(|key| key.id().to_string()) else { continue };
            let planned = station.plan.place(&station.plan.bridges[unit.bridge]).publishes.keys();
            let edited = review.edits.iter().flat_map(|edits| &edits.config.publish);
            let streams = planned.chain(edited.map(|entry| &entry.stream.id));
            own_keys.extend(streams.map(|stream| (*stream, key.clone())));
        }
        let box_lines = BTreeMap::new();
        Self {
            station,
            blocks,
            own_keys,
            box_lines,
            stream_entries: BTreeMap::new(),
            keys: BTreeMap::new(),
        }
    }

    /// Gives the mode that the box's subscriptions will have unless a stream says otherwise.
    fn add_box(&mut self, bridge: &Bridge<'_>, home: &Home, edits: &Edits) -> Mode {
        let [current, base] = [home.config.as_deref(), home.base()]
            .map(|bytes| Settings::of_file(bytes.unwrap_or_default()));
        let mut lines: Vec<_> = current.beyond(&base).map(ToString::to_string).collect();
        let gained = || edits.facts.difference(&edits.base);
        let revoked: Vec<_> =
            gained().filter(|it| it.setting == "revoked").map(|it| &it.value).collect();
        if !revoked.is_empty() {
            lines.push(format!("revoked-here = {}", quoted_list(revoked)));
        }
        let planned = bridge.rules.mode.unwrap_or(Mode::Monitor);
        let has_new_mode = gained().any(|fact| ["mode", "default-mode"].contains(&fact.setting));
        let mode = common_mode(&edits.config).filter(|_| has_new_mode).unwrap_or(planned);
        if mode != planned {
            lines.push(format!("mode = \"{mode}\""));
        }
        let implied =
            if mode == planned { bridge.rules.default_mode.unwrap_or(mode) } else { mode };
        if has_new_mode && edits.config.default_mode != implied {
            lines.push(format!("default-mode = \"{}\"", edits.config.default_mode));
        }
        // `mode` resets an earlier `default-mode`, so the two must stay in one entry.
        let (modes, others): (Vec<_>, Vec<_>) =
            lines.into_iter().partition(|it| it.contains("mode = "));
        for line in others.into_iter().chain((!modes.is_empty()).then(|| modes.join("\n"))) {
            self.box_lines.entry(line).or_default().insert(bridge.own_name());
        }
        mode
    }

    fn add_streams(&mut self, bridge: &Bridge<'_>, edits: &Edits, box_mode: Mode) {
        let plan = self.station.plan;
        let gained: Vec<_> = edits.facts.difference(&edits.base).collect();
        let listed = edits.config.subscribe.iter().flat_map(|entry| &entry.keys);
        let listed: HashMap<_, _> = listed.map(|key| (key.id.to_string(), key)).collect();
        for facts in gained.chunk_by(|one, other| one.entry == other.entry) {
            let Some(entry @ (_, id)) = facts[0].entry else { continue };
            let is_added = facts[0].setting.is_empty();
            let flows = plan.place(bridge).subscribes.get(&id).into_iter().flatten();
            let details = plan.entry(bridge, &id, flows).1;
            let mode = details.iter().rev().find_map(|details| details.mode).unwrap_or(box_mode);
            let usual = Published::from(Stream::from(id));
            let is_usual = |Fact { setting, value, .. }: &Fact| match *setting {
                "mode" => value == mode.name(),
                "keys" => self.own_keys.contains(&(id, value.clone())),
                "idle" => is_added && value == "false",
                "construction" => is_added && value == usual.construction.name(),
                "placement" => is_added && value == usual.placement.name(),
                setting => setting.is_empty(),
            };
            let said: Vec<_> = facts.iter().copied().filter(|fact| !is_usual(fact)).collect();
            let mut lines = String::new();
            for same in said.chunk_by(|one, other| one.setting == other.setting) {
                let values = same.iter().map(|fact| fact.value.clone());
                let value = match same[0].setting {
                    "keys" => quoted_list(values.map(|id| self.keep(listed[&id]))),
                    "signers" => quoted_list(values),
                    "label" | "mode" | "construction" | "placement" => {
                        quoted(&same[0].value).to_string()
                    }
                    _ => same[0].value.clone(),
                };
                let _ = writeln!(lines, "{} = {value}", same[0].setting);
            }
            let mut add = |addition, lines, name| {
                self.stream_entries.entry((entry, addition, lines)).or_default().insert(name);
            };
            if is_added {
                add(Addition::Entry, String::new(), plan.place(bridge).stem.clone());
            }
            if !lines.is_empty() {
                add(Addition::Details, lines, bridge.own_name());
            }
        }
    }

    /// The name of a copy of a key beside the site file, so that the output folder is no input.
    fn keep(&mut self, key: &TrustedKey) -> String {
        let file = format!("{KEYS}/{}.pub", key.id);
        self.keys.insert(file.clone(), key.clone());
        file
    }

    fn text(&self) -> String {
        let mut by_boxes: BTreeMap<_, String> = BTreeMap::new();
        for (line, names) in &self.box_lines {
            *by_boxes.entry(names).or_default() += &format!("{line}\n");
        }
        let mut text = String::new();
        for (names, lines) in by_boxes {
            text += &format!("\n[[box]]\nname = {}\n{lines}", quoted_list(names));
        }
        for (((role, id), addition, lines), names) in &self.stream_entries {
            let identity = Stream::from(*id).to_toml().to_string();
            let block = self.blocks.get(id).map(|block| format!("block = {}\n", quoted(block)));
            let head = block.as_ref().unwrap_or(&identity);
            let list = quoted_list(names);
            match (addition, *role) {
                (Addition::Details, _) => {
                    text += &format!("\n[[stream]]\n{head}at = {list}\n{lines}")
                }
                (_, "subscribe") => text += &format!("\n[[stream]]\n{head}subscribers = {list}\n"),
                _ => names.iter().for_each(|name| {
                    text += &format!("\n[[stream]]\n{identity}publisher = {}\n", quoted(name));
                }),
            }
        }
        if text.is_empty() { text } else { format!("\n# From edited configurations.{text}") }
    }
}

/// The mode of all of a configuration's subscriptions, if they have one and the same.
fn common_mode(config: &Config) -> Option<Mode> {
    let mut modes = config.subscribe.iter().map(|entry| entry.mode);
    let first = modes.next().unwrap_or(config.default_mode);
    modes.all(|mode| mode == first).then_some(first)
}
