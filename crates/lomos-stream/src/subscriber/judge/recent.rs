//! What lately became of a stream's frames, which gives a better reason than "unsigned" or
//! "replayed". Nothing is accepted because of it.

use core::time::Duration;

use super::proved::{Proved, Subject};
use crate::construction::Position;
use crate::time::ms;
use crate::{Instant, Reason};

/// How long PRP and HSR nodes remember a frame, to discard its twin.
const TWIN_WINDOW: Duration = ms(400);
const REMEMBERED: usize = 16;

/// The start of a frame's hash, which is enough to choose between two reasons for a refusal.
type Fingerprint = [u8; 8];

#[derive(Clone, Copy)]
struct Delivery {
    fingerprint: Fingerprint,
    position: Position,
    at: Instant,
}

#[derive(Default)]
pub(crate) struct Recent {
    deliveries: [Option<Delivery>; REMEMBERED],
    /// The oldest delivery, which is replaced next.
    oldest: usize,
    /// The last detached proof that could not be stored, and why.
    failed_proof: Option<(Fingerprint, Reason)>,
}

impl Recent {
    pub(crate) fn note_delivery(&mut self, proved: &Proved, now: Instant) {
        let fingerprint = fingerprint(&proved.frame_hash);
        self.deliveries[self.oldest] =
            Some(Delivery { fingerprint, position: proved.span.start, at: now });
        self.oldest = (self.oldest + 1) % REMEMBERED;
    }

    pub(crate) fn note_failed_proof(&mut self, frame_hash: &[u8; 32], reason: Reason) {
        self.failed_proof = Some((fingerprint(frame_hash), reason));
    }

    /// `Duplicate` or `Replayed` if this frame has been delivered lately, from `position` if its
    /// proof gives one.
    pub(super) fn repetition(
        &self,
        subject: Subject<'_>,
        frame_hash: &[u8; 32],
        position: Option<Position>,
        now: Instant,
    ) -> Option<Reason> {
        let is_same = |delivery: &&Delivery| {
            delivery.fingerprint == fingerprint(frame_hash)
                && position.is_none_or(|position| position == delivery.position)
        };
        let same = self.deliveries.iter().flatten().filter(is_same);
        let delivered = same.map(|delivery| delivery.at).max()?;
        let is_twin = subject.is_redundant() && now - delivered <= TWIN_WINDOW;
        Some(if is_twin { Reason::Duplicate } else { Reason::Replayed })
    }

    /// Why the last failed detached proof failed, if it was for this frame.
    pub(super) fn failure_of_proof(&self, frame_hash: &[u8; 32]) -> Option<Reason> {
        let (failed, reason) = self.failed_proof?;
        (failed == fingerprint(frame_hash)).then_some(reason)
    }
}

fn fingerprint(frame_hash: &[u8; 32]) -> Fingerprint {
    frame_hash.as_chunks().0[0]
}
