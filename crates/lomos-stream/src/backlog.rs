//! Messages in hand, and the bounded queues in which they wait.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use lomos_goose::StreamId;

use crate::{Class, Instant, Output, Reason, Sink};

/// A frame as it arrived, with its tag.
pub(crate) type Piece = (Vec<u8>, u64);

/// A frame in hand, or an IP packet reassembled from `pieces`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) pieces: &'a [Piece],
    pub(crate) tag: u64,
    pub(crate) at: Instant,
}

impl<'a> Arrival<'a> {
    pub(crate) fn frames(self) -> impl Iterator<Item = (&'a [u8], u64)> {
        let whole = self.pieces.is_empty().then_some((self.bytes, self.tag));
        whole.into_iter().chain(self.pieces.iter().map(|(bytes, tag)| (&bytes[..], *tag)))
    }

    pub(crate) fn forward(self, class: Class, sink: &mut Sink<'_>) {
        self.forward_until(None, class, sink);
    }

    pub(crate) fn forward_until(
        self,
        deadline: Option<Instant>,
        class: Class,
        sink: &mut Sink<'_>,
    ) {
        self.frames()
            .for_each(|(frame, tag)| sink(Output::Forward { frame, tag, class, deadline }));
    }

    pub(crate) fn consume(self, sink: &mut Sink<'_>) {
        self.frames().for_each(|(_, tag)| sink(Output::Consumed { tag }));
    }

    /// Reports a refusal, and drops the frames unless they have been `forwarded`.
    pub(crate) fn refuse(
        self,
        stream: Option<&StreamId>,
        reason: Reason,
        forwarded: bool,
        sink: &mut Sink<'_>,
    ) {
        sink(Output::Refused { stream, reason, tag: self.tag, forwarded });
        if !forwarded {
            self.frames().for_each(|(_, tag)| sink(Output::Dropped { tag }));
        }
    }
}

/// An [`Arrival`] that waits, with a note of what for.
pub(crate) struct Parcel<N> {
    bytes: Vec<u8>,
    pieces: Vec<Piece>,
    tag: u64,
    at: Instant,
    pub(crate) note: N,
}

impl<N> Parcel<N> {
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
    fn cost(&self) -> usize {
        2 * size_of::<Self>()
            + size_of_val(&self.pieces[..])
            + self.arrival().frames().map(|(bytes, _)| bytes.len()).sum::<usize>()
            + self.bytes.len() * usize::from(!self.pieces.is_empty())
    }
}

const MAX_PARCELS: usize = 2048;
/// Bytes that a stream can always hold, whatever others do.
const OWN_BYTES: usize = 24 << 10;
/// Bytes that all streams together can hold beyond their own.
const SHARED_BYTES: usize = 6 << 20;

/// The bytes of every [`Backlog`] of one publisher or subscriber.
#[derive(Default)]
pub(crate) struct Budget(usize);

/// One stream's waiting messages, oldest first.
pub(crate) struct Backlog<N> {
    parcels: VecDeque<Parcel<N>>,
    bytes: usize,
}

impl<N> Default for Backlog<N> {
    fn default() -> Self {
        Self { parcels: VecDeque::new(), bytes: 0 }
    }
}

impl<N> Backlog<N> {
    pub(crate) fn parcels(&self) -> &VecDeque<Parcel<N>> {
        &self.parcels
    }

    /// When the oldest parcel arrived.
    pub(crate) fn oldest(&self) -> Instant {
        self.parcels.front().map_or(Instant::NEVER, |parcel| parcel.at)
    }

    /// The caller must then take parcels with [`excess`](Self::excess) until there are none.
    pub(crate) fn push(&mut self, parcel: Parcel<N>, budget: &mut Budget) {
        self.bytes += parcel.cost();
        budget.0 += parcel.cost();
        self.parcels.push_back(parcel);
    }

    /// Takes the oldest parcel if the queue is past its bounds. A stream that anyone may have
    /// invented `is_tentative`, and has no bytes of its own.
    pub(crate) fn excess(&mut self, is_tentative: bool, budget: &mut Budget) -> Option<Parcel<N>> {
        let is_past_own = is_tentative || self.bytes > OWN_BYTES;
        let is_over = self.parcels.len() > MAX_PARCELS || is_past_own && budget.0 > SHARED_BYTES;
        if is_over { self.take(0, budget) } else { None }
    }

    pub(crate) fn take(&mut self, index: usize, budget: &mut Budget) -> Option<Parcel<N>> {
        let parcel = self.parcels.remove(index)?;
        self.bytes -= parcel.cost();
        budget.0 -= parcel.cost();
        // Or a trickle after a flood would keep the flood's memory, stream after stream.
        if self.parcels.capacity() > 2 * self.parcels.len() + 4 {
            self.parcels.shrink_to(self.parcels.len() * 3 / 2 + 4);
        }
        Some(parcel)
    }
}
