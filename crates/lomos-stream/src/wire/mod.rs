//! Format version 1 of proofs and records. `docs/protocol.md` specifies it byte by byte.

mod anchor;
mod fragment;
mod proof;
mod setup;
#[cfg(test)]
mod vectors;

pub(crate) use anchor::{Answer, Challenge, Echo, MAX_ECHOES};
pub(crate) use fragment::{Fragments, peek_fragment, send};
use lomos_goose::StreamId;
use lomos_hash::Kernel;
pub use proof::{Claim, Form};
pub(crate) use proof::{
    DetachedProof, MAX_INLINE_HEADER, Position, Proof, Stamp, digest_message, short_message,
};
pub(crate) use setup::{Baseline, Terms, Ticket};

use crate::Reason;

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

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Type {
    Setup = 1,
    Answer = 2,
    Challenge = 3,
    Proof = 4,
    Fragment = 5,
}

impl Type {
    /// The type of a record, and what follows it.
    pub(crate) fn of(record: &[u8]) -> Result<(Self, Reader<'_>), Reason> {
        let mut reader = Reader(record.strip_prefix(DOMAIN).ok_or(Reason::Malformed)?);
        reader.version()?;
        let [code] = reader.array()?;
        let all = [Self::Setup, Self::Answer, Self::Challenge, Self::Proof, Self::Fragment];
        let kind = all.into_iter().find(|kind| *kind as u8 == code && record.len() <= MAX_RECORD);
        Ok((kind.ok_or(Reason::Malformed)?, reader))
    }
}

/// Takes fields off the front of untrusted bytes.
pub(crate) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn bytes(&mut self, len: usize) -> Result<&'a [u8], Reason> {
        self.0.split_off(..len).ok_or(Reason::Malformed)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Reason> {
        self.bytes(N)?.try_into().map_err(|_| Reason::Malformed)
    }

    fn u32(&mut self) -> Result<u32, Reason> {
        self.array().map(u32::from_be_bytes)
    }

    fn u64(&mut self) -> Result<u64, Reason> {
        self.array().map(u64::from_be_bytes)
    }

    fn version(&mut self) -> Result<(), Reason> {
        if self.array()? == [VERSION] { Ok(()) } else { Err(Reason::Version) }
    }

    fn stream(&mut self) -> Result<StreamId, Reason> {
        let (stream, rest) = StreamId::decode(self.0).ok_or(Reason::Malformed)?;
        self.0 = rest;
        Ok(stream)
    }

    fn end(self) -> Result<(), Reason> {
        if self.0.is_empty() { Ok(()) } else { Err(Reason::Malformed) }
    }
}

/// Appends fields to a buffer that the caller has sized for them.
pub(crate) struct Writer<'a> {
    buffer: &'a mut [u8],
    len: usize,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(buffer: &'a mut [u8]) -> Self {
        Self { buffer, len: 0 }
    }

    fn put(&mut self, bytes: &[u8]) -> &mut Self {
        self.buffer[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
        self
    }

    fn head(&mut self, kind: Type) -> &mut Self {
        self.put(DOMAIN).put(&[VERSION, kind as u8])
    }

    fn stream(&mut self, stream: &StreamId) -> &mut Self {
        self.put(stream.encode(&mut [0; _]))
    }

    /// Lets `fill` write at the end, and say how much it wrote.
    pub(crate) fn fill<E>(
        &mut self,
        fill: impl FnOnce(&mut [u8]) -> Result<usize, E>,
    ) -> Result<(), E> {
        self.len += fill(&mut self.buffer[self.len..])?;
        Ok(())
    }

    pub(crate) fn done(self) -> &'a [u8] {
        &self.buffer[..self.len]
    }
}

/// The first `N` bytes of the SHA-256 of `parts`.
pub(crate) fn short_hash<const N: usize>(parts: &[&[u8]]) -> [u8; N] {
    let digest = Kernel::current().hash(parts);
    core::array::from_fn(|i| digest[i])
}
