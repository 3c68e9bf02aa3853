//! What a reader yields and a writer takes.

use std::borrow::Cow;
use std::fmt;

use crate::order::Order;
use crate::pcapng::{COMMENT, packet_options};
use crate::writer;

const FCS_LEN: usize = 4;

/// One record of a capture.
#[derive(Clone, Debug)]
pub enum Record<'a> {
    /// A captured frame.
    Packet(Packet<'a>),
    /// The file's header, or a block that holds no frame.
    Other(Block<'a>),
}

/// A part of the file that is only copied.
#[derive(Clone, Debug)]
pub struct Block<'a> {
    pub(crate) raw: &'a [u8],
    pub(crate) role: Role,
    pub(crate) order: Order,
}

impl Block<'_> {
    /// Whether a file or a pcapng section starts here. No earlier packet can be written after it.
    pub fn starts_section(&self) -> bool {
        matches!(self.role, Role::PcapHeader | Role::Section)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Role {
    PcapHeader,
    Section,
    Interface,
    Opaque,
}

/// A captured frame, with the record around it.
#[derive(Clone, Debug)]
pub struct Packet<'a> {
    pub(crate) raw: Cow<'a, [u8]>,
    pub(crate) number: u64,
    pub(crate) shape: Shape,
}

/// Where a packet's parts lie in its record, and what they mean.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub layout: Layout,
    pub order: Order,
    pub section: u64,
    pub interface: u32,
    pub link_type: LinkType,
    pub time: u64,
    /// Where the frame starts.
    pub start: usize,
    /// The bytes in the file and on the wire, both with any frame check sequence.
    pub captured: usize,
    pub original: usize,
    pub fcs: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Pcap,
    /// An enhanced packet block, or the obsolete packet block that it grew from.
    Enhanced,
    Simple,
}

impl Packet<'_> {
    /// The frame as far as it was captured, without its frame check sequence.
    #[inline]
    pub fn frame(&self) -> &[u8] {
        &self.raw[self.shape.start..][..self.shape.captured.min(self.wire_len())]
    }

    /// The frame's length on the wire, without its frame check sequence.
    #[inline]
    pub fn wire_len(&self) -> usize {
        self.shape.original.max(self.shape.captured).saturating_sub(self.shape.fcs)
    }

    /// Whether the snap length cut the frame short.
    #[inline]
    pub fn is_snapped(&self) -> bool {
        self.shape.captured < self.wire_len()
    }

    /// The frame's number as Wireshark counts, from 1.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Nanoseconds since 1970. A packet with no timestamp has that of the one before.
    pub fn time(&self) -> u64 {
        self.shape.time
    }

    /// What kind of frame this is.
    pub fn link_type(&self) -> LinkType {
        self.shape.link_type
    }

    /// The interface, counted from 0 within the section.
    pub fn interface(&self) -> u32 {
        self.shape.interface
    }

    /// The pcapng section, counted from 1; always 1 in a pcap file.
    pub fn section(&self) -> u64 {
        self.shape.section
    }

    /// Its first comment, in a pcapng file.
    pub fn comment(&self) -> Option<&[u8]> {
        let mut options = packet_options(&self.shape, &self.raw);
        options.find(|option| option.code == COMMENT).map(|option| option.value)
    }

    /// The same packet with its last four bytes as a frame check sequence, if they are a right one
    /// that the file does not declare. A [`Writer`](crate::Writer) then keeps it right.
    #[inline]
    pub fn with_undeclared_fcs(&self) -> Option<Packet<'_>> {
        let is_whole = self.link_type() == LinkType::ETHERNET && !self.is_snapped();
        if !is_whole || self.shape.fcs > 0 {
            return None;
        }
        without_fcs(self.frame())?;
        let shape = Shape { fcs: FCS_LEN, ..self.shape };
        Some(Packet { raw: Cow::Borrowed(&self.raw), number: self.number, shape })
    }

    /// A packet with this one's number, timestamp, interface and options, and another frame.
    pub fn holding(&self, frame: &[u8]) -> Packet<'static> {
        let len = frame.len() + self.shape.fcs;
        let shape = Shape { captured: len, original: len, ..self.shape };
        Packet { raw: Cow::Owned(writer::record(self, frame)), number: self.number, shape }
    }

    /// A copy that outlives the reader's buffer.
    pub fn detach(&self) -> Packet<'static> {
        Packet { raw: Cow::Owned(self.raw.to_vec()), number: self.number, shape: self.shape }
    }
}

/// An Ethernet frame without its last four bytes, if they are its frame check sequence.
#[inline]
pub fn without_fcs(bytes: &[u8]) -> Option<&[u8]> {
    let (frame, fcs) = bytes.split_last_chunk::<FCS_LEN>()?;
    // Four zeros are the check sequence of nothing.
    (!frame.is_empty() && crc32fast::hash(frame) == u32::from_le_bytes(*fcs)).then_some(frame)
}

/// A `LINKTYPE_` value of tcpdump.org.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinkType(pub u16);

impl LinkType {
    /// Ethernet.
    pub const ETHERNET: Self = Self(1);
}

impl fmt::Display for LinkType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.0 {
            0 | 108 => "loopback",
            1 => "Ethernet",
            9 => "PPP",
            12 | 14 | 101 | 228 | 229 => "raw IP",
            105 | 119 | 127 => "Wi-Fi",
            113 | 276 => "Linux cooked, as from `tcpdump -i any`",
            189 | 220 | 249 => "USB",
            197 => "ERF",
            240 | 241 => "netANALYZER",
            274 => "Ethernet mPackets",
            other => return write!(f, "link type {other}"),
        };
        write!(f, "link type {} ({name})", self.0)
    }
}
