//! The verifying half: frames from the network reach the device only if they pass every rule.

mod asking;
mod checks;
mod frames;
mod inlet;
mod peer;
mod records;
mod release;
mod run;

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::time::Duration;

use lomos_goose::{Frame, Message, StreamId};
use rand_core::TryCryptoRng;

use self::checks::Checks;
pub use self::checks::SubscriberJob;
use self::frames::Incoming;
use self::inlet::Inlet;
use crate::backlog::{Arrival, Budget};
use crate::datagrams::Datagrams;
use crate::random::Random;
use crate::table::Table;
use crate::wire::Fragments;
use crate::{
    Alarm, Class, Counts, Error, Instant, Mode, Output, Reason, Sink, SubscribedStream,
    SubscriberConfig,
};

/// Unlisted streams of which nothing has been authenticated yet. Anyone can invent them, so the
/// oldest gives way to a new one.
const MAX_TENTATIVE: usize = 1024;

/// Verifies the streams that one device subscribes to. See the [crate page](crate) for how to drive it.
///
/// Forged input never changes or evicts authenticated state, and memory stays bounded whatever comes.
pub struct Subscriber {
    inlets: Table<Inlet>,
    tentative: VecDeque<StreamId>,
    datagrams: Datagrams,
    fragments: Fragments,
    /// A frame without its extension.
    restored: Vec<u8>,
    shared: Shared,
}

/// What every stream of a subscriber needs.
struct Shared {
    config: SubscriberConfig,
    /// The strictest mode of any stream, which applies to a frame whose stream cannot be told.
    strictest: Mode,
    /// Since when the configuration has held. No key met later can have been used before it.
    since: Instant,
    random: Random,
    checks: Checks,
    /// The slots of streams whose held samples are being judged again, in the order of their turns.
    behind: VecDeque<usize>,
    budget: Budget,
    counts: Counts,
    /// Tells a peer from an earlier one of the same stream and key.
    next_serial: u64,
}

/// What a call into one stream needs beside the stream.
struct Context<'a, 's> {
    shared: &'a mut Shared,
    now: Instant,
    sink: &'a mut Sink<'s>,
}

impl Subscriber {
    /// Starts a subscriber, which will accept nothing that was sent before `now`.
    ///
    /// # Errors
    /// If the configuration is out of range or `rng` fails.
    pub fn new(
        config: SubscriberConfig,
        now: Instant,
        rng: &mut (impl TryCryptoRng + ?Sized),
    ) -> Result<Self, Error> {
        let shared = Shared {
            config: SubscriberConfig::default(),
            strictest: Mode::Enforce,
            since: now,
            random: Random::new(rng)?,
            checks: Checks::default(),
            behind: VecDeque::new(),
            budget: Budget::default(),
            counts: Counts::default(),
            next_serial: 0,
        };
        let (inlets, tentative, datagrams, fragments, restored) = Default::default();
        let mut subscriber = Self { inlets, tentative, datagrams, fragments, restored, shared };
        subscriber.configure(config)?;
        subscriber.greet(now, &mut |_| {});
        Ok(subscriber)
    }

    /// Changes the settings. A key that stays trusted for a stream keeps its mark, anchor and
    /// setups; one that does not stops at once. Held frames are judged under the new settings.
    ///
    /// # Errors
    /// If the configuration is out of range. The old one then stays.
    pub fn reconfigure(
        &mut self,
        config: SubscriberConfig,
        now: Instant,
        sink: &mut Sink<'_>,
    ) -> Result<(), Error> {
        let is_same_footing = config.freshness == self.shared.config.freshness;
        self.configure(config)?;
        self.review(is_same_footing, now, sink);
        Ok(())
    }

    fn configure(&mut self, config: SubscriberConfig) -> Result<(), Error> {
        config.check()?;
        self.shared.strictest =
            config.streams.values().map(|trust| trust.mode).fold(config.unlisted.mode, Mode::max);
        self.restored.resize(config.network.mtu + crate::wire::HEADROOM, 0);
        self.shared.config = config;
        Ok(())
    }

    /// Forgets every anchor and setup, as is needed after a resume from suspend.
    ///
    /// # Errors
    /// If `rng` fails. Nothing changes then, and the subscriber must not be used until this succeeds.
    pub fn restart(
        &mut self,
        now: Instant,
        rng: &mut (impl TryCryptoRng + ?Sized),
        sink: &mut Sink<'_>,
    ) -> Result<(), Error> {
        self.shared.random = Random::new(rng)?;
        self.flush(now, sink);
        for slot in 0..self.inlets.end() {
            self.with(slot, now, sink, |inlet, _| inlet.test_mode_until = None);
        }
        self.review(false, now, sink);
        Ok(())
    }

    /// Brings every stream in line with the configuration.
    fn review(&mut self, keep_peers: bool, now: Instant, sink: &mut Sink<'_>) {
        self.shared.since = now;
        let mut held = Vec::new();
        for slot in 0..self.inlets.end() {
            let Some(inlet) = self.inlets.get_mut(slot) else { continue };
            held.extend(inlet.take_held(&mut self.shared.budget));
            inlet.review(keep_peers, &self.shared.config);
            if inlet.is_tentative() {
                let stream = inlet.stream;
                self.inlets.remove(&stream);
            }
        }
        self.tentative.clear();
        self.shared
            .checks
            .retain(|owner| self.inlets.get(owner.slot).is_some_and(|inlet| inlet.has(owner)));
        self.greet(now, sink);
        self.tick(now, sink);
        for parcel in held {
            self.resume(&parcel, now, sink);
        }
    }

    /// Opens the listed streams. Their challenges are due, and go out with the next tick.
    fn greet(&mut self, now: Instant, sink: &mut Sink<'_>) {
        let listed: Vec<StreamId> = self.shared.config.streams.keys().copied().collect();
        for stream in listed {
            if let Ok(slot) = self.open(&stream, now, sink)
                && let Some(inlet) = self.inlets.get_mut(slot)
            {
                inlet.greet(&mut Context { shared: &mut self.shared, now, sink });
                self.inlets.set_timer(slot, now);
            }
        }
    }

    /// Sets the source addresses of challenges to routed multicast streams.
    pub fn set_addresses(&mut self, addresses: &[core::net::IpAddr]) {
        self.shared.config.network.addresses = addresses.into();
    }

    /// Admits a stream's unsigned frames that are marked as simulated, for `duration` from now.
    /// Zero ends that. The stream's mark and anchor are left alone. Returns false for a stream
    /// that is neither listed nor established.
    pub fn test_mode(
        &mut self,
        stream: &StreamId,
        duration: Duration,
        now: Instant,
        sink: &mut Sink<'_>,
    ) -> bool {
        let inlet = self.inlets.find(stream).and_then(|slot| self.inlets.get_mut(slot));
        let Some(inlet) = inlet.filter(|inlet| !inlet.is_tentative()) else { return false };
        inlet.test_mode_until = (!duration.is_zero()).then(|| now + duration);
        if !duration.is_zero() {
            sink(Output::Alarm { stream, alarm: Alarm::TestMode });
        }
        true
    }

    /// Handles a frame from the network, with tag 0.
    pub fn handle(&mut self, frame: &[u8], now: Instant, sink: &mut Sink<'_>) {
        self.handle_tagged(frame, 0, now, sink);
    }

    /// Handles a frame from the network. Its outputs carry `tag`, also if they come later.
    pub fn handle_tagged(&mut self, frame: &[u8], tag: u64, now: Instant, sink: &mut Sink<'_>) {
        self.handle_arrived(frame, tag, now, now, sink);
    }

    /// Handles a frame that has been in the caller's queue since it `arrived`. If it is already too
    /// late, it is dropped unchecked in any mode. A setup, answer or challenge is never too late.
    pub fn handle_arrived(
        &mut self,
        frame: &[u8],
        tag: u64,
        arrived: Instant,
        now: Instant,
        sink: &mut Sink<'_>,
    ) {
        self.route(Arrival { bytes: frame, pieces: &[], tag, at: now }, now - arrived, now, sink);
    }

    /// `waited` is the time that the frame has spent in the caller's queue.
    fn route(&mut self, arrival: Arrival<'_>, waited: Duration, now: Instant, sink: &mut Sink<'_>) {
        let frame = Frame::parse(arrival.bytes, &self.shared.config.network.ports);
        let lateness = self.shared.config.limits().lateness(Class::of_frame(&frame), waited);
        match (frame, lateness) {
            (Ok(Frame::Message(message)), _) => {
                if !self.drop_if_late(&message, arrival, lateness, now, sink) {
                    self.message(&message, arrival, false, now, sink);
                }
            }
            (Ok(Frame::Record(record)), _) => {
                arrival.consume(sink);
                self.record(&record, arrival, waited, now, sink);
            }
            (_, Some(reason)) => arrival.refuse(None, reason, false, sink),
            (Ok(Frame::IpFragment(fragment)), None) if arrival.pieces.is_empty() => {
                match self.datagrams.add(&fragment, arrival, now) {
                    Some(packet) if packet.is_whole() => {
                        self.route(packet.arrival(), waited, now, sink)
                    }
                    Some(packet) => self.unreadable(packet.arrival(), Reason::Incomplete, sink),
                    None => self.give_up_fragments(now, sink),
                }
            }
            (Ok(Frame::Other), None) => arrival.forward(Class::Bulk, sink),
            _ => self.unreadable(arrival, Reason::Malformed, sink),
        }
    }

    /// Drops a message for its `lateness`, or for that of its detached proof. Returns whether it did.
    fn drop_if_late(
        &mut self,
        message: &Message<'_>,
        arrival: Arrival<'_>,
        lateness: Option<Reason>,
        now: Instant,
        sink: &mut Sink<'_>,
    ) -> bool {
        if lateness.is_none() && message.extension().is_some() {
            return false;
        }
        let stream = message.stream();
        if let Some(inlet) = self.inlets.find(stream).and_then(|slot| self.inlets.get_mut(slot)) {
            let context = &mut Context { shared: &mut self.shared, now, sink };
            return inlet.drop_if_late(message, arrival, lateness, context);
        }
        // Another device's stream would be refused in any case, so it is no loss.
        let unlisted = &self.shared.config.unlisted;
        let lateness =
            lateness.filter(|_| unlisted.mode != Mode::Enforce || !unlisted.keys.is_empty());
        if let Some(reason) = lateness {
            self.shared.counts.refuse(reason, false);
            arrival.refuse(Some(stream), reason, false, sink);
        }
        lateness.is_some()
    }

    /// Whether samples wait for [`catch_up`](Self::catch_up). That happens only with
    /// [`Queueing`](crate::Queueing).
    pub fn is_behind(&self) -> bool {
        !self.shared.behind.is_empty()
    }

    /// Judges at most one of the samples that were held for a setup or an anchor. Whatever is left
    /// of a stream's is judged all at once when its next frame is handled.
    pub fn catch_up(&mut self, now: Instant, sink: &mut Sink<'_>) {
        if let Some(slot) = self.shared.behind.pop_front() {
            self.with(slot, now, sink, |inlet, context| {
                if inlet.release_one(context) {
                    context.shared.behind.push_back(slot);
                }
            });
        }
    }

    /// `forwarded` says that the message has been held after going to the device in monitor mode.
    fn message(
        &mut self,
        wire: &Message<'_>,
        arrival: Arrival<'_>,
        forwarded: bool,
        now: Instant,
        sink: &mut Sink<'_>,
    ) {
        let mut buffer = core::mem::take(&mut self.restored);
        match Incoming::new(wire, arrival, forwarded, &self.shared.config, &mut buffer) {
            Some(mut incoming) => match self.open(wire.stream(), now, sink) {
                Ok(slot) => self.with(slot, now, sink, |inlet, context| {
                    inlet.finish_release(context);
                    inlet.message(&mut incoming, context);
                }),
                Err(reason) => {
                    let mode = incoming
                        .mode(self.shared.config.trust(wire.stream()).mode, &self.shared.config);
                    if incoming.let_through(mode, sink) {
                        self.shared.counts.passed += 1;
                    } else {
                        self.shared.counts.refuse(reason, incoming.forwarded);
                        arrival.refuse(Some(wire.stream()), reason, incoming.forwarded, sink);
                    }
                }
            },
            None if forwarded => {}
            None => self.unreadable(arrival, Reason::Malformed, sink),
        }
        self.restored = buffer;
    }

    /// A frame that could be of any stream is treated as the strictest stream is.
    fn unreadable(&mut self, arrival: Arrival<'_>, reason: Reason, sink: &mut Sink<'_>) {
        let forwarded = self.shared.strictest != Mode::Enforce;
        if forwarded {
            arrival.forward(Class::UNREADABLE, sink);
        }
        if self.shared.strictest != Mode::Pass {
            self.shared.counts.refuse(reason, forwarded);
            arrival.refuse(None, reason, forwarded, sink);
        }
    }

    /// Does what is due: challenges, and refusing frames that have been held too long.
    pub fn tick(&mut self, now: Instant, sink: &mut Sink<'_>) {
        self.give_up_fragments(now, sink);
        let context = &mut Context { shared: &mut self.shared, now, sink };
        self.inlets.tend_due(now, |inlet| inlet.tend(context));
    }

    /// Refuses everything that is held, as at the end of a capture.
    pub fn flush(&mut self, now: Instant, sink: &mut Sink<'_>) {
        self.give_up_fragments(Instant::NEVER, sink);
        for slot in 0..self.inlets.end() {
            self.with(slot, now, sink, |inlet, context| inlet.give_up_all(context));
        }
    }

    /// When to call [`tick`](Self::tick) at the latest.
    pub fn next_deadline(&self) -> Option<Instant> {
        let deadline = self.inlets.earliest().min(self.datagrams.deadline());
        (deadline != Instant::NEVER).then_some(deadline)
    }

    /// Takes a signature check to be run elsewhere. Every job must come back to
    /// [`finish`](Self::finish), and should do so in the order in which it was taken.
    pub fn next_job(&mut self) -> Option<SubscriberJob> {
        self.shared.checks.next()
    }

    /// Runs every job that is due on this thread.
    pub fn run_jobs(&mut self, now: Instant, sink: &mut Sink<'_>) {
        while let Some(mut job) = self.next_job() {
            job.run();
            self.finish(job, now, sink);
        }
    }

    /// What has become of all messages so far.
    pub fn counts(&self) -> &Counts {
        &self.shared.counts
    }

    /// A snapshot of each stream that is listed or has been seen.
    pub fn streams(&self, now: Instant) -> impl Iterator<Item = SubscribedStream> {
        self.streams_after(None, now)
    }

    /// The same from the stream that follows `last`, so that many can be read a few at a time.
    pub fn streams_after(
        &self,
        last: Option<StreamId>,
        now: Instant,
    ) -> impl Iterator<Item = SubscribedStream> {
        self.inlets.after(last).map(move |inlet| inlet.status(now, &self.shared.config))
    }

    /// The slot of a stream that is listed or that some key may speak for, which is added if it is new.
    fn open(
        &mut self,
        stream: &StreamId,
        now: Instant,
        sink: &mut Sink<'_>,
    ) -> Result<usize, Reason> {
        if let Some(slot) = self.inlets.find(stream) {
            return Ok(slot);
        }
        if !self.shared.config.streams.contains_key(stream) {
            if self.shared.config.unlisted.keys.is_empty() {
                return Err(Reason::Unlisted);
            }
            while self.tentative.len() >= MAX_TENTATIVE || self.inlets.is_full() {
                let oldest = self.tentative.pop_front().ok_or(Reason::Overflow)?;
                self.evict_if_tentative(&oldest, now, sink);
            }
            self.tentative.push_back(*stream);
        }
        Ok(self.inlets.insert(*stream, |slot| Inlet::new(*stream, slot, &self.shared.config)))
    }

    fn evict_if_tentative(&mut self, stream: &StreamId, now: Instant, sink: &mut Sink<'_>) {
        if self
            .inlets
            .find(stream)
            .and_then(|slot| self.inlets.get(slot))
            .is_some_and(Inlet::is_tentative)
            && let Some(mut inlet) = self.inlets.remove(stream)
        {
            inlet.give_up_all(&mut Context { shared: &mut self.shared, now, sink });
        }
    }

    /// Lets `act` change a stream, then does whatever that has made due.
    fn with(
        &mut self,
        slot: usize,
        now: Instant,
        sink: &mut Sink<'_>,
        act: impl FnOnce(&mut Inlet, &mut Context<'_, '_>),
    ) {
        if let Some(inlet) = self.inlets.get_mut(slot) {
            let context = &mut Context { shared: &mut self.shared, now, sink };
            act(inlet, context);
            let timer = inlet.tend(context);
            self.inlets.set_timer(slot, timer);
        }
    }

    fn give_up_fragments(&mut self, now: Instant, sink: &mut Sink<'_>) {
        while let Some(packet) = self.datagrams.give_up(now) {
            self.unreadable(packet.arrival(), Reason::Incomplete, sink);
        }
    }
}

impl core::fmt::Debug for Subscriber {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Subscriber").field("counts", self.counts()).finish_non_exhaustive()
    }
}
