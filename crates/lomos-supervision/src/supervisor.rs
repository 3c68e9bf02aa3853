//! Watching each listed stream from one review to the next.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use lomos_config::Config;
use lomos_goose::StreamId;
use lomos_stream::{Instant, KeyId, PublishedStream, SubscribedStream};

use crate::facts::Facts;
use crate::forgeries::Forgeries;
use crate::latch::Latch;
use crate::loss::Loss;
use crate::outage::{Case, Diagnosis};
use crate::{Fault, Remark, Role, Sighting, Unreadable};

/// The state of a box at one time.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    /// What its publisher says.
    pub published: &'a [PublishedStream],
    /// What its subscriber says.
    pub subscribed: &'a [SubscribedStream],
    /// What else has come.
    pub sightings: &'a [Sighting],
    /// What has come by each role's port, and could not be read.
    pub unreadable: [Option<Unreadable>; 2],
    /// When the first of all this was read. It must not go back from one view to the next.
    pub now: Instant,
}

/// The alarms of the streams that a configuration lists.
#[derive(Default)]
pub struct Supervisor {
    watches: HashMap<(Role, StreamId), Watch>,
    revoked: BTreeSet<KeyId>,
}

/// What the configuration says of a stream.
pub(crate) struct Expected {
    pub(crate) rate: Option<f64>,
    pub(crate) is_idle: bool,
    /// Since when it has been listed.
    pub(crate) since: Instant,
}

struct Watch {
    expected: Expected,
    outage: Latch,
    lossy: Latch,
    loss: Loss,
    forgeries: Forgeries,
}

impl Supervisor {
    /// Takes on a configuration. A stream that stays listed keeps its alarms.
    pub fn configure(&mut self, config: &Config, now: Instant) {
        let published = config.publish.iter().map(|entry| (Role::Publish, &entry.stream));
        let subscribed = config.subscribe.iter().map(|entry| (Role::Subscribe, &entry.stream));
        let mut old = std::mem::take(&mut self.watches);
        for (role, stream) in published.chain(subscribed) {
            let key = (role, stream.id);
            let kept = old.remove(&key);
            let since = kept.as_ref().map_or(now, |watch| watch.expected.since);
            let expected = Expected { rate: stream.rate, is_idle: stream.is_idle, since };
            let watch = match kept {
                Some(watch) => Watch { expected, ..watch },
                None => Watch::new(expected),
            };
            self.watches.insert(key, watch);
        }
        self.revoked = config.revoked_keys();
    }

    /// Raises and clears alarms, and gives `remark` whatever else is worth an event.
    pub fn review(&mut self, view: View<'_>, mut remark: impl FnMut(Role, &StreamId, Remark)) {
        let View { sightings, now, .. } = view;
        let strays = sightings.iter().filter(|seen| seen.is_on_wrong_port);
        let strays: HashMap<_, _> =
            strays.map(|seen| ((seen.role.other(), seen.stream), seen)).collect();
        let published = view.published.iter().map(Facts::from);
        for facts in published.chain(view.subscribed.iter().map(Facts::from)) {
            let key = (facts.role, *facts.stream);
            let Some(watch) = self.watches.get_mut(&key) else { continue };
            let case = Case {
                facts: &facts,
                expected: &watch.expected,
                on_wrong_port: strays.get(&key).copied(),
                sightings,
                unreadable: view.unreadable[facts.role as usize],
                is_key_revoked: facts
                    .untrusted_key
                    .is_some_and(|(key, _)| self.revoked.contains(&key)),
                now,
            };
            let found = match case.diagnose() {
                Diagnosis::Healthy => None,
                Diagnosis::Undecided => watch.outage.fault().cloned(),
                Diagnosis::Outage(fault) => Some(fault),
            };
            let patience = case.patience();
            // A signer that comes back is heard before its first frame, and the device is not to blame.
            let is_silent = found.as_ref().is_some_and(|fault| fault.name == Fault::SILENT);
            watch.outage.update(found, if is_silent { patience } else { Duration::ZERO }, now);

            let loss = &mut watch.loss;
            watch.lossy.update(loss.review(&facts, patience, now), Duration::ZERO, now);
            let remarks = [loss.remark(&facts, now), watch.forgeries.review(&facts, patience, now)];
            remarks.into_iter().flatten().for_each(|it| remark(facts.role, facts.stream, it));
        }
    }

    /// A stream's alarms as of the last review.
    pub fn faults(&self, role: Role, stream: &StreamId) -> impl Iterator<Item = &Fault> + use<'_> {
        let watch = self.watches.get(&(role, *stream));
        watch.into_iter().flat_map(|watch| [watch.outage.fault(), watch.lossy.fault()]).flatten()
    }
}

impl Watch {
    fn new(expected: Expected) -> Self {
        let outage = Latch::default();
        let lossy = Latch::default();
        Self { expected, outage, lossy, loss: Loss::default(), forgeries: Forgeries::default() }
    }
}
