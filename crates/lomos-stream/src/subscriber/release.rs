//! Judging held frames again, in the order of arrival, when a setup or an anchor has come.

use super::Context;
use super::inlet::{Hold, Inlet, Need};
use crate::backlog::{Backlog, Parcel};
use crate::{Class, Instant};

/// How many suspect frames one release may check beyond two for each delivery: the frame, and its
/// record or twin.
const MAX_FUTILE_CHECKS: u64 = 16;

/// One pass over what a stream held.
///
/// Anyone can fill the queue in the name of the next setup, and hashing all that would stall every
/// stream. So after a few checks that deliver nothing, suspect frames are given up unchecked.
pub(super) struct Release {
    /// What has not been looked at yet. All of it is younger than what has been held again.
    pub(super) rest: Backlog<Hold>,
    /// What arrived before this is suspect.
    suspect_until: Instant,
    /// How many messages the stream had delivered when the pass began.
    proved_before: u64,
    suspects_checked: u64,
    /// Whether the pass has to be made again, since something more has come during it.
    again: Option<Instant>,
}

impl Default for Release {
    fn default() -> Self {
        Self {
            rest: Backlog::default(),
            suspect_until: Instant::LONG_AGO,
            proved_before: 0,
            suspects_checked: 0,
            again: None,
        }
    }
}

impl Inlet {
    /// Judges what was held for a setup or an anchor that has come. With queueing, samples are left
    /// to [`release_one`](Self::release_one): there may be thousands, and a trip must not wait.
    pub(super) fn release(&mut self, suspect_until: Instant, context: &mut Context<'_, '_>) {
        if self.release.rest.parcels().is_empty() {
            self.start_release(suspect_until, context);
        } else {
            self.release.again = Some(suspect_until);
        }
        let is_paced = self.class == Class::Sample && context.shared.config.queueing.is_some();
        let is_listed = context.shared.behind.contains(&self.slot);
        if !is_paced {
            self.finish_release(context);
        } else if !self.release.rest.parcels().is_empty() && !is_listed {
            context.shared.behind.push_back(self.slot);
        }
    }

    fn start_release(&mut self, suspect_until: Instant, context: &Context<'_, '_>) {
        if self.held.parcels().iter().any(|parcel| self.is_ready(parcel, context)) {
            self.release = Release {
                rest: core::mem::take(&mut self.held),
                suspect_until,
                proved_before: self.history.counts.proved(),
                suspects_checked: 0,
                again: None,
            };
        }
    }

    /// Call this before judging a new frame, which would otherwise move the mark past the rest.
    pub(super) fn finish_release(&mut self, context: &mut Context<'_, '_>) {
        while self.release_one(context) {}
    }

    /// Judges the oldest frame of the pass, or holds it again. Returns whether any is left.
    pub(super) fn release_one(&mut self, context: &mut Context<'_, '_>) -> bool {
        let Some(parcel) = self.release.rest.take(0, &mut context.shared.budget) else {
            return false;
        };
        let is_ready = self.is_ready(&parcel, context);
        let is_suspect = is_ready && parcel.arrival().at < self.release.suspect_until;
        let delivered = self.history.counts.proved() - self.release.proved_before;
        let allowed = MAX_FUTILE_CHECKS + 2 * delivered;
        self.release.suspects_checked += u64::from(is_suspect);
        if is_suspect && self.release.suspects_checked > allowed {
            self.give_up(&parcel, context);
        } else if is_ready || self.has_proof_of(&parcel) {
            self.retry(&parcel, context);
        } else {
            self.hold(parcel, context);
        }
        let is_over = self.release.rest.parcels().is_empty();
        if let Some(suspect_until) = self.release.again.take_if(|_| is_over) {
            self.start_release(suspect_until, context);
        }
        !self.release.rest.parcels().is_empty()
    }

    /// Whether it was held for a setup or an anchor, and lacks neither now.
    fn is_ready(&self, parcel: &Parcel<Hold>, context: &Context<'_, '_>) -> bool {
        parcel.note.need.claim().is_some_and(|claim| self.lacks(claim, context).is_none())
    }

    /// Whether it was held for a detached proof, and one is stored now.
    fn has_proof_of(&self, parcel: &Parcel<Hold>) -> bool {
        let Need::Proof(hash) = parcel.note.need else { return false };
        let runs = self.peers.iter().flat_map(|peer| &peer.runs);
        runs.flat_map(|run| &run.stored).any(|stored| stored.frame_hash == hash)
    }
}
