//! Signature checks: the queues in which records wait for one, and the job that makes it.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::fmt;
use core::time::Duration;

use lomos_core::VerifiedSetup;

use super::run::Known;
use crate::time::ms;
use crate::wire::{self, Answer, MAX_SETUPS, Terms, Type};
use crate::{Class, Instant, Turns, VerifyingKey};

/// Checks are handed out only as they can start, so that one with a ticket can overtake.
const MAX_RUNNING: usize = 2;
const MAX_QUEUED_BYTES: usize = 3 << 20;
/// Each peer may have this many useless checks in a burst, and then one an interval.
const BURST: u32 = 16;
const INTERVAL: Duration = ms(50);

/// A signature check from [`Subscriber::next_job`](crate::Subscriber::next_job), to be run on any thread.
#[must_use = "a job must be run and given back"]
pub struct SubscriberJob {
    pub(super) owner: Owner,
    pub(super) has_ticket: bool,
    /// A trip's setup, or an answer, which may anchor any stream.
    is_urgent: bool,
    pub(super) arrived: Instant,
    pub(super) record: Vec<u8>,
    /// Of the whole record, so that a forged signature cannot stand in for the genuine one.
    fingerprint: [u8; 16],
    key: VerifyingKey,
    pub(super) verdict: Verdict,
}

#[expect(clippy::large_enum_variant, reason = "boxing would only move the allocation")]
pub(super) enum Verdict {
    Failed,
    Setup(Known),
    Answer,
}

/// The peer that a check is charged to.
#[derive(Clone, Copy)]
pub(super) struct Owner {
    pub(super) slot: usize,
    pub(super) serial: u64,
    pub(super) class: Class,
}

impl SubscriberJob {
    /// Does the work.
    pub fn run(&mut self) {
        self.verdict = self.check().unwrap_or(Verdict::Failed);
    }

    fn check(&self) -> Option<Verdict> {
        let verifier = &*self.key.verifier;
        if let (Type::Answer, reader) = Type::of(&self.record).ok()? {
            let signature = Answer::read(reader).ok()?.signature;
            let body = &self.record[..self.record.len() - signature.len()];
            return verifier.verify(body, &signature.into()).ok().map(|()| Verdict::Answer);
        }
        let setup = VerifiedSetup::check(&self.record, verifier).ok()?;
        let (_, _, terms) = Terms::read(setup.context()).ok()?;
        let (tri_leaf, winternitz) = (setup.tri_leaf().ok(), setup.winternitz().ok());
        Some(Verdict::Setup(Known { terms, tri_leaf, winternitz, record: Vec::new() }))
    }

    fn cost(&self) -> usize {
        size_of::<Self>() + self.record.len()
    }
}

impl fmt::Debug for SubscriberJob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SubscriberJob").field("key", &self.key).finish_non_exhaustive()
    }
}

/// Every stream's checks: those with a ticket first, and within each kind those for trips.
#[derive(Default)]
pub(super) struct Checks {
    with_ticket: VecDeque<SubscriberJob>,
    others: VecDeque<SubscriberJob>,
    /// The memory of `others`. A stream bounds its own checks with tickets.
    bytes: usize,
    running: usize,
    /// Shares `others` out, since anyone can fill that queue in a trip's name.
    turns: Turns,
}

impl Checks {
    pub(super) fn next(&mut self) -> Option<SubscriberJob> {
        if self.running == MAX_RUNNING {
            return None;
        }
        let job = self.next_with_ticket().or_else(|| self.next_other())?;
        self.running += 1;
        Some(job)
    }

    fn next_with_ticket(&mut self) -> Option<SubscriberJob> {
        let for_trip = self.with_ticket.iter().position(|job| job.is_urgent);
        self.with_ticket.remove(for_trip.unwrap_or(0))
    }

    /// The first urgent check, or in the samples' turn the oldest of all. Either way no setup
    /// overtakes the answer that names its run.
    fn next_other(&mut self) -> Option<SubscriberJob> {
        let urgent = self.others.iter().position(|job| job.is_urgent);
        let turn = self.turns.next(|class| match class {
            Class::Trip => urgent.is_some(),
            Class::Sample => urgent != Some(0),
            Class::Bulk => false,
        });
        let job = self.others.remove(urgent.filter(|_| turn == Some(Class::Trip)).unwrap_or(0))?;
        self.bytes -= job.cost();
        Some(job)
    }

    pub(super) fn returned(&mut self) {
        self.running = self.running.saturating_sub(1);
    }

    pub(super) fn retain(&mut self, keep: impl Fn(Owner) -> bool) {
        self.with_ticket.retain(|job| keep(job.owner));
        self.others.retain(|job| keep(job.owner));
        self.bytes = self.others.iter().map(SubscriberJob::cost).sum();
    }
}

/// What became of a request for a check.
#[derive(PartialEq, Eq)]
pub(super) enum Request {
    Queued,
    AlreadyQueued,
    OverLimit,
}

/// One peer's share of the checks. Useful checks are refunded, so only forgeries are slowed.
pub(super) struct Account {
    pub(super) owner: Owner,
    pending: Vec<([u8; 16], bool)>,
    debt: Debt,
}

impl Account {
    pub(super) fn new(owner: Owner) -> Self {
        Self {
            owner,
            pending: Vec::new(),
            debt: Debt { owed: Duration::ZERO, as_of: Instant::LONG_AGO },
        }
    }

    pub(super) fn tickets_pending(&self) -> usize {
        self.pending.iter().filter(|&&(_, has_ticket)| has_ticket).count()
    }

    pub(super) fn request(
        &mut self,
        record: &[u8],
        key: &VerifyingKey,
        has_ticket: bool,
        checks: &mut Checks,
        now: Instant,
    ) -> Request {
        let fingerprint = wire::short_hash(&[record]);
        // A copy with a ticket may overtake the same record without one.
        if self
            .pending
            .iter()
            .any(|&(other, had_ticket)| other == fingerprint && had_ticket >= has_ticket)
        {
            return Request::AlreadyQueued;
        }
        if has_ticket {
            if self.tickets_pending() >= MAX_SETUPS {
                return Request::OverLimit;
            }
        } else {
            let is_full = self.pending.len() - self.tickets_pending() >= BURST as usize
                || checks.bytes > MAX_QUEUED_BYTES;
            if is_full || !self.debt.charge(now) {
                return Request::OverLimit;
            }
        }
        self.pending.push((fingerprint, has_ticket));
        let is_answer = matches!(Type::of(record), Ok((Type::Answer, _)));
        let job = SubscriberJob {
            owner: self.owner,
            has_ticket,
            is_urgent: is_answer || self.owner.class == Class::Trip,
            arrived: now,
            record: record.into(),
            fingerprint,
            key: key.clone(),
            verdict: Verdict::Failed,
        };
        if has_ticket {
            checks.with_ticket.push_back(job);
        } else {
            checks.bytes += job.cost();
            checks.others.push_back(job);
        }
        Request::Queued
    }

    pub(super) fn settle(&mut self, job: &SubscriberJob, was_useful: bool, now: Instant) {
        self.pending.retain(|&pending| pending != (job.fingerprint, job.has_ticket));
        if was_useful && !job.has_ticket {
            self.debt.refund(now);
        }
    }
}

/// Time owed for checks. Only forward steps work it off, and a capture's step back adds nothing.
struct Debt {
    owed: Duration,
    as_of: Instant,
}

impl Debt {
    /// Returns false, and charges nothing, past the burst.
    fn charge(&mut self, now: Instant) -> bool {
        self.work_off(now);
        let has_credit = self.owed <= INTERVAL * (BURST - 1);
        if has_credit {
            self.owed += INTERVAL;
        }
        has_credit
    }

    fn refund(&mut self, now: Instant) {
        self.work_off(now);
        self.owed = self.owed.saturating_sub(INTERVAL);
    }

    fn work_off(&mut self, now: Instant) {
        (self.owed, self.as_of) = (self.owed.saturating_sub(now - self.as_of), now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_steps_back_neither_takes_nor_gives_credit() {
        let (early, late) = (Instant::from_nanos(0), Instant::from_nanos(1 << 60));
        let mut debt = Debt { owed: Duration::ZERO, as_of: Instant::LONG_AGO };
        assert!(debt.charge(late));
        assert_eq!((0..100).filter(|_| debt.charge(early)).count(), BURST as usize - 1);
        assert!(debt.charge(early + INTERVAL));
    }
}
