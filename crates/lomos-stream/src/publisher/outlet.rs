//! One stream that is being signed.

use core::time::Duration;

use lomos_goose::{Destination, Frame, Message, Route, StreamId};

use super::Shared;
use super::baseline::Tracker;
use super::job::{Build, Task};
use super::shape::{Sizer, has_short_messages};
use super::supply::{LIFETIME_MICROS, Prepared, Supply, TICK_BITS, TICK_MICROS};
use crate::backlog::{Arrival, Backlog, Parcel};
use crate::status::History;
use crate::time::ms;
use crate::wire::{Baseline, Terms, Ticket};
use crate::{Alarm, Class, Instant, Output, PublishedStream, Reason, Signing, Sink};

const RETRY: Duration = ms(100);
/// After this long with no sample, a stream has stopped.
const QUIET: Duration = ms(100);

pub(super) struct Outlet {
    pub(super) stream: StreamId,
    pub(super) class: Class,
    slot: usize,
    pub(super) signing: Signing,
    /// Where records go. A routed stream has none before its first frame.
    pub(super) route: Option<Route>,
    pub(super) supply: Supply,
    tracker: Tracker,
    waiting: Backlog<()>,
    pub(super) history: History,
    pub(super) last_answer: Option<Instant>,
    /// What the next setup reveals.
    ticket: Ticket,
    building: Option<Ordered>,
    retry: Instant,
    is_listed_as_needy: bool,
}

/// A build that has been handed out.
struct Ordered {
    number: u64,
    created: Instant,
    next_ticket: Ticket,
}

impl Outlet {
    pub(super) fn new(
        stream: StreamId,
        slot: usize,
        signing: Signing,
        shared: &mut Shared,
    ) -> Self {
        let route = match stream.destination() {
            Destination::Mac(mac) => {
                Some(Route::ethernet(mac, shared.config.network.mac, signing.vlan))
            }
            _ => None,
        };
        Self {
            stream,
            class: Class::of(stream.kind()),
            slot,
            signing,
            route,
            supply: Supply::new(Sizer::new(stream.kind())),
            tracker: Tracker::default(),
            waiting: Backlog::default(),
            history: History::default(),
            last_answer: None,
            ticket: Ticket(shared.random.bytes()),
            building: None,
            retry: Instant::LONG_AGO,
            is_listed_as_needy: false,
        }
    }

    /// Gives up every tree, and the one being built.
    pub(super) fn start_afresh(&mut self, signing: Signing, shared: &mut Shared) {
        self.supply.clear();
        shared.orphans.append(&mut self.supply.spent);
        (self.signing, self.building, self.tracker) = (signing, None, Tracker::default());
    }

    /// Signs and sends a frame from the device, makes it wait, or drops it for its `lateness`.
    pub(super) fn offer(
        &mut self,
        message: &Message<'_>,
        arrival: Arrival<'_>,
        lateness: Option<Reason>,
        now: Instant,
        shared: &mut Shared,
        sink: &mut Sink<'_>,
    ) {
        // A frame from before this run may have lain in a queue through a suspend, unseen by the clock.
        let is_from_before = arrival.at < shared.started && arrival.at < now;
        if let Some(reason) = lateness.or(is_from_before.then_some(Reason::TooOld)) {
            return self.drop(arrival, reason, now, shared, sink);
        }
        let route = message.route();
        if self.route.replace(route).is_none_or(|old| !old.shares_path(&route)) {
            self.supply.recite(self.class, now);
            self.announce(now, shared, sink);
        }
        let baseline = self.baseline_of(message);
        if let Some(baseline) = baseline {
            self.tracker.observe(baseline, now);
        }
        if self.waiting.parcels().is_empty()
            && self.prove(message, baseline, arrival, now, shared, sink)
        {
            return;
        }
        self.waiting.push(Parcel::new(arrival, ()), &mut shared.budget);
        while let Some(parcel) = self.waiting.excess(false, &mut shared.budget) {
            self.drop(parcel.arrival(), Reason::Overflow, now, shared, sink);
        }
    }

    /// Does what is due, and returns when something may be due next.
    pub(super) fn tend(
        &mut self,
        now: Instant,
        shared: &mut Shared,
        sink: &mut Sink<'_>,
    ) -> Instant {
        self.drop_waiting(now, now, shared, sink);
        let adoption = self.tracker.tend(now);
        self.supply.retire_expired(now);
        self.announce(now, shared, sink);
        if (self.wants_build(now, shared) || !self.supply.spent.is_empty())
            && !self.is_listed_as_needy
        {
            self.is_listed_as_needy = true;
            shared.needy[self.class as usize].push(self.slot);
        }
        let retry = if now < self.retry { self.retry } else { Instant::NEVER };
        self.supply.deadline().min(adoption).min(retry).min(self.end_of_wait(shared))
    }

    /// The lower this is, the sooner the stream's next task should run.
    pub(super) fn ease(&self, now: Instant) -> (bool, bool, usize) {
        // When an overload ends, the streams that have stopped must not refill ahead of those that
        // run. A GOOSE stream is quiet right up to its trip, so there this would say nothing.
        let is_quiet = self.history.last_proved.is_none_or(|at| now - at > QUIET);
        let has_stopped = self.class == Class::Sample && is_quiet;
        (self.waiting.parcels().is_empty(), has_stopped, self.supply.setups.len())
    }

    pub(super) fn next_task(&mut self, now: Instant, shared: &mut Shared) -> Option<Task> {
        self.is_listed_as_needy = false;
        self.supply.sizer.measure(now);
        if !self.wants_build(now, shared) {
            // While a build is out, one spent setup is kept for the next to build over.
            let keep = usize::from(self.building.is_some()).min(self.supply.spent.len());
            shared.orphans.extend(self.supply.spent.drain(keep..));
            return None;
        }
        let (number, next_ticket) = (shared.next_number, Ticket(shared.random.bytes()));
        shared.next_number += 1;
        self.building = Some(Ordered { number, created: now, next_ticket });
        let (created, wall_time) = shared.creation(now);
        let terms = Terms {
            run: shared.run,
            number,
            created,
            wall_time,
            lifetime: LIFETIME_MICROS,
            tick_len: TICK_MICROS,
            tick_bits: TICK_BITS,
            ticket: self.ticket,
            next_stub: next_ticket.stub(),
            baseline: self.tracker.wanted(),
        };
        let (key, shape) = (shared.config.key.clone(), self.supply.sizer.shape(self.signing));
        Some(Task::Build(Build {
            key,
            stream: self.stream,
            terms,
            shape,
            trees: self.supply.spent.pop(),
            growing: None,
            is_done: false,
        }))
    }

    /// Takes a build back, and signs the frames that waited for it.
    pub(super) fn receive(
        &mut self,
        build: Build,
        now: Instant,
        shared: &mut Shared,
        sink: &mut Sink<'_>,
    ) {
        let Some(ordered) = self.building.take_if(|ordered| {
            (ordered.number, shared.run) == (build.terms.number, build.terms.run)
        }) else {
            return shared.orphans.extend(build.trees);
        };
        match build.trees {
            Some(trees) if build.is_done => {
                self.supply.setups.push_back(Prepared::new(
                    build.terms,
                    trees,
                    ordered.created,
                    now,
                ));
                self.ticket = ordered.next_ticket;
                self.history.counts.setups += 1;
                shared.counts.setups += 1;
            }
            trees => {
                shared.orphans.extend(trees);
                self.retry = now + RETRY;
                return self.raise(Alarm::SigningFailed, now, sink);
            }
        }
        // Hundreds of samples may be waiting, and a trip must not wait for them all.
        let is_paced = self.class == Class::Sample && shared.config.queueing.is_some();
        if !is_paced {
            while self.sign_oldest(now, shared, sink) {}
        } else if !self.waiting.parcels().is_empty() && !shared.behind.contains(&self.slot) {
            shared.behind.push_back(self.slot);
        }
    }

    /// Signs the frame that has waited longest. Returns whether the next may be tried as well.
    pub(super) fn sign_oldest(
        &mut self,
        now: Instant,
        shared: &mut Shared,
        sink: &mut Sink<'_>,
    ) -> bool {
        self.drop_waiting(now, now, shared, sink);
        let waiting = core::mem::take(&mut self.waiting);
        let is_sent = waiting.parcels().front().is_some_and(|parcel| {
            let arrival = parcel.arrival();
            match Frame::parse(arrival.bytes, &shared.config.network.ports) {
                Ok(Frame::Message(message)) => {
                    self.prove(&message, self.baseline_of(&message), arrival, now, shared, sink)
                }
                // Its port is no longer protected.
                _ => {
                    arrival.forward(Class::Bulk, sink);
                    true
                }
            }
        });
        self.waiting = waiting;
        if is_sent {
            self.waiting.take(0, &mut shared.budget);
        }
        is_sent && !self.waiting.parcels().is_empty()
    }

    /// Sends an answer, which the stream's setups follow. Returns about how many bytes that is.
    pub(super) fn answer(
        &mut self,
        record: Option<&[u8]>,
        now: Instant,
        shared: &mut Shared,
        sink: &mut Sink<'_>,
    ) -> usize {
        let Some(record) = record else {
            self.raise(Alarm::SigningFailed, now, sink);
            return 0;
        };
        let Some(route) = &self.route else { return 0 };
        // Anyone can send a challenge, so what it draws must not hold a trip up.
        let class = Class::Sample;
        shared.send(record, &self.stream, route, class, sink);
        self.last_answer = Some(now);
        record.len() + self.supply.recite(class, now)
    }

    /// When the frame that has waited longest must be dropped.
    fn end_of_wait(&self, shared: &Shared) -> Instant {
        self.waiting.oldest() + shared.config.limits().patience(self.class)
    }

    /// Drops the frames whose wait is over by `until`.
    pub(super) fn drop_waiting(
        &mut self,
        until: Instant,
        now: Instant,
        shared: &mut Shared,
        sink: &mut Sink<'_>,
    ) {
        while self.end_of_wait(shared) <= until
            && let Some(parcel) = self.waiting.take(0, &mut shared.budget)
        {
            let arrival = parcel.arrival();
            let reason = match shared.config.limits().lateness(self.class, now - arrival.at) {
                Some(Reason::Shed) => Reason::Shed,
                _ => Reason::NoSetup,
            };
            self.drop(arrival, reason, now, shared, sink);
        }
    }

    /// For a stream that is no longer to be signed.
    pub(super) fn pass_waiting(&mut self, shared: &mut Shared, sink: &mut Sink<'_>) {
        while let Some(parcel) = self.waiting.take(0, &mut shared.budget) {
            shared.counts.passed += 1;
            parcel.arrival().forward(self.class, sink);
        }
    }

    pub(super) fn status(&self, now: Instant) -> PublishedStream {
        PublishedStream {
            stream: self.stream,
            counts: self.history.counts.clone(),
            last_signed: self.history.last_proved,
            last_st_num: self.history.last_st_num,
            last_refusal: self.history.last_refusal,
            spares: self.supply.setups.len().saturating_sub(1),
            tree_bytes: self.supply.bytes()
                + self.supply.spent.iter().map(|trees| trees.shape.bytes()).sum::<usize>(),
            waiting: self.waiting.parcels().len(),
            last_answer: self.last_answer,
            alarms: self.history.alarms(now).collect(),
        }
    }

    fn baseline_of(&self, message: &Message<'_>) -> Option<Baseline> {
        has_short_messages(self.stream.kind(), self.signing).then(|| Baseline::of(message))?
    }

    fn wants_build(&mut self, now: Instant, shared: &Shared) -> bool {
        let depth = if shared.config.reserve { self.supply.sizer.depth } else { 2 };
        let shape = self.supply.sizer.shape(self.signing);
        self.supply.rotate(depth, shape, self.tracker.wanted(), now)
            && self.building.is_none()
            && self.retry <= now
    }

    fn announce(&mut self, now: Instant, shared: &mut Shared, sink: &mut Sink<'_>) {
        let (stream, route) = (&self.stream, &self.route);
        self.supply.announce(self.class, now, &mut |record, class| {
            route.iter().for_each(|route| shared.send(record, stream, route, class, sink))
        });
    }

    fn drop(
        &mut self,
        arrival: Arrival<'_>,
        reason: Reason,
        now: Instant,
        shared: &mut Shared,
        sink: &mut Sink<'_>,
    ) {
        self.history.refuse(reason, false, now);
        shared.counts.refuse(reason, false);
        arrival.refuse(Some(&self.stream), reason, false, sink);
        self.raise(Alarm::of_loss(reason), now, sink);
    }

    fn raise(&mut self, alarm: Alarm, now: Instant, sink: &mut Sink<'_>) {
        if self.history.raise(alarm, now) {
            sink(Output::Alarm { stream: &self.stream, alarm });
        }
    }
}
