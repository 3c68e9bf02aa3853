//! A real publisher and subscriber on virtual time, with a supervisor on each.

mod corpus;
mod faults;

use std::time::Duration;

use lomos_config::{Config, Ports, Stream, Subscribed};
use lomos_goose::StreamId;
use lomos_sim::{Key, Rig, Source, ms};
use lomos_stream::{Instant, Mode, PublisherConfig, Signing, SubscriberConfig, Trust};
use lomos_supervision::{Fault, INTERVAL, Listed, Remark, Role, Sightings, Supervisor, View};

const KEY: Key = Key::new(1);
const START: Instant = Instant::from_nanos(0);

/// Two boxes and the cable between them. One supervisor serves both, since their roles differ.
struct Bay {
    rig: Rig,
    config: Config,
    supervisor: Supervisor,
    sightings: Sightings,
    is_cut: bool,
    next_review: Instant,
    /// The names of the alarms in force at the last review, by role.
    in_force: [Vec<&'static str>; 2],
    /// Each change of those: when, for which role, and what was in force from then on.
    changes: Vec<(Duration, Role, Vec<&'static str>)>,
    remarks: Vec<(Role, Remark)>,
}

fn signing(key: Key, streams: &[Stream], signing: Signing) -> PublisherConfig {
    let mut config = PublisherConfig::new(key.private());
    config.streams.extend(streams.iter().map(|stream| (stream.id, signing)));
    config.reserve = false;
    config
}

fn trusting(keys: &[Key], streams: &[Stream], mode: Mode) -> SubscriberConfig {
    let mut trust = Trust::default();
    trust.keys.extend(keys.iter().map(|key| key.public()));
    trust.mode = mode;
    let mut config = SubscriberConfig::default();
    config.streams.extend(streams.iter().map(|stream| (stream.id, trust.clone())));
    config
}

fn listed(source: &Source) -> [Stream; 1] {
    [source.stream().into()]
}

impl Bay {
    fn new(streams: &[Stream]) -> Self {
        Self::with(streams, Signing::default())
    }

    fn with(streams: &[Stream], how: Signing) -> Self {
        let subscribed = |stream: &Stream| Subscribed {
            signers: Vec::new(),
            stream: stream.clone(),
            mode: Mode::Enforce,
            keys: Vec::new(),
            construction: how.construction,
        };
        let mut config = Config::new(Ports::new("device", "network"));
        config.publish.extend(streams.iter().cloned().map(Into::into));
        config.subscribe.extend(streams.iter().map(subscribed));
        let mut supervisor = Supervisor::default();
        supervisor.configure(&config, START);
        let mut bay = Self {
            rig: Rig::new(signing(KEY, streams, how), trusting(&[KEY], streams, Mode::Enforce)),
            sightings: Sightings::new(Listed::default()),
            config,
            supervisor,
            is_cut: false,
            next_review: START,
            in_force: Default::default(),
            changes: Vec::new(),
            remarks: Vec::new(),
        };
        bay.wait(ms(50));
        bay
    }

    fn elapsed(&self) -> Duration {
        self.rig.now - START
    }

    fn wait(&mut self, span: Duration) {
        let end = self.rig.now + span;
        while self.rig.now < end {
            let step = self.next_review.min(end) - self.rig.now;
            if self.is_cut {
                _ = self.rig.wait_cut(step)
            } else {
                self.rig.wait(step)
            }
            if self.rig.now >= self.next_review {
                self.review();
                self.next_review = self.rig.now + INTERVAL;
            }
        }
    }

    /// The device sends these frames.
    fn send(&mut self, frames: &[Vec<u8>]) {
        let wire = self.rig.sign(frames);
        if !self.is_cut {
            self.rig.receive(&wire);
        }
    }

    /// The device repeats itself once a second.
    fn heartbeats(&mut self, source: &mut Source, count: usize) {
        for _ in 0..count {
            self.send(&source.repeat());
            self.wait(ms(1000));
        }
    }

    fn review(&mut self) {
        let now = self.rig.now;
        let published: Vec<_> = self.rig.publisher.streams(now).collect();
        let subscribed: Vec<_> = self.rig.subscriber.streams(now).collect();
        let sightings: Vec<_> = self.sightings.iter().copied().collect();
        let view = View {
            published: &published,
            subscribed: &subscribed,
            sightings: &sightings,
            unreadable: self.sightings.unreadable(),
            now,
        };
        self.supervisor.review(view, |role, _, remark| self.remarks.push((role, remark)));
        for role in Role::BOTH {
            let names: Vec<_> = self.faults(role).map(|fault| fault.name).collect();
            if names != self.in_force[role as usize] {
                self.changes.push((self.elapsed(), role, names.clone()));
                self.in_force[role as usize] = names;
            }
        }
    }

    fn faults(&self, role: Role) -> impl Iterator<Item = &Fault> {
        let streams = self.config.publish.iter().map(|entry| &entry.stream.id);
        streams.flat_map(move |stream: &StreamId| self.supervisor.faults(role, stream))
    }

    /// The message of a role's one alarm.
    #[track_caller]
    fn message(&self, role: Role) -> String {
        self.faults(role).next().expect("an alarm is in force").message.clone()
    }

    /// What has been in force for a role, one change after another. No alarm is "-".
    fn story(&self, role: Role) -> Vec<String> {
        let own = self.changes.iter().filter(|(_, of, _)| *of == role);
        own.map(|(.., names)| if names.is_empty() { "-".into() } else { names.join("+") }).collect()
    }

    /// How long after `since` a role's first alarm came.
    #[track_caller]
    fn first_alarm_after(&self, role: Role, since: Duration) -> Duration {
        self.changes.iter().find(|(_, of, _)| *of == role).expect("an alarm has come").0 - since
    }
}
