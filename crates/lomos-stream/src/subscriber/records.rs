//! Records from the network, before and after their signature checks.

use core::time::Duration;

use lomos_core::Setup;
use lomos_goose::{Frame, Record, Route};

use super::checks::{Request, Verdict};
use super::inlet::{Hold, Inlet, Need};
use super::peer::Anchored;
use super::run::Known;
use super::{Context, Subscriber, SubscriberJob};
use crate::backlog::{Arrival, Parcel};
use crate::wire::{Answer, DetachedProof, Terms, Type};
use crate::{Alarm, Class, Instant, KeyId, Output, Reason, Sink};

impl Subscriber {
    pub(super) fn record(
        &mut self,
        record: &Record<'_>,
        arrival: Arrival<'_>,
        waited: Duration,
        now: Instant,
        sink: &mut Sink<'_>,
    ) {
        let outcome = match Type::of(record.payload()) {
            Ok((Type::Challenge, _)) => return sink(Output::Challenge { frame: arrival.bytes }),
            Ok((Type::Fragment, reader)) => {
                let mut fragments = core::mem::take(&mut self.fragments);
                let outcome = match fragments.add(reader) {
                    Ok(Some(whole)) => {
                        self.whole_record(whole, record.route(), now, waited, now, sink)
                    }
                    other => other.map(drop),
                };
                self.fragments = fragments;
                outcome
            }
            _ => self.whole_record(record.payload(), record.route(), now, waited, now, sink),
        };
        // A network carries records for other subscribers too.
        self.shared.counts.bad_records +=
            u64::from(outcome.is_err_and(|reason| reason != Reason::Unlisted));
    }

    fn whole_record(
        &mut self,
        bytes: &[u8],
        route: Route,
        at: Instant,
        waited: Duration,
        now: Instant,
        sink: &mut Sink<'_>,
    ) -> Result<(), Reason> {
        match Type::of(bytes)? {
            (Type::Setup, _) => self.setup(bytes, route, now, sink),
            (Type::Answer, reader) => self.answer(&Answer::read(reader)?, bytes, now),
            (Type::Proof, reader) => {
                let detached = DetachedProof::read(reader)?;
                let slot = self.open(&detached.stream, now, sink)?;
                self.with(slot, now, sink, |inlet, context| {
                    inlet.last_record = Some(now);
                    let lateness = context.shared.config.limits().lateness(inlet.class, waited);
                    // Nothing but its own wait may cost a trip, and anyone can send a proof.
                    inlet.lateness_of_proof = (inlet.class == Class::Sample).then_some(lateness);
                    if lateness.is_none() {
                        let record = Arrival { bytes, pieces: &[], tag: 0, at };
                        inlet.finish_release(context);
                        inlet.proof(&detached, record, route, context);
                    }
                });
                Ok(())
            }
            (Type::Challenge | Type::Fragment, _) => Err(Reason::Malformed),
        }
    }

    fn setup(
        &mut self,
        bytes: &[u8],
        route: Route,
        now: Instant,
        sink: &mut Sink<'_>,
    ) -> Result<(), Reason> {
        let (setup, _) = Setup::parse(bytes).map_err(|_| Reason::Malformed)?;
        let (algorithm, stream, terms) = Terms::read(setup.context())?;
        let (slot, mut outcome) = (self.open(&stream, now, sink)?, Ok(()));
        self.with(slot, now, sink, |inlet, context| {
            inlet.last_record = Some(now);
            outcome = inlet.peer(KeyId(setup.key_id()), context).and_then(|at| {
                match &mut inlet.peers[at] {
                    peer if peer.key.algorithm == algorithm => {
                        peer.hear_setup(bytes, &terms, route, context)
                    }
                    _ => Err(Reason::BadSignature),
                }
            });
            inlet.history.counts.bad_records += u64::from(outcome.is_err());
        });
        outcome
    }

    /// Queues one check for an answer, however many streams it would anchor.
    fn answer(&mut self, answer: &Answer<'_>, bytes: &[u8], now: Instant) -> Result<(), Reason> {
        let mut request = None;
        for echo in answer.echoes() {
            let Some(inlet) = self.inlets.get_mut(echo.handle as usize) else { continue };
            let Some(peer) = inlet.find(answer.key).map(|at| &mut inlet.peers[at]) else {
                continue;
            };
            if peer.anchor_from(answer, echo, now, &self.shared.config).is_none() {
                continue;
            }
            inlet.last_record = Some(now);
            peer.await_answer(answer, &self.shared.config, now);
            if request.as_ref().is_none_or(|request| *request == Request::OverLimit) {
                request = Some(peer.account.request(
                    bytes,
                    &peer.key,
                    false,
                    &mut self.shared.checks,
                    now,
                ));
            }
        }
        if request == Some(Request::OverLimit) { Err(Reason::Overflow) } else { Ok(()) }
    }

    /// Takes a job back. One that was not run counts as failed.
    pub fn finish(&mut self, mut job: SubscriberJob, now: Instant, sink: &mut Sink<'_>) {
        self.shared.checks.returned();
        let verdict = core::mem::replace(&mut job.verdict, Verdict::Failed);
        let has_anchored = matches!(verdict, Verdict::Answer) && self.anchor(&job, now, sink);
        self.with(job.owner.slot, now, sink, |inlet, context| {
            let Some(at) =
                inlet.peers.iter().position(|peer| peer.account.owner.serial == job.owner.serial)
            else {
                return;
            };
            match verdict {
                Verdict::Setup(known) => inlet.keep(at, known, job, context),
                Verdict::Answer => inlet.peers[at].account.settle(&job, has_anchored, now),
                Verdict::Failed => {
                    inlet.peers[at].account.settle(&job, false, now);
                    if job.has_ticket {
                        inlet.peers[at].expect_nothing();
                    }
                    inlet.history.counts.bad_records += 1;
                    context.shared.counts.bad_records += 1;
                }
            }
        });
    }

    /// Applies a verified answer to every stream whose challenge it has. Returns whether any did.
    fn anchor(&mut self, job: &SubscriberJob, now: Instant, sink: &mut Sink<'_>) -> bool {
        let Ok(answer) = Type::of(&job.record).and_then(|(_, reader)| Answer::read(reader)) else {
            return false;
        };
        let mut has_anchored = false;
        for echo in answer.echoes() {
            self.with(echo.handle as usize, now, sink, |inlet, context| {
                let Some(at) = inlet.find(answer.key) else { return };
                let outcome =
                    inlet.peers[at].anchor(&answer, echo, job.arrived, &context.shared.config);
                if outcome == Anchored::No {
                    return;
                }
                has_anchored = true;
                if outcome == Anchored::Flipped && inlet.history.raise(Alarm::TwoSigners, now) {
                    (context.sink)(Output::Alarm {
                        stream: &inlet.stream,
                        alarm: Alarm::TwoSigners,
                    });
                }
                inlet.release(Instant::LONG_AGO, context);
                let is_waiting = inlet.waits_for(answer.key);
                if let Some(at) = inlet.find(answer.key) {
                    inlet.peers[at].asking.answered(is_waiting, &context.shared.config, now);
                }
            });
        }
        has_anchored
    }

    /// Judges something that was held under an earlier configuration.
    pub(super) fn resume(&mut self, parcel: &Parcel<Hold>, now: Instant, sink: &mut Sink<'_>) {
        let (arrival, Hold { need, forwarded, .. }) = (parcel.arrival(), parcel.note);
        if let Need::SetupForRecord(_, route) = need {
            _ = self.whole_record(arrival.bytes, route, arrival.at, Duration::ZERO, now, sink);
            return;
        }
        match Frame::parse(arrival.bytes, &self.shared.config.network.ports) {
            Ok(Frame::Message(message)) => self.message(&message, arrival, forwarded, now, sink),
            _ if forwarded => {}
            _ => self.route(arrival, Duration::ZERO, now, sink),
        }
    }
}

impl Inlet {
    /// Keeps a setup whose signature holds, and judges what waited for it.
    fn keep(
        &mut self,
        at: usize,
        mut known: Known,
        mut job: SubscriberJob,
        context: &mut Context<'_, '_>,
    ) {
        let (config, peer, terms) = (&context.shared.config, &mut self.peers[at], known.terms);
        if config.keep_evidence {
            known.record = core::mem::take(&mut job.record);
        }
        let (is_new, key) = (peer.keep(known, config.freshness), peer.key.id());
        peer.account.settle(&job, is_new, context.now);
        if !is_new {
            return;
        }
        peer.expect_after(&terms);
        // Once a run is under way, a genuine frame follows its setup unless announcements were lost.
        let is_under_way = peer.run(terms.run).is_some_and(|run| run.last_used.is_some());
        self.history.counts.setups += 1;
        context.shared.counts.setups += 1;
        let was_waiting = self.waits_for(key);
        self.release(if is_under_way { job.arrived } else { Instant::LONG_AGO }, context);
        if let Some(at) = self.find(key).filter(|_| was_waiting && !self.waits_for(key)) {
            self.peers[at].asking.satisfied();
        }
    }
}
