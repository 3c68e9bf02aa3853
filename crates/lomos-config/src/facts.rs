//! A configuration as a set of small statements, so that two people's changes to it can be compared.

use std::collections::BTreeSet;
use std::fmt;

use crate::Config;
use crate::changes::{self, Entry};

/// One thing that a configuration says. A list gives one for each element.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fact {
    /// The entry that it is about; `None` for the box as a whole.
    pub entry: Option<Entry>,
    /// The setting; empty for the fact that the entry exists.
    pub setting: &'static str,
    /// The value.
    pub value: String,
}

impl Config {
    /// What it says. Certificates and CRLs are left out: they are files, and nobody edits them.
    pub fn facts(&self) -> BTreeSet<Fact> {
        let mut facts = BTreeSet::new();
        let mut add = |entry, setting, value| _ = facts.insert(Fact { entry, setting, value });
        let is_single = |(setting, value): &(&str, String)| {
            !["revoked", "keys", "signers", "CRLs"].contains(setting) && value != changes::NONE
        };
        for (setting, value) in changes::of_box(self).into_iter().filter(is_single) {
            add(None, setting, value);
        }
        self.revoked.iter().for_each(|id| add(None, "revoked", id.to_string()));
        for (entry, values) in changes::of_streams(self) {
            add(Some(entry), "", String::new());
            for (setting, value) in values.into_iter().filter(is_single) {
                // A subscriber accepts every construction, whatever its entry expects.
                if (entry.0, setting) != ("subscribe", "construction") {
                    add(Some(entry), setting, value);
                }
            }
        }
        for subscribed in &self.subscribe {
            let entry = Some(("subscribe", subscribed.stream.id));
            let listed = subscribed.keys.iter().filter(|key| key.signer.is_none());
            listed.for_each(|key| add(entry, "keys", key.id.to_string()));
            subscribed.signers.iter().for_each(|name| add(entry, "signers", name.clone()));
        }
        facts
    }
}

/// The changes from `base` to `changed` that `other` lacks: facts that it should have gained, or lost.
pub fn not_carried<'a>(
    base: &'a BTreeSet<Fact>,
    changed: &'a BTreeSet<Fact>,
    other: &'a BTreeSet<Fact>,
) -> impl Iterator<Item = &'a Fact> {
    let gained = changed.difference(base).filter(|fact| !other.contains(fact));
    gained.chain(base.difference(changed).filter(|fact| other.contains(fact)))
}

/// What the fact is about, without its value.
impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.entry, self.setting) {
            (None, setting) => write!(f, "`{setting}`"),
            (Some((role, stream)), "") => write!(f, "{role} {stream}"),
            (Some((_, stream)), setting) => write!(f, "`{setting}` of {stream}"),
        }
    }
}
