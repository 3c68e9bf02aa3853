//! Frames like those of real devices.

use std::time::Duration;

use lomos_traffic::{Protocol, ethernet, goose, ip, phasor, sv};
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

fn on_ethernet(protocol: Protocol, stream: u16, pdu: &[u8]) -> Vec<u8> {
    let body = ethernet::message(protocol, stream, pdu);
    ethernet::frame(protocol.multicast(stream), ethernet::DEVICE, &[&ethernet::vlan_tag(1), &body])
}

fn sv(stream: u16, number: u32, values: &[u8; 64]) -> Vec<u8> {
    let sample = sv::Sample { count: (number % 4800) as u16, time: None, values };
    on_ethernet(Protocol::Sv, stream, &sample.encode(&[format!("MU{stream:08}")]))
}

fn goose(stream: u16, st_num: u32, sq_num: u32) -> Vec<u8> {
    let pdu = goose::Pdu {
        data_set: &format!("IED{stream:05}PROT/LLN0$Trips"),
        go_id: "Trip",
        time: (u64::from(st_num) << 32 | 0x0A).to_be_bytes(),
        st_num,
        sq_num,
        has_wide_counters: true,
        is_simulated: false,
        data: &[goose::Data::Boolean(st_num % 2 == 1); 8],
    };
    on_ethernet(Protocol::Goose, stream, &pdu.encode(&[format!("IED{stream:05}PROT/LLN0$GO$Trip")]))
}

/// An IEEE C37.118.2 data frame, with no UDP checksum.
fn pmu(stream: u16, number: u32, values: &[u8; 64]) -> Vec<u8> {
    let second = u64::from(number / 50);
    let micros = u64::from(number % 50 * 20_000);
    let data = phasor::data_frame(stream, (second << 32 | micros).to_be_bytes(), &values[..58]);
    let [high, low] = stream.to_be_bytes();
    let addresses = ip::Addresses::V4([10, 1, high, low].into(), [239, 1, 1, 1].into());
    let header = ip::Header { hop_limit: 16, dont_fragment: true, ..ip::Header::new(addresses, 0) };
    let body = header.packet(&ip::udp(phasor::PORT, phasor::PORT, &data));
    ethernet::frame([1, 0, 0x5E, 1, 1, 1], ethernet::DEVICE, &[&body])
}
