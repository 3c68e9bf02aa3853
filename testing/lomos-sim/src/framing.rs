//! The headers and trailers around a message, and what switches and routers do to them.

use std::net::{Ipv4Addr, Ipv6Addr};

use lomos_traffic::ip::{self, Addresses};
use lomos_traffic::{Protocol, ethernet};

use crate::{Dice, Frames, be16};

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

    pub(crate) fn ip_addresses(&self) -> Addresses {
        let v6 = |first, second, last| Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, last);
        let v4 = |a, b, last| Ipv4Addr::new(a, b, 0, last);
        match (self.ipv6, self.unicast) {
            (false, false) => Addresses::V4(v4(10, 0, 1), v4(239, 0, 1)),
            (false, true) => Addresses::V4(v4(10, 0, 1), v4(10, 1, 2)),
            (true, false) => Addresses::V6(v6(0xFD00, 0, 1), v6(0xFF15, 0, 1)),
            (true, true) => Addresses::V6(v6(0xFD00, 0, 1), v6(0xFD00, 1, 2)),
        }
    }

    pub(crate) fn ethernet(
        &self,
        to: [u8; 6],
        protocol: Protocol,
        appid: u16,
        simulated: bool,
        pdu: &[u8],
        sequence: u16,
    ) -> Vec<u8> {
        let extension: &[u8] = if self.own_extension { b"\xA0\x06\x85\x04mac!" } else { b"" };
        let mut header = ethernet::Header::new(protocol, appid, pdu);
        header.reserved_1 = u16::from(simulated) << 15 | extension.len() as u16;
        if self.own_extension {
            header.reserved_2 = 0x1234;
        }
        if self.short_length {
            header.length -= 4;
        }
        let mut body = [&header.encode(), pdu, extension].concat();
        if self.snap {
            body = [ethernet::snap_header(&body), body].concat();
        }
        self.link(to, &body, sequence)
    }

    pub(crate) fn udp(&self, to: [u8; 6], port: u16, payload: &[u8], id: u16) -> Frames {
        let addresses = self.ip_addresses();
        let mut datagram = ip::udp(50000, port, payload);
        ip::set_udp_checksum(&mut datagram, addresses);

        let header = ip::Header { has_options: self.options, ..ip::Header::new(addresses, id) };
        let size = self.fragment.unwrap_or(datagram.len());
        let frame = |(index, body): (usize, &Vec<u8>)| {
            // Each fragment needs an HSR or PRP sequence number of its own.
            self.link(to, body, id.wrapping_add((index * size) as u16))
        };
        header.fragments(&datagram, size).iter().enumerate().map(frame).collect()
    }

    /// `body` starts with its EtherType or its 802.3 length.
    fn link(&self, to: [u8; 6], body: &[u8], sequence: u16) -> Vec<u8> {
        let vlans = ethernet::vlan_tag(10).repeat(self.vlan_tags);
        let hsr = if self.hsr { ethernet::hsr_tag(body, sequence) } else { Vec::new() };
        let prp = if self.prp { ethernet::prp_trailer(body, sequence) } else { Vec::new() };
        ethernet::frame(to, ethernet::DEVICE, &[&vlans, &hsr, body, &prp])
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
    let Some((link, packet)) = frame.split_at_mut_checked(at + 2) else { return frame };
    match be16(link, at) {
        Some(0x0800) if packet.len() >= 20 => {
            packet[1] = 0xB8; // DSCP
            packet[4] = !packet[4]; // Identification
            packet[8] = packet[8].wrapping_sub(1); // Time to live
            ip::set_ipv4_checksum(packet);
        }
        Some(0x86DD) if packet.len() >= 40 => {
            packet[0] = 0x6B; // Traffic class
            packet[7] = packet[7].wrapping_sub(1); // Hop limit
        }
        _ => return frame,
    }
    link[6..12].copy_from_slice(&[2, 0, 0, 0, 0, 0xFE]);
    frame
}
