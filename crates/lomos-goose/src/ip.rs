//! IPv4 and IPv6, as far as finding UDP behind options, extension headers and fragmentation.

use core::net::IpAddr;
use core::ops::Range;

use crate::checksum::internet;
use crate::ethernet::{self, Header, IPV4, Link};
use crate::flaw::Cause;
use crate::{Error, Flaw, be16, concatenate};

pub(crate) const UDP: u8 = 17;
const FRAGMENT: u8 = 44;
const AUTHENTICATION: u8 = 51;

/// The IP header of a frame. Its fixed part lies inside the frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ip {
    pub(crate) at: usize,
    pub(crate) is_v6: bool,
}

/// What an IP packet holds.
pub(crate) enum Contents<'a> {
    /// The UDP header and payload, by their offsets in the frame.
    Udp(Ip, Range<usize>),
    Fragment(IpFragment<'a>),
    Other,
}

impl Ip {
    pub(crate) fn of(frame: &[u8], link: &Link) -> Option<Self> {
        let ip = Self { at: link.payload, is_v6: link.ether_type != IPV4 };
        (ip.address_range().end <= frame.len()).then_some(ip)
    }

    /// The source address, then the destination.
    pub(crate) fn address_range(self) -> Range<usize> {
        if self.is_v6 { self.at + 8..self.at + 40 } else { self.at + 12..self.at + 20 }
    }

    pub(crate) fn addresses(self, frame: &[u8]) -> [IpAddr; 2] {
        let both = &frame[self.address_range()];
        [0, 1].map(|i| match self.is_v6 {
            true => both.as_chunks::<16>().0[i].into(),
            false => both.as_chunks::<4>().0[i].into(),
        })
    }

    pub(crate) fn contents(self, frame: &[u8]) -> Result<Contents<'_>, Flaw> {
        let head = &frame[self.at..self.address_range().end];
        let word = |at: usize| u16::from_be_bytes([head[at], head[at + 1]]);
        let (mut next, mut at, end) = match self.is_v6 {
            true => (head[6], self.at + 40, self.at + 40 + usize::from(word(4))),
            false => {
                (head[9], self.at + 4 * usize::from(head[0] & 15), self.at + usize::from(word(2)))
            }
        };
        let is_extension = |next| {
            next == AUTHENTICATION
                || self.is_v6
                    && matches!(next, 0 | 43 | FRAGMENT | 60 | 135 | 139 | 140 | 253 | 254)
        };
        if next != UDP && !is_extension(next) {
            return Ok(Contents::Other);
        }
        let packet = frame.get(..end).filter(|_| (self.at + 20..=end).contains(&at));
        let packet = packet.ok_or(Cause::IpLength.at(self.at))?;
        let fragment = |id, flags_at, data, offset: u16, more| {
            let offset = offset.into();
            Ok(Contents::Fragment(IpFragment {
                packet,
                ip: self,
                id,
                flags_at,
                data,
                offset,
                more,
            }))
        };
        if !self.is_v6 && word(6) & 0x3FFF != 0 {
            let id = u32::from(next) << 16 | u32::from(word(4));
            return fragment(id, self.at + 6, at, word(6) << 3, word(6) & 0x2000 != 0);
        }
        while is_extension(next) {
            let rest = packet.get(at..).and_then(<[u8]>::first_chunk::<8>);
            let &[following, len, high, low, a, b, c, d] = rest.ok_or(Cause::IpExtension.at(at))?;
            let flags = u16::from_be_bytes([high, low]);
            at += match next {
                // Only the first fragment's next header counts, so every fragment may be UDP.
                FRAGMENT if flags & 0xFFF9 != 0 => {
                    return fragment(
                        u32::from_be_bytes([a, b, c, d]),
                        at + 2,
                        at + 8,
                        flags & !7,
                        flags & 1 != 0,
                    );
                }
                FRAGMENT => 8,
                AUTHENTICATION => 4 * (usize::from(len) + 2),
                _ => 8 * (usize::from(len) + 1),
            };
            next = following;
        }
        match next {
            UDP if be16(packet, at + 6).is_none() => Err(Cause::ShortUdpHeader.at(at)),
            UDP => Ok(Contents::Udp(self, at..end)),
            _ => Ok(Contents::Other),
        }
    }
}

/// A fragment of an IP packet that may be UDP. Only the whole packet can tell.
#[derive(Clone, Copy, Debug)]
pub struct IpFragment<'a> {
    /// The frame, up to the end of the IP packet.
    packet: &'a [u8],
    ip: Ip,
    id: u32,
    flags_at: usize,
    data: usize,
    offset: usize,
    more: bool,
}

impl<'a> IpFragment<'a> {
    /// What the fragments of one packet share: source, destination and identification.
    pub fn packet_id(&self) -> ([IpAddr; 2], u32) {
        (self.ip.addresses(self.packet), self.id)
    }

    /// Where [`data`](Self::data) belongs in the packet's payload.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// This fragment's share of the payload.
    pub fn data(&self) -> &'a [u8] {
        &self.packet[self.data..]
    }

    /// Whether the payload ends with this fragment.
    pub fn is_last(&self) -> bool {
        !self.more
    }

    /// Whether the headers of two fragments give a receiver no reason to take one and discard the
    /// other. They may differ only in length, offset, traffic class and the contents of HSR tags,
    /// and their IPv4 checksums must be both right or both wrong.
    pub fn agrees_with(&self, other: &IpFragment<'_>) -> bool {
        if self.data != other.data || self.has_right_checksum() != other.has_right_checksum() {
            return false;
        }
        let free_bits = |at: usize| match (at.checked_sub(self.ip.at), self.ip.is_v6) {
            _ if (self.flags_at..self.flags_at + 2).contains(&at) => 0xFF,
            (Some(1..=3 | 10 | 11), false) | (Some(4 | 5), true) => 0xFF,
            (Some(0), true) => 0x0F,
            (Some(1), true) => 0xF0,
            _ => 0,
        };
        let mut from = 0;
        let tags = ethernet::headers(self.packet).filter(|&(header, ..)| header == Header::Hsr);
        tags.map(|(_, at, len)| at + 2..at + len).chain(Some(self.data..self.data)).all(|skipped| {
            (core::mem::replace(&mut from, skipped.end)..skipped.start)
                .all(|at| (self.packet[at] ^ other.packet[at]) & !free_bits(at) == 0)
        })
    }

    fn has_right_checksum(&self) -> bool {
        self.ip.is_v6 || internet(&[&self.packet[self.ip.at..self.data]]) == 0
    }

    /// From the first fragment and the whole `payload`, writes a frame for
    /// [`Frame::parse`](crate::Frame::parse) to read. It is not fit to be sent.
    ///
    /// # Errors
    /// [`Error::ShortBuffer`], or [`Error::Ip`] if the packet would be longer than IP allows.
    pub fn reassemble<'o>(&self, payload: &[u8], out: &'o mut [u8]) -> Result<&'o [u8], Error> {
        let whole = concatenate(&[&self.packet[..self.data], payload], out)?;
        let (length_at, counted_from) = if self.ip.is_v6 { (4, 40) } else { (2, 0) };
        let length =
            u16::try_from(whole.len() - self.ip.at - counted_from).map_err(|_| Error::Ip)?;
        whole[self.ip.at + length_at..][..2].copy_from_slice(&length.to_be_bytes());
        whole[self.flags_at..][..2].fill(0);
        Ok(whole)
    }
}
