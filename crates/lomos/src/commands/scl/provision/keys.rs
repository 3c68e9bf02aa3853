//! Finds the boxes of each bridge, and finds or makes their keys. Nothing is written here.
//!
//! A bridge has its first box, and maybe spares and replacements. Each of these *units* has its own
//! folder and key. The further ones are named `STEM.TAG`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result, bail};
use lomos_config::site::Site;
use lomos_keys::{Algorithm, PrivateKey, PublicKey};
use serde::Serialize;

use super::advice::{Warning, WarningKind};
use super::certificates::Certificates;
use super::plan::{Bridge, Lan, Place, Plan};
use crate::commands::keygen;
use crate::text::count;

/// How a tag starts. Any other ending, such as `.old`, may be that of a key that was put aside.
const SPARE: &str = "spare";
const REPLACEMENT: &str = "new";
const MAX_TAG: usize = 32;

/// Where keys may come from.
pub struct Sources<'a> {
    /// The output folder, which has the keys of earlier runs.
    pub output: &'a Path,
    /// The folder of `--keys`, or of `keys` in the site file.
    pub given: Option<&'a Path>,
    /// The name of the SCL file, for messages.
    pub scl_name: String,
    /// The algorithm of new keys, if any may be made.
    pub make: Option<Algorithm>,
    pub site: &'a Site,
    pub certificates: Option<&'a Certificates<'a>>,
}

/// One box.
pub struct Unit {
    pub bridge: usize,
    pub name: String,
    /// Whether it is a spare or a replacement.
    pub is_further: bool,
    /// A box that signs nothing needs none.
    pub key: Option<Key>,
    pub is_revoked: bool,
}

pub struct Key {
    pub public: PublicKey,
    /// Only a key that was made here has this.
    pub private: Option<PrivateKey>,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// In the output folder from an earlier run.
    Kept,
    /// In the folder of `--keys`.
    Given,
    /// In the SCL file.
    Scl,
    Made,
}

impl Unit {
    /// Its private and its public key file, under the output folder.
    pub fn key_paths(&self, output: &Path) -> [PathBuf; 2] {
        key_paths(output, &self.name)
    }

    /// Its key, unless that is revoked.
    pub fn live_key(&self) -> Option<&PublicKey> {
        self.key.as_ref().filter(|_| !self.is_revoked).map(|key| &key.public)
    }
}

/// The units of the plan's bridges, in their order.
pub fn gather(
    sources: &Sources<'_>,
    plan: &Plan<'_>,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Unit>> {
    let given = sources.given.map(public_key_files).transpose()?.unwrap_or_default();
    let entries = fs::read_dir(sources.output).into_iter().flatten().flatten();
    let folders = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let mut search = Search { sources, given, folders, warnings };
    let mut signers: HashMap<&str, usize> = HashMap::new();
    for place in plan.places.iter().filter(|place| !place.publishes.is_empty()) {
        *signers.entry(place.ied).or_default() += 1;
    }
    let mut units = Vec::new();
    for (at, bridge) in plan.bridges.iter().enumerate() {
        let place = plan.place(bridge);
        let is_only = place.is_alone || !place.publishes.is_empty() && signers[place.ied] == 1;
        let by_ied = (is_only && bridge.lan != Some(Lan::B)).then(|| place.ied.to_owned());
        let names = [bridge.stem.clone(), bridge.own_name()].into_iter().chain(by_ied);
        let names: Vec<_> = names.map(|name| name.to_lowercase()).collect();
        units.extend(search.units(at, bridge, place, &names)?);
    }
    for path in search.given.values() {
        warnings.push(WarningKind::DoubtfulKey.with(format!(
            "{} is not used: name it after a box, as IED-ACCESSPOINT.pub, or with .{SPARE} or \
             .{REPLACEMENT} before the ending",
            path.display()
        )));
    }
    warn_of_shared_keys(&units, plan, warnings);
    if sources.certificates.is_none() {
        warn_of_missing_keys(&units, plan, warnings);
    }
    Ok(units)
}

struct Search<'a> {
    sources: &'a Sources<'a>,
    /// The key files that no box has taken yet.
    given: BTreeMap<String, PathBuf>,
    /// The names in the output folder.
    folders: BTreeSet<String>,
    warnings: &'a mut Vec<Warning>,
}

impl Search<'_> {
    /// `names` are what its key files may be called.
    fn units(
        &mut self,
        at: usize,
        bridge: &Bridge<'_>,
        place: &Place<'_>,
        names: &[String],
    ) -> Result<Vec<Unit>> {
        let signs = !place.publishes.is_empty();
        let mut units = Vec::new();
        let mut is_replaced = false;
        for tag in self.tags(bridge, names) {
            let name = format!("{}.{tag}", bridge.stem);
            let file = names.iter().find_map(|name| self.given.remove(&format!("{name}.{tag}")));
            let key = self.existing(&name, bridge, file, None)?;
            is_replaced |= tag.starts_with(REPLACEMENT);
            units.push(self.unit(at, name, true, key, signs)?);
        }
        // The SCL file has room for one key: that of LAN A, from whichever box is in use.
        let point = place.point.filter(|_| bridge.lan != Some(Lan::B));
        let embedded = point.and_then(|point| Some((point.key.as_deref()?, point.line)));
        let embedded = embedded.map(|(der, line)| {
            let place = format!("{}:{line}", self.sources.scl_name);
            let key = PublicKey::parse(der);
            anyhow::Ok((key.with_context(|| format!("{place}: the access point's key"))?, place))
        });
        let mut taken = units.iter().filter_map(|unit| Some(&unit.key.as_ref()?.public));
        let embedded = embedded.transpose()?.filter(|(key, _)| taken.all(|other| other != key));
        let is_past =
            |key: &PublicKey| is_replaced && self.sources.site.revoked.contains(&key.id());
        let embedded = embedded.filter(|(key, _)| !is_past(key));
        let file = names.iter().find_map(|name| self.given.remove(name));
        let key = self.existing(&bridge.stem, bridge, file, embedded)?;
        if key.is_some() || !is_replaced {
            // A box with a certificate has a key, even if only the box knows it.
            let is_certified = self.sources.certificates.is_some_and(|it| it.knows(&bridge.stem));
            let first = self.unit(at, bridge.stem.clone(), false, key, signs && !is_certified)?;
            units.insert(0, first);
        }
        Ok(units)
    }

    fn unit(
        &self,
        bridge: usize,
        name: String,
        is_further: bool,
        mut key: Option<Key>,
        needs_key: bool,
    ) -> Result<Unit> {
        if let Some(algorithm) = self.sources.make.filter(|_| needs_key && key.is_none()) {
            let made = keygen::generate(algorithm)?;
            key =
                Some(Key { public: made.public_key(), private: Some(made), origin: Origin::Made });
        }
        let is_revoked = key.as_ref().map(|key| key.public.id()).is_some_and(|id| {
            self.sources.site.revoked.contains(&id)
                || self.sources.certificates.is_some_and(|it| it.has_revoked(id))
        });
        Ok(Unit { bridge, name, is_further, key, is_revoked })
    }

    /// The tags of a bridge's spares and replacements: from the site file, from the given keys and
    /// from the keys of earlier runs.
    fn tags(&self, bridge: &Bridge<'_>, names: &[String]) -> BTreeSet<String> {
        let spare = |number| if number == 1 { SPARE.into() } else { format!("{SPARE}{number}") };
        let mut tags: BTreeSet<String> =
            (1..=bridge.rules.spares.unwrap_or(0)).map(spare).collect();
        for start in names.iter().map(|name| format!("{name}.")) {
            let files = self.given.range(start.clone()..);
            tags.extend(files.map_while(|(file, _)| file.strip_prefix(&start)).map(String::from));
        }
        let start = format!("{}.", bridge.stem);
        let folders = self.folders.range(start.clone()..).take_while(|it| it.starts_with(&start));
        let has_key =
            |name: &&String| key_paths(self.sources.output, name).iter().any(|it| it.exists());
        tags.extend(folders.filter(has_key).map(|name| name[start.len()..].to_owned()));
        tags.retain(|tag| {
            let is_plain = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_');
            let has_start = tag.starts_with(SPARE) || tag.starts_with(REPLACEMENT);
            has_start && tag.len() <= MAX_TAG && tag.chars().all(is_plain)
        });
        tags
    }

    /// The key that a box already has. A given file outranks the SCL file, and nothing outranks a
    /// key in the output folder.
    fn existing(
        &mut self,
        name: &str,
        bridge: &Bridge<'_>,
        given: Option<PathBuf>,
        embedded: Option<(PublicKey, String)>,
    ) -> Result<Option<Key>> {
        let mut found = Vec::new();
        let [private_file, public_file] = key_paths(self.sources.output, name);
        let is_there = |path: &Path| path.symlink_metadata().is_ok();
        let private =
            is_there(&private_file).then(|| PrivateKey::load(&private_file)).transpose()?;
        if let Some(private) = &private {
            found.push((private.public_key(), Origin::Kept, private_file.display().to_string()));
        }
        if is_there(&public_file) {
            let key = PublicKey::load(&public_file)?;
            found.push((key, Origin::Kept, public_file.display().to_string()));
        }
        if let Some(path) = given {
            let key = PublicKey::load(&path)?;
            if let Some((_, place)) = embedded.filter(|(embedded, _)| *embedded != key) {
                let message =
                    format!("{place} has another key than {}, which is used", path.display());
                self.warnings.push(WarningKind::DoubtfulKey.with(message));
            }
            found.push((key, Origin::Given, path.display().to_string()));
        } else {
            found.extend(embedded.map(|(key, place)| (key, Origin::Scl, place)));
        }

        let mut found = found.into_iter();
        let Some((key, origin, place)) = found.next() else { return Ok(None) };
        if let Some((other, _, other_place)) = found.find(|(other, ..)| *other != key) {
            bail!(
                "{place} has the key {} and {other_place} has {}, and a key is never replaced; give \
                 a new box's key as {}.{REPLACEMENT}.pub, or as .{REPLACEMENT}2.pub and so on",
                key.id(),
                other.id(),
                bridge.stem
            );
        }
        Ok(Some(Key { public: key, private, origin }))
    }
}

fn key_paths(output: &Path, name: &str) -> [PathBuf; 2] {
    ["key", "pub"].map(|ending| output.join(name).join(format!("{name}.{ending}")))
}

/// The `.pub` files of a folder, by their name in lower case without the ending.
fn public_key_files(folder: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let failed = || format!("cannot read the folder {}", folder.display());
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).with_context(failed)? {
        let entry = entry.with_context(failed)?;
        if let Some(stem) = entry.file_name().to_string_lossy().to_lowercase().strip_suffix(".pub")
            && let Some(other) = files.insert(stem.to_owned(), entry.path())
        {
            bail!("{} and {} name the same box", other.display(), entry.path().display());
        }
    }
    Ok(files)
}

fn warn_of_shared_keys(units: &[Unit], plan: &Plan<'_>, warnings: &mut Vec<Warning>) {
    let mut owners = HashMap::new();
    for (unit, key) in units.iter().filter_map(|unit| Some((unit, unit.live_key()?))) {
        let first: &Unit = owners.entry(key.id()).or_insert(unit);
        let [one, other] = [first, unit].map(|unit| &plan.bridges[unit.bridge]);
        let (one, other, effect) = match (plan.place(one).ied, plan.place(other).ied) {
            (ied, other_ied) if ied != other_ied => {
                (ied, other_ied, "each can speak for the other")
            }
            _ if one.place == other.place && first.name != unit.name => {
                (&*first.name, &*unit.name, "revoking one revokes both")
            }
            _ => continue,
        };
        let message = format!("{one} and {other} have the same key, so {effect}");
        warnings.push(WarningKind::DoubtfulKey.with(message));
    }
}

fn warn_of_missing_keys(units: &[Unit], plan: &Plan<'_>, warnings: &mut Vec<Warning>) {
    let mut missing = Vec::new();
    for of_bridge in units.chunk_by(|one, other| one.bridge == other.bridge) {
        let bridge = &plan.bridges[of_bridge[0].bridge];
        if plan.place(bridge).publishes.is_empty() {
            continue;
        }
        missing.extend(of_bridge.iter().filter(|unit| unit.key.is_none()).map(|unit| &*unit.name));
        if of_bridge.iter().all(|unit| unit.is_revoked) {
            warnings.push(WarningKind::MissingKey.with(format!(
                "every key of {stem} is revoked, so none of its frames verifies; give a new box's \
                 key as {stem}.{REPLACEMENT}.pub",
                stem = bridge.stem
            )));
        }
    }
    if let Some(first) = missing.first() {
        warnings.push(WarningKind::MissingKey.with(format!(
            "no key for {} ({}); run `lomos keygen {first}` and so on, each on its box, and give \
             the .pub files with --keys DIR, or use --make-keys",
            count(missing.len() as u64, "publisher"),
            missing.join(", ")
        )));
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Kept => "kept",
            Self::Given => "given",
            Self::Scl => "from the SCL file",
            Self::Made => "made",
        })
    }
}
