//! Frames like those of real devices.

use std::time::Duration;

use rand_core::Rng;

/// What one stream sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traffic {
    /// A merging unit: 126-byte frames, 4,800 a second.
    Sv,
    /// A relay at rest: one 150-byte retransmission a second.
    IdleGoose,
    /// A busy relay: an event every second, each sent ten times.
    BusyGoose,
    /// A phasor measurement unit: 74 bytes in multicast UDP, 50 a second.
    Pmu,
}

impl Traffic {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sv => "sv",
            Self::IdleGoose => "idle-goose",
            Self::BusyGoose => "busy-goose",
            Self::Pmu => "pmu",
        }
    }

    /// Frames a second.
    pub fn rate(self) -> u32 {
        match self {
            Self::Sv => 4800,
            Self::IdleGoose => 1,
            Self::BusyGoose => 10,
            Self::Pmu => 50,
        }
    }

    /// The time between frames.
    pub fn period(self) -> Duration {
        Duration::from_secs(1) / self.rate()
    }

    /// Frame `number` of `stream`. Measured values are random.
    pub fn frame(self, stream: u16, number: u32, rng: &mut impl Rng) -> Vec<u8> {
        let mut values = [0; 64];
        rng.fill_bytes(&mut values);
        match self {
            Self::Sv => sv(stream, number, &values),
            Self::IdleGoose => goose(stream, 1, number),
            Self::BusyGoose => goose(stream, 1 + number / 10, number % 10),
            Self::Pmu => pmu(stream, number, &values),
        }
    }
}

const SOURCE: [u8; 6] = [2, 0, 0, 0, 0, 1];

/// A BER element of up to 255 bytes.
fn element(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let value = parts.concat();
    let long: &[u8] = if value.len() < 128 { &[] } else { &[0x81] };
    [&[tag], long, &[value.len() as u8], &value].concat()
}

fn ethernet(group: u8, ether_type: u8, stream: u16, pdu: &[u8]) -> Vec<u8> {
    let (id, length) = (stream.to_be_bytes(), (8 + pdu.len() as u16).to_be_bytes());
    let tag_and_type = [0x81, 0, 0x80, 1, 0x88, ether_type];
    [&[1, 0x0C, 0xCD, group][..], &id, &SOURCE, &tag_and_type, &id, &length, &[0; 4], pdu].concat()
}

fn sv(stream: u16, number: u32, values: &[u8; 64]) -> Vec<u8> {
    let asdu = [
        element(0x80, &[format!("MU{stream:08}").as_bytes()]),
        element(0x82, &[&((number % 4800) as u16).to_be_bytes()]),
        element(0x83, &[&[0, 0, 0, 1]]),
        element(0x85, &[&[2]]),
        element(0x87, &[values]),
    ];
    let asdus = element(0xA2, &[&element(0x30, &[&asdu.concat()])]);
    ethernet(4, 0xBA, stream, &element(0x60, &[&element(0x80, &[&[1]]), &asdus]))
}

fn goose(stream: u16, st_num: u32, sq_num: u32) -> Vec<u8> {
    let fields = [
        element(0x80, &[format!("IED{stream:05}PROT/LLN0$GO$Trip").as_bytes()]),
        element(0x81, &[&2000_u16.to_be_bytes()]),
        element(0x82, &[format!("IED{stream:05}PROT/LLN0$Trips").as_bytes()]),
        element(0x83, &[b"Trip"]),
        element(0x84, &[&st_num.to_be_bytes(), &[0, 0, 0, 0x0A]]),
        element(0x85, &[&st_num.to_be_bytes()]),
        element(0x86, &[&sq_num.to_be_bytes()]),
        vec![0x87, 1, 0, 0x88, 1, 1, 0x89, 1, 0, 0x8A, 1, 8],
        element(0xAB, &[&[0x83, 1, st_num as u8 & 1].repeat(8)]),
    ];
    ethernet(1, 0xB8, stream, &element(0x61, &[&fields.concat()]))
}

/// An IEEE C37.118.2 data frame to port 4713, with no UDP checksum.
fn pmu(stream: u16, number: u32, values: &[u8; 64]) -> Vec<u8> {
    let ([high, low], second) = (stream.to_be_bytes(), (number / 50).to_be_bytes());
    let fraction = (number % 50 * 20_000).to_be_bytes();
    let data = [&[0xAA, 0x02, 0, 74, high, low][..], &second, &fraction, &values[..58]].concat();
    let crc = data.iter().fold(0xFFFF, |crc: u16, &byte| {
        (0..8).fold(crc ^ u16::from(byte) << 8, |crc, _| (crc << 1) ^ (0x1021 * (crc >> 15)))
    });
    let mut ip = [0x45, 0, 0, 102, 0, 0, 0x40, 0, 16, 17, 0, 0, 10, 1, high, low, 239, 1, 1, 1];
    let sum: u32 = ip.as_chunks().0.iter().map(|&word| u32::from(u16::from_be_bytes(word))).sum();
    ip[10..12].copy_from_slice(&(!(sum % 0xFFFF) as u16).to_be_bytes());
    let udp = [0x12, 0x69, 0x12, 0x69, 0, 82, 0, 0];
    [&[1, 0, 0x5E, 1, 1, 1][..], &SOURCE, &[8, 0], &ip, &udp, &data, &crc.to_be_bytes()].concat()
}
