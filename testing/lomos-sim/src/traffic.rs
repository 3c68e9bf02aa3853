//! What relays, merging units and PMUs publish.
//!
//! As on real networks, streams of one kind share their destination and APPID. No two messages of
//! a source are the same, so a receiver can tell which one it has got.

use lomos_goose::{Destination, Kind, StreamId};
use lomos_traffic::session::{self, Dialect, Session, Version};
use lomos_traffic::{Protocol, goose, phasor, sv};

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
    /// How its sessions are written, if it is R-GOOSE or R-SV.
    pub dialect: Dialect,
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
            dialect: Dialect::Plain,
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

    /// The same R-GOOSE or R-SV in another dialect.
    #[must_use]
    pub fn speaking(&self, dialect: Dialect) -> Self {
        Self { dialect, ..self.clone() }
    }

    /// R-GOOSE and R-SV in each dialect but the plain one, and in both versions of the session.
    pub fn in_dialects() -> impl Iterator<Item = Self> {
        use Dialect::{BareMac, Encrypted, Overstated, Padded};
        let of_both = [Kind::RoutedGoose, Kind::RoutedSv]
            .into_iter()
            .flat_map(|kind| [Padded, BareMac, Encrypted].map(|dialect| (kind, dialect)));
        of_both.chain([(Kind::RoutedSv, Overstated)]).flat_map(|(kind, dialect)| {
            let source = Self::new(kind, 1).speaking(dialect);
            [false, true].map(|session_2| source.framed(Framing { session_2, ..source.framing }))
        })
    }

    /// The same stream with data that the device never sent.
    #[must_use]
    pub fn forger(&self) -> Self {
        Self { data: !self.data, ..self.clone() }
    }

    /// The stream's identity.
    pub fn stream(&self) -> StreamId {
        let destination = match self.kind.is_routed() {
            true => Destination::Ip(self.framing.ip_addresses().destination()),
            false => Destination::Mac(self.destination_mac()),
        };
        match self.kind {
            _ if self.dialect == Dialect::Encrypted => StreamId::encrypted(self.kind, destination),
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
        self.st_num += 1;
        self.sq_num = 0;
        self.frames()
    }

    /// A GOOSE retransmission, or the next sample.
    pub fn repeat(&mut self) -> Frames {
        self.sq_num += 1;
        self.frames()
    }

    fn frames(&mut self) -> Frames {
        self.sent = self.sent.wrapping_add(1);
        let to = self.destination_mac();
        let on_ethernet = |protocol| {
            let pdu = self.pdu(protocol);
            vec![self.framing.ethernet(to, protocol, APPID, self.simulated, &pdu, self.sent)]
        };
        let ip_id = self.sent ^ self.number << 12;
        let in_udp = |port, payload: Vec<u8>| self.framing.udp(to, port, &payload, ip_id);
        match self.kind {
            Kind::Goose => on_ethernet(Protocol::Goose),
            Kind::Sv => on_ethernet(Protocol::Sv),
            Kind::RoutedGoose => in_udp(session::PORT, self.session(Protocol::Goose)),
            Kind::RoutedSv => in_udp(session::PORT, self.session(Protocol::Sv)),
            _ => in_udp(phasor::PORT, self.phasors()),
        }
    }

    fn destination_mac(&self) -> [u8; 6] {
        match (self.kind, self.framing.unicast, self.framing.ipv6) {
            (_, true, _) => [2, 0, 0, 0, 0, 2],
            (Kind::Goose, ..) => Protocol::Goose.multicast(1),
            (Kind::Sv, ..) => Protocol::Sv.multicast(1),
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

    fn pdu(&self, protocol: Protocol) -> Vec<u8> {
        let names: Vec<_> = self.numbers().map(|number| self.name(number)).collect();
        let data = &vec![self.data; self.data_len];
        match protocol {
            Protocol::Goose => goose::Pdu {
                data_set: "PROT/LLN0$Trips",
                go_id: "Trip",
                time: (u64::from(self.st_num) << 32).to_be_bytes(),
                st_num: self.st_num,
                sq_num: self.sq_num,
                has_wide_counters: false,
                is_simulated: self.simulated,
                data: &[goose::Data::Octets(data)],
            }
            .encode(&names),
            Protocol::Sv => sv::Sample { count: self.sent, time: Some(self.stamp()), values: data }
                .encode(&names),
        }
    }

    fn session(&self, protocol: Protocol) -> Vec<u8> {
        let version =
            if self.framing.session_2 { Version::Two { iv: &[9; 4] } } else { Version::One };
        let session = Session {
            version,
            number: self.sent.into(),
            appid: APPID,
            is_simulated: self.simulated,
        };
        session.encode_in(self.dialect, protocol, &self.pdu(protocol))
    }

    fn phasors(&self) -> Vec<u8> {
        let data = vec![self.data; self.data_len];
        self.numbers().flat_map(|idcode| phasor::data_frame(idcode, self.stamp(), &data)).collect()
    }
}
