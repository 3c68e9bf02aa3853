//! Challenges that wait for an answer. However many come, both the signing and the bytes that
//! they draw stay at a bounded rate.

use alloc::vec::Vec;
use core::time::Duration;

use super::Shared;
use super::job::AnswerTask;
use crate::Instant;
use crate::random::Random;
use crate::time::ms;
use crate::wire::{Answer, Challenge, MAX_ECHOES};

const INTERVAL: Duration = ms(10);
const MAX_WAITING: usize = 4 * MAX_ECHOES;
/// Answers and the setups that follow them take at most 20 Mbit/s, which leaves the link to messages.
const NANOS_A_BYTE: u64 = 400;
/// They may run ahead of that by this much, plus two rounds over all streams, so that a start is quick.
const BURST_BYTES: usize = 256 << 10;

pub(super) struct Answers {
    waiting: Vec<Challenge>,
    /// Challenges that found no room since the last answer.
    overflow: u64,
    next: Instant,
    /// When the bytes sent so far will have been paid for.
    paid: Instant,
    /// Whether that has put the next answer off.
    is_in_debt: bool,
    /// The most bytes that answering every stream has seemed to take.
    round: usize,
    /// Whether an answer is being signed or sent, and if so whether it is still wanted.
    signing: Option<bool>,
}

/// A signed answer on its way out, stream by stream.
pub(super) struct Outgoing {
    pub(super) answer: AnswerTask,
    /// How many of its streams have had it.
    pub(super) done: usize,
    /// What it and their setups have taken.
    pub(super) bytes: usize,
}

impl Default for Answers {
    fn default() -> Self {
        let (next, paid) = (Instant::LONG_AGO, Instant::LONG_AGO);
        Self {
            waiting: Vec::new(),
            overflow: 0,
            next,
            paid,
            is_in_debt: false,
            round: 0,
            signing: None,
        }
    }
}

impl Answers {
    /// Past the bound, keeps a uniform sample, so that a flood cannot shut out a chosen verifier.
    pub(super) fn add(&mut self, challenge: Challenge, random: &mut Random) {
        if self.waiting.len() < MAX_WAITING {
            return self.waiting.push(challenge);
        }
        self.overflow += 1;
        let place = random.below(MAX_WAITING as u64 + self.overflow);
        if place < MAX_WAITING as u64 {
            self.waiting[place as usize] = challenge;
        }
    }

    /// For a new key or run.
    pub(super) fn forget(&mut self) {
        self.waiting.clear();
        self.signing = self.signing.map(|_| false);
    }

    pub(super) fn deadline(&self) -> Instant {
        if self.waiting.is_empty() || self.signing.is_some() { Instant::NEVER } else { self.next }
    }

    pub(super) fn next_task(&mut self, now: Instant, shared: &mut Shared) -> Option<AnswerTask> {
        if now < self.deadline() {
            return None;
        }
        // With answers far apart, a challenge would lapse in a queue. A draw gives each its chance.
        while self.is_in_debt && self.waiting.len() > MAX_ECHOES {
            let place = shared.random.below(self.waiting.len() as u64);
            self.waiting.swap_remove(place as usize);
        }
        (self.next, self.signing, self.overflow) = (now + INTERVAL, Some(true), 0);
        let batch = self.waiting.drain(..self.waiting.len().min(MAX_ECHOES));
        let mut streams: Vec<_> =
            batch.as_slice().iter().map(|challenge| challenge.stream).collect();
        streams.sort_unstable();
        streams.dedup();
        // Rounded up: a later time here can only make frames look older.
        let (key, time) = (shared.config.key.clone(), shared.run_time(now).plus(1));
        let body =
            Answer::body(key.id(), shared.run, time, batch.map(|challenge| challenge.echo()));
        Some(AnswerTask::new(key, body, streams))
    }

    /// Whether the answer that has come back is of the present key and run.
    pub(super) fn is_wanted(&self) -> bool {
        self.signing == Some(true)
    }

    /// Lets the next answer be made.
    pub(super) fn finish(&mut self) {
        self.signing = None;
    }

    /// Pays for the `bytes` of an answer. One to every stream would take `round` bytes.
    pub(super) fn charge(&mut self, bytes: usize, round: usize, now: Instant) {
        let time = |bytes: usize| Duration::from_nanos(bytes as u64 * NANOS_A_BYTE);
        self.paid = self.paid.max(now) + time(bytes);
        self.round = self.round.max(round);
        let credit = time(BURST_BYTES) + 2 * time(self.round);
        let pause = (self.paid - now).saturating_sub(credit);
        (self.next, self.is_in_debt) = (self.next.max(now + pause), pause > INTERVAL);
    }
}
