//! The keys that may speak for each bridge, in a station with no authority.

use std::collections::{HashMap, HashSet};

use lomos_config::site::Site;
use lomos_keys::{KeyId, PublicKey};

use super::advice::{Warning, WarningKind};
use super::home::Home;
use super::keys::Unit;
use super::plan::Plan;

/// A key that subscribers get a copy of.
pub struct Trusted {
    /// The name of that copy, without its ending.
    pub name: String,
    pub id: KeyId,
    pub key: PublicKey,
    pub pem: String,
}

impl Trusted {
    pub fn new(name: String, key: &PublicKey) -> Self {
        Self { name, id: key.id(), key: key.clone(), pem: key.to_pem() }
    }
}

/// For each bridge: the keys of its units, and those that it had before and are not revoked.
///
/// A box whose key has left the inputs may still be in its cable, so only a revocation ends the
/// trust in it.
pub fn of_bridges(
    plan: &Plan<'_>,
    units: &[Unit],
    homes: &[Home],
    site: &Site,
    warnings: &mut Vec<Warning>,
) -> Vec<Vec<Trusted>> {
    let mut keyring: Vec<Vec<_>> = plan.bridges.iter().map(|_| Vec::new()).collect();
    for (unit, key) in units.iter().filter_map(|unit| Some((unit, unit.live_key()?))) {
        keyring[unit.bridge].push(Trusted::new(unit.name.clone(), key));
    }
    let mut read: HashSet<_> =
        keyring.iter().flatten().map(|it| it.pem.clone().into_bytes()).collect();
    // A key that is now another box's was given to this one by mistake.
    let mut known: HashSet<_> = keyring.iter().flatten().map(|it| it.id).collect();
    let stems: HashMap<_, _> =
        plan.bridges.iter().zip(0..).map(|(it, at)| (&*it.stem, at)).collect();
    let copies = homes.iter().flat_map(|home| &home.trusted);
    // A copy that differs from a current one of the same name was changed by hand. It is restored.
    let current: HashSet<_> =
        copies.clone().filter(|it| read.contains(it.1)).map(|it| it.0).collect();
    for (file, contents) in copies.filter(|(file, _)| !current.contains(file)) {
        let stem = file.split('.').next().unwrap_or_default();
        let Some(&bridge) = stems.get(stem).filter(|_| !read.contains(contents)) else { continue };
        read.insert(contents.clone());
        let Ok(key) = PublicKey::parse(contents) else { continue };
        let id = key.id();
        if !site.revoked.contains(&id) && known.insert(id) {
            keyring[bridge].push(Trusted::new(format!("{stem}.{id}"), &key));
            warnings.push(WarningKind::FormerKey.with(format!(
                "subscribers still trust the key {id} for {stem}, and no box here has it; once it \
                 is out of use, put \"{id}\" in the site file's `revoked`"
            )));
        }
    }
    keyring
}
