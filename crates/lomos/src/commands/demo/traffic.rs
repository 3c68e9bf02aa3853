//! Made-up GOOSE and Sampled Values, encoded as devices encode them.

use std::f64::consts::TAU;

use lomos_traffic::{Protocol, ethernet, goose, sv};

const SECOND: u64 = 1_000_000_000;

/// A protection relay that publishes whether its breaker should trip.
#[derive(Clone)]
pub struct Relay {
    tripped: bool,
    changed_at: u64,
    st_num: u32,
    sq_num: u32,
}

impl Relay {
    /// A relay that starts, not tripped, `time` nanoseconds after 1970.
    pub fn new(time: u64) -> Self {
        Self { tripped: false, changed_at: time, st_num: 1, sq_num: 0 }
    }

    /// Starts a new state.
    pub fn set(&mut self, tripped: bool, time: u64) {
        *self = Self { tripped, changed_at: time, st_num: self.st_num + 1, sq_num: 0 };
    }

    /// The next frame of the current state. Its last byte is the trip signal.
    pub fn next_frame(&mut self) -> Vec<u8> {
        let fraction = ((self.changed_at % SECOND) << 24) / SECOND;
        // Seconds, a 24-bit fraction, and a quality that claims 10 bits of accuracy.
        let time = ((self.changed_at / SECOND) << 32 | fraction << 8 | 10).to_be_bytes();
        let pdu = goose::Pdu {
            data_set: "BAY1PROT/LLN0$Trip",
            go_id: "Trip",
            time,
            st_num: self.st_num,
            sq_num: self.sq_num,
            data: &[goose::Data::GoodQuality, goose::Data::Boolean(self.tripped)],
            ..Default::default()
        };
        self.sq_num += 1;
        frame(Protocol::Goose, 1, 0x0001, &pdu.encode(&["BAY1PROT/LLN0$GO$Trip"]))
    }
}

/// A merging unit that publishes four currents and four voltages of a 60 Hz system.
#[derive(Default)]
pub struct MergingUnit {
    sample: u16,
}

impl MergingUnit {
    /// Frames a second.
    pub const RATE: u16 = 4800;

    /// The frame of the next sample.
    pub fn next_frame(&mut self) -> Vec<u8> {
        let cycles = f64::from(self.sample) * 60.0 / f64::from(Self::RATE);
        let mut values = Vec::new();
        // Peaks in milliamperes and in hundredths of a volt. Each value has a quality word after it.
        for peak in [566e3, 9e6] {
            let phase = |third: f64| (peak * (TAU * (cycles - third / 3.0)).sin()) as i32;
            for value in [phase(0.0), phase(1.0), phase(2.0), 0] {
                values.extend([value, 0].map(i32::to_be_bytes).as_flattened());
            }
        }
        let sample = sv::Sample { count: self.sample, time: None, values: &values };
        self.sample = (self.sample + 1) % Self::RATE;
        frame(Protocol::Sv, 4, 0x4001, &sample.encode(&["BAY1MU0101"]))
    }
}

/// `device` is the last byte of the source address.
fn frame(protocol: Protocol, device: u8, appid: u16, pdu: &[u8]) -> Vec<u8> {
    // A priority and no VLAN, as relays are shipped.
    let tag = ethernet::vlan_tag(0);
    let body = ethernet::message(protocol, appid, pdu);
    ethernet::frame(protocol.multicast(1), [2, 0, 0, 0, 0, device], &[&tag, &body])
}
