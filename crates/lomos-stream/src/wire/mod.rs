//! Format version 1 of proofs and records. `docs/protocol.md` specifies it byte by byte.

mod anchor;
mod fragment;
mod proof;
mod setup;
#[cfg(test)]
mod vectors;

pub(crate) use anchor::{Answer, Challenge, Echo, MAX_ECHOES};
pub(crate) use fragment::{Fragments, fragment_count, fragment_header_len, peek_fragment, send};
pub use proof::Claim;
pub(crate) use proof::{DetachedProof, MAX_INLINE_HEADER, Proof};
pub(crate) use setup::{Baseline, SetupContext, Ticket};

use crate::Reason;
use crate::codec::{Reader, Writer};

const DOMAIN: &[u8; 5] = b"LoMoS";
const VERSION: u8 = 1;
/// The longest record: a Tri-leaf digest proof or an ML-DSA answer, with room to spare.
pub(crate) const MAX_RECORD: usize = 8000;
/// The most setups that a stream has in use or announced.
pub(crate) const MAX_SETUPS: usize = 8;
/// What a frame can have beyond the MTU: addresses, tags and EtherType.
pub(crate) const HEADROOM: usize = 18;

/// The random name of one start of a signer.
pub(crate) type RunId = [u8; 8];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Setup = 1,
    Answer = 2,
    Challenge = 3,
    Proof = 4,
    Fragment = 5,
}

impl Type {
    /// The domain, version and type that start every record.
    const HEADER_LEN: usize = DOMAIN.len() + 2;

    /// The type of a record, and what follows it.
    pub(crate) fn of(record: &[u8]) -> Result<(Self, Reader<'_>), Reason> {
        let mut reader = Reader::new(record.strip_prefix(DOMAIN).ok_or(Reason::Malformed)?);
        read_version(&mut reader)?;
        let code = reader.u8()?;
        let all = [Self::Setup, Self::Answer, Self::Challenge, Self::Proof, Self::Fragment];
        let kind = all.into_iter().find(|kind| *kind as u8 == code && record.len() <= MAX_RECORD);
        Ok((kind.ok_or(Reason::Malformed)?, reader))
    }

    /// Starts a record. Signatures cover this header, so that no record can pass for another type.
    fn write(self, writer: &mut Writer<'_>) {
        writer.put(DOMAIN).put(&[VERSION, self as u8]);
    }
}

fn read_version(reader: &mut Reader<'_>) -> Result<(), Reason> {
    if reader.u8()? == VERSION { Ok(()) } else { Err(Reason::Version) }
}
