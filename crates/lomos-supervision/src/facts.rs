//! What is known of one stream, in the same terms for both halves of a box.

use std::time::Duration;

use lomos_goose::StreamId;
use lomos_stream::{Counts, Gap, Instant, KeyId, Mode, PublishedStream, Reason, SubscribedStream};

/// What a box does for a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// It takes the stream from the device port.
    Publish,
    /// It takes the stream from the network port.
    Subscribe,
}

impl Role {
    /// Both, in the order of arrays of two.
    pub const BOTH: [Self; 2] = [Self::Publish, Self::Subscribe];

    /// `publish` or `subscribe`.
    pub fn name(self) -> &'static str {
        ["publish", "subscribe"][self as usize]
    }

    /// The port by which its streams come: `device` or `network`.
    pub fn port(self) -> &'static str {
        ["device", "network"][self as usize]
    }

    pub(crate) fn other(self) -> Self {
        Self::BOTH[1 - self as usize]
    }
}

pub(crate) struct Facts<'a> {
    pub(crate) role: Role,
    pub(crate) stream: &'a StreamId,
    pub(crate) counts: &'a Counts,
    /// When a frame was last sent on, and its timeAllowedToLive.
    pub(crate) last_sent: Option<Instant>,
    pub(crate) time_allowed_to_live: Option<Duration>,
    pub(crate) last_verified: Option<Instant>,
    pub(crate) last_refusal: Option<(Reason, Instant)>,
    /// Whether a refused frame goes no further.
    pub(crate) blocks: bool,
    pub(crate) holds_frames: bool,
    pub(crate) last_gap: Option<Gap>,
    /// Whether the stream depends on a signer in another box.
    pub(crate) needs_signer: bool,
    pub(crate) signer_heard: Option<Instant>,
    pub(crate) untrusted_key: Option<(KeyId, Instant)>,
}

impl<'a> From<&'a PublishedStream> for Facts<'a> {
    fn from(stream: &'a PublishedStream) -> Self {
        Self {
            role: Role::Publish,
            stream: &stream.stream,
            counts: &stream.counts,
            last_sent: stream.last_signed,
            time_allowed_to_live: stream.time_allowed_to_live,
            last_verified: None,
            last_refusal: stream.last_refusal,
            blocks: true,
            holds_frames: stream.waiting > 0,
            last_gap: stream.last_gap,
            needs_signer: false,
            signer_heard: None,
            untrusted_key: None,
        }
    }
}

impl<'a> From<&'a SubscribedStream> for Facts<'a> {
    fn from(stream: &'a SubscribedStream) -> Self {
        let blocks = stream.mode == Mode::Enforce;
        // In a roll-out, a stream that is not enforced may have no signer yet.
        let is_signed =
            stream.last_verified.is_some() && stream.last_verified == stream.last_delivered;
        Self {
            role: Role::Subscribe,
            stream: &stream.stream,
            counts: &stream.counts,
            last_sent: stream.last_delivered,
            time_allowed_to_live: stream.time_allowed_to_live,
            last_verified: stream.last_verified,
            last_refusal: stream.last_refusal,
            blocks,
            holds_frames: stream.held > 0,
            last_gap: stream.last_gap,
            needs_signer: blocks || is_signed,
            signer_heard: stream.signer_heard,
            untrusted_key: stream.untrusted_key,
        }
    }
}
