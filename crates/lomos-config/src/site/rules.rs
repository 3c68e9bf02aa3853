//! What a site file says of every box at its top, and of some in a `[[box]]` entry.

use std::collections::BTreeSet;

use lomos_keys::KeyId;
use toml::de::{DeTable, DeValue};

use super::{Name, STATION, key_ids, names};
use crate::keys::Files;
use crate::settings::PASSED_ON;
use crate::table::Table;
use crate::{Construction, Mode, OwnKey, Settings, settings};

/// The rules that are not passed on as they are.
pub(super) const KNOWN: &[&str] = &["mode", "default-mode", "construction", "prp", "spares"];
const MAX_SPARES: u8 = 9;

/// What is said of a box. `None` leaves a thing as it is.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// The mode of its subscriptions, and of unlisted streams unless `default_mode` is set.
    pub mode: Option<Mode>,
    /// The mode of unlisted streams.
    pub default_mode: Option<Mode>,
    /// The construction of the streams that it signs.
    pub construction: Option<Construction>,
    /// Whether its device is on two LANs, with a box on each.
    pub prp: Option<bool>,
    /// How many spare boxes stand ready for it.
    pub spares: Option<u8>,
    /// The speed of its link, in bits a second.
    pub speed: Option<u64>,
    /// The path of its private key, on the box.
    pub key: Option<String>,
    /// Keys that it distrusts, beyond the station's.
    pub revoked: BTreeSet<KeyId>,
    /// UDP ports that carry streams, beyond those of the SCL file.
    pub udp_ports: BTreeSet<u16>,
    /// Every other setting of its configuration.
    pub settings: Settings,
}

/// A `[[box]]` entry.
#[derive(Debug)]
pub struct BoxEntry {
    /// The boxes that it is for.
    pub names: Vec<Name>,
    /// Whether they are of devices that the SCL file lacks.
    pub is_extra: bool,
    /// What it says of them.
    pub rules: Rules,
}

impl Rules {
    /// Lets `other` take precedence.
    pub fn overlay(&mut self, other: &Self) {
        // A box that is put back in monitor mode must block nothing, listed or not.
        if other.mode.is_some() || other.default_mode.is_some() {
            self.default_mode = other.default_mode;
        }
        self.mode = other.mode.or(self.mode);
        self.construction = other.construction.or(self.construction);
        self.prp = other.prp.or(self.prp);
        self.spares = other.spares.or(self.spares);
        self.speed = other.speed.or(self.speed);
        self.key = other.key.clone().or(self.key.take());
        self.revoked.extend(&other.revoked);
        self.udp_ports.extend(&other.udp_ports);
        self.settings.overlay(&other.settings);
    }

    pub(super) fn read(
        table: &Table<'_>,
        station: &Table<'_>,
        text: &str,
        files: &mut Files<'_>,
    ) -> Self {
        // One setting can limit another, so a box's are checked together with the station's.
        let mut together = DeTable::new();
        [station, table].iter().filter_map(|it| it.entries).for_each(|it| merge(&mut together, it));
        let together = Table::root(&together, table.findings);
        let config = settings::read(&together, files, OwnKey::Skip, settings::Extent::Part);

        let own = table.entries.map(|entries| Settings::of_table(entries, text));
        let mut settings = own.unwrap_or_default();
        for (section, key) in [("", "key"), ("ports", "speed"), ("udp", "ports")] {
            settings.remove(section, key);
        }
        let mode = |key| table.get(key)?.word(Mode::ALL, Mode::name);
        let construction = table.get("construction");
        Self {
            mode: mode("mode"),
            default_mode: mode("default-mode"),
            construction: construction
                .and_then(|it| it.word(Construction::ALL, Construction::name)),
            prp: table.flag("prp"),
            spares: table.integer("spares", 0..=MAX_SPARES),
            speed: table.section("ports").get("speed").map(|_| config.ports.speed),
            key: table.get("key").and_then(|value| value.string()).map(String::from),
            revoked: BTreeSet::new(),
            udp_ports: config.udp.ports.into_iter().collect(),
            settings,
        }
    }
}

impl BoxEntry {
    pub(super) fn read(
        table: Table<'_>,
        station: &Table<'_>,
        text: &str,
        files: &mut Files<'_>,
    ) -> Self {
        // `revoked` is not known here. Written at the end of the file, it would fall into the last
        // entry and leave every other box trusting the key.
        let known = [&["name", "extra", "revoked-here"], KNOWN, PASSED_ON].concat();
        let table = table.only(&known, STATION);
        table.require("name", "\"P1-AP1\"");
        let rules = Rules::read(&table, station, text, files);
        Self {
            names: names(&table, "name"),
            is_extra: table.flag("extra").unwrap_or(false),
            rules: Rules { revoked: key_ids(&table, "revoked-here"), ..rules },
        }
    }
}

/// Adds the settings of `more` to `all`. Each keeps its place in the file.
fn merge<'t>(all: &mut DeTable<'t>, more: &DeTable<'t>) {
    for (name, value) in PASSED_ON.iter().filter_map(|&name| more.get_key_value(name)) {
        match (all.get_mut(name).map(|it| it.get_mut()), value.get_ref()) {
            (Some(DeValue::Table(section)), DeValue::Table(added)) => section.extend(added.clone()),
            _ => _ = all.insert(name.clone(), value.clone()),
        }
    }
}
