//! UDP in IPv4 and IPv6, whole or in fragments.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::words;

const HOP_BY_HOP: u8 = 0;
const UDP: u8 = 17;
const FRAGMENT: u8 = 44;

/// A source, then a destination.
#[derive(Clone, Copy, Debug)]
pub enum Addresses {
    /// Of IPv4.
    V4(Ipv4Addr, Ipv4Addr),
    /// Of IPv6.
    V6(Ipv6Addr, Ipv6Addr),
}

impl Addresses {
    /// The second of the two.
    pub fn destination(self) -> IpAddr {
        match self {
            Self::V4(_, destination) => destination.into(),
            Self::V6(_, destination) => destination.into(),
        }
    }

    fn encode(self) -> Vec<u8> {
        match self {
            Self::V4(source, destination) => [source.octets(), destination.octets()].concat(),
            Self::V6(source, destination) => [source.octets(), destination.octets()].concat(),
        }
    }
}

/// A UDP datagram with no checksum, which only IPv4 allows.
pub fn udp(source_port: u16, destination_port: u16, payload: &[u8]) -> Vec<u8> {
    [&words(&[source_port, destination_port, 8 + payload.len() as u16, 0]), payload].concat()
}

/// Gives a `datagram` from [`udp`] its checksum.
pub fn set_udp_checksum(datagram: &mut [u8], addresses: Addresses) {
    let pseudo_header = [addresses.encode(), words(&[UDP.into(), datagram.len() as u16])].concat();
    let sum = match checksum(&[&pseudo_header, &*datagram].concat()) {
        // Zero would mean that there is no checksum.
        0 => 0xFFFF,
        sum => sum,
    };
    datagram[6..8].copy_from_slice(&sum.to_be_bytes());
}

/// Makes the header checksum right in an IPv4 `packet` of at least 20 bytes.
pub fn set_ipv4_checksum(packet: &mut [u8]) {
    packet[10..12].fill(0);
    let header_len = packet.len().min(4 * usize::from(packet[0] & 15));
    let sum = checksum(&packet[..header_len]);
    packet[10..12].copy_from_slice(&sum.to_be_bytes());
}

/// What the IP headers of one datagram say.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    /// The addresses, and with them the version.
    pub addresses: Addresses,
    /// The identification, which IPv6 has only in fragments.
    pub id: u16,
    /// What the packet holds.
    pub protocol: u8,
    /// The hop limit, or time to live.
    pub hop_limit: u8,
    /// In IPv4: whether routers must not fragment it.
    pub dont_fragment: bool,
    /// Whether there is an IPv4 router alert, or an IPv6 hop-by-hop header of padding.
    pub has_options: bool,
}

/// A datagram's share of one packet.
#[derive(Clone, Copy)]
struct Part<'a> {
    data: &'a [u8],
    offset: u16,
    is_last: bool,
}

impl Header {
    /// A header of UDP with no options, for 32 hops.
    pub fn new(addresses: Addresses, id: u16) -> Self {
        Self {
            addresses,
            id,
            protocol: UDP,
            hop_limit: 32,
            dont_fragment: false,
            has_options: false,
        }
    }

    /// The [body](crate::ethernet) of one frame that holds all of `datagram`.
    pub fn packet(&self, datagram: &[u8]) -> Vec<u8> {
        self.body(Part { data: datagram, offset: 0, is_last: true })
    }

    /// The bodies of as many frames as it takes with `size` bytes of `datagram` in each. If that is
    /// more than one, `size` must be a multiple of 8.
    pub fn fragments(&self, datagram: &[u8], size: usize) -> Vec<Vec<u8>> {
        let fragment = |(offset, data): (usize, &[u8])| {
            let is_last = offset + data.len() == datagram.len();
            self.body(Part { data, offset: offset as u16, is_last })
        };
        (0..).step_by(size).zip(datagram.chunks(size)).map(fragment).collect()
    }

    fn body(&self, part: Part<'_>) -> Vec<u8> {
        let (ether_type, header) = match self.addresses {
            Addresses::V4(..) => (0x0800, self.ipv4(part)),
            Addresses::V6(..) => (0x86DD, self.ipv6(part)),
        };
        [&words(&[ether_type]), &header, part.data].concat()
    }

    fn ipv4(&self, part: Part<'_>) -> Vec<u8> {
        let options: &[u8] = if self.has_options { &[0x94, 4, 0, 0] } else { &[] };
        let header_len = 20 + options.len() as u16;
        let flags = u16::from(self.dont_fragment) << 14 | u16::from(!part.is_last) << 13;
        let fixed = words(&[
            0x4000 | (header_len / 4) << 8,
            header_len + part.data.len() as u16,
            self.id,
            flags | (part.offset / 8),
            u16::from_be_bytes([self.hop_limit, self.protocol]),
            0,
        ]);
        let mut header = [&fixed, &self.addresses.encode(), options].concat();
        set_ipv4_checksum(&mut header);
        header
    }

    fn ipv6(&self, part: Part<'_>) -> Vec<u8> {
        // Each header names the one after it, so they are made from the last to the first.
        let mut next = self.protocol;
        let mut extensions = Vec::new();
        if part.offset > 0 || !part.is_last {
            let place = part.offset | u16::from(!part.is_last);
            extensions = words(&[u16::from_be_bytes([next, 0]), place, 0, self.id]);
            next = FRAGMENT;
        }
        if self.has_options {
            extensions = [&[next, 0, 1, 4, 0, 0, 0, 0], &extensions[..]].concat();
            next = HOP_BY_HOP;
        }
        let payload_len = (extensions.len() + part.data.len()) as u16;
        let fixed = words(&[0x6000, 0, payload_len, u16::from_be_bytes([next, self.hop_limit])]);
        [fixed, self.addresses.encode(), extensions].concat()
    }
}

/// The Internet checksum (RFC 1071).
fn checksum(bytes: &[u8]) -> u16 {
    let word = |pair: &[u8]| u32::from(pair[0]) << 8 | u32::from(*pair.get(1).unwrap_or(&0));
    let sum = bytes.chunks(2).map(word).fold(0, |sum, word| {
        let sum = sum + word;
        (sum & 0xFFFF) + (sum >> 16)
    });
    !(sum as u16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checksum_gives_the_example_of_its_rfc() {
        assert_eq!(checksum(b"\x00\x01\xF2\x03\xF4\xF5\xF6\xF7"), !0xDDF2);
    }

    #[test]
    fn a_datagram_that_fits_in_one_fragment_is_an_ordinary_packet() {
        let v4 = Addresses::V4(Ipv4Addr::LOCALHOST, Ipv4Addr::BROADCAST);
        let v6 = Addresses::V6(Ipv6Addr::LOCALHOST, Ipv6Addr::LOCALHOST);
        let datagram = udp(1, 2, &[7; 16]);
        for header in [v4, v6].map(|addresses| Header::new(addresses, 1)) {
            assert_eq!(header.fragments(&datagram, 24), [header.packet(&datagram)]);
            assert_eq!(header.fragments(&datagram, 8).len(), 3);
        }
    }
}
