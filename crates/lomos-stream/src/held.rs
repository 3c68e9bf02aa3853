//! The bounded queues in which frames wait: for a tree in a publisher, and for a setup, an anchor
//! or a proof in a subscriber.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use crate::Instant;
use crate::arrival::{Arrival, Piece};

/// The most frames that one stream holds.
const MAX_FRAMES: usize = 2048;
/// Bytes that a stream can always hold, whatever others do.
const OWN_BYTES: usize = 24 << 10;
/// Bytes that all streams together can hold beyond their own.
const SHARED_BYTES: usize = 6 << 20;

/// A copy of a frame that waits, with a note of what for.
pub(crate) struct HeldFrame<N> {
    bytes: Vec<u8>,
    pieces: Vec<Piece>,
    tag: u64,
    at: Instant,
    pub(crate) note: N,
}

impl<N> HeldFrame<N> {
    pub(crate) fn new(arrival: Arrival<'_>, note: N) -> Self {
        Self {
            bytes: arrival.bytes.into(),
            pieces: arrival.pieces.into(),
            tag: arrival.tag,
            at: arrival.at,
            note,
        }
    }

    pub(crate) fn arrival(&self) -> Arrival<'_> {
        Arrival { bytes: &self.bytes, pieces: &self.pieces, tag: self.tag, at: self.at }
    }

    /// Its memory, with its share of a queue that is up to half empty.
    fn memory(&self) -> usize {
        let pieces: usize = self.pieces.iter().map(|(bytes, _)| bytes.len()).sum();
        2 * size_of::<Self>() + self.bytes.len() + size_of_val(&self.pieces[..]) + pieces
    }
}

/// The bytes in every [`HeldQueue`] of one publisher or subscriber.
#[derive(Default)]
pub(crate) struct HeldBytes(usize);

/// One stream's held frames, oldest first.
pub(crate) struct HeldQueue<N> {
    frames: VecDeque<HeldFrame<N>>,
    bytes: usize,
}

impl<N> Default for HeldQueue<N> {
    fn default() -> Self {
        Self { frames: VecDeque::new(), bytes: 0 }
    }
}

impl<N> HeldQueue<N> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &HeldFrame<N>> {
        self.frames.iter()
    }

    pub(crate) fn len(&self) -> usize {
        self.frames.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    /// When the oldest frame arrived, or never.
    pub(crate) fn oldest_arrival(&self) -> Instant {
        self.frames.front().map_or(Instant::NEVER, |frame| frame.at)
    }

    /// The caller must then call [`take_excess`](Self::take_excess) until it gives nothing.
    pub(crate) fn push(&mut self, frame: HeldFrame<N>, total: &mut HeldBytes) {
        self.bytes += frame.memory();
        total.0 += frame.memory();
        self.frames.push_back(frame);
    }

    /// Takes the oldest frame if the queue is past its bounds.
    pub(crate) fn take_excess(
        &mut self,
        is_tentative: bool,
        total: &mut HeldBytes,
    ) -> Option<HeldFrame<N>> {
        // Anyone can invent tentative streams, so they get no bytes of their own.
        let is_past_own = is_tentative || self.bytes > OWN_BYTES;
        let is_over = self.frames.len() > MAX_FRAMES || is_past_own && total.0 > SHARED_BYTES;
        if is_over { self.take_oldest(total) } else { None }
    }

    pub(crate) fn take_oldest(&mut self, total: &mut HeldBytes) -> Option<HeldFrame<N>> {
        self.take_first(|_| true, total)
    }

    /// Takes the oldest frame whose note `is_wanted`.
    pub(crate) fn take_first(
        &mut self,
        is_wanted: impl Fn(&N) -> bool,
        total: &mut HeldBytes,
    ) -> Option<HeldFrame<N>> {
        let index = self.frames.iter().position(|frame| is_wanted(&frame.note))?;
        let frame = self.frames.remove(index)?;
        self.bytes -= frame.memory();
        total.0 -= frame.memory();
        // Without this, a trickle after a flood would keep the flood's memory, stream after stream.
        if self.frames.capacity() > 2 * self.frames.len() + 4 {
            self.frames.shrink_to(self.frames.len() * 3 / 2 + 4);
        }
        Some(frame)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Holds frames of `len` bytes, and returns the tags of those that gave way.
    fn fill(count: u64, len: usize, is_tentative: bool, total: &mut HeldBytes) -> Vec<u64> {
        let mut queue = HeldQueue::default();
        let mut evicted = Vec::new();
        let bytes = alloc::vec![0; len];
        for tag in 0..count {
            queue.push(HeldFrame::new(Arrival::new(&bytes, tag, Instant::NEVER), ()), total);
            while let Some(frame) = queue.take_excess(is_tentative, total) {
                evicted.push(frame.tag);
            }
        }
        evicted
    }

    #[test]
    fn the_oldest_frames_give_way_past_the_count() {
        assert_eq!(fill(2050, 60, false, &mut HeldBytes::default()), [0, 1]);
    }

    #[test]
    fn past_the_shared_bytes_only_a_real_stream_keeps_its_own() {
        assert_eq!(fill(3, 10_000, false, &mut HeldBytes(SHARED_BYTES)), [0]);
        assert_eq!(fill(3, 10_000, true, &mut HeldBytes(SHARED_BYTES)), [0, 1, 2]);
        assert_eq!(fill(3, 10_000, true, &mut HeldBytes(0)), []);
    }

    #[test]
    fn a_queue_gives_its_memory_back_as_it_empties() {
        let mut total = HeldBytes::default();
        let mut queue = HeldQueue::default();
        for _ in 0..1000 {
            queue.push(HeldFrame::new(Arrival::new(&[0; 60], 0, Instant::NEVER), ()), &mut total);
        }
        while queue.take_oldest(&mut total).is_some() {}
        assert_eq!(total.0, 0);
        assert!(queue.frames.capacity() <= 4);
    }
}
