//! The little of GOOSE and SV APDUs that must be understood: names, counters and where they end.
//!
//! Lengths need not be minimal, as real devices' are not. What another parser might read as a
//! different name (long-form tags, constructed strings, indefinite lengths) is an error.

use core::ops::Range;

use crate::Error;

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

pub(crate) type Names<'a> = dyn FnMut(&[u8]) -> Result<(), Error> + 'a;

/// Reads the PDU at `at`, which must have the tag `tag`, and reports every name in it.
pub(crate) fn read(frame: &[u8], at: usize, tag: u8, names: &mut Names<'_>) -> Result<Pdu, Error> {
    let (found, contents) = element(frame, at..frame.len())?;
    if found != tag {
        return Err(Error::Encoding);
    }
    let mut pdu = Pdu { end: contents.end, ..Pdu::default() };
    if tag == GOOSE_PDU {
        named(frame, contents, names, |tag, value| match tag {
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
    children(frame, contents, |tag, sequence| match tag {
        0xA2 => children(frame, sequence, |_, asdu| {
            asdus += 1;
            named(frame, asdu, names, |tag, value| {
                if let (0x82, &[high, low]) = (tag, &frame[value]) {
                    let count = u16::from_be_bytes([high, low]);
                    pdu.smp_cnt.get_or_insert([count; 2])[1] = count;
                }
            })
        }),
        _ => Ok(()),
    })?;
    if asdus == 0 { Err(Error::Unnamed) } else { Ok(pdu) }
}

/// Walks a GOOSE PDU or an ASDU, which must have a name.
fn named(
    frame: &[u8],
    contents: Range<usize>,
    names: &mut Names<'_>,
    mut other: impl FnMut(u8, Range<usize>),
) -> Result<(), Error> {
    let mut has_name = false;
    children(frame, contents, |tag, value| {
        has_name |= tag == NAME;
        match tag {
            NAME => names(&frame[value])?,
            CONSTRUCTED_NAME => return Err(Error::Encoding),
            _ => other(tag, value),
        }
        Ok(())
    })?;
    if has_name { Ok(()) } else { Err(Error::Unnamed) }
}

fn children(
    frame: &[u8],
    mut within: Range<usize>,
    mut each: impl FnMut(u8, Range<usize>) -> Result<(), Error>,
) -> Result<(), Error> {
    while !within.is_empty() {
        let (tag, value) = element(frame, within.clone())?;
        within.start = value.end;
        each(tag, value)?;
    }
    Ok(())
}

/// The tag and value of the element that starts `within`. The value lies inside the frame.
fn element(frame: &[u8], within: Range<usize>) -> Result<(u8, Range<usize>), Error> {
    let bytes = frame.get(within.clone()).ok_or(Error::Truncated)?;
    let (&[tag, first], mut rest) = bytes.split_first_chunk().ok_or(Error::Truncated)?;
    // A long-form tag or an indefinite length could make a device see a name that is not seen here.
    if tag & 0x1F == 0x1F || first == 0x80 {
        return Err(Error::Encoding);
    }
    let mut len = usize::from(first);
    if first > 0x80 {
        let digits = rest.split_off(..len & 0x7F).ok_or(Error::Truncated)?;
        len = digits
            .iter()
            .fold(0, |len: usize, &digit| len.saturating_mul(256) | usize::from(digit));
    }
    if len > rest.len() {
        return Err(Error::Truncated);
    }
    let start = within.end - rest.len();
    Ok((tag, start..start + len))
}

/// The unsigned value of 1 to 8 bytes.
pub(crate) fn number(bytes: &[u8]) -> Option<u64> {
    (1..=8)
        .contains(&bytes.len())
        .then(|| bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}
