//! The session layer of IEC 61850-90-5, which carries R-GOOSE and R-SV.
//!
//! ```text
//! header | payload length (4) | elements | padding, if any | MAC, if any
//! ```
//!
//! Programs disagree on what the length fields count, so the version and the BER lengths say where
//! things are. Nothing after the elements may leave a sender more free bytes than a MAC has.

use core::ops::Range;

use crate::apdu::{self, GOOSE_PDU, Pdu, SV_PDU};
use crate::flaw::Cause;
use crate::routed::Streams;
use crate::{Flaw, Kind, be16};

const GOOSE_ELEMENT: u8 = 0x81;
const SV_ELEMENT: u8 = 0x82;
const TUNNELLED_ELEMENT: u8 = 0x83;
const MANAGEMENT_ELEMENT: u8 = 0x84;
/// Payload type, simulation, APPID and APDU length.
const ELEMENT_HEADER: usize = 6;
const PADDING: u8 = 0xAF;
const MAC: u8 = 0x85;
/// Tag, length and an HMAC-SHA-256.
const LONGEST_MAC: usize = 34;
/// GMAC of 64 and 128 bits, and HMAC-SHA-256 of 80, 128 and 256.
const BARE_MAC_LENGTHS: [usize; 4] = [8, 10, 16, 32];
/// openPDC counts the savPdu's own tag and length twice.
const MAX_OVERSTATEMENT: usize = 8;

/// Whether a UDP payload starts as a session does.
pub(crate) fn starts(payload: &[u8]) -> bool {
    matches!(payload, [0x01, 0x40, 0xA0..=0xA3, _, 0x80, ..])
}

struct Header {
    /// Where the elements start.
    payload: usize,
    /// Where the payload length says that they end.
    stated_end: usize,
    /// Whether it has a cipher or an IV. A session that only has a GMAC has an IV too.
    may_be_encrypted: bool,
}

impl Header {
    fn read(frame: &[u8], at: usize) -> Result<Self, Flaw> {
        let short = Cause::ShortSession.at(at);
        let byte = |offset| frame.get(at + offset).copied().ok_or(short);
        let (len, may_be_encrypted) = match be16(frame, at + 14).ok_or(short)? {
            1 => (28, byte(22)? != 0),
            // After the key's times and id, version 2 has an IV with its length.
            2 => (27 + usize::from(byte(26)?), byte(26)? != 0),
            _ => return Err(Cause::SessionVersion.at(at + 14)),
        };
        let stated = frame.get(at + len..).and_then(<[u8]>::first_chunk).ok_or(short)?;
        let payload = at + len + 4;
        let stated_end = payload.saturating_add(u32::from_be_bytes(*stated) as usize);
        Ok(Self { payload, stated_end, may_be_encrypted })
    }
}

/// What an unreadable payload is a stream of, if the header says that it may be encrypted.
pub(crate) fn encrypted_kind(frame: &[u8], at: usize) -> Option<Result<Kind, Flaw>> {
    let payload = frame.get(at..).filter(|payload| starts(payload))?;
    let header = Header::read(frame, at).ok()?;
    // No cipher makes a whole element by chance. A device would act on it, whatever follows.
    if Element::read(frame, header.payload, &mut |_, _, _| Ok(())).is_ok() {
        return None;
    }
    let holds_an_element = frame.len() > header.payload + ELEMENT_HEADER;
    (header.may_be_encrypted && holds_an_element).then(|| match payload[2] {
        0xA1 => Ok(Kind::RoutedGoose),
        0xA2 => Ok(Kind::RoutedSv),
        0xA0 => Err(Cause::Tunnelled.at(at + 2)),
        _ => Err(Cause::Management.at(at + 2)),
    })
}

/// Reads the session from `at` to the end of `frame`. Returns its first PDU, and whether all that
/// it holds is marked as simulated.
pub(crate) fn read(
    frame: &[u8],
    at: usize,
    streams: &mut Streams<'_>,
) -> Result<(Pdu, bool), Flaw> {
    let header = Header::read(frame, at)?;
    let mut last = Element::read(frame, header.payload, streams)?;
    let first = last.pdu.clone();
    let mut all_simulated = last.is_simulated;
    while !is_tagged_mac(&frame[last.pdu.end..]) {
        // A bare MAC can start with any byte. What reads as an element counts as one, since a
        // device that goes by the bytes alone would act on it.
        match Element::read(frame, last.pdu.end, streams) {
            Ok(next) => last = next,
            Err(flaw) => {
                check_trailer(frame, &header, &last, flaw)?;
                break;
            }
        }
        all_simulated &= last.is_simulated;
    }
    Ok((first, all_simulated))
}

/// A GOOSE or SV PDU with its header.
struct Element {
    pdu: Pdu,
    /// Where the APDU length says that it ends.
    stated_end: usize,
    /// Whether its PDU may be an overstated savPdu, with nothing but a tagged MAC after the element.
    may_be_overstated: bool,
    is_simulated: bool,
}

impl Element {
    fn read(frame: &[u8], at: usize, streams: &mut Streams<'_>) -> Result<Self, Flaw> {
        let short = Cause::ShortSession.at(at);
        let (kind, tag) = match *frame.get(at).ok_or(short)? {
            GOOSE_ELEMENT => (Kind::RoutedGoose, GOOSE_PDU),
            SV_ELEMENT => (Kind::RoutedSv, SV_PDU),
            TUNNELLED_ELEMENT => return Err(Cause::Tunnelled.at(at)),
            MANAGEMENT_ELEMENT => return Err(Cause::Management.at(at)),
            other => return Err(Cause::PayloadType(other).at(at)),
        };
        let &[_, simulated, a, b, c, d] = frame[at..].first_chunk().ok_or(short)?;
        let appid = u16::from_be_bytes([a, b]);
        let start = at + ELEMENT_HEADER;
        let stated_end = start + usize::from(u16::from_be_bytes([c, d]));
        let names = &mut |name: &[u8]| streams(kind, appid, name);
        // A receiver that trusts the stated length must not land on something unseen here.
        let as_written = apdu::read(frame, start, tag, names).and_then(|pdu| {
            let is_near = stated_end.abs_diff(pdu.end) <= ELEMENT_HEADER;
            if is_near { Ok(pdu) } else { Err(Cause::ApduLength.at(at + 4)) }
        });
        let overstated = overstated_sav_pdu(frame, start, stated_end).filter(|_| tag == SV_PDU);
        let may_be_overstated = overstated.is_some();
        let pdu = match as_written {
            Ok(pdu) => pdu,
            Err(flaw) => apdu::read_contents(frame, overstated.ok_or(flaw)?, tag, names)?,
        };
        let is_simulated = simulated != 0 && (tag == SV_PDU || pdu.simulation == Some(true));
        Ok(Self { pdu, stated_end, may_be_overstated, is_simulated })
    }
}

/// The contents of the savPdu at `at`, if its length goes a little past `end`, where its element ends.
fn overstated_sav_pdu(frame: &[u8], at: usize, end: usize) -> Option<Range<usize>> {
    let (tag, stated) = apdu::stated_contents(frame, at)?;
    let is_overstated = (1..=MAX_OVERSTATEMENT).contains(&stated.end.checked_sub(end)?);
    // A device that believes the length reads on. After a MAC's tag and length, too few bytes are
    // left for an ASDU with a name.
    let is_last = is_tagged_mac(frame.get(end..)?);
    (tag == SV_PDU && stated.start <= end && is_overstated && is_last).then_some(stated.start..end)
}

/// Nothing, or a MAC with its tag. Anything longer could hide another message.
fn is_tagged_mac(bytes: &[u8]) -> bool {
    matches!(bytes, [] | [MAC, ..]) && bytes.len() <= LONGEST_MAC
}

/// Checks that padding, a bare MAC or both follow `last`. `as_element` is why that is no element.
fn check_trailer(
    frame: &[u8],
    header: &Header,
    last: &Element,
    as_element: Flaw,
) -> Result<(), Flaw> {
    let at = last.pdu.end;
    // No tag stops a device at a bare MAC, so both lengths must keep it from reading an element there.
    let is_bare_mac = |from: usize| {
        BARE_MAC_LENGTHS.contains(&(frame.len() - from))
            && header.stated_end <= from
            && last.stated_end >= at
            && !starts_as_element(&frame[from..])
    };
    let is_tag = |byte: &u8| matches!(*byte, GOOSE_PDU | SV_PDU | GOOSE_ELEMENT | SV_ELEMENT);
    match frame[at..] {
        // The start of its MAC has passed for a last field of the savPdu.
        _ if last.may_be_overstated => Ok(()),
        _ if is_bare_mac(at) => Ok(()),
        [PADDING, len, ref rest @ ..] => {
            // A device that is led into the padding must find neither an element nor a PDU there.
            let (padding, mac) = (rest.split_at_checked(len.into()))
                .filter(|(padding, _)| !padding.iter().any(is_tag))
                .filter(|_| !is_tag(&len))
                .ok_or(Cause::Padding.at(at))?;
            let mac_at = at + 2 + padding.len();
            let is_mac = is_tagged_mac(mac) || is_bare_mac(mac_at);
            if is_mac { Ok(()) } else { Err(Cause::Trailer.at(mac_at)) }
        }
        [GOOSE_ELEMENT..=MANAGEMENT_ELEMENT, ..] => Err(as_element),
        _ => Err(Cause::Trailer.at(at)),
    }
}

/// Whether a MAC starts as a short element does, which a laxer parser than this one might read.
/// One in 50 million does by chance.
fn starts_as_element(mac: &[u8]) -> bool {
    let &[payload_type, _, _, _, 0, len, tag, ..] = mac else { return false };
    matches!((payload_type, tag), (GOOSE_ELEMENT, GOOSE_PDU) | (SV_ELEMENT, SV_PDU))
        && usize::from(len) <= LONGEST_MAC + ELEMENT_HEADER
}
