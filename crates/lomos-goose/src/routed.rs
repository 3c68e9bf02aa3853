//! UDP payloads: the IEC 61850-90-5 session layer and IEEE C37.118.2 frames.
//!
//! A datagram must be readable from start to end, so that no message can hide behind another.

use crate::apdu::{self, GOOSE_PDU, Pdu, SV_PDU};
use crate::checksum::crc_ccitt;
use crate::{Error, Kind, be16};

const SYNC: u8 = 0xAA;
const SHORTEST_PHASOR_FRAME: usize = 16;
const SIGNATURE: u8 = 0x85;
/// Tag, length and an HMAC-SHA-256.
const LONGEST_SIGNATURE: usize = 34;

pub(crate) type Streams<'a> = dyn FnMut(Kind, u16, &[u8]) -> Result<(), Error> + 'a;

/// Whether a payload on any port is one of these protocols beyond reasonable chance.
pub(crate) fn is_recognised(payload: &[u8]) -> bool {
    match payload {
        [0x01, 0x40, 0xA0..=0xA3, _, 0x80, ..] => true,
        [SYNC, ..] => phasor_frame(payload).is_some_and(|frame| crc_ccitt(frame) == 0),
        _ => false,
    }
}

/// Reads the payload from `at` to the end of `frame`. Returns its first PDU, and whether all that
/// it holds is marked as simulated.
pub(crate) fn read(
    frame: &[u8],
    at: usize,
    streams: &mut Streams<'_>,
) -> Result<(Pdu, bool), Error> {
    let mut rest = frame.get(at..).ok_or(Error::Truncated)?;
    if rest.first() != Some(&SYNC) {
        return session(frame, at, streams);
    }
    while !rest.is_empty() {
        let phasors = phasor_frame(rest).ok_or(Error::Datagram)?;
        streams(Kind::Synchrophasor, be16(phasors, 4).ok_or(Error::Datagram)?, &[])?;
        rest = &rest[phasors.len()..];
    }
    Ok((Pdu::default(), false))
}

fn phasor_frame(bytes: &[u8]) -> Option<&[u8]> {
    let size = usize::from(be16(bytes, 2)?);
    bytes.get(..size).filter(|_| bytes[0] == SYNC && size >= SHORTEST_PHASOR_FRAME)
}

/// Programs disagree on what the session's length fields count, so the version and the BER
/// lengths say where things are.
fn session(frame: &[u8], at: usize, streams: &mut Streams<'_>) -> Result<(Pdu, bool), Error> {
    let header = match frame[at..] {
        [0x01, 0x40, 0xA0..=0xA3, _, 0x80, ..] => match be16(frame, at + 14) {
            Some(1) => 28,
            // After the key's times and id, version 2 has an IV with its length.
            Some(2) => 27 + usize::from(*frame.get(at + 26).ok_or(Error::Truncated)?),
            _ => return Err(Error::Datagram),
        },
        _ => return Err(Error::Datagram),
    };
    let mut at = at + header + 4;
    let mut first = None;
    let mut all_simulated = true;
    loop {
        let rest = frame.get(at..).ok_or(Error::Truncated)?;
        let (kind, tag) = match rest {
            [0x81, ..] => (Kind::RoutedGoose, GOOSE_PDU),
            [0x82, ..] => (Kind::RoutedSv, SV_PDU),
            // A tail that is longer than any signature could hide another message.
            [] | [SIGNATURE, ..] if rest.len() <= LONGEST_SIGNATURE => break,
            _ => return Err(Error::Datagram),
        };
        let &[_, simulated, a, b, c, d] = rest.first_chunk().ok_or(Error::Truncated)?;
        let appid = u16::from_be_bytes([a, b]);
        let stated = u16::from_be_bytes([c, d]);
        let pdu = apdu::read(frame, at + 6, tag, &mut |name| streams(kind, appid, name))?;
        // A receiver that trusts the stated length must not land on something unseen here.
        if usize::from(stated).abs_diff(pdu.end - (at + 6)) > 6 {
            return Err(Error::Datagram);
        }
        all_simulated &= simulated != 0 && (tag == SV_PDU || pdu.simulation == Some(true));
        at = pdu.end;
        first.get_or_insert(pdu);
    }
    Ok((first.ok_or(Error::Datagram)?, all_simulated))
}
