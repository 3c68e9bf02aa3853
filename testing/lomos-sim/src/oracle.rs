//! The guarantees, checked on every frame that leaves a bridge against what truly happened.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::AddAssign;
use std::time::Duration;

use lomos_goose::{Frame, Ports, StreamId};
use lomos_stream::{
    Claim, Construction, Form, KeyId, Placement, PublisherConfig, Reason, SubscriberConfig,
    Verified,
};

use crate::leaves::Leaves;
use crate::{Device, Frames, Source, ms, us};

/// What happened in one run or many.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Messages that left a signer.
    pub signed: u64,
    /// Frames that reached a verifier, the adversary's included.
    pub arrived: u64,
    /// Messages that reached a device.
    pub delivered: u64,
    /// Messages that verifiers counted as missed.
    pub missed: u64,
    /// Leaves, slots and tokens opened.
    pub opened: u64,
    /// Starts of a bridge after its first.
    pub restarts: u64,
    /// Messages refused by verifiers.
    pub refused: BTreeMap<Reason, u64>,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.signed += other.signed;
        self.arrived += other.arrived;
        self.delivered += other.delivered;
        self.missed += other.missed;
        self.opened += other.opened;
        self.restarts += other.restarts;
        for (reason, count) in other.refused {
            *self.refused.entry(reason).or_default() += count;
        }
    }
}

struct Published {
    streams: Vec<StreamId>,
    len: usize,
    arrived: Duration,
    signed: Option<Signed>,
}

#[derive(Clone, Copy)]
struct Signed {
    key: KeyId,
    /// Its place among the messages that its key has signed of its stream.
    order: u64,
    /// From when its age counts.
    at: Duration,
    is_short: bool,
}

#[derive(Default)]
pub(crate) struct Oracle {
    messages: Vec<Published>,
    by_content: HashMap<Vec<u8>, usize>,
    /// The order of the last message that each verifier has delivered, across its restarts.
    last: BTreeMap<(usize, StreamId, KeyId), u64>,
    signed_counts: BTreeMap<(StreamId, KeyId), u64>,
    /// By verifier and stream: the messages that were passed over, less those counted as missed.
    uncounted: BTreeMap<(usize, StreamId), u64>,
    has_unknown_loss: HashSet<(usize, StreamId)>,
    /// By verifier and message.
    pub(crate) deliveries: HashMap<(usize, usize), Duration>,
    leaves: Leaves,
    /// The keys that may still have Tri-leaf trees from before a reload, whose proofs are long.
    had_tri_leaf: HashSet<KeyId>,
    pub(crate) tally: Tally,
}

impl Oracle {
    /// Notes a message from a device, and returns its number.
    pub(crate) fn publish(&mut self, source: &Source, frames: &Frames, now: Duration) -> usize {
        let content = Device::message(frames).expect("a source sends messages");
        let earlier = self.by_content.insert(content, self.messages.len());
        assert!(earlier.is_none(), "the run publishes one message twice");
        let len = frames[0].len();
        self.messages.push(Published {
            streams: source.streams(),
            len,
            arrived: now,
            signed: None,
        });
        self.messages.len() - 1
    }

    /// Notes that a signer's `old` settings are being replaced.
    pub(crate) fn reload(&mut self, old: &PublisherConfig) {
        let mut all = old.streams.values().chain(&old.unlisted);
        if all.any(|signing| signing.construction == Construction::TriLeaf) {
            self.had_tri_leaf.insert(old.key.id());
        }
    }

    /// Checks a frame that leaves a signer: a record, or part of the message with this number.
    pub(crate) fn send(
        &mut self,
        frame: &[u8],
        message: Option<usize>,
        config: &PublisherConfig,
        now: Duration,
    ) {
        let headers = if frame[12..14] == [0x81, 0x00] { 18 } else { 14 };
        assert!(frame.len() <= config.network.mtu + headers, "G3: a frame exceeds the MTU");
        self.leaves.watch(frame);
        self.tally.opened = self.leaves.count() as u64;

        let Some(message) = message.map(|number| &mut self.messages[number]) else { return };
        let parsed =
            Frame::parse(frame, &Ports::default()).expect("G2: a signed frame is unreadable");
        let stream = message.streams[0];
        let inline = Claim::peek(&parsed);
        let signing = config.streams.get(&stream).copied().or(config.unlisted).unwrap_or_default();
        let must_fit = signing.construction != Construction::TriLeaf
            && !self.had_tri_leaf.contains(&config.key.id())
            && signing.placement == Placement::Inline
            && !stream.kind().is_routed()
            && message.len <= 700
            && config.network.mtu >= 1500;
        assert!(inline.is_some() || !must_fit, "G3: a frame of {} bytes became two", message.len);
        if message.signed.is_none() {
            self.tally.signed += 1;
            let is_short = inline.is_some_and(|(_, claim)| claim.form == Form::TriLeafShort);
            let key = config.key.id();
            let count = self.signed_counts.entry((stream, key)).or_default();
            *count += 1;
            let order = *count;
            let waited = now - message.arrived;
            let limit = config.queueing.map_or(ms(1000), |queueing| queueing.max_wait);
            assert!(waited <= limit + limit / 2000, "G5: a message is signed after {waited:?}");
            // Without queueing, a setup that is made after a frame's arrival cannot date it from then.
            let at = if config.queueing.is_some() { message.arrived } else { now };
            message.signed = Some(Signed { key, order, at, is_short });
        }
    }

    /// Checks a message that a device has received.
    pub(crate) fn deliver(
        &mut self,
        content: &[u8],
        verifier: usize,
        config: &SubscriberConfig,
        now: Duration,
    ) {
        let &number = self.by_content.get(content).expect("G1, G2: nobody published this message");
        let message = &self.messages[number];
        let signed = message.signed.expect("G7: nobody signed this message");
        for stream in &message.streams {
            let keys = &config.streams.get(stream).unwrap_or(&config.unlisted).keys;
            let is_trusted = keys.iter().any(|key| key.id() == signed.key);
            assert!(is_trusted, "G7: key {} may not speak for {stream}", signed.key);
        }

        let last = self.last.insert((verifier, message.streams[0], signed.key), signed.order);
        assert!(last < Some(signed.order), "G4: message {number} is repeated or out of order");
        let passed_over = last.map_or(0, |last| signed.order - last - 1);
        *self.uncounted.entry((verifier, message.streams[0])).or_default() += passed_over;

        // No anchor is older than the run. It errs by the drift, and is allowed as much again.
        let tick = if signed.is_short { ms(250) } else { ms(0) };
        let age = now - signed.at;
        let bound = config.max_delay + tick + now / 2000 + us(2);
        assert!(age <= bound, "G5: message {number} is {age:?} old, and the bound is {bound:?}");

        self.deliveries.insert((verifier, number), now);
        self.tally.delivered += 1;
    }

    /// Checks what a verifier counts as missed before the message that it has just verified.
    ///
    /// Damage to a byte that no proof covers, such as a tag's, can make the device ignore a verified
    /// message. Which one that was is then unknown here, and so is the stream's true loss.
    pub(crate) fn miss(
        &mut self,
        verifier: usize,
        verified: &Verified<'_>,
        has_device_read_it: bool,
    ) {
        let key = (verifier, *verified.message.stream());
        self.tally.missed += verified.missed;
        if !has_device_read_it {
            self.has_unknown_loss.insert(key);
        }
        if !self.has_unknown_loss.contains(&key) {
            let uncounted = self.uncounted.entry(key).or_default();
            *uncounted = uncounted
                .checked_sub(verified.missed)
                .expect("G11: more are missed than were lost");
        }
    }
}
