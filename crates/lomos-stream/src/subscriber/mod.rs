//! The verifying half: frames from the network reach the device only if they pass every rule.

mod asking;
mod checks;
mod frames;
mod inlet;
mod peer;
mod records;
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
    Alarm, Counts, Error, Instant, Mode, Output, Reason, Sink, SubscribedStream, SubscriberConfig,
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
        self.route(Arrival { bytes: frame, pieces: &[], tag, at: now }, now, sink);
    }

    fn route(&mut self, arrival: Arrival<'_>, now: Instant, sink: &mut Sink<'_>) {
        match Frame::parse(arrival.bytes, &self.shared.config.network.ports) {
            Ok(Frame::Message(message)) => self.message(&message, arrival, false, now, sink),
            Ok(Frame::Record(record)) => {
                arrival.consume(sink);
                self.record(&record, arrival, now, sink);
            }
            Ok(Frame::IpFragment(fragment)) if arrival.pieces.is_empty() => {
                match self.datagrams.add(&fragment, arrival) {
                    Some(packet) if packet.is_whole() => self.route(packet.arrival(), now, sink),
                    Some(packet) => self.unreadable(packet.arrival(), Reason::Incomplete, sink),
                    None => self.give_up_fragments(now, sink),
                }
            }
            Ok(Frame::Other) => arrival.forward(sink),
            _ => self.unreadable(arrival, Reason::Malformed, sink),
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
                Ok(slot) => self
                    .with(slot, now, sink, |inlet, context| inlet.message(&mut incoming, context)),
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
            arrival.forward(sink);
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
            self.with(slot, now, sink, |inlet, context| inlet.expire(Instant::NEVER, context));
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
        self.inlets.iter().map(move |inlet| inlet.status(now, &self.shared.config))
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
            inlet.expire(Instant::NEVER, &mut Context { shared: &mut self.shared, now, sink });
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
