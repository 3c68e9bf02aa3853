//! The frame path of a subscriber: authenticate, check order and freshness, only then move the mark.

use alloc::vec::Vec;
use core::time::Duration;

use lomos_goose::{Frame, Kind, Message, Route};

use super::Context;
use super::inlet::{Hold, Inlet, Need};
use super::run::{Proved, Stored, Subject};
use crate::backlog::{Arrival, Parcel};
use crate::time::ms;
use crate::wire::{self, DetachedProof, Position, Proof};
use crate::{Class, Instant, KeyId, Mode, Output, Reason, Sink, SubscriberConfig, Verified};

/// How long PRP and HSR nodes remember a frame, to discard its twin.
const TWIN_WINDOW: Duration = ms(400);

/// A message from the network.
pub(super) struct Incoming<'a> {
    wire: &'a Message<'a>,
    /// The message without its extension, if it has one.
    restored: Option<Message<'a>>,
    arrival: Arrival<'a>,
    pub(super) forwarded: bool,
}

impl<'a> Incoming<'a> {
    /// Returns `None` if taking the extension out leaves something else than the same stream.
    pub(super) fn new(
        wire: &'a Message<'a>,
        arrival: Arrival<'a>,
        forwarded: bool,
        config: &SubscriberConfig,
        buffer: &'a mut Vec<u8>,
    ) -> Option<Self> {
        let mut restored = None;
        if wire.extension().is_some() {
            buffer.resize(buffer.len().max(arrival.bytes.len()), 0);
            match Frame::parse(wire.remove_extension(buffer).ok()?, &config.network.ports) {
                Ok(Frame::Message(message)) if message.stream() == wire.stream() => {
                    restored = Some(message)
                }
                _ => return None,
            }
        }
        Some(Self { wire, restored, arrival, forwarded })
    }

    /// What the device would receive.
    fn published(&self) -> &Message<'a> {
        self.restored.as_ref().unwrap_or(self.wire)
    }

    /// The strictest mode of all the streams that the message names.
    pub(super) fn mode(&self, mut mode: Mode, config: &SubscriberConfig) -> Mode {
        self.published().other_streams(|other| mode = mode.max(config.trust(other).mode));
        mode
    }

    /// Forwards the message unless `mode` enforces, and returns whether that is the end of it.
    pub(super) fn let_through(&mut self, mode: Mode, sink: &mut Sink<'_>) -> bool {
        if mode != Mode::Enforce {
            self.forward(None, sink);
        }
        mode == Mode::Pass
    }

    fn forward(&mut self, deadline: Option<Instant>, sink: &mut Sink<'_>) {
        let class = Class::of(self.wire.stream().kind());
        let tag = self.arrival.tag;
        match (core::mem::replace(&mut self.forwarded, true), &self.restored) {
            (true, _) => {}
            (false, Some(message)) => {
                sink(Output::Forward { frame: message.frame(), tag, class, deadline })
            }
            (false, None) => self.arrival.forward_until(deadline, class, sink),
        }
    }

    /// Whether the key may also speak for every other stream that the message names.
    fn may_be_signed_by(&self, key: KeyId, config: &SubscriberConfig) -> bool {
        let mut may = true;
        self.published().other_streams(|other| may &= config.trust(other).key(key).is_some());
        may
    }
}

/// What lately became of frames, which gives a better reason than "unsigned" or "replayed".
/// Nothing is accepted because of it.
#[derive(Default)]
pub(super) struct Recent {
    accepted: [Option<(u64, Position, Instant)>; 16],
    next: usize,
    /// The last detached proof that could not be stored.
    failed: Option<(u64, Reason)>,
    /// The memory of a record that is no longer needed as evidence.
    spare: Vec<u8>,
}

fn fingerprint(hash: &[u8; 32]) -> u64 {
    u64::from_be_bytes(hash.as_chunks().0[0])
}

impl Recent {
    fn note(&mut self, hash: &[u8; 32], at: Position, now: Instant) {
        self.accepted[self.next] = Some((fingerprint(hash), at, now));
        self.next = (self.next + 1) % self.accepted.len();
    }

    /// Why a frame is refused, if it has been accepted lately.
    fn again(
        &self,
        message: &Message<'_>,
        hash: &[u8; 32],
        at: Option<Position>,
        now: Instant,
    ) -> Option<Reason> {
        let is_same = |&&(print, position, _): &&(u64, Position, Instant)| {
            print == fingerprint(hash) && at.is_none_or(|at| at == position)
        };
        let accepted =
            self.accepted.iter().flatten().filter(is_same).map(|&(.., accepted)| accepted).max()?;
        Some(if message.is_redundant() && now - accepted <= TWIN_WINDOW {
            Reason::Duplicate
        } else {
            Reason::Replayed
        })
    }
}

/// What stands between a message and the device.
enum Obstacle {
    Final(Reason),
    ForNow(Need, Reason),
}

impl From<Reason> for Obstacle {
    fn from(reason: Reason) -> Self {
        Self::Final(reason)
    }
}

impl Inlet {
    pub(super) fn message(&mut self, incoming: &mut Incoming<'_>, context: &mut Context<'_, '_>) {
        let mode = incoming.mode(self.mode, &context.shared.config);
        if incoming.let_through(mode, context.sink) {
            return self.count_passed(context);
        }
        let outcome = match Proof::inline(incoming.wire) {
            Some(proof) => self.inline(proof, incoming, context),
            None => self.detached(incoming, context),
        };
        match outcome {
            Ok(()) => {}
            Err(Obstacle::Final(reason)) => {
                self.refuse(incoming.arrival, reason, incoming.forwarded, context)
            }
            Err(Obstacle::ForNow(need, reason)) => {
                self.hold(
                    Parcel::new(
                        incoming.arrival,
                        Hold { need, reason, forwarded: incoming.forwarded },
                    ),
                    context,
                );
            }
        }
    }

    fn inline(
        &mut self,
        proof: Result<Proof<'_>, Reason>,
        incoming: &mut Incoming<'_>,
        context: &mut Context<'_, '_>,
    ) -> Result<(), Obstacle> {
        let proof = proof?;
        let at = self.peer(proof.claim.key, context)?;
        let (config, now, peer) = (&context.shared.config, context.now, &mut self.peers[at]);
        if !incoming.may_be_signed_by(proof.claim.key, config) {
            return Err(Reason::Ambiguous.into());
        }
        if let Some(reason) = peer.lacks(&proof.claim, config, now) {
            peer.prompt(incoming.wire.route(), context);
            return Err(Obstacle::ForNow(Need::Setup(proof.claim), reason));
        }
        let (proved, hash) = peer.authenticate(&proof, Subject::Frame(incoming.published()))?;
        match peer.admits(&proved, config, now) {
            Ok(()) => {
                self.deliver(at, &proved, &hash, &[], incoming, context);
                Ok(())
            }
            Err(Reason::Replayed) => Err(self
                .recent
                .again(incoming.wire, &hash, Some(proved.from), now)
                .unwrap_or(Reason::Replayed)
                .into()),
            Err(reason) => {
                peer.prompt(incoming.wire.route(), context);
                Err(reason.into())
            }
        }
    }

    /// A frame with no extension uses the lowest stored proof of it that still passes.
    fn detached(
        &mut self,
        incoming: &mut Incoming<'_>,
        context: &mut Context<'_, '_>,
    ) -> Result<(), Obstacle> {
        let (config, now, hash) =
            (&context.shared.config, context.now, wire::short_hash(&incoming.wire.covered()));
        let (mut found, mut reason) = (None, None);
        'search: for (at, peer) in self.peers.iter().enumerate() {
            let stored = peer.runs.iter().flat_map(|run| run.stored.iter().enumerate());
            for (index, Stored { proved, .. }) in
                stored.filter(|(_, stored)| stored.frame_hash == hash)
            {
                let verdict = match incoming.may_be_signed_by(proved.claim.key, config) {
                    true => peer.admits(proved, config, now),
                    false => Err(Reason::Ambiguous),
                };
                reason = verdict.err();
                if verdict.is_ok() {
                    found = Some((at, proved.claim.run, index));
                    break 'search;
                }
            }
        }
        if let Some((at, run, index)) = found
            && let Some(stored) = self.peers[at].run_mut(run).map(|run| run.stored.remove(index))
        {
            self.deliver(at, &stored.proved, &hash, &stored.record, incoming, context);
            self.recent.spare = stored.record;
            return Ok(());
        }

        if self.admits_simulated(incoming.wire, now) {
            incoming.forward(None, context.sink);
            self.count_passed(context);
            return Ok(());
        }
        let failed = self
            .recent
            .failed
            .filter(|&(print, _)| print == fingerprint(&hash))
            .map(|(_, reason)| reason);
        let reason =
            reason.or_else(|| self.recent.again(incoming.wire, &hash, None, now)).or(failed);
        Err(Obstacle::ForNow(Need::Proof(hash), reason.unwrap_or(Reason::Unsigned)))
    }

    fn admits_simulated(&self, message: &Message<'_>, now: Instant) -> bool {
        let mut admits =
            self.test_mode_until.is_some_and(|until| now < until) && message.is_simulated();
        message.other_streams(|_| admits = false);
        admits
    }

    fn deliver(
        &mut self,
        at: usize,
        proved: &Proved,
        hash: &[u8; 32],
        record: &[u8],
        incoming: &mut Incoming<'_>,
        context: &mut Context<'_, '_>,
    ) {
        let (claim, now, peer) = (proved.claim, context.now, &mut self.peers[at]);
        peer.accept(proved, context.shared.config.freshness, now);
        let deadline =
            peer.run(claim.run).and_then(|run| run.fresh_until(proved, &context.shared.config));
        incoming.forward(deadline, context.sink);

        let (message, arrival) = (incoming.published(), incoming.arrival);
        self.route = Some(message.route());
        self.recent.note(hash, proved.from, now);
        self.history.counts.prove(claim.form, claim.detached);
        context.shared.counts.prove(claim.form, claim.detached);
        (self.history.last_proved, self.history.last_st_num) = (Some(now), message.st_num());
        let setup = peer
            .run(claim.run)
            .and_then(|run| run.setup(claim.setup))
            .map_or(&[][..], |known| &known.record);
        let (tag, signed_at, records) = (arrival.tag, proved.signed_at, [setup, record]);
        (context.sink)(Output::Verified(Verified {
            message,
            claim,
            tag,
            signed_at,
            arrival,
            records,
        }));
    }

    fn count_passed(&mut self, context: &mut Context<'_, '_>) {
        self.history.counts.passed += 1;
        context.shared.counts.passed += 1;
    }

    /// Stores a detached proof, which is `record.bytes`, and delivers its frame if that is held.
    pub(super) fn proof(
        &mut self,
        detached: &DetachedProof<'_>,
        record: Arrival<'_>,
        route: Route,
        context: &mut Context<'_, '_>,
    ) {
        if self.mode == Mode::Pass {
            return;
        }
        let hash = detached.frame_hash;
        match self.store(detached, record.bytes, route, context) {
            Ok(()) => self.match_held(&hash, context),
            Err(Obstacle::ForNow(need, reason)) => {
                self.recent.failed = Some((fingerprint(&hash), reason));
                self.hold(Parcel::new(record, Hold { need, reason, forwarded: false }), context);
            }
            Err(Obstacle::Final(reason)) => {
                self.recent.failed = Some((fingerprint(&hash), reason));
                if matches!(reason, Reason::BadProof | Reason::UntrustedKey) {
                    self.history.counts.bad_records += 1;
                    context.shared.counts.bad_records += 1;
                }
            }
        }
    }

    fn store(
        &mut self,
        detached: &DetachedProof<'_>,
        bytes: &[u8],
        route: Route,
        context: &mut Context<'_, '_>,
    ) -> Result<(), Obstacle> {
        let (proof, frame_hash) = (&detached.proof, detached.frame_hash);
        let at = self.peer(proof.claim.key, context)?;
        let (config, now, peer) = (&context.shared.config, context.now, &mut self.peers[at]);
        if let Some(reason) = peer.lacks(&proof.claim, config, now) {
            peer.prompt(route, context);
            return Err(Obstacle::ForNow(Need::SetupForRecord(proof.claim, route), reason));
        }
        let (proved, _) = peer.authenticate(proof, Subject::Hash(&frame_hash))?;
        peer.admits(&proved, config, now).inspect_err(|&reason| {
            if reason != Reason::Replayed {
                peer.prompt(route, context);
            }
        })?;
        let mut record = core::mem::take(&mut self.recent.spare);
        record.clear();
        if config.keep_evidence && matches!(self.stream.kind(), Kind::Goose | Kind::RoutedGoose) {
            record.extend(bytes);
        }
        if let Some(run) = peer.run_mut(proof.claim.run) {
            run.store(Stored { proved, frame_hash, record });
        }
        Ok(())
    }

    /// Judges again the oldest held frame with this hash.
    fn match_held(&mut self, hash: &[u8; 32], context: &mut Context<'_, '_>) {
        let is_match = |parcel: &Parcel<Hold>| matches!(&parcel.note.need, Need::Proof(needed) if needed == hash);
        let index = self.held.parcels().iter().position(is_match);
        if let Some(parcel) =
            index.and_then(|index| self.held.take(index, &mut context.shared.budget))
        {
            self.retry(&parcel, context);
        }
    }

    pub(super) fn retry(&mut self, parcel: &Parcel<Hold>, context: &mut Context<'_, '_>) {
        let (arrival, Hold { need, reason, forwarded }) = (parcel.arrival(), parcel.note);
        if let Need::SetupForRecord(_, route) = need {
            let detached =
                wire::Type::of(arrival.bytes).and_then(|(_, reader)| DetachedProof::read(reader));
            return detached
                .iter()
                .for_each(|detached| self.proof(detached, arrival, route, context));
        }
        let (config, buffer) = (&context.shared.config, &mut Vec::new());
        if let Ok(Frame::Message(wire)) = Frame::parse(arrival.bytes, &config.network.ports)
            && let Some(mut incoming) = Incoming::new(&wire, arrival, forwarded, config, buffer)
        {
            return self.message(&mut incoming, context);
        }
        self.refuse(arrival, reason, forwarded, context);
    }
}
