//! What a verifier keeps for one stream and one key: run, anchor, challenges, setups and mark.

use alloc::vec::Vec;

use lomos_goose::{Route, StreamId};

use super::asking::Asking;
use super::checks::{Account, Owner, Request};
use super::run::{Anchor, Known, Proved, Run, Subject};
use super::{Context, Shared};
use crate::wire::{self, Answer, Challenge, Echo, Proof, RunId, Terms};
use crate::{Claim, Class, Freshness, Instant, Output, Reason, SubscriberConfig, VerifyingKey};

/// Without challenges nothing says which run is live, so several are kept, each with its own mark.
const MAX_ONE_WAY_RUNS: usize = 4;

pub(super) struct Peer {
    pub(super) key: VerifyingKey,
    /// With challenges, only the run that answered last.
    pub(super) runs: Vec<Run>,
    /// When the mark was made or last moved.
    pub(super) mark_time: Instant,
    pub(super) asking: Asking,
    pub(super) account: Account,
    /// The run that was given up for the present one.
    former_run: Option<RunId>,
    /// Until when other runs' setups are checked, because an answer that names another run is.
    open_until: Instant,
    /// The stub of the ticket that the next setup should have.
    expected: Option<[u8; 16]>,
}

/// What a verified answer did.
#[derive(PartialEq, Eq)]
pub(super) enum Anchored {
    No,
    Yes,
    /// It took the verifier back to the run that it had left, so both runs are alive.
    Flipped,
}

impl Peer {
    pub(super) fn new(key: VerifyingKey, slot: usize, class: Class, shared: &mut Shared) -> Self {
        shared.next_serial += 1;
        Self {
            key,
            runs: Vec::new(),
            mark_time: shared.since,
            asking: Asking::new(),
            account: Account::new(Owner { slot, serial: shared.next_serial, class }),
            former_run: None,
            open_until: Instant::LONG_AGO,
            expected: None,
        }
    }

    pub(super) fn run(&self, id: RunId) -> Option<&Run> {
        self.runs.iter().find(|run| run.id == id)
    }

    pub(super) fn run_mut(&mut self, id: RunId) -> Option<&mut Run> {
        self.runs.iter_mut().find(|run| run.id == id)
    }

    /// What is missing, and may still come, before a proof with this claim can be judged.
    pub(super) fn lacks(
        &self,
        claim: &Claim,
        config: &SubscriberConfig,
        now: Instant,
    ) -> Option<Reason> {
        match self.run(claim.run) {
            None if config.freshness != Freshness::Challenge => Some(Reason::NoSetup),
            None if self.runs.is_empty() => Some(Reason::NoAnchor),
            None => Some(Reason::OtherRun),
            Some(run) if !run.is_anchored(config, now) => Some(Reason::NoAnchor),
            Some(run) => run.wants(claim.setup, config.freshness).then_some(Reason::NoSetup),
        }
    }

    /// Checks a proof for which nothing is [lacking](Self::lacks). It changes nothing.
    pub(super) fn authenticate(
        &self,
        proof: &Proof<'_>,
        subject: Subject<'_>,
    ) -> Result<(Proved, [u8; 32]), Reason> {
        let setup = self.run(proof.claim.run).and_then(|run| run.setup(proof.claim.setup));
        setup.ok_or(Reason::Replayed)?.authenticate(proof, subject)
    }

    pub(super) fn admits(
        &self,
        proved: &Proved,
        config: &SubscriberConfig,
        now: Instant,
    ) -> Result<(), Reason> {
        self.run(proved.claim.run).ok_or(Reason::OtherRun)?.admits(
            proved,
            self.mark_time,
            config,
            now,
        )
    }

    pub(super) fn accept(&mut self, proved: &Proved, freshness: Freshness, now: Instant) {
        self.mark_time = now;
        self.run_mut(proved.claim.run)
            .into_iter()
            .for_each(|run| run.accept(proved, freshness, now));
    }

    pub(super) fn prompt(&mut self, route: Route, context: &Context<'_, '_>) {
        if context.shared.config.freshness == Freshness::Challenge {
            self.asking.prompt(route, &context.shared.config, context.now);
        }
    }

    /// Sends the challenges that are due. `route` is how the stream is known to come.
    pub(super) fn challenge(
        &mut self,
        stream: &StreamId,
        route: Option<Route>,
        context: &mut Context<'_, '_>,
    ) {
        let Shared { config, random, .. } = &mut *context.shared;
        for route in self.asking.due(route, config, context.now).into_iter().flatten() {
            let handle = self.account.owner.slot as u32;
            let challenge =
                Challenge { key: self.key.id(), stream: *stream, handle, nonce: random.bytes() };
            self.asking.sent(challenge.echo(), context.now);
            let back = route.back(config.network.mac, config.network.addresses.iter().copied());
            let emit = &mut |frame: &[u8]| {
                (context.sink)(Output::Record { frame, class: Class::Sample, is_proof: false })
            };
            wire::send(
                challenge.write(&mut [0; _]),
                &back,
                576,
                &mut [0; 576 + wire::HEADROOM],
                emit,
            );
        }
    }

    /// Queues a setup for its check, unless it is known, superseded or of another run.
    pub(super) fn hear_setup(
        &mut self,
        record: &[u8],
        terms: &Terms,
        route: Route,
        context: &mut Context<'_, '_>,
    ) -> Result<(), Reason> {
        let (freshness, now) = (context.shared.config.freshness, context.now);
        let has_ticket = match self.run(terms.run) {
            Some(run) if !run.wants(terms.number, freshness) => return Ok(()),
            Some(_) => self.expected == Some(terms.ticket.stub()),
            None if freshness == Freshness::Challenge && self.open_until < now => {
                self.prompt(route, context);
                return Ok(());
            }
            None => false,
        };
        match self.account.request(record, &self.key, has_ticket, &mut context.shared.checks, now) {
            Request::Queued if has_ticket => self.expected = Some(terms.next_stub),
            Request::OverLimit => return Err(Reason::Overflow),
            _ => {}
        }
        Ok(())
    }

    /// Keeps a setup whose signature holds, and returns whether it was new.
    pub(super) fn keep(&mut self, known: Known, freshness: Freshness) -> bool {
        let id = known.terms.run;
        if freshness != Freshness::Challenge && self.run(id).is_none() {
            if self.runs.len() == MAX_ONE_WAY_RUNS {
                self.runs.sort_by_key(|run| run.last_used);
                self.runs.remove(0);
            }
            self.runs.push(Run::new(id));
        }
        let run = self.run_mut(id).filter(|run| run.wants(known.terms.number, freshness));
        run.map(|run| run.keep(known, freshness)).is_some()
    }

    /// Looks for the ticket that follows the newest setup, unless checks with tickets are ahead of it.
    pub(super) fn expect_after(&mut self, terms: &Terms) {
        let is_newest = self
            .run(terms.run)
            .and_then(Run::newest)
            .is_some_and(|newest| newest.terms.number == terms.number);
        if is_newest && self.account.tickets_pending() == 0 {
            self.expected = Some(terms.next_stub);
        }
    }

    /// A ticket on a forged setup buys one check, and nothing that the forgery promised.
    pub(super) fn expect_nothing(&mut self) {
        self.expected = None;
    }

    /// The anchor that an answer would set: only that of a newer challenge, or of another run.
    pub(super) fn anchor_from(
        &self,
        answer: &Answer<'_>,
        echo: Echo,
        arrived: Instant,
        config: &SubscriberConfig,
    ) -> Option<Anchor> {
        let ours = self.asking.sent_at(echo, arrived, config)?;
        let is_news =
            self.runs.first().and_then(|run| Some((run.id, run.anchor?.ours))).is_none_or(
                |(id, anchored)| ours > anchored || ours == anchored && id != answer.run,
            );
        is_news.then_some(Anchor { ours, theirs: answer.time })
    }

    /// The setups that follow an answer arrive before its check is done, and must queue behind it.
    pub(super) fn await_answer(
        &mut self,
        answer: &Answer<'_>,
        config: &SubscriberConfig,
        now: Instant,
    ) {
        if self.run(answer.run).is_none() {
            self.open_until = now + config.max_delay / 4;
        }
    }

    /// Takes a verified answer.
    pub(super) fn anchor(
        &mut self,
        answer: &Answer<'_>,
        echo: Echo,
        arrived: Instant,
        config: &SubscriberConfig,
    ) -> Anchored {
        let Some(anchor) = self.anchor_from(answer, echo, arrived, config) else {
            return Anchored::No;
        };
        let mut outcome = Anchored::Yes;
        if self.run(answer.run).is_none() {
            if self.former_run == Some(answer.run) {
                outcome = Anchored::Flipped;
            }
            self.former_run = self.runs.pop().map(|run| run.id);
            self.runs.push(Run::new(answer.run));
            // A late answer from the run before must not bring it back.
            self.asking.cancel();
            (self.open_until, self.expected) = (Instant::LONG_AGO, None);
        }
        self.runs.iter_mut().for_each(|run| run.anchor = Some(anchor));
        outcome
    }
}
