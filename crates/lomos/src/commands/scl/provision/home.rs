//! One box's folder on the disk: what it holds, and how it is brought up to date.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use lomos_keys::PublicKey;

use super::advice::{Warning, WarningKind};
use super::derive::Derived;
use super::keys::{Key, Origin, Unit};
use crate::commands::keygen;
use crate::commands::scl::folder;
use crate::output;

pub const CONFIG: &str = "lomos.toml";
/// What the last run derived. A configuration that differs from it has been edited.
pub const GENERATED: &str = "lomos.toml.generated";
/// What an edited configuration was made from, once `GENERATED` has moved on.
const BASE: &str = "lomos.toml.base";
/// An edited configuration whose edits are now in the site file.
const BACKUP: &str = "lomos.toml.edited";
pub const TRUST: &str = "trust";
/// A line in the heading of each configuration that a site file had a part in.
pub const FROM_SITE_FILE: &str =
    "Do not edit it: change the site file, and run `lomos scl provision` again.";

/// A folder as this run found it.
pub struct Home {
    pub path: PathBuf,
    pub config: Option<Vec<u8>>,
    generated: Option<Vec<u8>>,
    base: Option<Vec<u8>>,
    /// The files under `TRUST` that the last run wrote, by their names.
    pub trusted: BTreeMap<String, Vec<u8>>,
}

impl Home {
    pub fn read(path: PathBuf) -> Result<Self> {
        let generated = read(&path.join(GENERATED))?;
        let text = String::from_utf8_lossy(generated.as_deref().unwrap_or_default());
        let named: BTreeSet<_> = text.split('"').collect();
        let mut trusted = BTreeMap::new();
        for entry in fs::read_dir(path.join(TRUST)).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if named.contains(&*format!("{TRUST}/{name}")) {
                trusted.extend(read(&entry.path())?.map(|contents| (name, contents)));
            }
        }
        let config = read(&path.join(CONFIG))?;
        let base = read(&path.join(BASE))?;
        Ok(Self { path, config, generated, base, trusted })
    }

    pub fn is_edited(&self) -> bool {
        self.config.is_some() && self.config != self.generated
    }

    /// The derived configuration that the edits were made to.
    pub fn base(&self) -> Option<&[u8]> {
        self.base.as_deref().or(self.generated.as_deref())
    }

    pub fn is_from_site_file(&self) -> bool {
        let text = self.generated.as_deref().map(String::from_utf8_lossy);
        text.is_some_and(|text| text.contains(FROM_SITE_FILE))
    }

    pub fn has_other_key(&self, file: &str, key: &PublicKey) -> bool {
        PublicKey::load(&self.path.join(file)).is_ok_and(|other| other != *key)
    }

    /// The files of `derived`, other than its configuration, that the folder lacks or holds otherwise.
    pub fn outdated_files(&self, derived: &Derived) -> Result<Vec<String>> {
        let mut outdated = Vec::new();
        for (file, contents) in &derived.files {
            if read(&self.path.join(file))?.as_deref() != Some(contents.as_bytes()) {
                outdated.push(file.clone());
            }
        }
        Ok(outdated)
    }

    /// Writes `derived`. The configuration itself is replaced only if `replaces_config`.
    pub fn write(
        &self,
        derived: &Derived,
        outdated: &[String],
        replaces_config: bool,
    ) -> Result<()> {
        let text = derived.text.as_bytes();
        // What a configuration names is there before it is, and goes after it has gone.
        for file in outdated {
            let path = self.path.join(file);
            folder::create(output::directory_of(&path))?;
            refresh_copy(&path, derived.files[file].as_bytes())?;
        }
        if replaces_config {
            self.replace_config(derived)?;
        } else if let Some(base) = self.base().filter(|&base| base != text && self.base.is_none()) {
            output::write(&self.path.join(BASE), base)?;
        }
        refresh_copy(&self.path.join(GENERATED), text)
    }

    fn replace_config(&self, derived: &Derived) -> Result<()> {
        let text = derived.text.as_bytes();
        if self.config.as_deref() != Some(text) {
            if let Some(edited) = self.config.as_ref().filter(|_| self.is_edited()) {
                output::write(&self.path.join(BACKUP), edited)?;
            }
            output::write(&self.path.join(CONFIG), text)?;
        }
        let mut unused: Vec<_> =
            self.trusted.keys().map(|name| format!("{TRUST}/{name}")).collect();
        unused.retain(|file| !derived.files.contains_key(file));
        unused.extend(self.base.as_ref().map(|_| BASE.to_owned()));
        unused.iter().map(|file| self.path.join(file)).try_for_each(|path| {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))
        })
    }
}

/// Makes a unit's folder and writes its key. `request` is a signer to ask a certificate for.
pub fn write_key(output: &Path, unit: &Unit, request: Option<&str>) -> Result<()> {
    folder::create(&output.join(&unit.name))?;
    let Some(key) = &unit.key else { return Ok(()) };
    let [private, public] = unit.key_paths(output);
    match key {
        Key { private: Some(made), origin: Origin::Made, .. } => {
            keygen::write_pair(made, &private, &public)?;
        }
        _ if !public.exists() => output::write(&public, key.public.to_pem())?,
        _ => {}
    }
    let path = private.with_extension("csr");
    match key.private.as_ref().zip(request) {
        Some((key, signer)) if !path.exists() => {
            output::write(&path, keygen::request(key, signer)?)
        }
        _ => Ok(()),
    }
}

/// Warns of each folder from an earlier run whose box has left the station.
pub fn leftovers(output: &Path, units: &[Unit]) -> impl Iterator<Item = Warning> {
    let entries = fs::read_dir(output).into_iter().flatten().flatten();
    let mut homes: BTreeSet<PathBuf> = entries.map(|entry| entry.path()).collect();
    for unit in units {
        homes.remove(&output.join(&unit.name));
    }
    homes.into_iter().filter(|home| home.join(GENERATED).exists()).map(|home| {
        let rest = "is of a box that is no longer in the station; remove it";
        WarningKind::Leftover.with(format!("{} {rest}", home.display()))
    })
}

/// Replaces a copy of something kept elsewhere, unless it is current.
///
/// It does not wait for the disk: a substation has thousands, and a rerun restores any that is lost.
fn refresh_copy(path: &Path, contents: &[u8]) -> Result<()> {
    if read(path)?.as_deref() == Some(contents) {
        return Ok(());
    }
    let write = || {
        let mut file = tempfile::Builder::new()
            .prefix(".lomos-")
            .make_in(output::directory_of(path), |staged| fs::File::create_new(staged))?;
        file.write_all(contents)?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}
