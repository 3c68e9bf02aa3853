//! Why an unverified frame is in the journal. The mark is the frame's comment in a pcapng file, so
//! Wireshark shows it, and nothing on the wire can imitate it.

use std::fmt;

/// What starts the comment. The number is the version of its format.
const PREFIX: &str = "lomos/1";

/// What became of an unverified frame. A reason is a word such as `bad-proof`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark<'a> {
    /// It was refused for this reason.
    Refused(&'a str),
    /// It would have been, but monitor mode let it through.
    Monitored(&'a str),
    /// Test mode let it through, unsigned.
    TestMode,
}

impl<'a> Mark<'a> {
    /// Reads a comment, if that is a mark.
    pub fn parse(comment: &'a [u8]) -> Option<Self> {
        let is_word = |word: &str| {
            (1..=32).contains(&word.len())
                && word.starts_with(|c: char| c.is_ascii_lowercase())
                && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        };
        match str::from_utf8(comment).ok()?.splitn(3, ' ').collect::<Vec<_>>()[..] {
            [PREFIX, "refused", reason] if is_word(reason) => Some(Self::Refused(reason)),
            [PREFIX, "monitored", reason] if is_word(reason) => Some(Self::Monitored(reason)),
            [PREFIX, "test-mode", "unsigned"] => Some(Self::TestMode),
            _ => None,
        }
    }

    /// A stable word for what became of the frame.
    pub fn outcome(self) -> &'static str {
        match self {
            Self::Refused(_) => "refused",
            Self::Monitored(_) => "monitored",
            Self::TestMode => "test-mode",
        }
    }

    /// Why it was not verified.
    pub fn reason(self) -> &'a str {
        match self {
            Self::Refused(reason) | Self::Monitored(reason) => reason,
            Self::TestMode => "unsigned",
        }
    }
}

/// The comment.
impl fmt::Display for Mark<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX} {} {}", self.outcome(), self.reason())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_reads_back_and_no_other_comment_is_one() {
        for mark in [Mark::Refused("bad-proof"), Mark::Monitored("unsigned"), Mark::TestMode] {
            assert_eq!(Mark::parse(mark.to_string().as_bytes()), Some(mark));
        }
        for other in
            ["", "a trip", "lomos/2 refused stale", "lomos/1 refused =1+1", "lomos/1 refused"]
        {
            assert_eq!(Mark::parse(other.as_bytes()), None, "{other}");
        }
    }
}
