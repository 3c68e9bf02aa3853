//! What a publisher or subscriber asks of its caller, and tells it.

use core::fmt;
use core::time::Duration;

use lomos_goose::{Message, StreamId};

use crate::arrival::Arrival;
use crate::{Claim, Class, Instant, Reason, wire};

/// Where outputs go. It must not block.
pub type Sink<'s> = dyn FnMut(Output<'_>) + 's;

/// One thing to do or to know.
///
/// Every handled frame ends, at once or later, in exactly one `Forward`, `Dropped` or `Consumed`
/// with its tag.
#[derive(Debug)]
#[non_exhaustive]
pub enum Output<'a> {
    /// Send this on: from a publisher to the network, from a subscriber to the device.
    #[non_exhaustive]
    Forward {
        /// The frame, signed or restored as need be.
        frame: &'a [u8],
        /// The tag that it was handled with.
        tag: u64,
        /// The highest priority to send it with. That is bulk for whatever is known to be no message,
        /// so that nothing can pass uninspected and take a trip's room on the way out.
        class: Class,
        /// For a verified message, when it turns stale. Drop it if it has not left by then.
        deadline: Option<Instant>,
    },
    /// Send this new frame to the network.
    #[non_exhaustive]
    Record {
        /// A setup, challenge, answer or detached proof, or a fragment of one.
        frame: &'a [u8],
        /// The priority to send it with.
        class: Class,
        /// Whether it is a detached proof, which is of no use without the frame that follows it.
        is_proof: bool,
    },
    /// Give this frame to [`Publisher::hear`](crate::Publisher::hear), if there is a publisher.
    #[non_exhaustive]
    Challenge {
        /// A challenge that the subscriber came across.
        frame: &'a [u8],
    },
    /// The frame goes no further. A `Refused` gives the reason.
    #[non_exhaustive]
    Dropped {
        /// The tag that it was handled with.
        tag: u64,
    },
    /// The frame was a record, and is not for the device.
    #[non_exhaustive]
    Consumed {
        /// The tag that it was handled with.
        tag: u64,
    },
    /// A subscriber has verified a message. This comes after its `Forward`.
    Verified(Verified<'a>),
    /// A publisher that keeps [evidence](crate::PublisherConfig::keep_evidence) has signed a GOOSE
    /// or R-GOOSE message. This comes after its `Forward`, and holds what a subscriber would verify,
    /// but for `signed_at`.
    Signed(Verified<'a>),
    /// A message went on unsigned or unchecked. This comes after its `Forward`.
    #[non_exhaustive]
    Passed {
        /// The message as it came.
        message: &'a Message<'a>,
        /// Whether it was test mode that admitted it.
        is_test: bool,
    },
    /// A message could not be verified, or could not be signed.
    #[non_exhaustive]
    Refused {
        /// The stream, if it could be told.
        stream: Option<&'a StreamId>,
        /// Why.
        reason: Reason,
        /// The tag of its frame, or of its first fragment to arrive.
        tag: u64,
        /// Whether it was forwarded all the same, as in [`Mode::Monitor`](crate::Mode::Monitor).
        forwarded: bool,
        /// The frame as it came, or the IP packet put together. Empty if fragments made no packet.
        frame: &'a [u8],
        /// When it came. A frame may be held for a while before it is refused.
        arrived: Instant,
    },
    /// Something needs an operator's attention.
    #[non_exhaustive]
    Alarm {
        /// The stream that it concerns.
        stream: &'a StreamId,
        /// What is wrong.
        alarm: Alarm,
    },
}

/// The outputs that end a frame's stay. Each fragment of an IP packet gets one of its own.
impl Arrival<'_> {
    pub(crate) fn forward(self, class: Class, sink: &mut Sink<'_>) {
        self.forward_until(None, class, sink);
    }

    pub(crate) fn forward_until(
        self,
        deadline: Option<Instant>,
        class: Class,
        sink: &mut Sink<'_>,
    ) {
        for (frame, tag) in self.frames() {
            sink(Output::Forward { frame, tag, class, deadline });
        }
    }

    pub(crate) fn consume(self, sink: &mut Sink<'_>) {
        for (_, tag) in self.frames() {
            sink(Output::Consumed { tag });
        }
    }

    /// Reports a refusal, and drops the frames unless they have been `forwarded`.
    pub(crate) fn refuse(
        self,
        stream: Option<&StreamId>,
        reason: Reason,
        forwarded: bool,
        sink: &mut Sink<'_>,
    ) {
        let Self { bytes: frame, tag, at: arrived, .. } = self;
        sink(Output::Refused { stream, reason, tag, forwarded, frame, arrived });
        if !forwarded {
            for (_, tag) in self.frames() {
                sink(Output::Dropped { tag });
            }
        }
    }
}

/// A message that passed every check.
#[derive(Debug)]
#[non_exhaustive]
pub struct Verified<'a> {
    /// The message as it was published.
    pub message: &'a Message<'a>,
    /// What its proof says, all of which has been checked.
    pub claim: Claim,
    /// The tag of its frame, or of its first fragment to arrive.
    pub tag: u64,
    /// When the signer's wall clock says that it was signed, since 1970. That clock may be wrong.
    pub signed_at: Option<Duration>,
    /// How many earlier messages its position shows to be [missing](crate::Counts::missed).
    pub missed: u64,
    pub(crate) arrival: Arrival<'a>,
    /// Its setup and its detached proof, each empty if it was not kept.
    pub(crate) records: [&'a [u8]; 2],
}

impl Verified<'_> {
    /// Gives the frames that show a third party who signed a GOOSE or R-GOOSE message: its setup,
    /// any detached proof, and the frame as it arrived. It needs
    /// [`keep_evidence`](crate::SubscriberConfig::keep_evidence).
    pub fn evidence(&self, mut frame: impl FnMut(&[u8])) {
        const MTU: usize = 1500;
        let route = self.message.route();
        let buffer = &mut [0; MTU + wire::HEADROOM];
        for record in self.records.into_iter().filter(|record| !record.is_empty()) {
            wire::send(record, &route, MTU, buffer, &mut frame);
        }
        self.arrival.frames().for_each(|(bytes, _)| frame(bytes));
    }
}

/// A condition that needs an operator's attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Alarm {
    /// Two live signers have one key and stream, so frames of both are being lost.
    TwoSigners,
    /// The signer has missed three refreshes of the anchor.
    AnchorOverdue,
    /// Unsigned simulated frames are being admitted.
    TestMode,
    /// Frames came faster than trees could be built, and some were dropped.
    Overflow,
    /// A setup or an answer could not be made: there is no entropy, or the signer failed.
    SigningFailed,
    /// Frames waited in this box for too long, and were dropped.
    TooOld,
    /// Samples were dropped to end a backlog.
    Shed,
}

impl Alarm {
    /// The alarm for a frame that this box could not handle in time.
    pub(crate) fn of_loss(reason: Reason) -> Self {
        match reason {
            Reason::TooOld => Self::TooOld,
            Reason::Shed => Self::Shed,
            _ => Self::Overflow,
        }
    }

    /// A stable word for reports, such as `two-signers`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::TwoSigners => "two-signers",
            Self::AnchorOverdue => "anchor-overdue",
            Self::TestMode => "test-mode",
            Self::Overflow => "overflow",
            Self::SigningFailed => "signing-failed",
            Self::TooOld => "too-old",
            Self::Shed => "shed",
        }
    }
}

impl fmt::Display for Alarm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::TwoSigners => "two live signers have the same key, and frames are being lost",
            Self::AnchorOverdue => "the signer has stopped answering challenges",
            Self::TestMode => "test mode admits unsigned simulated frames",
            Self::Overflow => "frames were dropped for want of a tree",
            Self::SigningFailed => "there is no entropy, or the key failed to sign",
            Self::TooOld => "frames were dropped because this box stood still",
            Self::Shed => "samples were dropped because this box is overloaded",
        })
    }
}
