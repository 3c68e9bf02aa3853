//! A frame's proof with its header, inline or detached, and the messages that proofs sign.

use lomos_goose::{Frame, Message, StreamId};

use super::{Reader, Type, VERSION, Writer};
use crate::{KeyId, Reason};

/// Version, form, key, run, setup number, time and position.
pub(crate) const MAX_INLINE_HEADER: usize = 2 + 24 + 8;

/// What a proof signs, and with which tree.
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

impl Form {
    /// A stable word for reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::TriLeafShort => "tri-leaf",
            Self::TriLeafDigest => "tri-leaf-digest",
            Self::Winternitz => "winternitz",
        }
    }
}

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
        let start = super::peek_fragment(record).map_or(Some(record), |(_, first)| first)?;
        let (Type::Proof, reader) = Type::of(start).ok()? else { return None };
        let detached = DetachedProof::read(reader).ok()?;
        Some((detached.stream, detached.proof.claim))
    }
}

/// A place in a run's trees. A frame moves the mark from one to a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub(crate) setup: u64,
    pub(crate) offset: u32,
    pub(crate) slot: u32,
}

/// When, within its setup's life, a frame was signed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stamp {
    Tick(u16),
    /// Microseconds, and the signer's place in the tree that this proof is not from.
    Exact {
        elapsed: u32,
        other_tree: u32,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Proof<'a> {
    pub(crate) claim: Claim,
    pub(crate) stamp: Stamp,
    pub(crate) bytes: &'a [u8],
}

impl<'a> Proof<'a> {
    pub(crate) fn inline(message: &Message<'a>) -> Option<Result<Self, Reason>> {
        let mut reader = Reader(message.extension()?);
        Some(reader.version().and_then(|()| Self::read(reader, false)))
    }

    fn read(mut reader: Reader<'a>, detached: bool) -> Result<Self, Reason> {
        let form = match reader.array()? {
            [1] if !detached => Form::TriLeafShort,
            [2] => Form::TriLeafDigest,
            [3] => Form::Winternitz,
            _ => return Err(Reason::Malformed),
        };
        let (key, run) = (KeyId(reader.array()?), reader.array()?);
        let claim = Claim { key, run, setup: reader.u64()?, form, detached };
        let stamp = match form {
            Form::TriLeafShort => Stamp::Tick(u16::from_be_bytes(reader.array()?)),
            _ => Stamp::Exact { elapsed: reader.u32()?, other_tree: reader.u32()? },
        };
        Ok(Self { claim, stamp, bytes: reader.0 })
    }

    /// Writes all that comes before the tree's proof. `frame` is for a detached proof only.
    pub(crate) fn write_header(
        claim: &Claim,
        stamp: Stamp,
        frame: (&StreamId, &[u8; 32]),
        writer: &mut Writer<'_>,
    ) {
        match claim.detached {
            true => writer.head(Type::Proof).stream(frame.0).put(frame.1),
            false => writer.put(&[VERSION]),
        };
        writer
            .put(&[claim.form as u8])
            .put(&claim.key.0)
            .put(&claim.run)
            .put(&claim.setup.to_be_bytes());
        match stamp {
            Stamp::Tick(tick) => writer.put(&tick.to_be_bytes()),
            Stamp::Exact { elapsed, other_tree } => {
                writer.put(&elapsed.to_be_bytes()).put(&other_tree.to_be_bytes())
            }
        };
    }
}

pub(crate) struct DetachedProof<'a> {
    pub(crate) stream: StreamId,
    pub(crate) frame_hash: [u8; 32],
    pub(crate) proof: Proof<'a>,
}

impl<'a> DetachedProof<'a> {
    pub(crate) fn read(mut reader: Reader<'a>) -> Result<Self, Reason> {
        Ok(Self {
            stream: reader.stream()?,
            frame_hash: reader.array()?,
            proof: Proof::read(reader, true)?,
        })
    }
}

/// What a digest proof signs. It is too long for a Tri-leaf tree to take as a short message.
pub(crate) fn digest_message(frame_hash: &[u8; 32], elapsed: u32, at: Position) -> [u8; 44] {
    let mut message = [0; 44];
    message[..32].copy_from_slice(frame_hash);
    message[32..]
        .copy_from_slice([elapsed, at.offset, at.slot].map(u32::to_be_bytes).as_flattened());
    message
}

/// The bits of `tick ‖ difference`, the latter without leading zeros, and how many they are.
/// Returns `None` if the tick does not fit `tick_bits`, which is 1 to 16.
pub(crate) fn short_message(tick: u16, tick_bits: u8, difference: u16) -> Option<([u8; 4], usize)> {
    let difference_bits = u16::BITS - difference.leading_zeros();
    let len = u32::from(tick_bits) + difference_bits;
    let value = u32::from(tick) << difference_bits | u32::from(difference);
    (u32::from(tick) >> tick_bits == 0).then(|| ((value << (32 - len)).to_be_bytes(), len as usize))
}
