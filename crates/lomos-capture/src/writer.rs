//! Writes a capture in the format of the records that it is given.

use std::convert::Infallible;
use std::io::{self, BufWriter, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::pcapng::{ENHANCED_PACKET, PACKET_FLAGS, PACKET_HASH, SIMPLE_PACKET, packet_options};
use crate::record::{Block, Layout, Role};
use crate::{Packet, Record};

/// Readers cut frames to the declared snap length, so a shorter one is raised to this.
const SNAP_LEN: u32 = 65_535;

/// Writes the records of one [`Reader`](crate::Reader), changed or not. Give it a buffered output.
pub struct Writer<W: Write> {
    out: Out<W>,
    section: u64,
}

enum Out<W: Write> {
    Plain(W),
    Gzip(Box<BufWriter<GzEncoder<W>>>),
}

impl<W: Write> Writer<W> {
    /// Writes to `out` as it is.
    pub fn new(out: W) -> Self {
        Self { out: Out::Plain(out), section: 0 }
    }

    /// Writes to `out` through gzip.
    pub fn gzip(out: W) -> Self {
        let encoder = BufWriter::with_capacity(1 << 16, GzEncoder::new(out, Compression::fast()));
        Self { out: Out::Gzip(Box::new(encoder)), section: 0 }
    }

    /// Writes a record as it was read.
    pub fn copy(&mut self, record: &Record<'_>) -> io::Result<()> {
        match record {
            Record::Packet(packet) => self.copy_packet(packet),
            Record::Other(block) => self.copy_block(block),
        }
    }

    /// Writes a packet as it was read.
    pub fn copy_packet(&mut self, packet: &Packet<'_>) -> io::Result<()> {
        self.check_section(packet)?;
        let shape = &packet.shape;
        if shape.layout != Layout::Simple || shape.captured == shape.original {
            return self.put(&[&packet.raw]);
        }
        // A simple block takes its captured length from the snap length, which may have been raised.
        let data = &packet.raw[shape.start..][..shape.captured.next_multiple_of(4)];
        let len = 32 + data.len();
        for word in [ENHANCED_PACKET as usize, len, 0, 0, 0, shape.captured, shape.original] {
            self.put(&[&shape.order.bytes(word as u32)])?;
        }
        self.put(&[data, &shape.order.bytes(len as u32)])
    }

    /// Writes `frame` in place of the packet's, with its timestamp, interface and options.
    ///
    /// A frame check sequence is computed anew; one that was wrong stays wrong.
    pub fn replace(&mut self, packet: &Packet<'_>, frame: &[u8]) -> io::Result<()> {
        if frame == packet.frame() {
            return self.copy_packet(packet);
        }
        let stored =
            packet.raw[packet.shape.start..][..packet.shape.captured].get(packet.wire_len()..);
        let stored = stored.and_then(|fcs| fcs.try_into().ok()).map(u32::from_le_bytes);
        let error = stored.map_or(0, |fcs| fcs ^ crc32fast::hash(packet.frame()));
        self.write(packet, frame, error, |code| code != PACKET_HASH)
    }

    /// Writes an added frame with the packet's timestamp, interface and direction.
    pub fn insert(&mut self, packet: &Packet<'_>, frame: &[u8]) -> io::Result<()> {
        self.write(packet, frame, 0, |code| code == PACKET_FLAGS)
    }

    /// Ends the capture and returns the output.
    pub fn finish(self) -> io::Result<W> {
        match self.out {
            Out::Plain(out) => Ok(out),
            Out::Gzip(out) => out.into_inner().map_err(io::IntoInnerError::into_error)?.finish(),
        }
    }

    fn copy_block(&mut self, block: &Block<'_>) -> io::Result<()> {
        let &Block { raw, role, order } = block;
        self.section += u64::from(block.starts_section());
        let at = match role {
            Role::PcapHeader => 16,
            Role::Interface => 12,
            // The section's length is no longer known.
            Role::Section => return self.put(&[&raw[..16], &[0xff; 8], &raw[24..]]),
            Role::Opaque => return self.put(&[raw]),
        };
        let snap_len = match order.u32(raw, at) {
            0 => 0,
            declared => declared.max(SNAP_LEN),
        };
        self.put(&[&raw[..at], &order.bytes(snap_len), &raw[at + 4..]])
    }

    fn write(
        &mut self,
        packet: &Packet<'_>,
        frame: &[u8],
        fcs_error: u32,
        keep: fn(u16) -> bool,
    ) -> io::Result<()> {
        self.check_section(packet)?;
        encode(packet, frame, fcs_error, keep, |parts| self.put(parts))
    }

    /// Interface numbers and byte order hold within a section only.
    fn check_section(&self, packet: &Packet<'_>) -> io::Result<()> {
        if packet.section() == self.section {
            return Ok(());
        }
        Err(io::Error::new(io::ErrorKind::InvalidInput, "the packet is from another section"))
    }

    #[inline]
    fn put(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        match &mut self.out {
            Out::Plain(out) => parts.iter().try_for_each(|part| out.write_all(part)),
            Out::Gzip(out) => parts.iter().try_for_each(|part| out.write_all(part)),
        }
    }
}

/// The record of `packet` with another frame in it.
pub(crate) fn record(packet: &Packet<'_>, frame: &[u8]) -> Vec<u8> {
    let mut raw = Vec::new();
    let Ok(()) = encode::<Infallible>(
        packet,
        frame,
        0,
        |code| code != PACKET_HASH,
        |parts| {
            parts.iter().for_each(|part| raw.extend_from_slice(part));
            Ok(())
        },
    );
    raw
}

/// Gives `put` the parts of a record like `packet` that holds `frame`, and the options to `keep`.
#[inline]
fn encode<E>(
    packet: &Packet<'_>,
    frame: &[u8],
    fcs_error: u32,
    keep: fn(u16) -> bool,
    mut put: impl FnMut(&[&[u8]]) -> Result<(), E>,
) -> Result<(), E> {
    let raw = &*packet.raw;
    let shape = &packet.shape;
    let mut fcs = [0; 32];
    if shape.fcs > 0 {
        fcs[..4].copy_from_slice(&(crc32fast::hash(frame) ^ fcs_error).to_le_bytes());
    }
    let fcs = &fcs[..shape.fcs];
    let size = frame.len() + fcs.len();
    let padding = &[0; 3][..size.next_multiple_of(4) - size];
    let word = |value: usize| shape.order.bytes(value as u32);
    let len = &word(size);
    match shape.layout {
        Layout::Pcap => put(&[&raw[..8], len, len, &raw[16..shape.start], frame, fcs]),
        Layout::Simple => {
            let total = &word(16 + size + padding.len());
            put(&[&word(SIMPLE_PACKET as usize), total, len, frame, fcs, padding, total])
        }
        Layout::Enhanced => {
            let options = || packet_options(shape, raw).filter(|option| keep(option.code));
            let kept: usize = options().map(|option| option.raw.len()).sum();
            let end: &[u8] = if kept == 0 { &[] } else { &[0; 4] };
            let total = &word(32 + size + padding.len() + kept + end.len());
            put(&[&raw[..4], total, &raw[8..20], len, len, frame, fcs, padding])?;
            options().try_for_each(|option| put(&[option.raw]))?;
            put(&[end, total])
        }
    }
}
