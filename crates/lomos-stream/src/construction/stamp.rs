//! The part of a proof's header that depends on its construction.

use super::ProofKind;
use crate::Reason;
use crate::codec::{Reader, Writer};
use crate::wire::Format;

listed_enum! {
    /// What a proof signs, and with which tree. The number of each form is its code on the wire.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    #[non_exhaustive]
    pub enum Form {
        /// A retransmission, as a few bits in the Tri-leaf tree.
        TriLeafShort = 1,
        /// A frame's digest in the Tri-leaf tree.
        TriLeafDigest = 2,
        /// A frame's digest in the Winternitz tree.
        Winternitz = 3,
        /// A frame's digest in a fast tree.
        Fast = 4,
        /// A frame's digest, signed with a compact key.
        Compact = 5,
    }
    const ALL;
}

impl Form {
    /// A stable word for reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::TriLeafShort => "tri-leaf",
            Self::TriLeafDigest => "tri-leaf-digest",
            Self::Winternitz => "winternitz",
            Self::Fast => "fast",
            Self::Compact => "compact",
        }
    }

    /// What it is counted as.
    pub const fn kind(self) -> ProofKind {
        match self {
            Self::TriLeafShort | Self::TriLeafDigest => ProofKind::TriLeaf,
            Self::Winternitz => ProofKind::Winternitz,
            Self::Fast => ProofKind::Fast,
            Self::Compact => ProofKind::Compact,
        }
    }

    /// The format that it belongs to.
    pub(crate) fn format(self) -> Format {
        match self {
            Self::TriLeafShort | Self::TriLeafDigest | Self::Winternitz => Format::One,
            Self::Fast | Self::Compact => Format::Two,
        }
    }

    /// The length of its [`Stamp`].
    pub(crate) fn stamp_len(self) -> usize {
        match self {
            Self::TriLeafShort => 2,
            Self::TriLeafDigest | Self::Winternitz => 8,
            Self::Fast | Self::Compact => 4,
        }
    }

    /// Each form belongs to one format, so that a proof has one encoding.
    pub(crate) fn from_code(format: Format, code: u8) -> Option<Self> {
        Self::ALL.iter().copied().find(|&form| form as u8 == code && form.format() == format)
    }

    /// Whether it signs the frame's hash, and so can be checked before the frame has come.
    pub(crate) fn signs_a_digest(self) -> bool {
        match self {
            Self::TriLeafShort => false,
            Self::TriLeafDigest | Self::Winternitz | Self::Fast | Self::Compact => true,
        }
    }
}

/// When a frame was signed and, in format 1, the signer's place in the tree that its proof is not
/// from. The place in the proof's own tree starts the proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stamp {
    TriLeafShort { tick: u16 },
    TriLeafDigest { elapsed: u32, slot: u32 },
    Winternitz { elapsed: u32, offset: u32 },
    Fast { elapsed: u32 },
    Compact { elapsed: u32 },
}

/// How far into its setup's life a frame was signed.
pub(crate) enum StampedTime {
    /// Within this tick. The statement is a short message.
    Tick(u16),
    /// After so many microseconds. The statement is a digest.
    Exact(u32),
}

impl Stamp {
    pub(crate) const MAX_LEN: usize = 8;

    pub(crate) fn form(self) -> Form {
        match self {
            Self::TriLeafShort { .. } => Form::TriLeafShort,
            Self::TriLeafDigest { .. } => Form::TriLeafDigest,
            Self::Winternitz { .. } => Form::Winternitz,
            Self::Fast { .. } => Form::Fast,
            Self::Compact { .. } => Form::Compact,
        }
    }

    pub(crate) fn time(self) -> StampedTime {
        match self {
            Self::TriLeafShort { tick } => StampedTime::Tick(tick),
            Self::TriLeafDigest { elapsed, .. }
            | Self::Winternitz { elapsed, .. }
            | Self::Fast { elapsed }
            | Self::Compact { elapsed } => StampedTime::Exact(elapsed),
        }
    }

    pub(crate) fn read(form: Form, reader: &mut Reader<'_>) -> Result<Self, Reason> {
        Ok(match form {
            Form::TriLeafShort => Self::TriLeafShort { tick: reader.u16()? },
            Form::TriLeafDigest => {
                Self::TriLeafDigest { elapsed: reader.u32()?, slot: reader.u32()? }
            }
            Form::Winternitz => Self::Winternitz { elapsed: reader.u32()?, offset: reader.u32()? },
            Form::Fast => Self::Fast { elapsed: reader.u32()? },
            Form::Compact => Self::Compact { elapsed: reader.u32()? },
        })
    }

    pub(crate) fn write(self, writer: &mut Writer<'_>) {
        match self {
            Self::TriLeafShort { tick } => writer.put(&tick.to_be_bytes()),
            Self::TriLeafDigest { elapsed, slot } => {
                writer.put(&elapsed.to_be_bytes()).put(&slot.to_be_bytes())
            }
            Self::Winternitz { elapsed, offset } => {
                writer.put(&elapsed.to_be_bytes()).put(&offset.to_be_bytes())
            }
            Self::Fast { elapsed } | Self::Compact { elapsed } => {
                writer.put(&elapsed.to_be_bytes())
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_stamp_is_written_as_it_was_read() {
        let bytes: [u8; Stamp::MAX_LEN] = core::array::from_fn(|index| index as u8);
        for &form in Form::ALL {
            let mut reader = Reader::new(&bytes);
            let stamp = Stamp::read(form, &mut reader).unwrap();
            let mut buffer = [0; Stamp::MAX_LEN];
            let mut writer = Writer::new(&mut buffer);
            stamp.write(&mut writer);
            let written = writer.done();
            assert_eq!([written, reader.rest()].concat(), bytes);
            assert_eq!(written.len(), form.stamp_len());
            assert_eq!(Form::from_code(form.format(), stamp.form() as u8), Some(form));
        }
    }

    #[test]
    fn a_form_has_no_code_in_the_other_format() {
        assert_eq!(Form::from_code(Format::One, Form::Fast as u8), None);
        assert_eq!(Form::from_code(Format::Two, Form::Winternitz as u8), None);
    }
}
