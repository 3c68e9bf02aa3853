//! The alarms in force, whatever their source, and an event for each that is raised or cleared.
//! Status, metrics and events all come from here, so they agree.

mod losses;
mod notice;
mod remarks;
mod trust;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use lomos_goose::StreamId;
use lomos_stream::Instant;
use lomos_supervision::{INTERVAL, Role, Supervisor, View};

use self::losses::Losses;
pub(super) use self::notice::ALARMS;
pub use self::notice::Notice;
use self::trust::TrustFaults;
use super::log::{Event, Kind};
use super::remote::Remote;
use super::settings::Settings;
use super::snapshot::Snapshot;
use super::state::State;
use super::threads::{now, spawn, wall_time};
use crate::text::utc;

/// The longest pause between two reviews.
const LONGEST_INTERVAL: Duration = Duration::from_secs(1);

/// Whose alarm it is: a stream's, or else the box's.
pub(super) type Owner = Option<(Role, StreamId)>;

#[derive(Default)]
pub(super) struct Alarms {
    supervisor: Supervisor,
    losses: Losses,
    trust: TrustFaults,
    labels: HashMap<StreamId, String>,
    /// Each with the `place` at which it was found.
    in_force: BTreeMap<Owner, Vec<(String, Notice)>>,
    reviewed: Option<Instant>,
}

/// An alarm that a review has found.
struct Found {
    name: &'static str,
    /// What tells it from its owner's other alarms of that name, such as its port.
    place: String,
    message: String,
}

impl Found {
    fn new(name: &'static str, message: String) -> Self {
        Self { name, place: String::new(), message }
    }
}

/// Starts the thread that reviews the alarms while nobody asks for a status.
pub(super) fn supervise(remote: Remote) -> Result<()> {
    let review = move || {
        let began = now();
        if let Ok(snapshot) = remote.snapshot() {
            remote.state.alarms().review(&snapshot, &remote.state);
        }
        // With thousands of streams, a copy of them is worth taking less often.
        std::thread::sleep((20 * (now() - began)).clamp(INTERVAL, LONGEST_INTERVAL));
    };
    spawn("supervision", move || std::iter::repeat_with(review).for_each(drop)).map(drop)
}

impl Alarms {
    pub(super) fn configure(&mut self, settings: &Arc<Settings>, now: Instant) {
        self.trust = TrustFaults::new(settings.clone());
        self.supervisor.configure(&settings.config, now);
        let labels = settings.listed().filter_map(|(_, it)| Some((it.id, it.label.clone()?)));
        self.labels = labels.collect();
    }

    /// Those in force, as of the last review.
    pub(super) fn of(&self, owner: Owner) -> Vec<Notice> {
        self.in_force.get(&owner).into_iter().flatten().map(|(_, notice)| notice.clone()).collect()
    }

    pub(super) fn review(&mut self, snapshot: &Snapshot, state: &State) {
        // Another thread's copy overlaps this one, and may be the newer.
        if self.reviewed > Some(snapshot.began) {
            return;
        }
        let Snapshot { published, subscribed, sightings, unreadable, began, now, .. } = snapshot;
        self.reviewed = Some(*now);
        state.test_modes.expire(*now, &state.log);
        let mut remarks = Vec::new();
        // A stream on the first page may have had frames since, however long the others took.
        let view = View { published, subscribed, sightings, unreadable: *unreadable, now: *began };
        self.supervisor.review(view, |role, stream, remark| remarks.push((role, *stream, remark)));
        for (role, stream, remark) in remarks {
            let event = remarks::event(role, &self.subject(&stream), remark);
            state.log.report(self.about(Some((role, stream)), event));
        }

        self.trust.review();
        let mut before = std::mem::take(&mut self.in_force);
        let of_box = self.find_of_box(snapshot, state);
        self.replace(None, before.remove(&None), of_box, state);
        let published = published.iter().map(|it| (Role::Publish, it.stream, &it.alarms));
        let subscribed = subscribed.iter().map(|it| (Role::Subscribe, it.stream, &it.alarms));
        for (role, stream, own) in published.chain(subscribed) {
            let faults = self.supervisor.faults(role, &stream);
            let faults = faults.map(|fault| Found::new(fault.name, fault.message.clone()));
            let own = own.iter().map(|alarm| Found::new(alarm.name(), alarm.to_string()));
            let owner = Some((role, stream));
            let found = self.trust.of(&owner).chain(faults).chain(own).collect();
            self.replace(owner, before.remove(&owner), found, state);
        }
        // These streams are gone.
        for (owner, old) in before {
            self.replace(owner, Some(old), Vec::new(), state);
        }
    }

    fn find_of_box(&mut self, snapshot: &Snapshot, state: &State) -> Vec<Found> {
        let dead_ports = state.ports.both().into_iter().filter(|port| !port.had_link());
        let names = dead_ports.map(|port| port.interface().name());
        let link_down = |name: &str| Found {
            name: "link-down",
            place: name.into(),
            message: format!("{name} has no link"),
        };
        let mut found: Vec<_> = names.map(link_down).collect();
        let reload_failed =
            |error| Found::new("reload-failed", format!("the old configuration stays: {error}"));
        found.extend(state.reload().error.as_ref().map(reload_failed));
        found.extend(
            snapshot.journal.and_then(|journal| self.losses.of_journal(journal, snapshot.now)),
        );
        found.extend(state.log.syslog_error().map(|error| Found::new("syslog-down", error)));
        found.extend(self.trust.of(&None));
        found.extend(self.losses.of_frames(&state.ports, snapshot.now));
        found
    }

    /// Puts what has been `found` of one owner in the place of its `old` alarms.
    fn replace(
        &mut self,
        owner: Owner,
        old: Option<Vec<(String, Notice)>>,
        found: Vec<Found>,
        state: &State,
    ) {
        let mut old = old.unwrap_or_default();
        let subject = owner.filter(|_| !old.is_empty() || !found.is_empty());
        let subject = subject.map_or(String::new(), |(_, stream)| self.subject(&stream) + ": ");
        for Found { name, place, message } in found {
            let severity = notice::severity(name);
            let same = old.iter().position(|(at, notice)| *at == place && notice.alarm == name);
            let since = same.map(|index| old.remove(index).1.since).unwrap_or_else(|| {
                let mut event =
                    Event::new(Kind::AlarmRaised, format!("alarm {name}: {subject}{message}"));
                event.severity = severity;
                state.log.report(self.about(owner, event.with("alarm", name)));
                utc(wall_time(now()))
            });
            let notice =
                Notice { alarm: name.into(), message, severity: severity.name().into(), since };
            self.in_force.entry(owner).or_default().push((place, notice));
        }
        // After those that are raised, so that a change of cause never looks like a recovery.
        for (_, Notice { alarm, message, since, .. }) in old {
            let message = format!("cleared {alarm}: {subject}since {since} it was: {message}");
            let event =
                Event::new(Kind::AlarmCleared, message).with("alarm", alarm).with("since", since);
            state.log.report(self.about(owner, event));
        }
    }

    /// A stream as an event's message names it.
    fn subject(&self, stream: &StreamId) -> String {
        self.labels.get(stream).map_or(stream.to_string(), |label| format!("{stream} \"{label}\""))
    }

    fn about(&self, owner: Owner, event: Event) -> Event {
        let Some((role, stream)) = owner else { return event };
        event
            .with("role", role.name())
            .with("stream", stream)
            .with_any("label", self.labels.get(&stream))
    }
}
