//! Finds or makes each box's key. Nothing is written here.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result, bail};
use lomos_keys::{Algorithm, PrivateKey, PublicKey};
use serde::Serialize;

use super::advice::{Warning, WarningKind};
use super::plan::{Bridge, Plan};
use crate::commands::keygen;
use crate::text::count;

/// Where keys may come from.
pub struct Sources<'a> {
    /// The output folder, which has the keys of earlier runs.
    pub output: &'a Path,
    /// The folder of `--keys`.
    pub given: Option<&'a Path>,
    /// The name of the SCL file, for messages.
    pub scl_name: String,
    /// The algorithm of new keys, if any may be made.
    pub make: Option<Algorithm>,
}

pub struct Key {
    pub public: PublicKey,
    /// The private half of a key that this run made.
    pub made: Option<PrivateKey>,
    pub origin: Origin,
}

#[derive(Clone, Copy, Serialize)]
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

/// The key of each of the plan's bridges. A box that signs nothing needs none.
pub fn gather(
    sources: &Sources<'_>,
    plan: &Plan<'_>,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Option<Key>>> {
    let mut given = sources.given.map(public_key_files).transpose()?.unwrap_or_default();
    let mut signers: HashMap<&str, usize> = HashMap::new();
    for bridge in plan.bridges.iter().filter(|bridge| !bridge.publishes.is_empty()) {
        *signers.entry(&bridge.ied.name).or_default() += 1;
    }
    let mut keys = Vec::new();
    let mut missing = Vec::new();
    let mut owners = HashMap::new();
    for bridge in &plan.bridges {
        let name = &*bridge.ied.name;
        let signs = !bridge.publishes.is_empty();
        let is_only_box = bridge.ied.access_points.len() == 1 || signs && signers[name] == 1;
        let file = given
            .remove(&bridge.stem.to_lowercase())
            .or_else(|| is_only_box.then(|| given.remove(&name.to_lowercase()))?);
        let mut key = existing(sources, bridge, file.as_deref(), warnings)?;
        if key.is_none()
            && signs
            && let Some(algorithm) = sources.make
        {
            let made = keygen::generate(algorithm)?;
            key = Some(Key { public: made.public_key(), made: Some(made), origin: Origin::Made });
        }
        match key.as_ref().map(|key| *owners.entry(key.public.id()).or_insert(name)) {
            None if signs => missing.push(&*bridge.stem),
            Some(owner) if owner != name => warnings.push(WarningKind::DoubtfulKey.with(format!(
                "{owner} and {name} have the same key, so each can speak for the other"
            ))),
            _ => {}
        }
        keys.push(key);
    }
    for path in given.values() {
        let message =
            format!("{} is not used: name it after a box, as IED-ACCESSPOINT.pub", path.display());
        warnings.push(WarningKind::DoubtfulKey.with(message));
    }
    if let Some(first) = missing.first() {
        warnings.push(WarningKind::MissingKey.with(format!(
            "no key for {} ({}); run `lomos keygen {first}` and so on, each on its box, and give \
             the .pub files with --keys DIR, or use --make-keys",
            count(missing.len() as u64, "publisher"),
            missing.join(", ")
        )));
    }
    Ok(keys)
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

/// The key that the box already has. `--keys` outranks the SCL file, and nothing outranks a key in
/// the output folder.
fn existing(
    sources: &Sources<'_>,
    bridge: &Bridge<'_>,
    given: Option<&Path>,
    warnings: &mut Vec<Warning>,
) -> Result<Option<Key>> {
    let place = format!("{}:{}", sources.scl_name, bridge.point.line);
    let embedded = bridge.point.key.as_deref().map(PublicKey::parse).transpose();
    let embedded = embedded.with_context(|| format!("{place}: the access point's key"))?;

    let mut found = Vec::new();
    let [private, public] = bridge.key_paths(sources.output);
    if private.symlink_metadata().is_ok() {
        let key = PrivateKey::load(&private)?.public_key();
        found.push((key, Origin::Kept, private.display().to_string()));
    }
    if public.symlink_metadata().is_ok() {
        found.push((PublicKey::load(&public)?, Origin::Kept, public.display().to_string()));
    }
    if let Some(path) = given {
        let key = PublicKey::load(path)?;
        if embedded.is_some_and(|embedded| embedded != key) {
            let message = format!("{place} has another key than {}, which is used", path.display());
            warnings.push(WarningKind::DoubtfulKey.with(message));
        }
        found.push((key, Origin::Given, path.display().to_string()));
    } else {
        found.extend(embedded.map(|key| (key, Origin::Scl, place)));
    }

    let mut found = found.into_iter();
    let Some((key, origin, place)) = found.next() else { return Ok(None) };
    if let Some((other, _, other_place)) = found.find(|(other, ..)| *other != key) {
        bail!(
            "{place} has the key {} and {other_place} has {}, and a key is never replaced; \
             to change the box's key, first move the old one out of {}",
            key.id(),
            other.id(),
            sources.output.join(&bridge.stem).display()
        );
    }
    Ok(Some(Key { public: key, made: None, origin }))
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
