//! Made-up GOOSE and Sampled Values, encoded as devices encode them.

use std::f64::consts::TAU;

const SECOND: u64 = 1_000_000_000;
/// Priority 4 and no VLAN, as relays are shipped.
const TAG: [u8; 4] = [0x81, 0x00, 0x80, 0x00];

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
        let data = [tlv(0x84, &[3, 0, 0]), tlv(0x83, &[self.tripped.into()])];
        let fields = [
            tlv(0x80, b"BAY1PROT/LLN0$GO$Trip"),
            integer(0x81, 2000),
            tlv(0x82, b"BAY1PROT/LLN0$Trip"),
            tlv(0x83, b"Trip"),
            tlv(0x84, &time),
            integer(0x85, self.st_num),
            integer(0x86, self.sq_num),
            tlv(0x87, &[0]),
            integer(0x88, 1),
            tlv(0x89, &[0]),
            integer(0x8a, data.len() as u32),
            tlv(0xab, &data.concat()),
        ];
        self.sq_num += 1;
        frame(1, 0x88b8, 0x0001, &tlv(0x61, &fields.concat()))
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
        let fields = [
            tlv(0x80, b"BAY1MU0101"),
            tlv(0x82, &self.sample.to_be_bytes()),
            tlv(0x83, &1u32.to_be_bytes()),
            tlv(0x85, &[2]),
            tlv(0x87, &values),
        ];
        self.sample = (self.sample + 1) % Self::RATE;
        let pdu = [integer(0x80, 1), tlv(0xa2, &tlv(0x30, &fields.concat()))];
        frame(4, 0x88ba, 0x4001, &tlv(0x60, &pdu.concat()))
    }
}

/// `group` is the fourth byte of the multicast address: 1 for GOOSE and 4 for SV.
fn frame(group: u8, ether_type: u16, appid: u16, pdu: &[u8]) -> Vec<u8> {
    let addresses = [[0x01, 0x0c, 0xcd, group, 0, 1], [0x02, 0, 0, 0, 0, group]];
    let header = [ether_type, appid, 8 + pdu.len() as u16, 0, 0].map(u16::to_be_bytes);
    [addresses.as_flattened(), &TAG, header.as_flattened(), pdu].concat()
}

/// A BER value of fewer than 256 bytes.
fn tlv(tag: u8, value: &[u8]) -> Vec<u8> {
    let long_form: &[u8] = if value.len() < 0x80 { &[] } else { &[0x81] };
    [&[tag], long_form, &[value.len() as u8], value].concat()
}

fn integer(tag: u8, value: u32) -> Vec<u8> {
    // One more bit than the value has, for the sign.
    let len = (u32::BITS - value.leading_zeros()) as usize / 8 + 1;
    tlv(tag, &u64::from(value).to_be_bytes()[8 - len..])
}
