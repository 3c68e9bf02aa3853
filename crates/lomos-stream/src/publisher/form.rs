//! Choosing the setup that proves a frame, and what the proof states.

use lomos_goose::Message;

use super::shared::Shared;
use super::supply::{ReadySetup, Supply};
use crate::Instant;
use crate::arrival::Arrival;
use crate::codec::short_hash;
use crate::construction::{ShortMessage, Statement};
use crate::wire::Baseline;

/// A message from the device that is still to be signed.
pub(super) struct Unsigned<'a> {
    pub(super) message: &'a Message<'a>,
    pub(super) arrival: Arrival<'a>,
    /// The message as a baseline, if its stream has short messages.
    pub(super) baseline: Option<Baseline>,
}

impl Unsigned<'_> {
    /// The statement of this frame's digest under `setup`.
    pub(super) fn digest(&self, setup: &ReadySetup, shared: &Shared) -> Statement {
        let frame_hash = short_hash(&self.message.covered());
        Statement::Digest { frame_hash, elapsed: self.elapsed(setup, shared) }
    }

    /// Microseconds from the setup's creation to the frame's arrival, so that the verifier counts its
    /// wait in this box too. A setup is retired long before this could overflow.
    fn elapsed(&self, setup: &ReadySetup, shared: &Shared) -> u32 {
        let arrived = shared.run_time(self.arrival.at);
        arrived.0.saturating_sub(setup.context.created.0).try_into().unwrap_or(u32::MAX)
    }
}

/// How a frame is to be proved.
pub(super) struct Choice {
    /// How many setups come before the chosen one. They must be retired.
    pub(super) skipped: usize,
    pub(super) statement: Statement,
    /// The length of the tree's proof.
    pub(super) proof_len: usize,
}

/// A short message if one can be used, whose proof is the quickest to check, and else a digest.
/// Gives `None` if no setup has room. `inline_room` is the longest tree's proof that fits in the frame.
pub(super) fn choose(
    frame: &Unsigned<'_>,
    inline_room: usize,
    supply: &Supply,
    last_answer: Option<Instant>,
    shared: &Shared,
) -> Option<Choice> {
    // A short message cannot be detached.
    let short = short_message(frame, supply, last_answer, shared);
    short.filter(|short| short.proof_len <= inline_room).or_else(|| digest(frame, supply, shared))
}

fn digest(frame: &Unsigned<'_>, supply: &Supply, shared: &Shared) -> Option<Choice> {
    supply.setups.iter().enumerate().find_map(|(skipped, setup)| {
        let proof_len = setup.trees().digest_proof_len()?;
        Some(Choice { skipped, statement: frame.digest(setup, shared), proof_len })
    })
}

fn short_message(
    frame: &Unsigned<'_>,
    supply: &Supply,
    last_answer: Option<Instant>,
    shared: &Shared,
) -> Option<Choice> {
    let baseline = frame.baseline.as_ref()?;
    let (setup, tick_start, choice) =
        supply.setups.iter().enumerate().find_map(|(skipped, setup)| {
            // Saving a few hashes is not worth moving on to a setup that verifiers may lack.
            if skipped > 0 && !setup.is_announced() {
                return None;
            }
            let difference = setup.context.baseline?.difference(baseline)?;
            let ticks = setup.context.ticks?;
            let tick = u16::try_from(frame.elapsed(setup, shared) / ticks.len).ok()?;
            let short = ShortMessage::new(tick, ticks.bits, difference)?;
            let proof_len = setup.trees().short_proof_len(&short)?;
            let tick_start = setup.context.created.plus(u32::from(tick) * ticks.len);
            Some((
                setup,
                tick_start,
                Choice { skipped, statement: Statement::Short(short), proof_len },
            ))
        })?;

    // A short message dates from the start of its tick. A verifier that has just been answered may
    // have started since then, and would have to refuse it.
    let is_after_answer = last_answer.is_none_or(|answer| shared.run_time(answer) < tick_start);
    // With queueing a setup's first ticks lie before it was ordered, which would date it earlier still.
    let is_backdated = tick_start < shared.run_time(setup.ordered);
    (is_after_answer && !is_backdated).then_some(choice)
}
