//! What relays, merging units and PMUs publish.
//!
//! As on real networks, streams of one kind share their destination and APPID. No two messages of
//! a source are the same, so a receiver can tell which one it has got.

use lomos_goose::{Destination, Kind, StreamId};

use crate::{Frames, Framing};

const APPID: u16 = 1;

/// One stream of one device.
#[derive(Clone, Debug)]
pub struct Source {
    /// The protocol.
    pub kind: Kind,
    /// What goes into the stream's name, or its IDCODE.
    pub number: u16,
    /// What goes around each message.
    pub framing: Framing,
    /// The bytes of data in each message.
    pub data_len: usize,
    /// The value of those bytes. A forger uses another.
    pub data: u8,
    /// Whether messages are marked as simulated.
    pub simulated: bool,
    /// The number of a second stream that each message names, which makes it ambiguous.
    pub also_names: Option<u16>,
    /// The last message's stNum.
    pub st_num: u32,
    /// The last message's sqNum.
    pub sq_num: u32,
    sent: u16,
}

impl Source {
    /// A plainly framed stream.
    pub fn new(kind: Kind, number: u16) -> Self {
        Self {
            kind,
            number,
            framing: Framing::default(),
            data_len: 64,
            data: 1,
            simulated: false,
            also_names: None,
            st_num: 0,
            sq_num: 0,
            sent: 0,
        }
    }

    /// The same stream in another framing.
    #[must_use]
    pub fn framed(&self, framing: Framing) -> Self {
        Self { framing, ..self.clone() }
    }

    /// The same stream with data that the device never sent.
    #[must_use]
    pub fn forger(&self) -> Self {
        Self { data: !self.data, ..self.clone() }
    }

    /// The stream's identity.
    pub fn stream(&self) -> StreamId {
        let destination = match self.kind.is_routed() {
            true => Destination::Ip(self.framing.ip_addresses()[1]),
            false => Destination::Mac(self.destination_mac()),
        };
        match self.kind {
            Kind::Synchrophasor => StreamId::new(self.kind, destination, self.number, b""),
            _ => StreamId::new(self.kind, destination, APPID, self.name(self.number).as_bytes()),
        }
        .expect("the name is short")
    }

    /// Every stream that its messages name.
    pub fn streams(&self) -> Vec<StreamId> {
        let numbers = [self.number].into_iter().chain(self.also_names);
        numbers.map(|number| Self { number, ..self.clone() }.stream()).collect()
    }

    /// A change of state, or the next sample: one frame, or the fragments of one datagram.
    pub fn event(&mut self) -> Frames {
        (self.st_num, self.sq_num) = (self.st_num + 1, 0);
        self.frames()
    }

    /// A GOOSE retransmission, or the next sample.
    pub fn repeat(&mut self) -> Frames {
        self.sq_num += 1;
        self.frames()
    }

    fn frames(&mut self) -> Frames {
        self.sent = self.sent.wrapping_add(1);
        let (framing, to) = (self.framing, self.destination_mac());
        let ethernet = |ether_type, pdu: Vec<u8>| {
            vec![framing.ethernet(to, ether_type, APPID, self.simulated, &pdu, self.sent)]
        };
        let udp =
            |port, payload: Vec<u8>| framing.udp(to, port, &payload, self.sent ^ self.number << 12);
        match self.kind {
            Kind::Goose => ethernet(0x88B8, self.goose()),
            Kind::Sv => ethernet(0x88BA, self.sv()),
            Kind::RoutedGoose => udp(102, self.session(0xA1, 0x81, &self.goose())),
            Kind::RoutedSv => udp(102, self.session(0xA2, 0x82, &self.sv())),
            _ => udp(4713, self.numbers().flat_map(|number| self.phasors(number)).collect()),
        }
    }

    fn destination_mac(&self) -> [u8; 6] {
        match (self.kind, self.framing.unicast, self.framing.ipv6) {
            (_, true, _) => [2, 0, 0, 0, 0, 2],
            (Kind::Goose, ..) => [1, 0x0C, 0xCD, 1, 0, 1],
            (Kind::Sv, ..) => [1, 0x0C, 0xCD, 4, 0, 1],
            (_, _, false) => [1, 0, 0x5E, 0, 0, 1],
            (_, _, true) => [0x33, 0x33, 0, 0, 0, 1],
        }
    }

    fn name(&self, number: u16) -> String {
        match self.kind {
            Kind::Goose | Kind::RoutedGoose => format!("P{number}PROT/LLN0$GO$Trip"),
            _ => format!("MU{number:04}"),
        }
    }

    fn numbers(&self) -> impl Iterator<Item = u16> {
        [self.number].into_iter().chain(self.also_names)
    }

    /// A time that no other message of this source has.
    fn stamp(&self) -> [u8; 8] {
        (u64::from(self.st_num) << 32 | u64::from(self.sq_num)).to_be_bytes()
    }

    fn goose(&self) -> Vec<u8> {
        let names = self.numbers().flat_map(|number| ber(0x80, self.name(number).as_bytes()));
        let fields = [
            names.collect(),
            integer(0x81, 2000),
            ber(0x82, b"PROT/LLN0$Trips"),
            ber(0x83, b"Trip"),
            ber(0x84, &(u64::from(self.st_num) << 32).to_be_bytes()),
            integer(0x85, self.st_num),
            integer(0x86, self.sq_num),
            ber(0x87, &[self.simulated.into()]),
            integer(0x88, 1),
            ber(0x89, &[0]),
            integer(0x8A, 1),
            ber(0xAB, &ber(0x89, &vec![self.data; self.data_len])),
        ];
        ber(0x61, &fields.concat())
    }

    fn sv(&self) -> Vec<u8> {
        let asdu = |number| {
            let fields = [
                ber(0x80, self.name(number).as_bytes()),
                ber(0x82, &self.sent.to_be_bytes()),
                ber(0x83, &[0, 0, 0, 1]),
                ber(0x84, &self.stamp()),
                ber(0x85, &[2]),
                ber(0x87, &vec![self.data; self.data_len]),
            ];
            ber(0x30, &fields.concat())
        };
        let asdus: Vec<_> = self.numbers().map(asdu).collect();
        ber(0x60, &[integer(0x80, asdus.len() as u32), ber(0xA2, &asdus.concat())].concat())
    }

    /// The IEC 61850-90-5 session layer, with no security of its own.
    fn session(&self, identifier: u8, payload_type: u8, pdu: &[u8]) -> Vec<u8> {
        // The key's times, algorithms and id; in version 2 an IV takes the algorithms' place.
        let (version, security): (u8, &[u8]) = match self.framing.session_2 {
            false => (1, &[0; 12]),
            true => (2, &[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4, 9, 9, 9, 9]),
        };
        let (common_len, payload_len) = (10 + security.len() as u8, 6 + pdu.len() as u32);
        [
            &[0x01, 0x40, identifier, common_len + 2, 0x80, common_len][..],
            &(u32::from(common_len) + payload_len).to_be_bytes(),
            &u32::from(self.sent).to_be_bytes(),
            &[0, version],
            security,
            &payload_len.to_be_bytes(),
            &[payload_type, self.simulated.into()],
            &APPID.to_be_bytes(),
            &(pdu.len() as u16 + 2).to_be_bytes(),
            pdu,
        ]
        .concat()
    }

    /// An IEEE C37.118.2 data frame.
    fn phasors(&self, idcode: u16) -> Vec<u8> {
        let (size, data) = (16 + self.data_len as u16, vec![self.data; self.data_len]);
        let mut frame =
            [&[0xAA, 0x02][..], &size.to_be_bytes(), &idcode.to_be_bytes(), &self.stamp(), &data]
                .concat();
        let crc = frame.iter().fold(0xFFFF, |crc: u16, &byte| {
            (0..8).fold(crc ^ u16::from(byte) << 8, |crc, _| crc << 1 ^ ((crc >> 15) * 0x1021))
        });
        frame.extend(crc.to_be_bytes());
        frame
    }
}

fn ber(tag: u8, value: &[u8]) -> Vec<u8> {
    match (value.len() as u16).to_be_bytes() {
        [0, len @ ..0x80] => [&[tag, len], value].concat(),
        [0, len] => [&[tag, 0x81, len], value].concat(),
        [high, low] => [&[tag, 0x82, high, low], value].concat(),
    }
}

fn integer(tag: u8, value: u32) -> Vec<u8> {
    let len = (u32::BITS - value.leading_zeros()) as usize / 8 + 1;
    ber(tag, &u64::from(value).to_be_bytes()[8 - len..])
}
