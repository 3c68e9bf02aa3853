//! UDP payloads: the IEC 61850-90-5 session layer and IEEE C37.118.2 frames.
//!
//! A datagram must be readable from start to end, so that no message can hide behind another.

use crate::apdu::Pdu;
use crate::checksum::crc_ccitt;
use crate::flaw::Cause;
use crate::{Flaw, Kind, be16, session};

const SYNC: u8 = 0xAA;
const SHORTEST_PHASOR_FRAME: usize = 16;

/// Takes a stream's kind, APPID and name, unless the name is too long.
pub(crate) type Streams<'a> = dyn FnMut(Kind, u16, &[u8]) -> Result<(), Cause> + 'a;

/// Whether a payload on any port is one of these protocols beyond reasonable chance.
pub(crate) fn is_recognised(payload: &[u8]) -> bool {
    session::starts(payload) || phasor_frame(payload).is_some_and(|frame| crc_ccitt(frame) == 0)
}

/// Reads the payload from `at` to the end of `frame`. Returns its first PDU, and whether all that
/// it holds is marked as simulated.
pub(crate) fn read(
    frame: &[u8],
    mut at: usize,
    streams: &mut Streams<'_>,
) -> Result<(Pdu, bool), Flaw> {
    match frame.get(at..) {
        Some(payload) if session::starts(payload) => return session::read(frame, at, streams),
        Some([SYNC, ..]) => {}
        _ => return Err(Cause::UnknownProtocol.at(at)),
    }
    while at < frame.len() {
        let unfit = Cause::PhasorFrame.at(at);
        let phasors = phasor_frame(&frame[at..]).ok_or(unfit)?;
        let idcode = be16(phasors, 4).ok_or(unfit)?;
        streams(Kind::Synchrophasor, idcode, &[]).map_err(|cause| cause.at(at))?;
        at += phasors.len();
    }
    Ok((Pdu::default(), false))
}

fn phasor_frame(bytes: &[u8]) -> Option<&[u8]> {
    let size = usize::from(be16(bytes, 2)?);
    bytes.get(..size).filter(|_| bytes[0] == SYNC && size >= SHORTEST_PHASOR_FRAME)
}
