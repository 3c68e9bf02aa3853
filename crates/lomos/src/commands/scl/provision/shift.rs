//! The keys that a run takes from boxes or gives back to them, and what the user must know of that.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Result, bail};
use lomos_config::site::Site;
use lomos_config::{Config, Mode};
use lomos_keys::KeyId;

use super::advice::{Warning, WarningKind};
use crate::text::safe;

/// How the keys of one box change.
#[derive(Default)]
pub struct Shift {
    dropped: BTreeMap<KeyId, Dropped>,
    /// Keys that it had as revoked, and will trust.
    reinstated: BTreeSet<KeyId>,
}

/// A key that will no longer speak for some enforced stream.
#[derive(Clone)]
struct Dropped {
    /// Its signer, or the name of its file.
    owner: String,
    is_revoked: bool,
    /// Whether that stream keeps none of the keys that it had.
    is_last: bool,
}

impl Shift {
    pub fn between(old: &Config, new: &Config) -> Self {
        let mut shift = Self::default();
        let revoked = new.revoked_keys();
        let had: HashMap<_, _> = old.subscribe.iter().map(|it| (it.stream.id, &it.keys)).collect();
        for entry in &new.subscribe {
            let ids: BTreeSet<_> = entry.keys.iter().map(|key| key.id).collect();
            shift.reinstated.extend(ids.intersection(&old.revoked));
            let enforced = had.get(&entry.stream.id).filter(|_| entry.mode == Mode::Enforce);
            let Some(old_keys) = enforced else { continue };
            let is_last = old_keys.iter().all(|key| !ids.contains(&key.id));
            for key in old_keys.iter().filter(|key| !ids.contains(&key.id)) {
                let file = key.path.file_stem().unwrap_or_default().to_string_lossy();
                let owner = key.signer.clone().unwrap_or(file.into_owned());
                let dropped = Dropped { owner, is_revoked: revoked.contains(&key.id), is_last };
                shift.dropped.entry(key.id).or_insert(dropped).is_last |= is_last;
            }
        }
        shift
    }
}

/// Fails if a revocation would be undone that the user has not named. An older copy of the site
/// file, or a tidied folder of certificates, must not bring a stolen box back.
pub fn check_reinstated<'a>(
    shifts: impl Iterator<Item = (&'a str, &'a Shift)>,
    allowed: &[KeyId],
) -> Result<()> {
    for (name, shift) in shifts {
        if let Some(id) = shift.reinstated.iter().find(|id| !allowed.contains(id)) {
            bail!(safe(format!(
                "{name} has the key {id} as revoked, and would trust it again; put \"{id}\" in the \
                 site file's `revoked`, or give --reinstate {id}"
            )));
        }
    }
    Ok(())
}

/// One warning for each key that some enforced stream loses.
pub fn warn<'a>(shifts: impl Iterator<Item = (&'a str, &'a Shift)>, site: &Site) -> Vec<Warning> {
    let mut all: BTreeMap<_, (Dropped, Vec<_>)> = BTreeMap::new();
    for (name, shift) in shifts {
        for (id, dropped) in &shift.dropped {
            let (merged, names) = all.entry(id).or_insert_with(|| (dropped.clone(), Vec::new()));
            merged.is_last |= dropped.is_last;
            names.push(name);
        }
    }
    let warning = |(id, (dropped, names)): (_, (Dropped, Vec<_>))| {
        let start = format!(
            "from their reload on, {} refuse the key {id} of {}, so its trips are lost if it is \
             still in use",
            names.join(", "),
            dropped.owner
        );
        match dropped {
            Dropped { is_revoked: false, .. } if site.trust.folder_on_box.is_some() => {
                let advice = "unless its certificate is in their folders by then";
                WarningKind::Revocation.with(format!("{start}, {advice}"))
            }
            Dropped { is_revoked: false, is_last: true, .. } => {
                WarningKind::NoSafeOrder.with(format!(
                    "{start}; it is not revoked, and they trust no other yet. Keep the old \
                 certificate or publisher beside the new one until that signs"
                ))
            }
            _ => WarningKind::Revocation.with(start),
        }
    };
    all.into_iter().map(warning).collect()
}
