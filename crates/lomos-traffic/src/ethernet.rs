//! Ethernet frames, their tags and trailers, and the header that GOOSE and SV have in them.
//!
//! A *body* is what follows the addresses and any tags: an EtherType or an IEEE 802.3 length, and
//! then the payload.

use crate::{Protocol, words};

/// A locally administered address for a made-up device.
pub const DEVICE: [u8; 6] = [2, 0, 0, 0, 0, 1];

/// The addresses, and then `parts`: any tags, a body, and any trailer.
pub fn frame(destination: [u8; 6], source: [u8; 6], parts: &[&[u8]]) -> Vec<u8> {
    [&[&destination[..], &source], parts].concat().concat()
}

/// The body of an ordinary GOOSE or SV frame.
pub fn message(protocol: Protocol, appid: u16, pdu: &[u8]) -> Vec<u8> {
    [&Header::new(protocol, appid, pdu).encode(), pdu].concat()
}

/// What comes before a PDU, for a body that is not an ordinary [`message`].
#[derive(Clone, Copy, Debug)]
pub struct Header {
    /// What decides the EtherType.
    pub protocol: Protocol,
    /// The stream's APPID.
    pub appid: u16,
    /// The bytes from the APPID to the end of the PDU.
    pub length: u16,
    /// The top bit marks a simulation, and the low 12 are the length of an extension.
    pub reserved_1: u16,
    /// A checksum, if there is an extension.
    pub reserved_2: u16,
}

impl Header {
    /// The ordinary header of `pdu`.
    pub fn new(protocol: Protocol, appid: u16, pdu: &[u8]) -> Self {
        Self { protocol, appid, length: 8 + pdu.len() as u16, reserved_1: 0, reserved_2: 0 }
    }

    /// Its bytes, from the EtherType on.
    pub fn encode(&self) -> Vec<u8> {
        let ether_type = match self.protocol {
            Protocol::Goose => 0x88B8,
            Protocol::Sv => 0x88BA,
        };
        words(&[ether_type, self.appid, self.length, self.reserved_1, self.reserved_2])
    }
}

/// An IEEE 802.1Q tag with priority 4, the default of GOOSE and SV.
pub fn vlan_tag(vlan: u16) -> Vec<u8> {
    words(&[0x8100, 4 << 13 | vlan])
}

/// The IEEE 802.3 length, LLC and SNAP that go before `body`, and with it make another body.
pub fn snap_header(body: &[u8]) -> Vec<u8> {
    words(&[body.len() as u16 + 6, 0xAAAA, 0x0300, 0])
}

/// The HSR tag that goes before `body`.
pub fn hsr_tag(body: &[u8], sequence: u16) -> Vec<u8> {
    words(&[0x892F, redundancy_size(body), sequence])
}

/// The PRP trailer that goes after `body` on LAN A.
pub fn prp_trailer(body: &[u8], sequence: u16) -> Vec<u8> {
    words(&[sequence, 0xA000 | redundancy_size(body), 0x88FB])
}

/// HSR and PRP count their own six bytes, and leave out one EtherType.
fn redundancy_size(body: &[u8]) -> u16 {
    body.len() as u16 + 4
}
