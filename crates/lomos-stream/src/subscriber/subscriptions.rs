//! Which streams a subscriber keeps state for.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use lomos_goose::StreamId;
use lomos_memory::Arena;

use super::held::Hold;
use super::shared::Context;
use super::subscription::Subscription;
use crate::Reason;
use crate::held::HeldFrame;
use crate::table::{StreamIndex, Table};

/// Unlisted streams of which nothing has been authenticated yet. Anyone can invent them, so the
/// oldest gives way to a new one.
const MAX_TENTATIVE: usize = 1024;

pub(super) struct Subscriptions {
    pub(super) table: Table<Subscription>,
    /// The streams that were tentative when they were added, oldest first. A budget allows none.
    tentative: VecDeque<StreamId>,
}

impl Subscriptions {
    pub(super) fn new(streams: usize, arena: &mut Arena) -> Self {
        Self { table: Table::new(streams, arena), tentative: VecDeque::new() }
    }

    /// The index of a stream that is listed or that some key may speak for, which is added if it is new.
    pub(super) fn open(
        &mut self,
        stream: &StreamId,
        context: &mut Context<'_, '_>,
    ) -> Result<StreamIndex, Reason> {
        if let Some(index) = self.table.find(stream) {
            return Ok(index);
        }
        if !context.shared.trusts.is_listed(stream) {
            if !context.shared.trusts.admits_unlisted(stream) {
                return Err(Reason::Unlisted);
            }
            while self.tentative.len() >= MAX_TENTATIVE || self.table.is_full() {
                let oldest = self.tentative.pop_front().ok_or(Reason::Overflow)?;
                self.evict_if_tentative(&oldest, context);
            }
            self.tentative.push_back(*stream);
        }
        Ok(self.table.insert(*stream, |index| Subscription::new(*stream, index, context.shared)))
    }

    /// A stream that has been authenticated since stays: with its mark gone, it could be replayed.
    fn evict_if_tentative(&mut self, stream: &StreamId, context: &mut Context<'_, '_>) {
        if self.table.find_mut(stream).is_some_and(|subscription| subscription.is_tentative())
            && let Some(mut subscription) = self.table.remove(stream)
        {
            subscription.refuse_all_held(context);
        }
    }

    /// Brings every stream in line with the configuration. Returns all that was held, which must be
    /// judged again.
    pub(super) fn apply_config(&mut self, context: &mut Context<'_, '_>) -> Vec<HeldFrame<Hold>> {
        let shared = &mut *context.shared;
        shared.configured_at = context.now;
        let mut held = Vec::new();
        for index in self.table.all_indices() {
            let Some(subscription) = self.table.get_mut(index) else { continue };
            held.extend(core::iter::from_fn(|| subscription.held.take_oldest(&mut shared.held)));
            subscription.apply_config(&shared.trusts);
            if subscription.is_tentative() {
                let stream = subscription.stream;
                self.table.remove(&stream);
            }
        }
        self.tentative.clear();
        shared.checks.retain(|id| {
            let subscription = self.table.get(id.stream);
            subscription.is_some_and(|it| it.peers.iter().any(|peer| peer.id == id))
        });
        self.open_listed(context);
        held
    }

    /// Adds the listed streams. Their challenges are then due, and go out with the next tick.
    pub(super) fn open_listed(&mut self, context: &mut Context<'_, '_>) {
        for place in 0.. {
            let Some(stream) = context.shared.trusts.listed.stream(place) else { break };
            if !context.shared.trusts.of(&stream).is_other_name {
                self.open_one_listed(&stream, context);
            }
        }
    }

    pub(super) fn open_one_listed(&mut self, stream: &StreamId, context: &mut Context<'_, '_>) {
        if let Ok(index) = self.open(stream, context)
            && let Some(subscription) = self.table.get_mut(index)
        {
            subscription.challenge_new_keys(context);
            self.table.set_timer(index, context.now);
        }
    }

    pub(super) fn refuse_all_held(&mut self, context: &mut Context<'_, '_>) {
        for index in self.table.all_indices() {
            if let Some(subscription) = self.table.get_mut(index) {
                subscription.refuse_all_held(context);
                self.handle_timers(index, context);
            }
        }
    }

    /// Does whatever is due for a stream, and sets its timer. This must follow every change to one.
    pub(super) fn handle_timers(&mut self, index: StreamIndex, context: &mut Context<'_, '_>) {
        if let Some(subscription) = self.table.get_mut(index) {
            let timer = subscription.handle_timers(context);
            self.table.set_timer(index, timer);
        }
    }
}
