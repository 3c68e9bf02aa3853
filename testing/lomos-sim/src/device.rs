//! What a subscribing device would act on. It shares no code with `lomos-goose`, which it judges.

use std::collections::BTreeMap;

use crate::be16;

/// The receiving end of a device: it unwraps tags and reassembles IP.
#[derive(Default)]
pub struct Device {
    /// By addresses and identification.
    packets: BTreeMap<Vec<u8>, Packet>,
}

#[derive(Default)]
struct Packet {
    parts: BTreeMap<usize, Vec<u8>>,
    len: Option<usize>,
    protocol: u8,
}

impl Device {
    /// If the frame is or completes a protection message, returns all of it that must be authentic.
    pub fn receive(&mut self, frame: &[u8]) -> Option<Vec<u8>> {
        let mut at = 12;
        loop {
            match be16(frame, at)? {
                0x8100 | 0x88A8 => at += 4,
                0x892F => at += 6,
                _ => break,
            }
        }
        let is_snap = be16(frame, at)? <= 1500 && be16(frame, at + 2)? == 0xAAAA;
        let payload = at + if is_snap { 10 } else { 2 };
        match be16(frame, payload - 2)? {
            0x88B8 | 0x88BA => {
                let trailer = if frame.ends_with(&[0x88, 0xFB]) { 6 } else { 0 };
                Some([&frame[..12], &frame[at..at.max(frame.len() - trailer)]].concat())
            }
            0x0800 => self.ipv4(&frame[payload..]),
            0x86DD => self.ipv6(&frame[payload..]),
            _ => None,
        }
    }

    /// The one message that `frames` make.
    pub fn message(frames: &[Vec<u8>]) -> Option<Vec<u8>> {
        let mut device = Self::default();
        frames.iter().find_map(|frame| device.receive(frame))
    }

    fn ipv4(&mut self, packet: &[u8]) -> Option<Vec<u8>> {
        let addresses = packet.get(12..20)?;
        let flags = be16(packet, 6)?;
        let data = packet.get(4 * usize::from(packet[0] & 15)..be16(packet, 2)?)?;
        match (packet[9], flags & 0x3FFF) {
            (17, 0) => udp(addresses, data),
            (17, _) => {
                let place = (8 * (flags & 0x1FFF), flags & 0x2000 == 0);
                self.fragment(addresses, &packet[4..6], 17, place, data)
            }
            _ => None,
        }
    }

    fn ipv6(&mut self, packet: &[u8]) -> Option<Vec<u8>> {
        let addresses = packet.get(8..40)?;
        let mut next = packet[6];
        let mut data = packet.get(40..40 + be16(packet, 4)?)?;
        loop {
            let header = data.get(..8)?;
            match next {
                17 => return udp(addresses, data),
                44 if be16(header, 2)? & 0xFFF9 != 0 => {
                    let place = (be16(header, 2)? & !7, header[3] & 1 == 0);
                    return self.fragment(addresses, &header[4..], header[0], place, &data[8..]);
                }
                44 => data = &data[8..],
                0 | 43 | 60 => data = data.get(8 + 8 * usize::from(header[1])..)?,
                _ => return None,
            }
            next = header[0];
        }
    }

    fn fragment(
        &mut self,
        addresses: &[u8],
        id: &[u8],
        protocol: u8,
        (offset, is_last): (usize, bool),
        data: &[u8],
    ) -> Option<Vec<u8>> {
        let key = [addresses, id].concat();
        let packet = self.packets.entry(key.clone()).or_default();
        packet.parts.entry(offset).or_insert_with(|| data.into());
        packet.len = packet.len.or(is_last.then_some(offset + data.len()));
        if offset == 0 {
            packet.protocol = protocol;
        }
        if packet.parts.values().map(Vec::len).sum::<usize>() < packet.len? {
            return None;
        }
        let packet = self.packets.remove(&key).filter(|packet| packet.protocol == 17)?;
        udp(addresses, &packet.parts.into_values().flatten().collect::<Vec<u8>>())
    }
}

fn udp(addresses: &[u8], datagram: &[u8]) -> Option<Vec<u8>> {
    let payload = datagram.get(8..)?;
    matches!(be16(datagram, 2)?, 102 | 4713).then(|| [addresses, &datagram[..6], payload].concat())
}
