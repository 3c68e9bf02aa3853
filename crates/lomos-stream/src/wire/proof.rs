//! A frame's proof with its header, inline or detached.

use lomos_goose::{Frame, Message, StreamId};

use super::fragment::peek_fragment;
use super::{Format, Type};
use crate::codec::{Reader, Writer};
use crate::construction::{Form, Stamp};
use crate::{KeyId, Reason};

/// Form, key, run and setup number, which the stamp follows.
const CLAIM_LEN: usize = 1 + 24;
/// The most that an extension's contents have before the tree's proof. They start with the version.
pub(crate) const MAX_INLINE_HEADER: usize = 1 + CLAIM_LEN + Stamp::MAX_LEN;

/// What the header of a proof says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claim {
    /// The signer's key.
    pub key: KeyId,
    /// The random name of the signer's run.
    pub run: [u8; 8],
    /// The number of the setup within that run.
    pub setup: u64,
    /// What the proof signs.
    pub form: Form,
    /// Whether the proof travels in a record of its own.
    pub detached: bool,
}

impl Claim {
    /// Reads, without any check, the proof in a message or in a record, and the stream that it
    /// is for. Of a fragmented proof, the first fragment counts.
    pub fn peek(frame: &Frame<'_>) -> Option<(StreamId, Self)> {
        let record = match frame {
            Frame::Message(message) => {
                return Some((*message.stream(), Proof::inline(message)?.ok()?.claim));
            }
            Frame::Record(record) => record.payload(),
            _ => return None,
        };
        let start = peek_fragment(record).map_or(Some(record), |(_, first)| first)?;
        let detached = DetachedProof::read(start).ok()?;
        Some((detached.stream, detached.proof.claim))
    }
}

/// A proof as it came. Nothing in it has been checked.
#[derive(Clone, Copy)]
pub(crate) struct Proof<'a> {
    pub(crate) claim: Claim,
    pub(crate) stamp: Stamp,
    /// The tree's proof.
    pub(crate) bytes: &'a [u8],
}

impl<'a> Proof<'a> {
    /// The proof in a message's extension, or `None` if the message has no extension.
    pub(crate) fn inline(message: &Message<'a>) -> Option<Result<Self, Reason>> {
        let mut reader = Reader::new(message.extension()?);
        Some(reader.u8().and_then(Format::of).and_then(|format| Self::read(format, reader, false)))
    }

    fn read(format: Format, mut reader: Reader<'a>, detached: bool) -> Result<Self, Reason> {
        let form = Form::from_code(format, reader.u8()?).ok_or(format.unknown_code())?;
        // A detached proof is checked before its frame has come, and only a digest can be.
        if detached && !form.signs_a_digest() {
            return Err(Reason::Malformed);
        }
        let key = KeyId(reader.array()?);
        let run = reader.array()?;
        let setup = reader.u64()?;
        let stamp = Stamp::read(form, &mut reader)?;
        let claim = Claim { key, run, setup, form, detached };
        Ok(Self { claim, stamp, bytes: reader.rest() })
    }

    /// The length of all that comes before the tree's proof in an extension.
    pub(crate) fn inline_header_len(form: Form) -> usize {
        1 + CLAIM_LEN + form.stamp_len()
    }

    /// Writes all that comes before the tree's proof in an extension.
    pub(crate) fn write_inline_header(claim: &Claim, stamp: Stamp, writer: &mut Writer<'_>) {
        writer.put(&[claim.form.format() as u8]);
        write_header(claim, stamp, writer);
    }
}

fn write_header(claim: &Claim, stamp: Stamp, writer: &mut Writer<'_>) {
    writer.put(&[claim.form as u8]).put(&claim.key.0);
    writer.put(&claim.run).put(&claim.setup.to_be_bytes());
    stamp.write(writer);
}

/// A proof in a record of its own.
pub(crate) struct DetachedProof<'a> {
    pub(crate) stream: StreamId,
    pub(crate) frame_hash: [u8; 32],
    pub(crate) proof: Proof<'a>,
}

impl<'a> DetachedProof<'a> {
    /// Reads a whole record. One of another type is malformed.
    pub(crate) fn read(record: &'a [u8]) -> Result<Self, Reason> {
        let (Type::Proof, format, mut reader) = Type::read(record)? else {
            return Err(Reason::Malformed);
        };
        Ok(Self {
            stream: reader.stream()?,
            frame_hash: reader.array()?,
            proof: Proof::read(format, reader, true)?,
        })
    }

    /// The length of all that comes before the tree's proof.
    pub(crate) fn header_len(stream: &StreamId, form: Form) -> usize {
        Type::HEADER_LEN + stream.encode(&mut [0; _]).len() + 32 + CLAIM_LEN + form.stamp_len()
    }

    /// Writes all that comes before the tree's proof.
    pub(crate) fn write_header(
        stream: &StreamId,
        frame_hash: &[u8; 32],
        claim: &Claim,
        stamp: Stamp,
        writer: &mut Writer<'_>,
    ) {
        Type::Proof.write(claim.form.format(), writer);
        writer.stream(stream).put(frame_hash);
        write_header(claim, stamp, writer);
    }
}
