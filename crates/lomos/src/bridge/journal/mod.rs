//! Choosing what goes into the journal, on the frame thread, and writing it on another. A slow, full
//! or broken disk loses entries, never frames.

mod sampler;
mod writer;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use lomos_capture::{Recorder, commented};
use lomos_goose::{Message, Ports, StreamId};
use lomos_journal::{Mark, Series};
use lomos_stream::{Instant, Verified};
use serde::{Deserialize, Serialize};

use self::sampler::Sampler;
pub(super) use self::writer::Writer;
use super::threads::wall_time;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct JournalCounts {
    /// State changes, verified or signed.
    pub written: u64,
    pub lost: u64,
    /// Unverified frames that have been written. A bridge of release 0.1 does not give this.
    #[serde(default)]
    pub sampled: u64,
    /// Whether the last write of some series has failed.
    #[serde(skip)]
    pub(super) is_failing: bool,
}

pub(super) struct Journal {
    writer: Writer,
    /// The last state of each stream that has been verified, and of each that has been signed.
    states: [HashMap<StreamId, u64>; 2],
    hasher: RandomState,
    sampler: Sampler,
}

impl Journal {
    pub(super) fn new(writer: Writer) -> Self {
        let states = Default::default();
        Self { writer, states, hasher: RandomState::new(), sampler: Sampler::new() }
    }

    /// Keeps a message that has been verified or signed, if it says something new.
    pub(super) fn note(&mut self, series: Series, proved: &Verified<'_>, now: Instant) {
        let Some(state) = state_of(proved.message, &self.hasher) else { return };
        let states = &mut self.states[usize::from(series == Series::Signed)];
        if states.insert(*proved.message.stream(), state) == Some(state) {
            return;
        }
        let time = wall_time(now).as_nanos() as u64;
        let mut entry = Recorder::resume(Vec::new());
        let mut is_whole = true;
        proved.evidence(|frame| is_whole &= entry.write(time, frame).is_ok());
        if !(is_whole && self.writer.offer(series, entry.into_inner())) {
            // Its next retransmission may find room.
            states.remove(proved.message.stream());
            self.writer.count_loss();
        }
    }

    /// Keeps an unverified frame, if the sample has room for it.
    pub(super) fn sample(
        &mut self,
        mark: Mark<'_>,
        stream: Option<&StreamId>,
        frame: &[u8],
        arrived: Instant,
        ports: &Ports,
    ) {
        if !frame.is_empty() && self.sampler.takes(mark, stream, frame, arrived, ports) {
            let time = wall_time(arrived).as_nanos() as u64;
            let entry = commented::record(time, frame, &mark.to_string());
            self.writer.offer(Series::Unverified, entry);
        }
    }

    pub(super) fn counts(&self) -> JournalCounts {
        self.writer.counts()
    }

    pub(super) fn flush(&self) {
        self.writer.flush();
    }
}

/// A hash of what a GOOSE message says. Some relays change a value and keep the stNum.
fn state_of(message: &Message<'_>, hasher: &RandomState) -> Option<u64> {
    Some(hasher.hash_one((message.st_num()?, message.all_data(), message.is_simulated())))
}
