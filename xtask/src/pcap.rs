//! Little-endian pcap files, read and written with none of the project's crates.

use std::ops::Range;

use anyhow::{Result, ensure};

const FILE_HEADER_LEN: usize = 24;
const FRAME_HEADER_LEN: usize = 16;

/// Where each frame lies in a file.
pub fn frames(capture: &[u8]) -> Result<Vec<Range<usize>>> {
    let mut frames = Vec::new();
    let mut at = FILE_HEADER_LEN;
    while let Some(&[a, b, c, d]) = capture.get(at + 8..at + 12) {
        let start = at + FRAME_HEADER_LEN;
        at = start + u32::from_le_bytes([a, b, c, d]) as usize;
        frames.push(start..at);
    }
    ensure!(at == capture.len(), "a capture is cut off, or is no little-endian pcap");
    Ok(frames)
}

/// Every record starts with this word, and no message in the tasks' captures has it.
pub fn is_record(frame: &[u8]) -> bool {
    frame.windows(5).take(100).any(|word| word == b"LoMoS")
}

/// A file of Ethernet frames, each with its time in microseconds since 1970.
pub fn write(frames: impl Iterator<Item = (u64, Vec<u8>)>) -> Vec<u8> {
    // The magic number, version 2.4, two unused words, the snap length and the link type.
    let header: [u32; 6] = [0xA1B2_C3D4, 0x0004_0002, 0, 0, 65_535, 1];
    let mut capture = header.map(u32::to_le_bytes).concat();
    for (time, frame) in frames {
        let len = frame.len() as u32;
        let header = [(time / 1_000_000) as u32, (time % 1_000_000) as u32, len, len];
        capture.extend(header.map(u32::to_le_bytes).concat());
        capture.extend(frame);
    }
    capture
}
