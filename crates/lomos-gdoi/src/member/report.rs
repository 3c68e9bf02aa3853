//! A member's alarms and status.

use std::time::{Duration, Instant};

use super::Member;
use super::keys::{Held, Use};
use super::membership::Membership;
use crate::kernel::Kernel;
use crate::status::{self, Alarm, Status, span};

/// How long a member may be without a server after its start, or a group without a key, before
/// that is an alarm.
const PATIENCE: Duration = Duration::from_secs(10);

impl<K: Kernel> Member<K> {
    /// What needs attention.
    pub fn alarms(&self, now: Instant) -> Vec<Alarm> {
        let mut alarms = Vec::from_iter(self.server_alarm(now));
        alarms.extend(
            self.trouble.iter().map(|(_, failure)| Alarm::new("install-failed", "", failure)),
        );
        for membership in &self.memberships {
            let effect =
                if membership.is_sender { "nothing is sent" } else { "nothing is received" };
            let (name, message) = match self.longest_key(membership) {
                _ if membership.is_refused => (
                    "refused",
                    format!("the key server refuses {membership}, so {effect}; its log says why"),
                ),
                None if membership.keyed_at + PATIENCE <= now => {
                    let is_registered = membership.registration.is_some() && !membership.is_sender;
                    let hint = if is_registered { "; has its publisher registered?" } else { "" };
                    ("no-key", format!("{membership} has no key, so {effect}{hint}"))
                }
                Some(held @ &Held { life: Some((ends, _)), .. }) if held.is_ending(now) => (
                    "key-ending",
                    format!(
                        "the key of {membership} ends in {}, and then {effect}",
                        span(ends - now)
                    ),
                ),
                _ => continue,
            };
            alarms.push(Alarm::new(name, membership, message));
        }
        alarms
    }

    /// Its state.
    pub fn status(&self, now: Instant) -> Status {
        Status {
            role: "member".into(),
            name: self.credentials.name.to_string(),
            server: self.server.address,
            alarms: self.alarms(now),
            groups: self.memberships.iter().map(|it| self.status_of(it, now)).collect(),
            counters: self.counters,
            refusals: Vec::new(),
        }
    }

    /// The key of a group that will serve longest.
    pub(super) fn longest_key<'a>(&'a self, membership: &'a Membership) -> Option<&'a Held> {
        let usable =
            self.keys.of(membership).map(|(_, held)| held).filter(|it| it.purpose != Use::Retired);
        usable.max_by_key(|held| (held.life.is_none(), held.life))
    }

    fn server_alarm(&self, now: Instant) -> Option<Alarm> {
        let due =
            self.contact.map_or(self.started + PATIENCE, |contact| contact + 3 * self.refresh);
        let cause = self.failure.as_ref().filter(|_| due <= now)?;
        let ends = self.memberships.iter().filter_map(|it| self.longest_key(it)?.life).min();
        let outlook = ends.map(|(ends, _)| format!("; the first key ends in {}", span(ends - now)));
        let message = format!(
            "cannot register with {} at {}: {cause}{}",
            self.server.name,
            self.server.address,
            outlook.unwrap_or_default()
        );
        Some(Alarm::new("server-unreachable", "", message))
    }

    fn status_of(&self, membership: &Membership, now: Instant) -> status::Group {
        let mut held = Vec::from_iter(self.keys.of(membership));
        held.sort_by_key(|(_, held)| held.life);
        let key = |(spi, held): (u32, &Held)| status::Key {
            spi,
            state: match held.purpose {
                Use::Sending => "sending".into(),
                Use::Retired => "retired".into(),
                Use::Receiving(_) | Use::Found => "receiving".into(),
            },
            ends_in_seconds: held.life.map(|(ends, _)| (ends - now).as_secs()),
            packets: Some(held.packets),
        };
        let own_name = [self.credentials.name.to_string()];
        let (registered, missing) =
            own_name.into_iter().partition(|_| membership.registration.is_some());
        status::Group {
            publisher: membership.name.publisher.to_string(),
            address: membership.name.address,
            keys: held.into_iter().map(key).collect(),
            registered,
            missing,
        }
    }
}
