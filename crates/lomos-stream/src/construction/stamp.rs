//! The part of a proof's header that depends on its construction.

use super::ProofKind;
use crate::Reason;
use crate::codec::{Reader, Writer};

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
        }
    }

    /// What it is counted as.
    pub const fn kind(self) -> ProofKind {
        match self {
            Self::TriLeafShort | Self::TriLeafDigest => ProofKind::TriLeaf,
            Self::Winternitz => ProofKind::Winternitz,
        }
    }

    pub(crate) fn from_code(code: u8) -> Option<Self> {
        Self::ALL.iter().copied().find(|&form| form as u8 == code)
    }

    /// Whether it signs the frame's hash, and so can be checked before the frame has come.
    pub(crate) fn signs_a_digest(self) -> bool {
        match self {
            Self::TriLeafShort => false,
            Self::TriLeafDigest | Self::Winternitz => true,
        }
    }
}

/// When a frame was signed, and the signer's place in the tree that its proof is not from. The
/// place in the proof's own tree starts the proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stamp {
    TriLeafShort { tick: u16 },
    TriLeafDigest { elapsed: u32, slot: u32 },
    Winternitz { elapsed: u32, offset: u32 },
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
        }
    }

    pub(crate) fn time(self) -> StampedTime {
        match self {
            Self::TriLeafShort { tick } => StampedTime::Tick(tick),
            Self::TriLeafDigest { elapsed, .. } | Self::Winternitz { elapsed, .. } => {
                StampedTime::Exact(elapsed)
            }
        }
    }

    pub(crate) fn read(form: Form, reader: &mut Reader<'_>) -> Result<Self, Reason> {
        Ok(match form {
            Form::TriLeafShort => Self::TriLeafShort { tick: reader.u16()? },
            Form::TriLeafDigest => {
                Self::TriLeafDigest { elapsed: reader.u32()?, slot: reader.u32()? }
            }
            Form::Winternitz => Self::Winternitz { elapsed: reader.u32()?, offset: reader.u32()? },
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
            assert_eq!([writer.done(), reader.rest()].concat(), bytes);
            assert_eq!(Form::from_code(stamp.form() as u8), Some(form));
        }
    }
}
