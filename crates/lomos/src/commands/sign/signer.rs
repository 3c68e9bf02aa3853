//! Drives a publisher on a capture's clock, in bounded memory.
//!
//! The work follows the frames and not the time between them: a capture may pause for years, or
//! show a stream once and never again.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use getrandom::SysRng;
use lomos_capture::Packet;
use lomos_goose::StreamId;
use lomos_stream::{Instant, Publisher, PublisherConfig, Sink};

use crate::capture::{Clock, END_OF_TIME, Proofs};

const START: Instant = Instant::from_nanos(0);
/// Timers are followed for this long after a frame, which is enough to adopt and announce a new
/// baseline. The rest of a pause would only repeat setups.
const FOLLOW: Duration = Duration::from_millis(600);
/// A stream that has been silent for this long gives up its trees until its next frame.
const IDLE: Duration = Duration::from_secs(90);
/// Past this many bytes of trees, so do the streams that have been silent longest.
const MAX_TREE_BYTES: usize = 1 << 30;
/// The memory is measured after this many new setups.
const SETUPS_PER_REVIEW: u64 = 32;
/// The most streams that the report names.
const MAX_REPORTED: usize = 1 << 16;

pub struct Signer {
    config: PublisherConfig,
    publisher: Publisher,
    clock: Clock,
    now: Instant,
    /// The time and the number of setups at the last review.
    reviewed: (Instant, u64),
    /// The proofs of publishers and of streams that have been closed.
    total: Proofs,
    streams: BTreeMap<StreamId, Proofs>,
}

impl Signer {
    pub fn new(config: PublisherConfig) -> Result<Self> {
        let publisher = Publisher::new(config.clone(), START, &mut SysRng)?;
        Ok(Self {
            config,
            publisher,
            clock: Default::default(),
            now: START,
            reviewed: (START, 0),
            total: Default::default(),
            streams: Default::default(),
        })
    }

    pub fn sign(&mut self, packet: &Packet<'_>, sink: &mut Sink<'_>) -> Result<()> {
        let mut now = START + self.clock.advance(packet);
        if now.as_nanos() > END_OF_TIME {
            // Timestamps that swing between 1970 and today add up to more than a run can count.
            self.flush(sink);
            let (total, streams) =
                std::mem::replace(self, Self::new(self.config.clone())?).finish();
            self.total = total;
            self.streams = streams;
            now = START + self.clock.advance(packet);
        }
        let followed = now.min(self.now + FOLLOW);
        while let Some(due) =
            self.publisher.next_deadline().filter(|&due| self.now < due && due < followed)
        {
            self.advance(due, sink);
        }
        let (reviewed_at, setups) = self.reviewed;
        if now - reviewed_at > IDLE / 3
            || self.publisher.counts().setups > setups + SETUPS_PER_REVIEW
        {
            self.review(now, sink)?;
        }
        self.publisher.set_wall_time(now, Duration::from_nanos(packet.time()));
        self.advance(now, sink);
        self.publisher.handle_tagged(packet.frame(), packet.number(), now, sink);
        self.publisher.run_jobs(now, &mut SysRng, sink);
        Ok(())
    }

    /// Lets go of the IP fragments whose packet never became whole.
    pub fn flush(&mut self, sink: &mut Sink<'_>) {
        self.publisher.flush(self.now, sink);
    }

    /// The proofs in all, and by stream.
    pub fn finish(mut self) -> (Proofs, BTreeMap<StreamId, Proofs>) {
        for status in self.publisher.streams(self.now) {
            credit(&mut self.streams, status.stream, (&status.counts).into());
        }
        self.total += self.publisher.counts().into();
        (self.total, self.streams)
    }

    fn advance(&mut self, now: Instant, sink: &mut Sink<'_>) {
        self.now = now;
        self.publisher.tick(now, sink);
        self.publisher.run_jobs(now, &mut SysRng, sink);
    }

    /// Closes the streams that are idle or past the memory limit.
    fn review(&mut self, now: Instant, sink: &mut Sink<'_>) -> Result<()> {
        self.reviewed = (now, self.publisher.counts().setups);
        let mut open: Vec<_> = self.publisher.streams(now).collect();
        open.sort_by_key(|status| Reverse(status.last_signed));
        let mut bytes = 0;
        let kept = open.iter().take_while(|status| {
            bytes += status.tree_bytes;
            bytes <= MAX_TREE_BYTES && status.last_signed.is_some_and(|last| now - last < IDLE)
        });
        let (kept, closed) = open.split_at(kept.count());
        if closed.is_empty() {
            return Ok(());
        }
        for status in closed {
            credit(&mut self.streams, status.stream, (&status.counts).into());
        }
        // A publisher forgets the streams that its configuration does not sign.
        let mut narrow = self.config.clone();
        let signing = narrow.unlisted.take().unwrap_or_default();
        narrow.streams = kept.iter().map(|status| (status.stream, signing)).collect();
        self.publisher.reconfigure(narrow, self.now, sink)?;
        Ok(self.publisher.reconfigure(self.config.clone(), self.now, sink)?)
    }
}

fn credit(streams: &mut BTreeMap<StreamId, Proofs>, stream: StreamId, proofs: Proofs) {
    if streams.len() < MAX_REPORTED || streams.contains_key(&stream) {
        *streams.entry(stream).or_default() += proofs;
    }
}
