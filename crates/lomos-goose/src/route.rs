//! The headers with which records follow their stream, and challenges go back.

use core::net::IpAddr;

use crate::checksum::internet;
use crate::ethernet::{self, Header, IPV4, IPV6, MACS, RECORD, VLAN};
use crate::ip::{Ip, UDP};
use crate::{Error, concatenate};

/// Starts a record, before its 2-byte length.
pub(crate) const MAGIC: &[u8; 4] = b"LoMo";
const PREFIX: usize = MAGIC.len() + 2;
const MAX_TAGS: usize = 4;
const SHORTEST_FRAME: usize = 60;

/// Addresses and VLAN tags for records: EtherType 0x88B5 for an Ethernet stream, UDP for a routed one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    /// MAC addresses and VLAN tags.
    link: [u8; MACS + 4 * MAX_TAGS],
    link_len: usize,
    udp: Option<Udp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Udp {
    source: IpAddr,
    destination: IpAddr,
    port: u16,
    traffic_class: u8,
    hop_limit: u8,
}

impl Route {
    /// A route on Ethernet. `tag` is an 802.1Q tag's priority (top 3 bits) and VLAN id (low 12).
    pub fn ethernet(destination: [u8; 6], source: [u8; 6], tag: Option<u16>) -> Self {
        let mut link = [0; _];
        link[..MACS].copy_from_slice([destination, source].as_flattened());
        let mut route = Self { link, link_len: MACS, udp: None };
        if let Some(tag) = tag {
            route.push_tag([VLAN.to_be_bytes(), tag.to_be_bytes()].as_flattened());
        }
        route
    }

    /// The route of a parsed frame.
    pub(crate) fn of(frame: &[u8], udp: Option<(Ip, u16)>) -> Self {
        let mut route = Self::ethernet([0; 6], [0; 6], None);
        route.link[..MACS].copy_from_slice(&frame[..MACS]);
        for (_, at, len) in
            ethernet::headers(frame).filter(|&(header, ..)| header == Header::Vlan).take(MAX_TAGS)
        {
            route.push_tag(&frame[at..at + len]);
        }
        route.udp = udp.map(|(ip, port)| {
            let [source, destination] = ip.addresses(frame);
            let head = &frame[ip.at..];
            let (class, hop_limit) =
                if ip.is_v6 { (head[0] << 4 | head[1] >> 4, head[7]) } else { (head[1], head[8]) };
            // The low two bits are congestion marks, which belong to one packet.
            Udp { source, destination, port, traffic_class: class & !3, hop_limit }
        });
        route
    }

    fn push_tag(&mut self, tag: &[u8]) {
        self.link[self.link_len..][..4].copy_from_slice(tag);
        self.link_len += 4;
    }

    /// The way back to the sender, from a box whose MAC address is `mac`.
    ///
    /// On Ethernet that is a broadcast in the same VLAN, since switches often filter multicast
    /// towards a publisher. In UDP it is the sender's address, where its bridge intercepts it. The
    /// source is then the stream's destination if that is unicast, or else the one of `own`
    /// addresses that fits, or else the sender's address again. Nothing replies to that source; it
    /// only has to get past routers.
    #[must_use]
    pub fn back(mut self, mac: [u8; 6], own: impl IntoIterator<Item = IpAddr>) -> Self {
        match &mut self.udp {
            None => self.link[..6].fill(0xFF),
            Some(udp) => {
                let is_group = udp.destination.is_multicast() || self.link[0] & 1 == 1;
                let own = own.into_iter().find(|own| own.is_ipv6() == udp.source.is_ipv6());
                let source = if is_group { own.unwrap_or(udp.source) } else { udp.destination };
                udp.destination = udp.source;
                udp.source = source;
                udp.hop_limit = 64;
                self.link.copy_within(6..MACS, 0);
            }
        }
        self.link[6..MACS].copy_from_slice(&mac);
        self
    }

    /// Whether records on both routes reach the same receivers, as far as can be told: only their
    /// source MAC addresses, priorities and hop limits may differ.
    pub fn shares_path(&self, other: &Self) -> bool {
        let path = |route: &Self| {
            let mut link = route.link;
            link[6..MACS].fill(0);
            link[MACS + 2..].iter_mut().step_by(4).for_each(|priority| *priority &= 0x0F);
            (link, route.udp.map(|udp| (udp.source, udp.destination, udp.port)))
        };
        path(self) == path(other)
    }

    /// The longest payload of one record under this MTU.
    pub fn room(&self, mtu: usize) -> usize {
        ethernet::longest(&self.link, mtu)
            .saturating_sub(self.link_len + 2 + self.ip_len() + PREFIX)
    }

    /// Writes a record whose payload is the concatenated `parts`, at the start of `out`.
    ///
    /// # Errors
    /// [`Error::ShortBuffer`], or [`Error::NoRoom`] if a length field would overflow.
    pub fn write<'o>(&self, parts: &[&[u8]], out: &'o mut [u8]) -> Result<&'o [u8], Error> {
        let payload_len: usize = parts.iter().map(|part| part.len()).sum();
        let packet_len =
            u16::try_from(self.ip_len() + PREFIX + payload_len).map_err(|_| Error::NoRoom)?;
        let end = self.link_len + 2 + usize::from(packet_len);
        let needed = end.max(SHORTEST_FRAME);
        let frame = out.get_mut(..needed).ok_or(Error::ShortBuffer { needed })?;

        let ether_type =
            self.udp.map_or(RECORD, |udp| if udp.source.is_ipv6() { IPV6 } else { IPV4 });
        let link = &self.link[..self.link_len];
        let headers = &[0; 48][..self.ip_len()];
        let head =
            [link, &ether_type.to_be_bytes(), headers, MAGIC, &(payload_len as u16).to_be_bytes()];
        concatenate(&head, frame)?;
        concatenate(parts, &mut frame[end - payload_len..])?;
        frame[end..].fill(0);
        if let Some(udp) = self.udp {
            udp.fill_in(&mut frame[self.link_len + 2..end])?;
        }
        Ok(frame)
    }

    /// The length of the IP and UDP headers.
    fn ip_len(&self) -> usize {
        self.udp.map_or(0, |udp| if udp.source.is_ipv6() { 48 } else { 28 })
    }
}

impl Udp {
    /// Writes the headers of a packet that has zeros in their place.
    fn fill_in(&self, packet: &mut [u8]) -> Result<(), Error> {
        let total = (packet.len() as u16).to_be_bytes();
        let (ip, udp) = packet.split_at_mut(if self.source.is_ipv6() { 40 } else { 20 });
        let port = self.port.to_be_bytes();
        let length = (udp.len() as u16).to_be_bytes();
        let class = self.traffic_class;
        let hops = self.hop_limit;
        let addresses_at = match (self.source, self.destination) {
            (IpAddr::V4(from), IpAddr::V4(to)) => {
                concatenate(
                    &[
                        &[0x45, class],
                        &total,
                        &[0, 0, 0, 0, hops, UDP, 0, 0],
                        &from.octets(),
                        &to.octets(),
                    ],
                    ip,
                )?;
                12
            }
            (IpAddr::V6(from), IpAddr::V6(to)) => {
                concatenate(
                    &[
                        &[0x60 | class >> 4, class << 4, 0, 0],
                        &length,
                        &[UDP, hops],
                        &from.octets(),
                        &to.octets(),
                    ],
                    ip,
                )?;
                8
            }
            _ => return Err(Error::Ip),
        };
        concatenate(&[&port, &port, &length], udp)?;
        // Zero would mean that there is no checksum.
        let checksum = match internet(&[&ip[addresses_at..], &[0, UDP], &length, udp]) {
            0 => [0xFF; 2],
            sum => sum.to_be_bytes(),
        };
        udp[6..8].copy_from_slice(&checksum);
        if self.source.is_ipv4() {
            // The checksum serves as the identification, in case a router must fragment.
            ip[4..6].copy_from_slice(&checksum);
            let sum = internet(&[ip]);
            ip[10..12].copy_from_slice(&sum.to_be_bytes());
        }
        Ok(())
    }
}
