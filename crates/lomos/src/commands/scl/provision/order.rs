//! The order in which boxes must get their new folders, so that no stream is refused in between.

use std::collections::{BTreeSet, HashMap};

use lomos_config::site::Site;
use lomos_config::{Config, Mode};
use lomos_goose::StreamId;
use lomos_keys::KeyId;

/// What a box signs and what it delivers. The default is a cable with no box in it.
#[derive(Default)]
pub struct Policy {
    signed: BTreeSet<StreamId>,
    listed: HashMap<StreamId, Demand>,
    refuses_unlisted: bool,
    pub record_port: u16,
}

/// What a frame needs in order to be delivered.
enum Demand {
    Nothing,
    OneOf(Vec<KeyId>),
    /// A key with a certificate that only the box has seen.
    SomeKey,
}

/// A box with one of its two policies, and its key if that is known.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    pub policy: &'a Policy,
    pub key: Option<KeyId>,
}

/// A box that is to change.
pub struct Move<'a> {
    /// `None` for a box that takes another's place.
    pub before: Option<Stage<'a>>,
    pub after: Stage<'a>,
    pub is_new: bool,
}

/// Indices of moves. Those of one step may be made in any order.
#[derive(Default)]
pub struct Order {
    pub steps: Vec<Vec<usize>>,
    /// Those that wait for each other, or for one that does. They are the last step.
    pub tangled: Vec<usize>,
}

impl Policy {
    pub fn of(config: &Config, site: &Site) -> Self {
        let listed = config.subscribe.iter().map(|entry| {
            let demand = match entry.mode {
                Mode::Enforce if site.trust.has_unseen_keys(entry) => Demand::SomeKey,
                Mode::Enforce => Demand::OneOf(entry.keys.iter().map(|key| key.id).collect()),
                _ => Demand::Nothing,
            };
            (entry.stream.id, demand)
        });
        Self {
            signed: config.publish.iter().map(|entry| entry.stream.id).collect(),
            listed: listed.collect(),
            refuses_unlisted: config.default_mode == Mode::Enforce,
            record_port: config.udp.record_port,
        }
    }

    /// The keys that it enforces some stream with.
    pub fn enforced_keys(&self) -> impl Iterator<Item = &KeyId> {
        self.listed.values().flat_map(|demand| match demand {
            Demand::OneOf(keys) => &keys[..],
            _ => &[],
        })
    }

    fn delivers(&self, stream: &StreamId, from: Stage<'_>) -> bool {
        let finds_records =
            !stream.kind().is_routed() || from.policy.record_port == self.record_port;
        let is_signed = from.policy.signed.contains(stream) && finds_records;
        match self.listed.get(stream) {
            None => !self.refuses_unlisted,
            Some(Demand::Nothing) => true,
            Some(Demand::SomeKey) => is_signed,
            Some(Demand::OneOf(keys)) => {
                is_signed && keys.iter().any(|&key| from.key.is_none_or(|own| own == key))
            }
        }
    }
}

impl Move<'_> {
    fn policies(&self) -> impl Iterator<Item = &Policy> {
        self.before.iter().chain([&self.after]).map(|stage| stage.policy)
    }
}

pub fn of(moves: &[Move<'_>]) -> Order {
    let mut followers = vec![Vec::new(); moves.len()];
    let mut waits_for = vec![0_usize; moves.len()];
    for (first, then) in constraints(moves) {
        followers[first].push(then);
        waits_for[then] += 1;
    }
    let mut order = Order::default();
    let mut ready: Vec<_> = (0..moves.len()).filter(|&at| waits_for[at] == 0).collect();
    while !ready.is_empty() {
        let mut next = Vec::new();
        for &then in ready.iter().flat_map(|&first| &followers[first]) {
            waits_for[then] -= 1;
            next.extend((waits_for[then] == 0).then_some(then));
        }
        next.sort_unstable();
        order.steps.push(std::mem::replace(&mut ready, next));
    }
    order.tangled = (0..moves.len()).filter(|&at| waits_for[at] > 0).collect();
    order.steps.extend((!order.tangled.is_empty()).then(|| order.tangled.clone()));
    order
}

/// The pairs of moves of which the first must be made first.
fn constraints(moves: &[Move<'_>]) -> BTreeSet<(usize, usize)> {
    let mut publishers: HashMap<_, BTreeSet<_>> = HashMap::new();
    for (at, publisher) in moves.iter().enumerate() {
        for stream in publisher.policies().flat_map(|policy| &policy.signed) {
            publishers.entry(stream).or_default().insert(at);
        }
    }
    let mut pairs = BTreeSet::new();
    for (at, subscriber) in moves.iter().enumerate() {
        let Some(old) = subscriber.before.map(|stage| stage.policy) else { continue };
        let new = subscriber.after.policy;
        for stream in subscriber.policies().flat_map(|policy| policy.listed.keys()) {
            for &other in publishers.get(stream).into_iter().flatten().filter(|&&it| it != at) {
                let publisher = &moves[other];
                // A stream that is refused at either end of the change has nothing to lose by it.
                let flowed = publisher.before.filter(|&before| old.delivers(stream, before));
                if !new.delivers(stream, publisher.after) {
                    continue;
                }
                if (flowed.is_some() || publisher.is_new) && !old.delivers(stream, publisher.after)
                {
                    pairs.insert((at, other));
                }
                if flowed.is_some_and(|before| !new.delivers(stream, before)) {
                    pairs.insert((other, at));
                }
            }
        }
    }
    pairs
}
