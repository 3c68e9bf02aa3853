//! What the streams of one publisher have in common.

use alloc::collections::VecDeque;
use alloc::vec;
use alloc::vec::Vec;
use core::time::Duration;

use lomos_goose::{Route, StreamId};

use super::job::SignedTrees;
use crate::held::HeldBytes;
use crate::queueing::LONGEST_WAIT;
use crate::random::Random;
use crate::table::StreamIndex;
use crate::time::{RunTime, micros};
use crate::wire::{self, RunId};
use crate::{Class, Counts, Instant, Output, PublisherConfig, Sink};

pub(super) type Context<'a, 's> = crate::context::Context<'a, 's, Shared>;

pub(super) struct Shared {
    pub(super) config: PublisherConfig,
    pub(super) run: RunId,
    /// When the run started.
    pub(super) started: Instant,
    /// The wall time, in microseconds since 1970, at a monotonic time.
    pub(super) wall_clock: Option<(u64, Instant)>,
    /// Counted across streams, so that a stream that is removed and added never repeats a number.
    pub(super) next_setup_number: u64,
    pub(super) random: Random,
    /// The streams that have a tree to build or wipe, for trips and for samples.
    pub(super) build_queues: [Vec<StreamIndex>; 2],
    /// The streams whose waiting samples have a tree now, in the order of their turns.
    pub(super) catching_up: VecDeque<StreamIndex>,
    /// Trees whose stream has gone, or has no use for them. Wiping is slow, so it is a job.
    pub(super) to_wipe: Vec<SignedTrees>,
    pub(super) held_bytes: HeldBytes,
    pub(super) counts: Counts,
    /// Where a proof is written.
    pub(super) proof_buffer: Vec<u8>,
    /// Where an extended frame or a record's frame is written.
    pub(super) frame_buffer: Vec<u8>,
}

impl Shared {
    pub(super) fn new(config: PublisherConfig, mut random: Random, now: Instant) -> Self {
        Self {
            config,
            run: random.bytes(),
            started: now,
            wall_clock: None,
            next_setup_number: 0,
            random,
            build_queues: Default::default(),
            catching_up: VecDeque::new(),
            to_wipe: Vec::new(),
            held_bytes: HeldBytes::default(),
            counts: Counts::default(),
            proof_buffer: vec![0; wire::MAX_RECORD],
            frame_buffer: Vec::new(),
        }
    }

    pub(super) fn run_time(&self, now: Instant) -> RunTime {
        RunTime::of(now - self.started)
    }

    /// The run time and the wall time to give as the creation of a setup that is ordered now.
    ///
    /// A proof cannot date a frame before its setup. Frames may be in the caller's queue already,
    /// so the setup starts as early as any of them can have arrived and still be signed.
    pub(super) fn creation_times(&self, now: Instant) -> (RunTime, u64) {
        let queued = if self.config.queueing.is_some() { LONGEST_WAIT } else { Duration::ZERO };
        let early = micros(queued.min(now - self.started));
        let wall_time =
            self.wall_clock.map_or(0, |(then, at)| then.saturating_add(micros(now - at)));
        (RunTime(self.run_time(now).0 - early), wall_time.saturating_sub(early))
    }

    /// Sends a setup or an answer.
    pub(super) fn send_record(
        &mut self,
        record: &[u8],
        stream: &StreamId,
        route: &Route,
        class: Class,
        sink: &mut Sink<'_>,
    ) {
        let mtu = self.config.network.mtu_for(stream);
        wire::send(record, route, mtu, &mut self.frame_buffer, &mut |frame| {
            sink(Output::Record { frame, class, is_proof: false })
        });
    }
}

impl AsMut<Counts> for Shared {
    fn as_mut(&mut self) -> &mut Counts {
        &mut self.counts
    }
}
