//! Sorting what comes from the network, and the first three rules of `docs/protocol.md` section 5.
//! The others are in `judge`.

use core::time::Duration;

use lomos_goose::{Frame, Message, Record, Route};
use lomos_memory::{Arena, List};

use super::incoming::Incoming;
use super::shared::Context;
use super::subscription::ProofWait;
use super::subscriptions::Subscriptions;
use crate::arrival::Arrival;
use crate::datagrams::Datagrams;
use crate::status::Event;
use crate::wire::{self, Answer, DetachedProof, Fragments, Type};
use crate::{Class, Instant, Mode, Output, Reason, SubscriberBudget};

/// The buffers in which frames are put together and restored.
pub(super) struct Intake {
    datagrams: Datagrams,
    record_fragments: Fragments,
    /// A frame without its extension.
    restored: List<u8>,
}

impl Intake {
    pub(super) fn new(budget: &SubscriberBudget, arena: &mut Arena) -> Self {
        Self {
            datagrams: Datagrams::new(budget.reassemblies, arena),
            record_fragments: Fragments::new(budget.reassemblies, arena),
            restored: arena.list(budget.frame_bytes),
        }
    }

    /// Makes room for the longest frame, so that the frame path does not allocate.
    pub(super) fn set_mtu(&mut self, mtu: usize) {
        self.restored.resize(mtu + wire::HEADROOM, 0);
    }

    /// `waited` is the time that the frame has spent in the caller's queue.
    pub(super) fn receive(
        &mut self,
        arrival: Arrival<'_>,
        waited: Duration,
        subscriptions: &mut Subscriptions,
        context: &mut Context<'_, '_>,
    ) {
        let config = &context.shared.config;
        let frame = Frame::parse(arrival.bytes, &config.network.ports);
        let lateness = config.wait_limits().lateness(Class::of_frame(&frame), waited);
        match (frame, lateness) {
            (Ok(Frame::Message(message)), _) => {
                self.receive_message(&message, arrival, waited, lateness, subscriptions, context);
            }
            (Ok(Frame::Record(record)), _) => {
                arrival.consume(context.sink);
                self.receive_record(&record, arrival, waited, subscriptions, context);
            }
            (Ok(Frame::Other), Some(reason)) => arrival.refuse(None, reason, false, context.sink),
            // It may be a message, or a part of one.
            (_, Some(reason)) => context.refuse(None, None, arrival, reason, false),
            // A device would put fragments together, so they must not pass one by one.
            (Ok(Frame::IpFragment(fragment)), None) if !arrival.is_reassembled() => {
                match self.datagrams.add(&fragment, arrival, context.now) {
                    Ok(Some(packet)) if packet.is_whole() => {
                        self.receive(packet.arrival(), waited, subscriptions, context);
                    }
                    Ok(Some(packet)) => {
                        refuse_unreadable(packet.arrival(), Reason::Incomplete, context)
                    }
                    Ok(None) => self.refuse_incomplete(context.now, context),
                    Err(reason) => refuse_unreadable(arrival, reason, context),
                }
            }
            (Ok(Frame::Other), None) => arrival.forward(Class::Bulk, context.sink),
            (Err(error), None) => refuse_unreadable(arrival, Reason::of_unreadable(error), context),
            _ => refuse_unreadable(arrival, Reason::Malformed, context),
        }
    }

    fn receive_message(
        &mut self,
        wire: &Message<'_>,
        arrival: Arrival<'_>,
        waited: Duration,
        lateness: Option<Reason>,
        subscriptions: &mut Subscriptions,
        context: &mut Context<'_, '_>,
    ) {
        // It has not waited too long in the caller's queue. Hashing a backlog would only lengthen it.
        if drop_if_late(wire, arrival, waited, lateness, subscriptions, context) {
            return;
        }

        // Under a budget, a longer frame has no room to be restored in.
        if wire.extension().is_some() && arrival.bytes.len() > self.restored.limit() {
            return refuse_unreadable(arrival, Reason::Overflow, context);
        }

        // It can be read, also without its extension. Otherwise its stream would not be certain.
        let ports = &context.shared.config.network.ports;
        let Some(mut incoming) = Incoming::restore(wire, arrival, ports, &mut self.restored) else {
            return refuse_unreadable(arrival, Reason::Malformed, context);
        };
        incoming.waited = waited;

        // Some key is listed for its stream. An attacker could otherwise use a name that is not.
        match subscriptions.open(wire.stream(), context) {
            Ok(index) => {
                subscriptions.finish_release(index, context);
                subscriptions.handle_message(Ok(index), &mut incoming, context);
                subscriptions.handle_timers(index, context);
            }
            Err(reason) => subscriptions.handle_message(Err(reason), &mut incoming, context),
        }
    }

    fn receive_record(
        &mut self,
        record: &Record<'_>,
        arrival: Arrival<'_>,
        waited: Duration,
        subscriptions: &mut Subscriptions,
        context: &mut Context<'_, '_>,
    ) {
        let whole = match Type::of(record.payload()) {
            Ok((Type::Challenge, _)) => {
                return (context.sink)(Output::Challenge { frame: arrival.bytes });
            }
            Ok((Type::Fragment, reader)) => self.record_fragments.add(reader).transpose(),
            _ => Some(Ok(record.payload())),
        };
        let Some(whole) = whole else {
            if core::mem::take(&mut self.record_fragments.has_overflowed) {
                context.count(None, Event::BadRecord);
            }
            return;
        };
        let outcome = whole.and_then(|bytes| {
            receive_whole_record(bytes, record.route(), waited, subscriptions, context)
        });
        // A network carries records for other subscribers too.
        if outcome.is_err_and(|reason| reason != Reason::Unlisted) {
            context.count(None, Event::BadRecord);
        }
    }

    /// Refuses the IP packets that must make room, or that are still incomplete by `until`.
    pub(super) fn refuse_incomplete(&mut self, until: Instant, context: &mut Context<'_, '_>) {
        while let Some(packet) = self.datagrams.give_up(until) {
            refuse_unreadable(packet.arrival(), Reason::Incomplete, context);
        }
    }

    pub(super) fn deadline(&self) -> Instant {
        self.datagrams.deadline()
    }
}

fn receive_whole_record(
    bytes: &[u8],
    route: Route,
    waited: Duration,
    subscriptions: &mut Subscriptions,
    context: &mut Context<'_, '_>,
) -> Result<(), Reason> {
    let detached = match Type::of(bytes)? {
        (Type::Proof, _) => DetachedProof::read(bytes)?,
        (Type::Setup, _) => return subscriptions.receive_setup(bytes, route, context),
        (Type::Answer, reader) => {
            return subscriptions.receive_answer(&Answer::read(reader)?, bytes, context);
        }
        (Type::Challenge | Type::Fragment, _) => return Err(Reason::Malformed),
    };
    let index = subscriptions.open(&detached.stream, context)?;
    let subscription = subscriptions.table.get_mut(index).ok_or(Reason::Unlisted)?;
    subscription.last_record = Some(context.now);
    let lateness = context.shared.config.wait_limits().lateness(subscription.class, waited);
    // Nothing but its own wait may cost a trip, since anyone can send a late proof.
    if subscription.class == Class::Sample {
        subscription.proof_wait = Some(lateness.map_or(ProofWait::InTime, ProofWait::TooLong));
    }
    if lateness.is_none() {
        let record = Arrival::new(bytes, 0, context.now);
        subscriptions.finish_release(index, context);
        subscriptions.handle_proof(index, &detached, record, route, context);
    }
    subscriptions.handle_timers(index, context);
    Ok(())
}

/// Drops a message for its `lateness`, or for that of its detached proof. Returns whether it did.
fn drop_if_late(
    message: &Message<'_>,
    arrival: Arrival<'_>,
    waited: Duration,
    lateness: Option<Reason>,
    subscriptions: &mut Subscriptions,
    context: &mut Context<'_, '_>,
) -> bool {
    let has_inline_proof = message.extension().is_some();
    if lateness.is_none() && has_inline_proof {
        return false;
    }
    let arrival = Arrival { at: arrival.at.earlier_by(waited), ..arrival };
    let stream = message.stream();
    let Some(subscription) = subscriptions.table.find_mut(stream) else {
        // If it would be refused as another device's stream in any case, it is no loss.
        let unlisted = &context.shared.trusts.unlisted;
        let is_wanted = unlisted.mode != Mode::Enforce || !unlisted.keys.is_empty();
        let Some(reason) = lateness.filter(|_| is_wanted) else { return false };
        context.refuse(Some(stream), None, arrival, reason, false);
        return true;
    };
    // In an overload every sample is close to the limit. Shedding a proof and keeping its frame
    // would report that frame as unsigned, and the other way round would waste the hashing.
    let proof_wait = subscription.proof_wait.take().filter(|_| !has_inline_proof);
    let reason = match (lateness, proof_wait) {
        (None | Some(Reason::Shed), Some(ProofWait::TooLong(reason))) => reason,
        (None, None) | (None | Some(Reason::Shed), Some(ProofWait::InTime)) => return false,
        (Some(reason), _) => reason,
    };
    context.lose(stream, &mut subscription.history, arrival, reason);
    true
}

/// A frame that could be of any stream is treated as the strictest stream is.
fn refuse_unreadable(arrival: Arrival<'_>, reason: Reason, context: &mut Context<'_, '_>) {
    let mode = context.shared.trusts.strictest_mode;
    let forwarded = mode != Mode::Enforce;
    if forwarded {
        arrival.forward(Class::UNREADABLE, context.sink);
    }
    if mode != Mode::Pass {
        context.refuse(None, None, arrival, reason, forwarded);
    }
}
