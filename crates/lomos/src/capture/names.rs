//! The further names in the messages of each stream, such as a second svID.

use std::collections::{BTreeMap, BTreeSet};

use lomos_config::MAX_OTHER_NAMES;
use lomos_goose::{Message, StreamId};
use lomos_stream::limits::MAX_STREAMS;

/// By the stream that a message belongs to, which is the first that it names.
#[derive(Default)]
pub struct OtherNames(BTreeMap<StreamId, BTreeSet<StreamId>>);

impl OtherNames {
    /// Returns whether the message has any.
    #[inline]
    pub fn add(&mut self, message: &Message<'_>) -> bool {
        let mut has_any = false;
        message.other_streams(|other| {
            has_any = true;
            if self.0.len() < MAX_STREAMS || self.0.contains_key(message.stream()) {
                let names = self.0.entry(*message.stream()).or_default();
                names.extend((names.len() < MAX_OTHER_NAMES).then_some(*other));
            }
        });
        has_any
    }

    pub fn of(&self, stream: &StreamId) -> Vec<StreamId> {
        self.0.get(stream).into_iter().flatten().copied().collect()
    }

    /// As reports have them.
    pub fn as_text(&self, stream: &StreamId) -> Vec<String> {
        self.of(stream).iter().map(StreamId::to_string).collect()
    }
}
