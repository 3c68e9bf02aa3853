//! The three priorities.

use core::fmt;

use lomos_goose::{Frame, Kind};

/// How urgent a frame or a job is. Earlier variants go first.
///
/// A class sets priority only: frames of every class are inspected alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// GOOSE and R-GOOSE, with their setups and detached proofs.
    Trip,
    /// SV, R-SV and C37.118, with theirs. On the way out, also challenges and all that they draw
    /// from a signer, since anyone can send one.
    Sample,
    /// Everything else.
    Bulk,
}

impl Class {
    /// Every class, most urgent first.
    pub const ALL: [Self; 3] = [Self::Trip, Self::Sample, Self::Bulk];

    /// What cannot be read may be a trip.
    pub(crate) const UNREADABLE: Self = Self::Trip;

    /// The class of a stream's messages.
    pub const fn of(kind: Kind) -> Self {
        match kind {
            Kind::Goose | Kind::RoutedGoose => Self::Trip,
            _ => Self::Sample,
        }
    }

    /// The class of a message's stream. Whatever is no message counts as bulk.
    pub(crate) fn of_frame(frame: &Result<Frame<'_>, lomos_goose::Error>) -> Self {
        match frame {
            Ok(Frame::Message(message)) => Self::of(message.stream().kind()),
            _ => Self::Bulk,
        }
    }

    /// A stable word for reports: `trip`, `sample` or `bulk`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Trip => "trip",
            Self::Sample => "sample",
            Self::Bulk => "bulk",
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
