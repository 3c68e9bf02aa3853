//! The GOOSE PDU of IEC 61850-8-1.

use crate::ber;

/// What a GOOSE message says beside its name. It is always in revision 1 of its configuration,
/// commissioned, and allowed to live for 2 s.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pdu<'a> {
    /// The reference of the data set.
    pub data_set: &'a str,
    /// The goID.
    pub go_id: &'a str,
    /// When the state changed: seconds since 1970 (4 bytes), a fraction (3) and a quality (1).
    pub time: [u8; 8],
    /// The number of the state.
    pub st_num: u32,
    /// The number of the message within its state.
    pub sq_num: u32,
    /// Whether stNum and sqNum always take four bytes, which keeps a stream's frames at one length.
    pub has_wide_counters: bool,
    /// Whether the message is marked as simulated.
    pub is_simulated: bool,
    /// The values of the data set. The last byte of the last is the last byte of the PDU.
    pub data: &'a [Data<'a>],
}

/// One value of a data set.
#[derive(Clone, Copy, Debug)]
pub enum Data<'a> {
    /// A signal, such as a trip.
    Boolean(bool),
    /// A quality with all of its 13 bits clear.
    GoodQuality,
    /// An octet string.
    Octets(&'a [u8]),
}

impl Pdu<'_> {
    /// The PDU with a gocbRef for each of `names`. A real one has one; more make it ambiguous.
    pub fn encode(&self, names: &[impl AsRef<[u8]>]) -> Vec<u8> {
        let counter = |tag, value: u32| match self.has_wide_counters {
            true => ber::element(tag, &value.to_be_bytes()),
            false => ber::integer(tag, value),
        };
        let data: Vec<u8> = self.data.iter().flat_map(Data::encode).collect();
        let fields = [
            names.iter().flat_map(|name| ber::element(0x80, name.as_ref())).collect(),
            ber::integer(0x81, 2000), // timeAllowedToLive
            ber::element(0x82, self.data_set.as_bytes()),
            ber::element(0x83, self.go_id.as_bytes()),
            ber::element(0x84, &self.time),
            counter(0x85, self.st_num),
            counter(0x86, self.sq_num),
            ber::boolean(0x87, self.is_simulated),
            ber::integer(0x88, 1),     // confRev
            ber::boolean(0x89, false), // ndsCom
            ber::integer(0x8A, self.data.len() as u32),
            ber::element(0xAB, &data),
        ];
        ber::element(0x61, &fields.concat())
    }
}

impl Data<'_> {
    fn encode(&self) -> Vec<u8> {
        match *self {
            Self::Boolean(value) => ber::boolean(0x83, value),
            // A bit string starts with the number of unused bits at its end.
            Self::GoodQuality => ber::element(0x84, &[3, 0, 0]),
            Self::Octets(bytes) => ber::element(0x89, bytes),
        }
    }
}
