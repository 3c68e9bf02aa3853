//! A copy of the frame thread's counters, taken a page of streams at a time.

use lomos_stream::{Counts, Instant, PublishedStream, SubscribedStream, limits};
use lomos_supervision::{Sighting, Unreadable};

use super::journal::{Journal, JournalCounts};
use super::protocol::Protocol;
use super::threads::now;

/// How many streams of each half are copied between two frames.
pub(super) const PAGE: usize = 16;
/// Where a snapshot ends: twice what the two halves can have at once.
const MAX_SNAPSHOT_STREAMS: usize = 4 * limits::MAX_STREAMS;

/// The counters that the frame thread copies out. Whoever asks puts them into words.
pub(super) struct Snapshot {
    /// When the copy began, and when its last page was taken.
    pub(super) began: Instant,
    pub(super) now: Instant,
    pub(super) signed: Counts,
    pub(super) verified: Counts,
    pub(super) published: Vec<PublishedStream>,
    pub(super) subscribed: Vec<SubscribedStream>,
    pub(super) sightings: Vec<Sighting>,
    pub(super) unreadable: [Option<Unreadable>; 2],
    pub(super) table_bytes: usize,
    pub(super) journal: Option<JournalCounts>,
    pub(super) is_whole: bool,
}

impl Snapshot {
    /// For when the frame thread has ended.
    pub(super) fn whole(protocol: &Protocol) -> Self {
        let mut snapshot = Self::empty();
        while !snapshot.is_whole {
            snapshot = snapshot.with_next_page(protocol);
        }
        snapshot
    }

    pub(super) fn empty() -> Self {
        Self {
            began: now(),
            now: now(),
            signed: Counts::default(),
            verified: Counts::default(),
            published: Vec::new(),
            subscribed: Vec::new(),
            sightings: Vec::new(),
            unreadable: [None; 2],
            table_bytes: 0,
            journal: None,
            is_whole: false,
        }
    }

    pub(super) fn with_next_page(mut self, protocol: &Protocol) -> Self {
        self.now = now();
        let before = self.len();
        if let Some(publisher) = &protocol.publisher {
            let last = self.published.last().map(|status| status.stream);
            self.published.extend(publisher.streams_after(last, self.now).take(PAGE));
            self.signed = publisher.counts().clone();
        }
        let last = self.subscribed.last().map(|status| status.stream);
        self.subscribed.extend(protocol.subscriber.streams_after(last, self.now).take(PAGE));
        self.verified = protocol.subscriber.counts().clone();
        self.table_bytes = protocol.subscriber.table_bytes();
        self.unreadable = protocol.outputs.sightings.unreadable();
        let sightings = protocol.outputs.sightings.iter();
        self.sightings.extend(sightings.skip(self.sightings.len()).take(PAGE));
        self.journal = protocol.outputs.journal.as_ref().map(Journal::counts);
        // Forged streams can keep coming, so the reading also ends past the most that a bridge has.
        let after = self.len();
        self.is_whole = after - before < PAGE || after > MAX_SNAPSHOT_STREAMS;
        self
    }

    fn len(&self) -> usize {
        self.published.len() + self.subscribed.len() + self.sightings.len()
    }
}
