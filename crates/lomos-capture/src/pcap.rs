//! The pcap format and its dialects.

use std::cmp::Reverse;

use crate::order::Order;
use crate::record::{Block, Layout, LinkType, Packet, Record, Role, Shape};
use crate::source::Source;
use crate::{Error, MAX_FRAME};

pub(crate) const HEADER_LEN: usize = 24;
pub(crate) const NANOSECOND_MAGIC: u32 = 0xa1b2_3c4d;
const FCS_DECLARED: u32 = 1 << 26;

pub(crate) struct Pcap {
    order: Order,
    /// Nanoseconds in a unit of the timestamp's fraction.
    unit: u64,
    /// The record header lengths that go with this magic number, the usual one first.
    dialects: &'static [usize],
    /// The length of a record header, known once the first records have been seen.
    record_header: Option<usize>,
    /// The link type field, known once the file header has been read.
    link: Option<u32>,
}

impl Pcap {
    pub fn for_magic(head: &[u8; 4]) -> Option<Self> {
        Order::BOTH.into_iter().find_map(|order| {
            let (unit, dialects): (_, &[usize]) = match order.u32(head, 0) {
                // Nokia and Red Hat 6.1 lengthened the record header and kept the magic number.
                0xa1b2_c3d4 => (1000, &[16, 20, 24]),
                // So did SuSE 6.3 with Kuznetzov's "modified" format.
                0xa1b2_cd34 => (1000, &[24, 28]),
                NANOSECOND_MAGIC => (1, &[16]),
                _ => return None,
            };
            Some(Self { order, unit, dialects, record_header: None, link: None })
        })
    }

    #[inline]
    pub fn next<'a>(&mut self, source: &'a mut Source<'_>) -> Result<Record<'a>, Error> {
        let Some(link) = self.link else { return self.header(source) };
        let start = match self.record_header {
            Some(len) => len,
            None => *self.record_header.insert(self.dialect(source)?),
        };
        let head = source.need(start)?;
        let [seconds, fraction, captured, original] = self.fields(head);
        if captured as usize > MAX_FRAME {
            let cause = format!("it claims {captured} bytes, and the limit is {MAX_FRAME}");
            return Err(source.damaged(cause));
        }
        let shape = Shape {
            layout: Layout::Pcap,
            order: self.order,
            section: 1,
            interface: 0,
            link_type: LinkType(link as u16),
            time: u64::from(seconds) * 1_000_000_000 + u64::from(fraction) * self.unit,
            start,
            captured: captured as usize,
            original: original as usize,
            fcs: if link & FCS_DECLARED == 0 { 0 } else { (link >> 28) as usize * 2 },
        };
        source.need(start + shape.captured)?;
        source.frames += 1;
        let number = source.frames;
        Ok(Record::Packet(Packet {
            raw: source.take(start + shape.captured).into(),
            number,
            shape,
        }))
    }

    fn header<'a>(&mut self, source: &'a mut Source<'_>) -> Result<Record<'a>, Error> {
        let header = source.need(HEADER_LEN)?;
        let version = self.order.u16(header, 4);
        let link = self.order.u32(header, 20);
        if version != 2 {
            return Err(source.damaged(format!("pcap version {version} is unknown")));
        }
        self.link = Some(link);
        let raw = source.take(HEADER_LEN);
        Ok(Record::Other(Block { raw, role: Role::PcapHeader, order: self.order }))
    }

    #[inline]
    fn fields(&self, head: &[u8]) -> [u32; 4] {
        [0, 4, 8, 12].map(|at| self.order.u32(head, at))
    }

    /// The record header length under which the first records make most sense. A tie goes to the
    /// usual one, unless a file of one record fits another exactly.
    fn dialect(&self, source: &mut Source<'_>) -> Result<usize, Error> {
        let first = (self.order.u32(source.need(16)?, 8) as usize).min(MAX_FRAME);
        let wanted = first + 2 * 28;
        let sample = source.peek(wanted)?;
        let score = |header: usize| {
            let mut at = 0;
            let mut records = 0;
            while let Some(head) = sample.get(at..at + 16).filter(|_| records < 8) {
                let [_, fraction, captured, original] = self.fields(head);
                let sensible = u64::from(fraction) * self.unit < 1_000_000_000
                    && (1..=original).contains(&captured)
                    && original as usize <= MAX_FRAME;
                if !sensible {
                    break;
                }
                at += header + captured as usize;
                records += 1;
            }
            // What follows a single record is nothing, or the time of a second one that was cut off.
            let time = |at: usize| sample.get(at..at + 4).map(|bytes| self.order.u32(bytes, 0));
            let is_near = time(0).zip(time(at)).is_some_and(|(a, b)| a.abs_diff(b) < 86_400);
            (records, records == 1 && (at == sample.len() && at < wanted || is_near))
        };
        let best = self.dialects.iter().copied().min_by_key(|&header| Reverse(score(header)));
        Ok(best.unwrap_or(16))
    }
}
