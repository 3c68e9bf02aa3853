//! The session layer of IEC 61850-90-5, which carries R-GOOSE and R-SV in UDP.

use crate::Protocol;

/// Its usual UDP port.
pub const PORT: u16 = 102;

/// The header of a session packet that has no security of its own.
#[derive(Clone, Copy, Debug)]
pub struct Session<'a> {
    /// The layout of the header.
    pub version: Version<'a>,
    /// The packet's sequence number.
    pub number: u32,
    /// The stream's APPID.
    pub appid: u16,
    /// Whether the PDU is marked as simulated.
    pub is_simulated: bool,
}

/// The versions differ in what they say about the key.
#[derive(Clone, Copy, Debug)]
pub enum Version<'a> {
    /// The key's times, algorithms and id.
    One,
    /// The key's times and id, then an initialisation vector.
    Two {
        /// That vector, which may be empty.
        iv: &'a [u8],
    },
}

/// How some programs' sessions differ from the plainest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// Nothing follows the PDU.
    #[default]
    Plain,
    /// A padding element, and then a MAC with its tag.
    Padded,
    /// A MAC with no tag.
    BareMac,
    /// A PDU whose own length is 8 too large, as openPDC writes a savPdu.
    Overstated,
    /// A payload that is scrambled as if by AES-GCM, and its tag.
    Encrypted,
}

impl Session<'_> {
    /// As [`encode`](Self::encode), in a dialect.
    pub fn encode_in(&self, dialect: Dialect, protocol: Protocol, pdu: &[u8]) -> Vec<u8> {
        let mut session = self.encode(protocol, pdu);
        let pdu_at = session.len() - pdu.len();
        // Like a real MAC or key stream, it differs from one message to the next.
        let noise =
            |index: usize| (self.number as u8).wrapping_add((index as u8).wrapping_mul(167));
        let mac: Vec<u8> = (0..16).map(noise).collect();
        match dialect {
            Dialect::Plain => {}
            Dialect::Padded => session.extend([&[0xAF, 3, 3, 3, 3, 0x85, 16], &mac[..]].concat()),
            Dialect::BareMac => session.extend(mac),
            Dialect::Overstated => {
                session[pdu_at - 2..pdu_at].copy_from_slice(&(pdu.len() as u16).to_be_bytes());
                let last_length_byte = if pdu[1] < 0x80 { 1 } else { 1 + usize::from(pdu[1] & 3) };
                session[pdu_at + last_length_byte] += 8;
            }
            Dialect::Encrypted => {
                if let Version::One = self.version {
                    session[22] = 1; // AES-128-GCM
                }
                let payload = session[pdu_at - 6..].iter_mut();
                payload.enumerate().for_each(|(index, byte)| *byte ^= noise(index + 1));
                session.extend([&[0x85, 16], &mac[..]].concat());
            }
        }
        session
    }

    /// The UDP payload that carries `pdu`.
    pub fn encode(&self, protocol: Protocol, pdu: &[u8]) -> Vec<u8> {
        let (identifier, payload_type) = match protocol {
            Protocol::Goose => (0xA1, 0x81),
            Protocol::Sv => (0xA2, 0x82),
        };
        let (version, security) = match self.version {
            Version::One => (1, vec![0; 12]),
            Version::Two { iv } => (2, [&[0; 10][..], &[iv.len() as u8], iv].concat()),
        };
        let common_len = 10 + security.len() as u8;
        let payload_len = 6 + pdu.len() as u32;
        [
            &[0x01, 0x40, identifier, common_len + 2, 0x80, common_len][..],
            &(u32::from(common_len) + payload_len).to_be_bytes(),
            &self.number.to_be_bytes(),
            &[0, version],
            &security,
            &payload_len.to_be_bytes(),
            &[payload_type, self.is_simulated.into()],
            &self.appid.to_be_bytes(),
            &(pdu.len() as u16 + 2).to_be_bytes(),
            pdu,
        ]
        .concat()
    }
}
