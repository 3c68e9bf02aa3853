//! What a configuration says of each listed stream, in memory of the publisher's or subscriber's own.

use lomos_goose::StreamId;
use lomos_memory::{Arena, List};

use crate::limits::MAX_STREAMS;
use crate::{BudgetError, Error, budget};

/// Streams in the order of their identities, each with its settings.
pub(crate) struct Listing<T>(List<(StreamId, T)>);

impl<T> Listing<T> {
    pub(crate) fn new(streams: usize, arena: &mut Arena) -> Self {
        Self(arena.list(streams))
    }

    pub(crate) fn get(&self, stream: &StreamId) -> Option<&T> {
        Some(&self.0[self.find(stream).ok()?].1)
    }

    /// The stream at this place in the order.
    pub(crate) fn stream(&self, place: usize) -> Option<StreamId> {
        self.0.get(place).map(|&(stream, _)| stream)
    }

    /// Fails unless [`insert`](Self::insert) can take this stream.
    pub(crate) fn check_new(&self, stream: &StreamId) -> Result<(), BudgetError> {
        if self.get(stream).is_some() {
            return Err(BudgetError::AlreadyListed);
        }
        if self.0.len() >= MAX_STREAMS {
            return Err(Error::TooManyStreams.into());
        }
        budget::ensure(self.0.has_room_for(1), "streams")
    }

    pub(crate) fn insert(&mut self, stream: StreamId, settings: T) {
        if let Err(place) = self.find(&stream) {
            self.0.insert(place, (stream, settings));
        }
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    fn find(&self, stream: &StreamId) -> Result<usize, usize> {
        self.0.binary_search_by(|(listed, _)| listed.cmp(stream))
    }
}
