//! A subscriber in fixed memory.

use lomos_goose::StreamId;
use lomos_memory::Arena;
use rand_core::TryCryptoRng;

use super::shared::Context;
use super::{Parts, Subscriber};
use crate::budget::{check_memory, check_network, ensure};
use crate::keys::least_signature_len;
use crate::random::Random;
use crate::{
    BudgetError, Freshness, Instant, Mode, Output, SubscriberBudget, SubscriberConfig, VerifyingKey,
};

impl Subscriber {
    /// Starts a subscriber in `memory`, which must have the budget's
    /// [`bytes`](SubscriberBudget::bytes). It will accept nothing that was sent before `now`.
    ///
    /// Neither it nor its jobs then allocate, but for the alarms in a snapshot and for what is held
    /// during a [`reconfigure`](Self::reconfigure). With no heap at all, leave the configuration's
    /// streams empty, call [`add_stream`](Self::add_stream), and take the keys
    /// [`from_static`](VerifyingKey::from_static).
    ///
    /// # Errors
    /// If the budget or the configuration is out of range, the configuration needs more than the
    /// budget, the memory is too short, or `rng` fails.
    pub fn with_budget(
        config: SubscriberConfig,
        budget: &SubscriberBudget,
        memory: &'static mut [u8],
        now: Instant,
        rng: &mut (impl TryCryptoRng + ?Sized),
    ) -> Result<Self, BudgetError> {
        check_memory(memory, budget.bytes()?)?;
        config.check()?;
        check(&config, budget)?;
        Ok(Self::start(config, Some(*budget), Arena::new(memory), Random::new(rng)?, now))
    }

    /// Lists one more stream, as if the configuration had a [`Trust`](crate::Trust) with these fields
    /// for it. Nothing that was sent before `now` is accepted of it.
    ///
    /// # Errors
    /// If it is listed or has been seen already, or the budget has no room for it or for its keys.
    pub fn add_stream(
        &mut self,
        stream: StreamId,
        mode: Mode,
        vlan: Option<u16>,
        keys: impl Iterator<Item = VerifyingKey> + Clone,
        now: Instant,
    ) -> Result<(), BudgetError> {
        self.shared.trusts.listed.check_new(&stream)?;
        if self.subscriptions.table.find(&stream).is_some() {
            return Err(BudgetError::AlreadyListed);
        }
        self.budget.iter().try_for_each(|budget| check_keys(keys.clone(), budget))?;
        self.shared.trusts.add(stream, mode, vlan, false, keys);
        // A reload may have taken this stream off the list, and its mark with it.
        self.shared.configured_at = now;
        let sink = &mut |_: Output<'_>| {};
        self.subscriptions.open_one_listed(&stream, &mut Context::new(&mut self.shared, now, sink));
        Ok(())
    }

    /// Ends the subscriber, and gives its memory back wiped. Gives `None` if it has no budget, or if
    /// one of its jobs is still alive and has some of that memory.
    pub fn into_memory(mut self) -> Option<&'static mut [u8]> {
        let arena = core::mem::replace(&mut self.arena, Arena::heap());
        drop(self);
        arena.into_memory()
    }

    pub(crate) fn measure(budget: &SubscriberBudget) -> usize {
        Arena::measure(|arena| Parts::new(budget, arena))
    }
}

/// Fails unless all that `config` asks for fits the budget.
pub(super) fn check(
    config: &SubscriberConfig,
    budget: &SubscriberBudget,
) -> Result<(), BudgetError> {
    // Anyone can invent an unlisted stream, and only challenges keep a key to one run.
    let is_bounded = config.unlisted.keys.is_empty() && config.freshness == Freshness::Challenge;
    if !is_bounded || config.keep_evidence {
        return Err(BudgetError::NeedsHeap);
    }
    check_network(&config.network, budget.frame_bytes)?;
    ensure(config.streams.len() <= budget.streams, "streams")?;
    config.streams.values().try_for_each(|trust| check_keys(trust.keys.iter().cloned(), budget))
}

fn check_keys(
    mut keys: impl Iterator<Item = VerifyingKey> + Clone,
    budget: &SubscriberBudget,
) -> Result<(), BudgetError> {
    ensure(keys.clone().count() <= budget.keys, "keys")?;
    keys.try_for_each(|key| {
        let len = least_signature_len(key.algorithm);
        ensure(len <= budget.signature_bytes, "signature_bytes")?;
        // Records with so long a signature come in fragments.
        ensure(len < budget.frame_bytes || budget.reassemblies > 0, "reassemblies")
    })
}
