//! `[trust]`: the keys that certificates give to each stream's `signers`, and the keys that CRLs and
//! the shared file take away. `docs/trust.md` states the rules.

mod faults;
mod revoked;
mod section;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use lomos_keys::{KeyId, PublicKey};
use lomos_trust::{Authority, Certificate, Grant, Sources, Store};

pub use self::faults::{Fault, FaultKind};
pub use self::revoked::RevokedList;
pub(crate) use self::section::{Source, authorities, read};
use crate::{Config, TrustedKey};

/// What a box trusts beyond the keys that it lists.
#[derive(Clone, Debug, Default)]
pub struct Trust {
    /// The certificates that it has been given safely.
    pub authorities: Vec<Authority>,
    /// The folder of certificates and CRLs.
    pub folder: Option<PathBuf>,
    /// Whether a certificate counts only between its dates.
    pub enforce_expiry: bool,
    /// The shared file of revoked key ids.
    pub revoked_file: Option<PathBuf>,
    /// What the folder has shown.
    pub store: Arc<Store>,
    /// What the shared file has shown.
    pub revoked: RevokedList,
    /// When the streams were last given their certified keys, since 1970.
    pub judged_at: Duration,
}

/// The time since 1970 by this machine's clock, which may be wrong.
pub fn wall_clock() -> Duration {
    UNIX_EPOCH.elapsed().unwrap_or_default()
}

impl Trust {
    /// Reads the folder and the shared file. A revocation that `earlier` knew stays in force.
    pub fn read_files(&mut self, earlier: &Self, is_wanted: &dyn Fn(&Certificate) -> bool) {
        let other_file = self.revoked_file.as_deref();
        self.revoked = other_file.map(|file| earlier.revoked.reread(file)).unwrap_or_default();
        self.store = Arc::new(match &self.folder {
            Some(folder) => {
                let authorities = &self.authorities;
                earlier.store.read(Sources { authorities, folder, other_file, is_wanted })
            }
            None => earlier.store.without_trust(),
        });
    }

    /// The keys that count for nothing, whatever lists or certifies them.
    pub fn barred_keys(&self) -> BTreeSet<KeyId> {
        &self.revoked.ids | &self.store.compromised()
    }

    /// Whether a date has been passed since `judged_at` that changes which keys count.
    pub fn is_outdated(&self, now: Duration) -> bool {
        let has_changed = |grant| self.counts(grant, now) != self.counts(grant, self.judged_at);
        self.enforce_expiry && self.store.grants.iter().any(has_changed)
    }

    /// The certificate of each key that has one, revoked or not; of several, the last to expire.
    pub fn certificates(&self) -> HashMap<KeyId, &Arc<Certificate>> {
        let mut sound: Vec<_> = self.store.grants.iter().collect();
        sound.sort_by_key(|grant| grant.not_after());
        self.store.revoked.iter().chain(sound).map(|it| (it.id, &it.certificate)).collect()
    }

    /// A wrong clock must not stop a trip, so dates count only where the site has asked for that.
    pub fn counts(&self, grant: &Grant, now: Duration) -> bool {
        !self.enforce_expiry || grant.is_valid_at(now)
    }
}

impl Config {
    /// Gives each stream the keys that its signers have at `now`, in the place of those that they had.
    pub fn certify(&mut self, now: Duration) {
        self.trust.judged_at = now;
        self.revoked.extend(self.trust.barred_keys());
        for entry in &mut self.subscribe {
            entry.keys.retain(|key| key.signer.is_none() && !self.revoked.contains(&key.id));
        }
        let listed = self.subscribe.iter().flat_map(|entry| &entry.keys);
        let listed: HashMap<KeyId, &PublicKey> = listed.map(|key| (key.id, &key.key)).collect();
        let mut certified = HashMap::new();
        let usable = self.trust.store.grants.iter().filter(|grant| {
            let first: &PublicKey = certified.entry(grant.id).or_insert(&grant.key);
            // An id has only 64 bits, so a key could be ground to pass for another.
            let owns_id = *listed.get(&grant.id).copied().unwrap_or(first) == grant.key;
            owns_id && !self.revoked.contains(&grant.id) && self.trust.counts(grant, now)
        });
        let grants = by_name(usable);
        for entry in self.subscribe.iter_mut().filter(|entry| !entry.signers.is_empty()) {
            let mut seen: HashSet<_> = entry.keys.iter().map(|key| key.id).collect();
            for signer in &entry.signers {
                // A certificate speaks only for its own name, so one box cannot trip for another.
                let own = grants.get(&signer.to_ascii_lowercase()).into_iter().flatten();
                entry.keys.extend(own.filter(|it| seen.insert(it.id)).map(|grant| TrustedKey {
                    path: grant.certificate.file.clone(),
                    id: grant.id,
                    key: grant.key.clone(),
                    signer: Some(signer.clone()),
                }));
            }
        }
    }

    /// The keys that are revoked, or that have no certificate but revoked ones.
    pub fn revoked_keys(&self) -> BTreeSet<KeyId> {
        &self.revoked | &self.trust.store.withdrawn()
    }
}

/// Grants by each of their names, in lower case.
pub fn by_name<'a>(grants: impl IntoIterator<Item = &'a Grant>) -> HashMap<String, Vec<&'a Grant>> {
    let mut named: HashMap<_, Vec<_>> = HashMap::new();
    for grant in grants {
        for name in &grant.certificate.names {
            named.entry(name.to_ascii_lowercase()).or_default().push(grant);
        }
    }
    named
}

/// A certificate's date, as in `2030-01-31T12:00:00Z`.
pub fn date(time: Duration) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + time).to_string()
}
