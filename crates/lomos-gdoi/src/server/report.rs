//! The key server's alarms and status.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::Server;
use super::group::Group;
use super::key::{Key, Stage};
use super::timing::WAIT_AFTER_REMOVAL;
use crate::Name;
use crate::status::{self, Alarm, Status, some_of};

impl Server {
    /// What needs attention.
    pub fn alarms(&self, now: Instant) -> Vec<Alarm> {
        let settled = self.shared.timing.settled();
        let mut alarms = Vec::new();
        let mut silent: BTreeMap<&Name, Vec<String>> = BTreeMap::new();
        for group in self.groups.all.values().filter(|_| settled <= now) {
            let registered = registered(group);
            let admitted = BTreeSet::from_iter(group.admitted.iter().map(|peer| &peer.name));
            for name in admitted.difference(&registered) {
                silent.entry(name).or_default().push(group.name.to_string());
            }
            let is_overdue = |key: &Key| {
                let has_waited =
                    |since: Instant| since.max(settled) + 2 * WAIT_AFTER_REMOVAL <= now;
                key.stage != Stage::Retired && key.exposed.is_some_and(has_waited)
            };
            if group.keys.iter().any(is_overdue) {
                let message = format!(
                    "a removed member can still read and forge {}, as the publisher has not taken a new key",
                    group.name
                );
                alarms.push(Alarm::new("rekey-overdue", &group.name, message));
            }
        }
        for (name, groups) in silent {
            let message = format!(
                "{name} has stopped registering, and gets no new keys for {}",
                some_of(&groups)
            );
            alarms.push(Alarm::new("member-silent", name, message));
        }
        alarms
    }

    /// Its state.
    pub fn status(&self, now: Instant) -> Status {
        let listed = self.groups.all.values().filter(|group| group.is_listed);
        Status {
            role: "server".into(),
            name: self.shared.credentials.name.to_string(),
            server: self.shared.address,
            alarms: self.alarms(now),
            groups: listed.map(|group| status_of(group, now)).collect(),
            counters: self.shared.counters,
            refusals: self.shared.refusals.list(now),
        }
    }
}

fn registered(group: &Group) -> BTreeSet<&Name> {
    group.registrations.keys().map(|peer| &peer.name).collect()
}

fn status_of(group: &Group, now: Instant) -> status::Group {
    let key = |key: &Key| status::Key {
        spi: key.spi,
        state: key.stage.name().into(),
        ends_in_seconds: Some((key.ends - now).as_secs()),
        packets: None,
    };
    let registered = registered(group);
    let members = [&group.name.publisher].into_iter().chain(&group.subscribers);
    status::Group {
        publisher: group.name.publisher.to_string(),
        address: group.name.address,
        keys: group.keys.iter().map(key).collect(),
        missing: members.filter(|name| !registered.contains(name)).map(Name::to_string).collect(),
        registered: registered.iter().map(|name| name.to_string()).collect(),
    }
}
