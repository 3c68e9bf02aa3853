//! What tells one stream from another.
//!
//! Real devices share a destination and an APPID, so the name in the APDU is part of the identity.

use core::cmp::Ordering;
use core::fmt;
use core::hash::{Hash, Hasher};
use core::net::IpAddr;

/// No object reference has brackets.
const ENCRYPTED: &[u8] = b"(encrypted)";

/// The protocol of a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// GOOSE on Ethernet.
    Goose = 1,
    /// Sampled Values on Ethernet.
    Sv = 2,
    /// GOOSE in UDP (IEC 61850-90-5).
    RoutedGoose = 3,
    /// Sampled Values in UDP (IEC 61850-90-5).
    RoutedSv = 4,
    /// Synchrophasors in UDP (IEEE C37.118.2).
    Synchrophasor = 5,
}

impl Kind {
    /// Every kind.
    pub const ALL: &[Self] =
        &[Self::Goose, Self::Sv, Self::RoutedGoose, Self::RoutedSv, Self::Synchrophasor];

    /// The word for this kind in configurations and reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Goose => "goose",
            Self::Sv => "sv",
            Self::RoutedGoose => "r-goose",
            Self::RoutedSv => "r-sv",
            Self::Synchrophasor => "c37.118",
        }
    }

    /// Whether streams of this kind travel in UDP.
    pub const fn is_routed(self) -> bool {
        !matches!(self, Self::Goose | Self::Sv)
    }

    const fn has_session(self) -> bool {
        matches!(self, Self::RoutedGoose | Self::RoutedSv)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Where a stream is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Destination {
    /// The destination of an Ethernet stream.
    Mac([u8; 6]),
    /// The destination of a routed stream.
    Ip(IpAddr),
}

impl Destination {
    /// Reads a MAC address from its hexadecimal digits, in 1, 2, 3 or 6 groups of equal length. Six
    /// groups may have any number of leading zeros. What separates the groups is the caller's choice.
    #[doc(hidden)] // For the readers of configurations and SCL files; no part of the interface.
    pub fn parse_mac(groups: &[&str]) -> Option<[u8; 6]> {
        if ![1, 2, 3, 6].contains(&groups.len()) {
            return None;
        }
        let width = 12 / groups.len();
        let mut value = 0;
        for group in groups {
            let is_hex = group.bytes().all(|digit| digit.is_ascii_hexdigit());
            let number = u64::from_str_radix(group, 16).ok().filter(|_| is_hex)?;
            let fits = if width == 2 { number <= 0xFF } else { group.len() == width };
            value = fits.then_some(value << (4 * width) | number)?;
        }
        value.to_be_bytes().last_chunk().copied()
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mac([first, rest @ ..]) => {
                write!(f, "{first:02X}")?;
                rest.iter().try_for_each(|byte| write!(f, "-{byte:02X}"))
            }
            Self::Ip(address) => address.fmt(f),
        }
    }
}

/// A stream's identity: kind, destination, APPID (or IDCODE) and gocbRef or svID.
///
/// It is displayed as `goose/01-0C-CD-01-00-01/0x0001/NAME`. Bytes of the name that are not
/// printable ASCII, and the backslash, are shown as `\xNN`, so the text is safe in a terminal.
#[derive(Clone, Copy)]
pub struct StreamId {
    kind: Kind,
    destination: Destination,
    appid: u16,
    name_len: u8,
    name: [u8; Self::MAX_NAME],
}

impl StreamId {
    /// The longest name, in bytes. Object references have at most 129 characters.
    pub const MAX_NAME: usize = 160;
    /// The longest output of [`encode`](Self::encode).
    pub const MAX_ENCODED: usize = 21 + Self::MAX_NAME;

    /// Returns `None` if the name is too long or the destination does not suit the kind.
    pub fn new(kind: Kind, destination: Destination, appid: u16, name: &[u8]) -> Option<Self> {
        if kind.is_routed() != matches!(destination, Destination::Ip(_)) {
            return None;
        }
        let mut stored = [0; Self::MAX_NAME];
        stored.get_mut(..name.len())?.copy_from_slice(name);
        Some(Self { kind, destination, appid, name_len: name.len() as u8, name: stored })
    }

    /// The stream of all encrypted sessions of a kind to one address, whose APPIDs and names cannot
    /// be read. It has APPID 0 and the name `(encrypted)`, and is displayed as
    /// `r-goose/239.0.0.1/encrypted`. Returns `None` unless it is R-GOOSE or R-SV to an IP address.
    pub fn encrypted(kind: Kind, destination: Destination) -> Option<Self> {
        Self::new(kind, destination, 0, ENCRYPTED).filter(Self::is_encrypted)
    }

    /// Whether this is such a stream.
    pub fn is_encrypted(&self) -> bool {
        self.kind.has_session() && self.appid == 0 && self.name() == ENCRYPTED
    }

    /// Whether one of the two is encrypted, and a device could find the other's messages in it.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.destination == other.destination
            && self.kind.has_session()
            && other.kind.has_session()
            && (self.is_encrypted() || other.is_encrypted())
    }

    /// The protocol.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The destination address.
    pub fn destination(&self) -> Destination {
        self.destination
    }

    /// The APPID, or a synchrophasor stream's IDCODE.
    pub fn appid(&self) -> u16 {
        self.appid
    }

    /// The gocbRef or svID as it is on the wire; empty for synchrophasors.
    pub fn name(&self) -> &[u8] {
        &self.name[..usize::from(self.name_len)]
    }

    /// Writes the identity as records carry it.
    pub fn encode<'a>(&self, out: &'a mut [u8; Self::MAX_ENCODED]) -> &'a [u8] {
        let address: &[u8] = match &self.destination {
            Destination::Mac(mac) => mac,
            Destination::Ip(IpAddr::V4(ip)) => &ip.octets(),
            Destination::Ip(IpAddr::V6(ip)) => &ip.octets(),
        };
        let head = [self.kind as u8, address.len() as u8];
        let mut len = 0;
        for part in [&head, address, &self.appid.to_be_bytes(), &[self.name_len], self.name()] {
            out[len..len + part.len()].copy_from_slice(part);
            len += part.len();
        }
        &out[..len]
    }

    /// Reads what [`encode`](Self::encode) wrote, and returns the bytes after it.
    pub fn decode(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (&[kind, address_len], rest) = bytes.split_first_chunk()?;
        let kind = *Kind::ALL.iter().find(|known| **known as u8 == kind)?;
        let (address, rest) = rest.split_at_checked(address_len.into())?;
        let destination = match address_len {
            6 => Destination::Mac(address.try_into().ok()?),
            4 => Destination::Ip(<[u8; 4]>::try_from(address).ok()?.into()),
            _ => Destination::Ip(<[u8; 16]>::try_from(address).ok()?.into()),
        };
        let (&[high, low, name_len], rest) = rest.split_first_chunk()?;
        let (name, rest) = rest.split_at_checked(name_len.into())?;
        Some((Self::new(kind, destination, u16::from_be_bytes([high, low]), name)?, rest))
    }

    fn key(&self) -> (Kind, u16, Destination, &[u8]) {
        (self.kind, self.appid, self.destination, self.name())
    }
}

impl PartialEq for StreamId {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for StreamId {}

impl PartialOrd for StreamId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for StreamId {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl Hash for StreamId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl fmt::Display for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/", self.kind, self.destination)?;
        if self.kind == Kind::Synchrophasor {
            return write!(f, "{}", self.appid);
        }
        if self.is_encrypted() {
            return f.write_str("encrypted");
        }
        write!(f, "0x{:04X}/", self.appid)?;
        self.name().iter().try_for_each(|&byte| match byte {
            b' '..=b'~' if byte != b'\\' => write!(f, "{}", char::from(byte)),
            _ => write!(f, "\\x{byte:02x}"),
        })
    }
}

impl fmt::Debug for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
