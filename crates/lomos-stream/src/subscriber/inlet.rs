//! One stream that is being verified: its keys, and what it holds.

use alloc::vec::Vec;

use lomos_goose::{Destination, Message, Route, StreamId};

use super::Context;
use super::asking::refresh_interval;
use super::checks::Owner;
use super::frames::Recent;
use super::peer::Peer;
use super::release::Release;
use super::run::Run;
use crate::backlog::{Arrival, Backlog, Budget, Parcel};
use crate::status::History;
use crate::{
    Alarm, Claim, Class, Freshness, Instant, KeyId, Mode, Output, Reason, SubscribedStream,
    SubscriberConfig,
};

/// Why something is held.
#[derive(Clone, Copy)]
pub(super) struct Hold {
    pub(super) need: Need,
    /// What a frame is refused for if nothing more comes.
    pub(super) reason: Reason,
    /// Whether a frame has gone to the device already, in monitor mode.
    pub(super) forwarded: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Need {
    /// A frame lacks a detached proof of this hash.
    Proof([u8; 32]),
    /// A frame lacks the setup or anchor for its inline proof.
    Setup(Claim),
    /// A detached proof, which came by this route, lacks them.
    SetupForRecord(Claim, Route),
}

pub(super) struct Inlet {
    pub(super) stream: StreamId,
    pub(super) class: Class,
    pub(super) slot: usize,
    pub(super) mode: Mode,
    is_listed: bool,
    pub(super) peers: Vec<Peer>,
    /// How the last verified frame came, or else how the configuration says that it will.
    pub(super) route: Option<Route>,
    pub(super) held: Backlog<Hold>,
    /// What was held, and is being judged again.
    pub(super) release: Release,
    /// What became of the last detached proof for its wait, which its frame shares.
    pub(super) lateness_of_proof: Option<Option<Reason>>,
    pub(super) recent: Recent,
    pub(super) history: History,
    pub(super) last_record: Option<Instant>,
    pub(super) test_mode_until: Option<Instant>,
    is_overdue: bool,
}

impl Inlet {
    pub(super) fn new(stream: StreamId, slot: usize, config: &SubscriberConfig) -> Self {
        let mut inlet = Self {
            stream,
            class: Class::of(stream.kind()),
            slot,
            mode: Mode::Enforce,
            is_listed: false,
            peers: Vec::new(),
            route: None,
            held: Backlog::default(),
            release: Release::default(),
            lateness_of_proof: None,
            recent: Recent::default(),
            history: History::default(),
            last_record: None,
            test_mode_until: None,
            is_overdue: false,
        };
        inlet.review(false, config);
        inlet
    }

    /// Takes on the configuration, and drops the state of keys that it does not trust.
    pub(super) fn review(&mut self, keep_peers: bool, config: &SubscriberConfig) {
        let trust = config.trust(&self.stream);
        (self.mode, self.is_listed) = (trust.mode, config.streams.contains_key(&self.stream));
        self.peers.retain(|peer| keep_peers && trust.key(peer.key.id()).is_some());
        if let (None, Destination::Mac(mac)) = (self.history.last_proved, self.stream.destination())
        {
            self.route = self.is_listed.then(|| Route::ethernet(mac, [0; 6], trust.vlan));
        }
    }

    /// Challenges each listed key that is new, so that its anchor is there before its first frame.
    pub(super) fn greet(&mut self, context: &mut Context<'_, '_>) {
        let keys = &context.shared.config.trust(&self.stream).keys;
        let new: Vec<KeyId> =
            keys.iter().map(|key| key.id()).filter(|&id| self.find(id).is_none()).collect();
        for id in new {
            if let Ok(at) = self.peer(id, context)
                && context.shared.config.freshness == Freshness::Challenge
            {
                self.peers[at].asking.ask(&context.shared.config, context.now);
            }
        }
    }

    /// Whether it can be forgotten without loss: it is not listed and nothing of it is authenticated.
    pub(super) fn is_tentative(&self) -> bool {
        !self.is_listed && self.peers.iter().all(|peer| peer.runs.is_empty())
    }

    pub(super) fn has(&self, owner: Owner) -> bool {
        self.peers.iter().any(|peer| peer.account.owner.serial == owner.serial)
    }

    pub(super) fn find(&self, key: KeyId) -> Option<usize> {
        self.peers.iter().position(|peer| peer.key.id() == key)
    }

    /// The index of a trusted key's peer, which is added if it is new.
    pub(super) fn peer(
        &mut self,
        key: KeyId,
        context: &mut Context<'_, '_>,
    ) -> Result<usize, Reason> {
        if let Some(at) = self.find(key) {
            return Ok(at);
        }
        let key =
            context.shared.config.trust(&self.stream).key(key).ok_or(Reason::UntrustedKey)?.clone();
        // Anyone can name any trusted key, so an unlisted stream has few that are not yet proven.
        let unproven = |peer: &Peer| peer.runs.is_empty();
        if !self.is_listed && self.peers.iter().filter(|peer| unproven(peer)).count() >= 4 {
            self.peers.iter().position(unproven).map(|oldest| self.peers.remove(oldest));
        }
        self.peers.reserve_exact(1);
        self.peers.push(Peer::new(key, self.slot, self.class, context.shared));
        Ok(self.peers.len() - 1)
    }

    pub(super) fn hold(&mut self, parcel: Parcel<Hold>, context: &mut Context<'_, '_>) {
        self.held.push(parcel, &mut context.shared.budget);
        while let Some(parcel) = self.held.excess(self.is_tentative(), &mut context.shared.budget) {
            self.give_up(&parcel, context);
        }
    }

    pub(super) fn take_held(&mut self, budget: &mut Budget) -> Vec<Parcel<Hold>> {
        let mut next = || self.held.take(0, budget).or_else(|| self.release.rest.take(0, budget));
        core::iter::from_fn(&mut next).collect()
    }

    /// Whether something is held for a setup or anchor of this key.
    pub(super) fn waits_for(&self, key: KeyId) -> bool {
        let mut parcels = self.held.parcels().iter().chain(self.release.rest.parcels());
        parcels.any(|parcel| parcel.note.need.claim().is_some_and(|claim| claim.key == key))
    }

    /// Refuses everything that is held, or that has not been judged again yet.
    pub(super) fn give_up_all(&mut self, context: &mut Context<'_, '_>) {
        for parcel in self.take_held(&mut context.shared.budget) {
            self.give_up(&parcel, context);
        }
    }

    /// Refuses what has been held for too long.
    fn expire(&mut self, context: &mut Context<'_, '_>) {
        while self.held.oldest() + context.shared.config.max_delay <= context.now
            && let Some(parcel) = self.held.take(0, &mut context.shared.budget)
        {
            self.give_up(&parcel, context);
        }
    }

    pub(super) fn give_up(&mut self, parcel: &Parcel<Hold>, context: &mut Context<'_, '_>) {
        let Hold { need, reason, forwarded } = parcel.note;
        let reason = match need {
            Need::SetupForRecord(..) => return,
            Need::Proof(_) => reason,
            Need::Setup(claim) => self.lacks(&claim, context).unwrap_or(reason),
        };
        self.refuse(parcel.arrival(), reason, forwarded, context);
    }

    pub(super) fn lacks(&self, claim: &Claim, context: &Context<'_, '_>) -> Option<Reason> {
        self.peers[self.find(claim.key)?].lacks(claim, &context.shared.config, context.now)
    }

    pub(super) fn refuse(
        &mut self,
        arrival: Arrival<'_>,
        reason: Reason,
        forwarded: bool,
        context: &mut Context<'_, '_>,
    ) {
        self.history.refuse(reason, forwarded, context.now);
        context.shared.counts.refuse(reason, forwarded);
        arrival.refuse(Some(&self.stream), reason, forwarded, context.sink);
    }

    /// Drops a message if it has waited too long in the caller's queue. Returns whether it did.
    pub(super) fn drop_if_late(
        &mut self,
        message: &Message<'_>,
        arrival: Arrival<'_>,
        lateness: Option<Reason>,
        context: &mut Context<'_, '_>,
    ) -> bool {
        // In an overload every sample is close to the limit. Shedding a proof and keeping its frame
        // would report that frame as unsigned, and the other way round would waste the hashing.
        let of_proof = self.lateness_of_proof.take().filter(|_| message.extension().is_none());
        let lateness = match (lateness, of_proof) {
            (None | Some(Reason::Shed), Some(of_proof)) => of_proof,
            (own, _) => own,
        };
        let Some(reason) = lateness else { return false };
        self.refuse(arrival, reason, false, context);
        let alarm = Alarm::of_loss(reason);
        if self.history.raise(alarm, context.now) {
            (context.sink)(Output::Alarm { stream: &self.stream, alarm });
        }
        true
    }

    /// Does what is due, and returns when something may be due next.
    pub(super) fn tend(&mut self, context: &mut Context<'_, '_>) -> Instant {
        self.expire(context);
        let mut deadline = self.held.oldest() + context.shared.config.max_delay;
        for peer in &mut self.peers {
            if peer.asking.deadline() <= context.now {
                peer.challenge(&self.stream, self.route, context);
            }
            deadline = deadline.min(peer.asking.deadline());
        }
        let overdue = self.overdue_from(&context.shared.config);
        let was_overdue = core::mem::replace(&mut self.is_overdue, overdue <= context.now);
        if self.is_overdue && !was_overdue {
            (context.sink)(Output::Alarm { stream: &self.stream, alarm: Alarm::AnchorOverdue });
        }
        if self.is_overdue { deadline } else { deadline.min(overdue) }
    }

    /// The run that last had a frame accepted. Spare and retired keys are silent, and raise no alarm.
    fn active(&self) -> Option<(&Peer, &Run)> {
        let runs = self.peers.iter().flat_map(|peer| peer.runs.iter().map(move |run| (peer, run)));
        runs.max_by_key(|(peer, run)| (peer.mark_time, run.last_used))
    }

    /// When the third refresh in a row will have gone unanswered.
    fn overdue_from(&self, config: &SubscriberConfig) -> Instant {
        let anchor = self
            .active()
            .and_then(|(_, run)| run.anchor)
            .filter(|_| config.freshness == Freshness::Challenge);
        anchor.map_or(Instant::NEVER, |anchor| {
            anchor.ours + 3 * refresh_interval(config) + config.max_delay
        })
    }

    pub(super) fn status(&self, now: Instant, config: &SubscriberConfig) -> SubscribedStream {
        let (active, test_mode_until) =
            (self.active(), self.test_mode_until.filter(|&until| now < until));
        let mut alarms: Vec<Alarm> = self.history.alarms(now).collect();
        alarms.extend((self.overdue_from(config) <= now).then_some(Alarm::AnchorOverdue));
        alarms.extend(test_mode_until.map(|_| Alarm::TestMode));
        SubscribedStream {
            stream: self.stream,
            mode: self.mode,
            counts: self.history.counts.clone(),
            last_verified: self.history.last_proved,
            last_st_num: self.history.last_st_num,
            last_refusal: self.history.last_refusal,
            key: active.map(|(peer, _)| peer.key.id()),
            anchored: active.and_then(|(_, run)| run.anchor).map(|anchor| anchor.ours),
            spares: active.map_or(0, |(_, run)| run.spares()),
            last_record: self.last_record,
            held: self.held.parcels().len() + self.release.rest.parcels().len(),
            test_mode_until,
            alarms,
        }
    }
}

impl Need {
    pub(super) fn claim(&self) -> Option<&Claim> {
        match self {
            Self::Proof(_) => None,
            Self::Setup(claim) | Self::SetupForRecord(claim, _) => Some(claim),
        }
    }
}
