//! The extension that carries a proof inside its frame.
//!
//! As in IEC 62351-6, it follows the APDU outside Length, its length is the low 12 bits of
//! Reserved1, and Reserved2 is a CRC of the 8 bytes before it. Whatever followed the APDU, such as
//! another extension, follows this one.
//!
//! ```text
//! "LM" | low 12 bits of the original Reserved1 (2) | original Reserved2 (2) | contents
//! ```

use core::ops::Range;

use crate::be16;
use crate::checksum::crc_x25;
use crate::ethernet::{HEADER, Link};

/// The standard's own extension starts with 0xA0, so neither passes for the other.
pub(crate) const MAGIC: &[u8; 2] = b"LM";
/// The bytes before the contents.
pub(crate) const PREFIX: usize = 6;
pub(crate) const LOW_12: u16 = 0x0FFF;

/// The place of the extension at `apdu_end`, which is empty if the frame has none of ours.
pub(crate) fn find(frame: &[u8], link: &Link, apdu_end: usize) -> Range<usize> {
    let header = &frame[link.payload - 2..link.payload + HEADER];
    let len = be16(header, 6).map_or(0, |reserved| usize::from(reserved & LOW_12));
    let is_ours = frame.get(apdu_end..apdu_end + len).is_some_and(|bytes| {
        len >= PREFIX
            && bytes.starts_with(MAGIC)
            // These four bits are not restored, so no proof would cover them.
            && bytes[2] <= 0x0F
            && be16(header, 8) == Some(crc_x25(&header[..8]))
    });
    apdu_end..apdu_end + if is_ours { len } else { 0 }
}
