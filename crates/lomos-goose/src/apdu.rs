//! The little of GOOSE and SV APDUs that must be understood: names, counters and where they end.
//!
//! Lengths need not be minimal, as real devices' are not. What another parser might read as a
//! different name (long-form tags, constructed strings, indefinite lengths) is an error.

use core::ops::Range;

use crate::Flaw;
use crate::flaw::{Cause, Parent};

pub(crate) const GOOSE_PDU: u8 = 0x61;
pub(crate) const SV_PDU: u8 = 0x60;
const NAME: u8 = 0x80;
const CONSTRUCTED_NAME: u8 = 0xA0;

/// What a PDU says beside its names. Ranges are offsets in the frame.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pdu {
    pub(crate) end: usize,
    pub(crate) st_num: Option<Range<usize>>,
    pub(crate) sq_num: Option<Range<usize>>,
    pub(crate) time_allowed_to_live: Option<Range<usize>>,
    pub(crate) all_data: Option<Range<usize>>,
    /// The smpCnt of the first ASDU that has one, and of the last.
    pub(crate) smp_cnt: Option<[u16; 2]>,
    /// Whether it has a simulation field, and all that it has are true.
    pub(crate) simulation: Option<bool>,
}

/// Takes a name, unless that is too long.
pub(crate) type Names<'a> = dyn FnMut(&[u8]) -> Result<(), Cause> + 'a;

/// Reads the PDU at `at`, which must have the tag `tag`, and reports every name in it.
pub(crate) fn read(frame: &[u8], at: usize, tag: u8, names: &mut Names<'_>) -> Result<Pdu, Flaw> {
    let (found, contents) = element(frame, at..frame.len(), Parent::Frame)?;
    if found != tag {
        return Err(Cause::OtherPdu(found).at(at));
    }
    read_contents(frame, contents, tag, names)
}

/// The contents of the element at `at` by its own length, which may go past the frame.
pub(crate) fn stated_contents(frame: &[u8], at: usize) -> Option<(u8, Range<usize>)> {
    header(frame, at..frame.len(), Parent::Frame).ok()
}

/// As [`read`], for what is inside the PDU's tag and length.
pub(crate) fn read_contents(
    frame: &[u8],
    contents: Range<usize>,
    tag: u8,
    names: &mut Names<'_>,
) -> Result<Pdu, Flaw> {
    let start = contents.start;
    let mut pdu = Pdu { end: contents.end, ..Pdu::default() };
    if tag == GOOSE_PDU {
        named(frame, contents, Parent::GoosePdu, names, |tag, value| match tag {
            0x81 => _ = pdu.time_allowed_to_live.get_or_insert(value),
            0x85 => _ = pdu.st_num.get_or_insert(value),
            0x86 => _ = pdu.sq_num.get_or_insert(value),
            0x87 => *pdu.simulation.get_or_insert(true) &= matches!(frame[value], [1..=0xFF]),
            0xAB => _ = pdu.all_data.get_or_insert(value),
            _ => {}
        })?;
        return Ok(pdu);
    }
    let mut asdus = 0;
    children(frame, contents, Parent::SavPdu, |tag, sequence| match tag {
        0xA2 => children(frame, sequence, Parent::SeqAsdu, |_, asdu| {
            asdus += 1;
            named(frame, asdu, Parent::Asdu, names, |tag, value| {
                if let (0x82, &[high, low]) = (tag, &frame[value]) {
                    let count = u16::from_be_bytes([high, low]);
                    pdu.smp_cnt.get_or_insert([count; 2])[1] = count;
                }
            })
        }),
        _ => Ok(()),
    })?;
    if asdus == 0 { Err(Cause::NoAsdu.at(start)) } else { Ok(pdu) }
}

/// Walks a GOOSE PDU or an ASDU, which must have a name.
fn named(
    frame: &[u8],
    contents: Range<usize>,
    parent: Parent,
    names: &mut Names<'_>,
    mut other: impl FnMut(u8, Range<usize>),
) -> Result<(), Flaw> {
    let start = contents.start;
    let mut has_name = false;
    children(frame, contents, parent, |tag, value| {
        has_name |= tag == NAME;
        match tag {
            NAME => names(&frame[value.clone()]).map_err(|cause| cause.at(value.start))?,
            CONSTRUCTED_NAME => return Err(Cause::ConstructedName(parent).at(value.start)),
            _ => other(tag, value),
        }
        Ok(())
    })?;
    if has_name { Ok(()) } else { Err(Cause::NoName(parent).at(start)) }
}

fn children(
    frame: &[u8],
    mut within: Range<usize>,
    parent: Parent,
    mut each: impl FnMut(u8, Range<usize>) -> Result<(), Flaw>,
) -> Result<(), Flaw> {
    while !within.is_empty() {
        let (tag, value) = element(frame, within.clone(), parent)?;
        within.start = value.end;
        each(tag, value)?;
    }
    Ok(())
}

/// The tag and value of the element that starts `within`. The value lies inside the frame.
fn element(frame: &[u8], within: Range<usize>, parent: Parent) -> Result<(u8, Range<usize>), Flaw> {
    let (tag, value) = header(frame, within.clone(), parent)?;
    if value.end > within.end {
        return Err(Cause::Overrun(parent, tag).at(within.start));
    }
    Ok((tag, value))
}

/// The tag of the element that starts `within`, and where its length says that its value is.
#[inline(always)]
fn header(frame: &[u8], within: Range<usize>, parent: Parent) -> Result<(u8, Range<usize>), Flaw> {
    let at = within.start;
    let missing = Cause::MissingElement(parent).at(at);
    let bytes = frame.get(within.clone()).ok_or(missing)?;
    let (&[tag, first], mut rest) = bytes.split_first_chunk().ok_or(missing)?;
    // A long-form tag or an indefinite length could make a device see a name that is not seen here.
    if tag & 0x1F == 0x1F {
        return Err(Cause::LongTag(parent).at(at));
    }
    if first == 0x80 {
        return Err(Cause::IndefiniteLength(parent, tag).at(at));
    }
    let mut len = usize::from(first);
    if first > 0x80 {
        let digits = rest.split_off(..len & 0x7F).ok_or(Cause::Overrun(parent, tag).at(at))?;
        len = digits
            .iter()
            .fold(0, |len: usize, &digit| len.saturating_mul(256) | usize::from(digit));
    }
    let start = within.end - rest.len();
    Ok((tag, start..start.saturating_add(len)))
}

/// The unsigned value of 1 to 8 bytes.
pub(crate) fn number(bytes: &[u8]) -> Option<u64> {
    (1..=8)
        .contains(&bytes.len())
        .then(|| bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}
