//! What a setup says beside its trees: the context of a `lomos_core::Setup`.

use lomos_goose::{Message, StreamId};

use super::RunId;
use crate::Reason;
use crate::codec::{Reader, Writer, short_hash};
use crate::time::RunTime;

/// A GOOSE frame with its sqNum taken out, against which retransmissions are short messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Baseline {
    pub(crate) hash: [u8; 32],
    pub(crate) sq_num: u64,
}

impl Baseline {
    pub(crate) fn of(message: &Message<'_>) -> Option<Self> {
        message
            .covered_but_sq_num()
            .map(|(parts, sq_num)| Self { hash: short_hash(&parts), sq_num })
    }

    /// The sqNum difference, if `later` is a retransmission of this frame.
    pub(crate) fn difference(&self, later: &Self) -> Option<u16> {
        later.sq_num.checked_sub(self.sq_num).filter(|_| later.hash == self.hash)?.try_into().ok()
    }
}

/// A secret that a setup reveals and the one before it commits to. It shows cheaply that a setup
/// is worth a signature check, so a flood of forgeries cannot starve an established stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket(pub(crate) [u8; 16]);

impl Ticket {
    /// The hash by which a setup commits to this ticket.
    pub(crate) fn stub(&self) -> [u8; 16] {
        short_hash(&[b"LoMoS ticket", &self.0])
    }
}

/// The fields of a setup's context, but for its algorithm and its stream.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SetupContext {
    pub(crate) run: RunId,
    /// It rises within the run.
    pub(crate) number: u64,
    pub(crate) created: RunTime,
    /// Microseconds since 1970, or 0. Evidence only.
    pub(crate) wall_time: u64,
    /// Microseconds.
    pub(crate) lifetime: u32,
    /// Microseconds.
    pub(crate) tick_len: u32,
    /// 1 to 16.
    pub(crate) tick_bits: u8,
    pub(crate) ticket: Ticket,
    /// The [stub](Ticket::stub) of the next setup's ticket.
    pub(crate) next_stub: [u8; 16],
    pub(crate) baseline: Option<Baseline>,
}

impl SetupContext {
    pub(crate) const MAX_LEN: usize = 1 + StreamId::MAX_ENCODED + 32 + 9 + 32 + 41;

    pub(crate) fn write<'o>(
        &self,
        algorithm: u8,
        stream: &StreamId,
        out: &'o mut [u8; Self::MAX_LEN],
    ) -> &'o [u8] {
        let mut writer = Writer::new(out);
        writer.put(&[algorithm]).stream(stream).put(&self.run);
        writer.put(
            [self.number, self.created.0, self.wall_time].map(u64::to_be_bytes).as_flattened(),
        );
        writer.put([self.lifetime, self.tick_len].map(u32::to_be_bytes).as_flattened());
        writer.put(&[self.tick_bits]).put(&self.ticket.0).put(&self.next_stub);
        match &self.baseline {
            Some(baseline) => {
                writer.put(&[1]).put(&baseline.hash).put(&baseline.sq_num.to_be_bytes())
            }
            None => writer.put(&[0]),
        };
        writer.done()
    }

    /// Returns the algorithm and the stream too.
    pub(crate) fn read(bytes: &[u8]) -> Result<(u8, StreamId, Self), Reason> {
        let mut reader = Reader::new(bytes);
        let algorithm = reader.u8()?;
        let stream = reader.stream()?;
        let context = Self {
            run: reader.array()?,
            number: reader.u64()?,
            created: RunTime(reader.u64()?),
            wall_time: reader.u64()?,
            lifetime: reader.u32()?,
            tick_len: reader.u32()?,
            tick_bits: reader.u8()?,
            ticket: Ticket(reader.array()?),
            next_stub: reader.array()?,
            baseline: match reader.array()? {
                [0] => None,
                [1] => Some(Baseline { hash: reader.array()?, sq_num: reader.u64()? }),
                _ => return Err(Reason::Malformed),
            },
        };
        reader.end()?;
        // A tick widens the freshness bound, so a signer may not choose it freely.
        if !(1..=16).contains(&context.tick_bits) || !(1..=1_000_000).contains(&context.tick_len) {
            return Err(Reason::Malformed);
        }
        Ok((algorithm, stream, context))
    }
}
