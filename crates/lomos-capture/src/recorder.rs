//! Starts a new capture.

use std::io::{self, Write};

use crate::pcap::{HEADER_LEN, NANOSECOND_MAGIC};
use crate::{LinkType, MAX_FRAME};

/// Writes Ethernet frames as little-endian pcap with nanosecond timestamps.
pub struct Recorder<W> {
    out: W,
}

impl<W: Write> Recorder<W> {
    /// The size of the file's header.
    pub const HEADER_LEN: usize = HEADER_LEN;
    /// What each frame adds to the file beyond its own bytes.
    pub const RECORD_OVERHEAD: usize = 16;

    /// Writes the file's header.
    pub fn new(mut out: W) -> io::Result<Self> {
        let version = 4 << 16 | 2;
        let header =
            [NANOSECOND_MAGIC, version, 0, 0, MAX_FRAME as u32, LinkType::ETHERNET.0.into()];
        out.write_all(header.map(u32::to_le_bytes).as_flattened())?;
        Ok(Self { out })
    }

    /// Continues a capture that a `Recorder` began and that ends with a whole record.
    pub fn resume(out: W) -> Self {
        Self { out }
    }

    /// Writes a frame seen `time` nanoseconds after 1970.
    pub fn write(&mut self, time: u64, frame: &[u8]) -> io::Result<()> {
        if frame.len() > MAX_FRAME {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "the frame is too long for pcap",
            ));
        }
        let seconds = u32::try_from(time / 1_000_000_000).unwrap_or(u32::MAX);
        let head = [seconds, (time % 1_000_000_000) as u32, frame.len() as u32, frame.len() as u32];
        self.out.write_all(head.map(u32::to_le_bytes).as_flattened())?;
        self.out.write_all(frame)
    }

    /// Flushes the output.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// Returns the output, unflushed.
    pub fn into_inner(self) -> W {
        self.out
    }
}
