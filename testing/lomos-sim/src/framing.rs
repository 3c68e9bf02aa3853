//! The headers and trailers around a message, and what switches and routers do to them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::{Dice, Frames, be16};

const SOURCE_MAC: [u8; 6] = [2, 0, 0, 0, 0, 1];

/// How messages are framed. The default is untagged Ethernet, or IPv4 multicast in it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Framing {
    /// How many VLAN tags.
    pub vlan_tags: usize,
    /// An HSR tag.
    pub hsr: bool,
    /// A PRP trailer.
    pub prp: bool,
    /// A unicast destination.
    pub unicast: bool,
    /// On Ethernet: an 802.3 length with LLC and SNAP.
    pub snap: bool,
    /// On Ethernet: an IEC 62351-6 extension of the device's own.
    pub own_extension: bool,
    /// On Ethernet: a Length that is 4 too small.
    pub short_length: bool,
    /// In UDP: IPv6.
    pub ipv6: bool,
    /// In UDP: an IPv4 option, or an IPv6 extension header.
    pub options: bool,
    /// In UDP: version 2 of the session layer.
    pub session_2: bool,
    /// In UDP: the most bytes in an IP fragment, a multiple of 8.
    pub fragment: Option<usize>,
}

impl Framing {
    /// Every combination that matters on Ethernet, or in UDP.
    pub fn all(is_routed: bool) -> impl Iterator<Item = Self> {
        (0..3 * 3 * 32).filter(move |n| is_routed || n < &(3 * 3 * 16)).map(move |n: usize| {
            let bit = |index: usize| (n / 9) >> index & 1 == 1;
            let link = Self {
                vlan_tags: n % 3,
                hsr: n / 3 % 3 == 1,
                prp: n / 3 % 3 == 2,
                unicast: bit(0),
                ..Self::default()
            };
            if is_routed {
                let fragment = bit(4).then_some(48);
                Self { ipv6: bit(1), options: bit(2), session_2: bit(3), fragment, ..link }
            } else {
                Self { snap: bit(1), own_extension: bit(2), short_length: bit(3), ..link }
            }
        })
    }

    /// One of [`all`](Self::all).
    pub fn any(is_routed: bool, dice: &mut Dice) -> Self {
        dice.pick(&Self::all(is_routed).collect::<Vec<_>>())
    }

    /// The source and the destination.
    pub(crate) fn ip_addresses(&self) -> [IpAddr; 2] {
        let v6 = |first, second, last| Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, last).into();
        let v4 = |a, b, last| Ipv4Addr::new(a, b, 0, last).into();
        match (self.ipv6, self.unicast) {
            (false, false) => [v4(10, 0, 1), v4(239, 0, 1)],
            (false, true) => [v4(10, 0, 1), v4(10, 1, 2)],
            (true, false) => [v6(0xFD00, 0, 1), v6(0xFF15, 0, 1)],
            (true, true) => [v6(0xFD00, 0, 1), v6(0xFD00, 1, 2)],
        }
    }

    pub(crate) fn ethernet(
        &self,
        to: [u8; 6],
        ether_type: u16,
        appid: u16,
        simulated: bool,
        pdu: &[u8],
        sequence: u16,
    ) -> Vec<u8> {
        let extension: &[u8] = if self.own_extension { b"\xA0\x06\x85\x04mac!" } else { b"" };
        let length = (pdu.len() + if self.short_length { 4 } else { 8 }) as u16;
        let reserved = u16::from(simulated) << 15 | extension.len() as u16;
        let header = [ether_type, appid, length, reserved, 0x1234 * u16::from(self.own_extension)];
        let mut body = [header.map(u16::to_be_bytes).as_flattened(), pdu, extension].concat();
        if self.snap {
            let length = (body.len() as u16 + 6).to_be_bytes();
            body = [&length[..], b"\xAA\xAA\x03\0\0\0", &body].concat();
        }
        self.link(to, &body, sequence)
    }

    pub(crate) fn udp(&self, to: [u8; 6], port: u16, payload: &[u8], id: u16) -> Frames {
        let addresses = match self.ip_addresses() {
            [IpAddr::V4(from), IpAddr::V4(to)] => [from.octets(), to.octets()].concat(),
            [IpAddr::V6(from), IpAddr::V6(to)] => [from.octets(), to.octets()].concat(),
            _ => unreachable!("both are of one version"),
        };
        let header = [50000, port, payload.len() as u16 + 8, 0].map(u16::to_be_bytes);
        let mut datagram = [header.as_flattened(), payload].concat();
        let sum = checksum(&[&addresses[..], &[0, 17], &header[2], &datagram].concat());
        datagram[6..8].copy_from_slice(&if sum == [0; 2] { [0xFF; 2] } else { sum });

        let size = self.fragment.unwrap_or(datagram.len());
        let packet = |(index, data): (usize, &[u8])| {
            let (offset, more) = (index * size, (index + 1) * size < datagram.len());
            let header = if self.ipv6 { Self::ipv6_header } else { Self::ipv4_header };
            let header = header(self, &addresses, data.len(), id, offset as u16, more);
            self.link(to, &[&header, data].concat(), id.wrapping_add(offset as u16))
        };
        datagram.chunks(size).enumerate().map(packet).collect()
    }

    /// With its EtherType.
    fn ipv4_header(&self, both: &[u8], len: usize, id: u16, offset: u16, more: bool) -> Vec<u8> {
        let router_alert: &[u8] = if self.options { &[0x94, 4, 0, 0] } else { &[] };
        let size = 20 + router_alert.len() as u16;
        let flags = u16::from(more) << 13 | (offset / 8);
        let words = [0x0800, 0x4000 | size << 6, size + len as u16, id, flags, 32 << 8 | 17, 0];
        let mut header = [words.map(u16::to_be_bytes).as_flattened(), both, router_alert].concat();
        set_ipv4_checksum(&mut header[2..]);
        header
    }

    /// With its EtherType.
    fn ipv6_header(&self, both: &[u8], len: usize, id: u16, offset: u16, more: bool) -> Vec<u8> {
        let (mut next, mut extensions) = (17, Vec::new());
        if more || offset > 0 {
            let words = [17 << 8, offset | u16::from(more), 0, id];
            (next, extensions) = (44, words.map(u16::to_be_bytes).concat());
        }
        if self.options {
            (next, extensions) = (0, [&[next, 0, 1, 4, 0, 0, 0, 0], &extensions[..]].concat());
        }
        let words = [0x86DD, 0x6000, 0, (extensions.len() + len) as u16, u16::from(next) << 8 | 32];
        [words.map(u16::to_be_bytes).as_flattened(), both, &extensions].concat()
    }

    /// `body` starts with its EtherType or its 802.3 length.
    fn link(&self, to: [u8; 6], body: &[u8], sequence: u16) -> Vec<u8> {
        let mut frame = [to, SOURCE_MAC].concat();
        frame.extend([0x81, 0x00, 0x80, 10].repeat(self.vlan_tags));
        let size = body.len() as u16 + 4;
        if self.hsr {
            frame.extend([0x892F, size, sequence].map(u16::to_be_bytes).as_flattened());
        }
        frame.extend(body);
        if self.prp {
            frame.extend([sequence, 0xA000 | size, 0x88FB].map(u16::to_be_bytes).as_flattened());
        }
        frame
    }
}

/// The frame after a switch that changes its VLAN tags and, if it is IP, after a router.
pub fn rewrite(frame: &[u8]) -> Vec<u8> {
    let mut at = 12;
    while be16(frame, at) == Some(0x8100) {
        at += 4;
    }
    let (Some(macs), Some(rest)) = (frame.get(..12), frame.get(at..)) else { return frame.into() };
    let tag: &[u8] = if at == 12 { &[0x81, 0x00, 0xC0, 20] } else { &[] };
    let mut frame = [macs, tag, rest].concat();
    let at = 12 + tag.len() + if rest.starts_with(&[0x89, 0x2F]) { 6 } else { 0 };
    let Some((link, ip)) = frame.split_at_mut_checked(at + 2) else { return frame };
    match be16(link, at) {
        Some(0x0800) if ip.len() >= 20 => {
            (ip[1], ip[4], ip[8]) = (0xB8, !ip[4], ip[8].wrapping_sub(1));
            set_ipv4_checksum(ip);
        }
        Some(0x86DD) if ip.len() >= 40 => (ip[0], ip[7]) = (0x6B, ip[7].wrapping_sub(1)),
        _ => return frame,
    }
    link[6..12].copy_from_slice(&[2, 0, 0, 0, 0, 0xFE]);
    frame
}

fn set_ipv4_checksum(packet: &mut [u8]) {
    packet[10..12].fill(0);
    let sum = checksum(&packet[..packet.len().min(4 * usize::from(packet[0] & 15))]);
    packet[10..12].copy_from_slice(&sum);
}

fn checksum(bytes: &[u8]) -> [u8; 2] {
    let word = |pair: &[u8]| u32::from(pair[0]) << 8 | u32::from(*pair.get(1).unwrap_or(&0));
    let sum = bytes.chunks(2).map(word).fold(0, |sum, word| {
        let sum = sum + word;
        (sum & 0xFFFF) + (sum >> 16)
    });
    (!(sum as u16)).to_be_bytes()
}
