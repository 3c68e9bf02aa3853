//! A new capture in which each frame has a comment: little-endian pcapng, with one Ethernet interface
//! and nanosecond timestamps. It is the [`header`], and then any number of [`record`]s.

use crate::LinkType;
use crate::pcapng::{COMMENT, ENHANCED_PACKET, INTERFACE, INTERFACE_RESOLUTION, SECTION};

/// The start of the file.
pub fn header() -> Vec<u8> {
    // The byte order, version 1.0, and a length that is not known.
    let section = words(&[0x1a2b_3c4d, 1, u32::MAX, u32::MAX]);
    let interface =
        [words(&[LinkType::ETHERNET.0.into(), 0]), only_option(INTERFACE_RESOLUTION, &[9])];
    [block(SECTION, &section), block(INTERFACE, &interface.concat())].concat()
}

/// A frame seen `time` nanoseconds after 1970. The comment must be shorter than 64 KiB.
pub fn record(time: u64, frame: &[u8], comment: &str) -> Vec<u8> {
    let len = frame.len() as u32;
    let head = words(&[0, (time >> 32) as u32, time as u32, len, len]);
    block(
        ENHANCED_PACKET,
        &[head, padded(frame), only_option(COMMENT, comment.as_bytes())].concat(),
    )
}

fn block(kind: u32, body: &[u8]) -> Vec<u8> {
    let len = body.len() as u32 + 12;
    [&words(&[kind, len]), body, &words(&[len])].concat()
}

/// An option, and the end of the options.
fn only_option(code: u16, value: &[u8]) -> Vec<u8> {
    [words(&[(value.len() as u32) << 16 | u32::from(code)]), padded(value), words(&[0])].concat()
}

fn padded(bytes: &[u8]) -> Vec<u8> {
    let mut padded = bytes.to_vec();
    padded.resize(bytes.len().next_multiple_of(4), 0);
    padded
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
