//! The signing half: frames from the device leave with proofs.

mod answers;
mod baseline;
mod job;
mod outlet;
mod prove;
mod shape;
mod supply;

use alloc::collections::VecDeque;
use alloc::vec;
use alloc::vec::Vec;
use core::time::Duration;

use lomos_goose::{Frame, Route, StreamId};
use rand_core::TryCryptoRng;

use self::answers::{Answers, Outgoing};
pub use self::job::PublisherJob;
use self::job::{Task, Trees};
use self::outlet::Outlet;
use crate::backlog::{Arrival, Budget};
use crate::datagrams::Datagrams;
use crate::queueing::LONGEST_WAIT;
use crate::random::Random;
use crate::table::Table;
use crate::time::{RunTime, micros};
use crate::wire::{self, Challenge, RunId, Type};
use crate::{
    Class, Counts, Error, Instant, Output, PublishedStream, PublisherConfig, Reason, Sink,
};

/// Builds are handed out only as they can start, so that the neediest stream goes next. With
/// queueing, trips and samples have this many each.
const MAX_BUILDS: usize = 2;

/// Signs the streams of one device. See the [crate page](crate) for how to drive it.
///
/// A frame of a signed stream never leaves unsigned: if no tree is ready it waits, until at most
/// a second after its arrival. Its proof dates it from that arrival. Trees live in memory only, so a crash cannot make a leaf be used twice.
pub struct Publisher {
    outlets: Table<Outlet>,
    datagrams: Datagrams,
    answers: Answers,
    outgoing_answer: Option<Outgoing>,
    /// The builds that are out, for trips and for samples.
    builds: [usize; 2],
    shared: Shared,
}

/// What every stream of a publisher needs.
struct Shared {
    config: PublisherConfig,
    run: RunId,
    started: Instant,
    /// The wall time, in microseconds since 1970, at a monotonic time.
    wall_clock: Option<(u64, Instant)>,
    /// Counted across streams, so that a stream that is removed and added never repeats a number.
    next_number: u64,
    random: Random,
    /// The slots of streams that have a tree to build or wipe, for trips and for samples.
    needy: [Vec<usize>; 2],
    /// The slots of streams whose waiting samples have a tree now, in the order of their turns.
    behind: VecDeque<usize>,
    /// Trees whose stream has gone, or has no use for them.
    orphans: Vec<Trees>,
    budget: Budget,
    counts: Counts,
    proof: Vec<u8>,
    frame: Vec<u8>,
}

impl Publisher {
    /// Starts a new run.
    ///
    /// # Errors
    /// If the configuration is out of range or `rng` fails.
    pub fn new(
        config: PublisherConfig,
        now: Instant,
        rng: &mut (impl TryCryptoRng + ?Sized),
    ) -> Result<Self, Error> {
        let mut random = Random::new(rng)?;
        let shared = Shared {
            config: config.clone(),
            run: random.bytes(),
            started: now,
            wall_clock: None,
            next_number: 0,
            random,
            needy: Default::default(),
            behind: VecDeque::new(),
            orphans: Vec::new(),
            budget: Budget::default(),
            counts: Counts::default(),
            proof: vec![0; wire::MAX_RECORD],
            frame: Vec::new(),
        };
        let (outlets, datagrams, answers) = Default::default();
        let mut publisher =
            Self { outlets, datagrams, answers, outgoing_answer: None, builds: [0; 2], shared };
        publisher.reconfigure(config, now, &mut |_| {})?;
        Ok(publisher)
    }

    /// Changes the settings. Streams keep their trees unless the key or their signing changes, and
    /// frames that wait are signed, or passed, under the new settings.
    ///
    /// # Errors
    /// If the configuration is out of range. The old one then stays.
    pub fn reconfigure(
        &mut self,
        config: PublisherConfig,
        now: Instant,
        sink: &mut Sink<'_>,
    ) -> Result<(), Error> {
        config.check()?;
        let is_new_key = config.key.id() != self.shared.config.key.id();
        self.shared.frame.resize(config.network.mtu + wire::HEADROOM, 0);
        self.shared.config = config;
        if is_new_key {
            self.answers.forget();
        }
        for slot in 0..self.outlets.end() {
            let Some(outlet) = self.outlets.get_mut(slot) else { continue };
            let (stream, signing) = (outlet.stream, self.shared.config.signing(&outlet.stream));
            if is_new_key || signing != Some(outlet.signing) {
                outlet.start_afresh(signing.unwrap_or(outlet.signing), &mut self.shared);
            }
            if signing.is_none() {
                outlet.pass_waiting(&mut self.shared, sink);
                self.shared.needy[outlet.class as usize].retain(|&needy| needy != slot);
                self.outlets.remove(&stream);
            }
        }
        let listed: Vec<StreamId> = self.shared.config.streams.keys().copied().collect();
        for stream in listed {
            _ = self.open(&stream);
        }
        (0..self.outlets.end()).for_each(|slot| self.with(slot, now, sink, |_, _, _| {}));
        Ok(())
    }

    /// Starts a new run with new trees, as is needed after a resume from suspend.
    ///
    /// # Errors
    /// If `rng` fails. Nothing changes then, and the publisher must not be used until this succeeds.
    pub fn restart(
        &mut self,
        now: Instant,
        rng: &mut (impl TryCryptoRng + ?Sized),
        sink: &mut Sink<'_>,
    ) -> Result<(), Error> {
        self.shared.random = Random::new(rng)?;
        (self.shared.run, self.shared.started) = (self.shared.random.bytes(), now);
        self.answers.forget();
        for slot in 0..self.outlets.end() {
            self.with(slot, now, sink, |outlet, shared, sink| {
                outlet.drop_waiting(Instant::NEVER, now, shared, sink);
                outlet.start_afresh(outlet.signing, shared);
            });
        }
        Ok(())
    }

    /// Says what the wall clock shows at `now`, since 1970. Setups record it as evidence only.
    pub fn set_wall_time(&mut self, now: Instant, wall_time: Duration) {
        self.shared.wall_clock = Some((micros(wall_time), now));
    }

    /// Handles a frame from the device, with tag 0.
    pub fn handle(&mut self, frame: &[u8], now: Instant, sink: &mut Sink<'_>) {
        self.handle_tagged(frame, 0, now, sink);
    }

    /// Handles a frame from the device. Its outputs carry `tag`, also if they come later.
    pub fn handle_tagged(&mut self, frame: &[u8], tag: u64, now: Instant, sink: &mut Sink<'_>) {
        self.handle_arrived(frame, tag, now, now, sink);
    }

    /// Handles a frame that has been in the caller's queue since it `arrived`. Its proof dates it
    /// from then, and it is dropped if it is already too late.
    pub fn handle_arrived(
        &mut self,
        frame: &[u8],
        tag: u64,
        arrived: Instant,
        now: Instant,
        sink: &mut Sink<'_>,
    ) {
        self.route(Arrival { bytes: frame, pieces: &[], tag, at: arrived.min(now) }, now, sink);
    }

    fn route(&mut self, arrival: Arrival<'_>, now: Instant, sink: &mut Sink<'_>) {
        let frame = Frame::parse(arrival.bytes, &self.shared.config.network.ports);
        let limits = self.shared.config.limits();
        let class = Class::of_frame(&frame);
        let lateness = limits.lateness(class, now - arrival.at);
        match (frame, lateness) {
            (Ok(Frame::Message(message)), _) => match (self.open(message.stream()), lateness) {
                (Ok(Some(slot)), _) => self.with(slot, now, sink, |outlet, shared, sink| {
                    outlet.offer(&message, arrival, lateness, now, shared, sink);
                }),
                (Ok(None), None) => {
                    self.shared.counts.passed += 1;
                    arrival.forward(class, sink);
                }
                (Ok(None), Some(reason)) | (Err(reason), _) => {
                    self.shared.counts.refuse(reason, false);
                    arrival.refuse(Some(message.stream()), reason, false, sink);
                }
            },
            // What cannot be read here may still be a trip to a device that has no bridge.
            (_, Some(reason)) => arrival.refuse(None, reason, false, sink),
            (Ok(Frame::IpFragment(fragment)), None) if arrival.pieces.is_empty() => {
                match self.datagrams.add(&fragment, arrival, now) {
                    Some(packet) if packet.is_whole() => self.route(packet.arrival(), now, sink),
                    Some(packet) => packet.arrival().forward(Class::Bulk, sink),
                    None => self.release_fragments(now, sink),
                }
            }
            (Ok(_), None) => arrival.forward(Class::Bulk, sink),
            // It belongs to no stream that could be signed; an enforcing subscriber will drop it.
            (Err(_), None) => {
                arrival.forward(Class::UNREADABLE, sink);
                self.shared.counts.refuse(Reason::Malformed, true);
                arrival.refuse(None, Reason::Malformed, true, sink);
            }
        }
    }

    /// Whether samples or an answer wait for [`catch_up`](Self::catch_up). That happens only with
    /// [`Queueing`](crate::Queueing).
    pub fn is_behind(&self) -> bool {
        self.outgoing_answer.is_some() || !self.shared.behind.is_empty()
    }

    /// Sends an answer to one stream, or signs at most one of the samples that have waited for a tree.
    pub fn catch_up(&mut self, now: Instant, sink: &mut Sink<'_>) {
        if self.outgoing_answer.is_some() {
            self.answer_next_stream(now, sink);
        } else if let Some(slot) = self.shared.behind.pop_front() {
            self.with(slot, now, sink, |outlet, shared, sink| {
                if outlet.sign_oldest(now, shared, sink) {
                    shared.behind.push_back(slot);
                }
            });
        }
    }

    /// Takes note of a frame from the network if it is a challenge to this key and a known stream.
    pub fn hear(&mut self, frame: &[u8]) {
        if let Ok(Frame::Record(record)) = Frame::parse(frame, &self.shared.config.network.ports)
            && let Ok((Type::Challenge, reader)) = Type::of(record.payload())
            && let Ok(challenge) = Challenge::read(reader)
            && challenge.key == self.shared.config.key.id()
            && self.outlets.find(&challenge.stream).is_some()
        {
            self.answers.add(challenge, &mut self.shared.random);
        }
    }

    /// Does what is due: announcements, rotation and giving up on frames that wait.
    pub fn tick(&mut self, now: Instant, sink: &mut Sink<'_>) {
        self.release_fragments(now, sink);
        self.outlets.tend_due(now, |outlet| outlet.tend(now, &mut self.shared, sink));
    }

    /// Gives up on everything that waits, as at the end of a capture.
    pub fn flush(&mut self, now: Instant, sink: &mut Sink<'_>) {
        self.release_fragments(Instant::NEVER, sink);
        for slot in 0..self.outlets.end() {
            self.with(slot, now, sink, |outlet, shared, sink| {
                outlet.drop_waiting(Instant::NEVER, now, shared, sink)
            });
        }
    }

    /// When to call [`tick`](Self::tick), and then [`next_job`](Self::next_job), at the latest.
    pub fn next_deadline(&self) -> Option<Instant> {
        let deadline =
            self.outlets.earliest().min(self.datagrams.deadline()).min(self.answers.deadline());
        (deadline != Instant::NEVER).then_some(deadline)
    }

    /// Takes slow work to be run elsewhere. Every job must come back to [`finish`](Self::finish).
    pub fn next_job(&mut self, now: Instant) -> Option<PublisherJob> {
        if let Some(task) = self.answers.next_task(now, &mut self.shared) {
            return Some(PublisherJob(Task::Answer(task)));
        }
        [Class::Trip, Class::Sample].into_iter().find_map(|class| self.next_build(class, now))
    }

    fn next_build(&mut self, class: Class, now: Instant) -> Option<PublisherJob> {
        let out = match self.shared.config.queueing {
            Some(_) => self.builds[class as usize],
            None => self.builds.iter().sum(),
        };
        if out >= MAX_BUILDS {
            return None;
        }
        let task = loop {
            // No trip waits for a wipe.
            if class == Class::Sample
                && let Some(trees) = self.shared.orphans.pop()
            {
                break Task::Wipe(Some(trees));
            }
            let needy = &mut self.shared.needy[class as usize];
            let urgency = |&at: &usize| self.outlets.get(needy[at]).map(|outlet| outlet.ease(now));
            let neediest = (0..needy.len()).min_by_key(urgency)?;
            let outlet = self.outlets.get_mut(needy.swap_remove(neediest));
            if let Some(task) = outlet.and_then(|outlet| outlet.next_task(now, &mut self.shared)) {
                break task;
            }
        };
        self.builds[class as usize] += 1;
        Some(PublisherJob(task))
    }

    /// Takes a job back. One that was not run counts as failed.
    pub fn finish(&mut self, job: PublisherJob, now: Instant, sink: &mut Sink<'_>) {
        let out = &mut self.builds[job.class() as usize];
        *out = out.saturating_sub(job.is_build().into());
        match job.0 {
            Task::Wipe(trees) => self.shared.orphans.extend(trees),
            Task::Build(build) => match self.outlets.find(&build.stream) {
                Some(slot) => self.with(slot, now, sink, |outlet, shared, sink| {
                    outlet.receive(build, now, shared, sink)
                }),
                None => self.shared.orphans.extend(build.trees),
            },
            Task::Answer(answer) => {
                self.outgoing_answer = Some(Outgoing { answer, done: 0, bytes: 0 });
                // With every setup of 64 streams it can be a megabyte, which a trip must not wait for.
                while self.outgoing_answer.is_some() && self.shared.config.queueing.is_none() {
                    self.answer_next_stream(now, sink);
                }
            }
        }
    }

    fn answer_next_stream(&mut self, now: Instant, sink: &mut Sink<'_>) {
        let Some(mut outgoing) = self.outgoing_answer.take() else { return };
        let streams = &outgoing.answer.streams;
        let next = streams.get(outgoing.done).filter(|_| self.answers.is_wanted());
        let Some(stream) = next else {
            let round = outgoing.bytes / streams.len().max(1) * self.outlets.end();
            self.answers.charge(outgoing.bytes, round, now);
            return self.answers.finish();
        };
        if let Some(slot) = self.outlets.find(stream) {
            self.with(slot, now, sink, |outlet, shared, sink| {
                outgoing.bytes += outlet.answer(outgoing.answer.record(), now, shared, sink)
            });
        }
        outgoing.done += 1;
        self.outgoing_answer = Some(outgoing);
    }

    /// Runs every job that is due on this thread.
    pub fn run_jobs(
        &mut self,
        now: Instant,
        rng: &mut (impl TryCryptoRng + ?Sized),
        sink: &mut Sink<'_>,
    ) {
        while let Some(mut job) = self.next_job(now) {
            job.run(rng);
            self.finish(job, now, sink);
        }
    }

    /// What has become of all messages so far.
    pub fn counts(&self) -> &Counts {
        &self.shared.counts
    }

    /// A snapshot of each stream that is being signed.
    pub fn streams(&self, now: Instant) -> impl Iterator<Item = PublishedStream> {
        self.streams_after(None, now)
    }

    /// The same from the stream that follows `last`, so that many can be read a few at a time.
    pub fn streams_after(
        &self,
        last: Option<StreamId>,
        now: Instant,
    ) -> impl Iterator<Item = PublishedStream> {
        self.outlets.after(last).map(move |outlet| outlet.status(now))
    }

    /// The slot of a stream that is to be signed, which is added if it is new.
    fn open(&mut self, stream: &StreamId) -> Result<Option<usize>, Reason> {
        if let Some(slot) = self.outlets.find(stream) {
            return Ok(Some(slot));
        }
        let Some(signing) = self.shared.config.signing(stream) else { return Ok(None) };
        if self.outlets.is_full() {
            return Err(Reason::Overflow);
        }
        // The frame path must not allocate when it adds to these.
        self.shared.needy[Class::of(stream.kind()) as usize].reserve(self.outlets.end() + 1);
        self.shared.behind.reserve(self.outlets.end() + 1);
        Ok(Some(
            self.outlets
                .insert(*stream, |slot| Outlet::new(*stream, slot, signing, &mut self.shared)),
        ))
    }

    /// Lets `act` change a stream, then does whatever that has made due.
    fn with(
        &mut self,
        slot: usize,
        now: Instant,
        sink: &mut Sink<'_>,
        act: impl FnOnce(&mut Outlet, &mut Shared, &mut Sink<'_>),
    ) {
        if let Some(outlet) = self.outlets.get_mut(slot) {
            act(outlet, &mut self.shared, sink);
            let timer = outlet.tend(now, &mut self.shared, sink);
            self.outlets.set_timer(slot, timer);
        }
    }

    /// Fragments that never made a packet are of no stream, and go on as they came.
    fn release_fragments(&mut self, now: Instant, sink: &mut Sink<'_>) {
        while let Some(packet) = self.datagrams.give_up(now) {
            packet.arrival().forward(Class::Bulk, sink);
        }
    }
}

impl core::fmt::Debug for Publisher {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Publisher").field("counts", self.counts()).finish_non_exhaustive()
    }
}

impl Shared {
    fn run_time(&self, now: Instant) -> RunTime {
        RunTime::of(now - self.started)
    }

    /// The run time and the wall time to give as the creation of a setup that is ordered now.
    ///
    /// A proof cannot date a frame before its setup. Frames may be in the caller's queue already,
    /// so the setup starts as early as any of them can have arrived and still be signed.
    fn creation(&self, now: Instant) -> (RunTime, u64) {
        let queued = if self.config.queueing.is_some() { LONGEST_WAIT } else { Duration::ZERO };
        let early = micros(queued.min(now - self.started));
        let wall_time =
            self.wall_clock.map_or(0, |(then, at)| then.saturating_add(micros(now - at)));
        (RunTime(self.run_time(now).0 - early), wall_time.saturating_sub(early))
    }

    /// Sends a setup or an answer.
    fn send(
        &mut self,
        record: &[u8],
        stream: &StreamId,
        route: &Route,
        class: Class,
        sink: &mut Sink<'_>,
    ) {
        let mtu = self.config.network.mtu_for(stream);
        wire::send(record, route, mtu, &mut self.frame, &mut |frame| {
            sink(Output::Record { frame, class, is_proof: false })
        });
    }
}
