//! Which field makes a frame unreadable.
//!
//! The parsers return a [`Flaw`], and [`Frame::parse`] keeps only its [`Error`]. The words are in
//! `Display` alone, so firmware that never prints a flaw does not carry them.

use core::fmt;

use crate::{Error, Frame, Ports, StreamId};

/// Why [`Frame::parse`] refuses a frame, for people: the field, and where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flaw {
    cause: Cause,
    /// The offset in the frame.
    at: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    ShortHeader,
    ShortRecord,

    MissingElement(Parent),
    LongTag(Parent),
    IndefiniteLength(Parent, u8),
    Overrun(Parent, u8),
    OtherPdu(u8),
    ConstructedName(Parent),
    NoName(Parent),
    NoAsdu,
    LongName,

    IpVersion,
    IpLength,
    IpExtension,
    ShortUdpHeader,
    UdpLength,

    UnknownProtocol,
    PhasorFrame,
    ShortSession,
    SessionVersion,
    PayloadType(u8),
    Tunnelled,
    Management,
    ApduLength,
    Padding,
    Trailer,
}

/// What holds a BER element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parent {
    Frame,
    GoosePdu,
    SavPdu,
    SeqAsdu,
    Asdu,
}

impl Cause {
    pub(crate) fn at(self, at: usize) -> Flaw {
        Flaw { cause: self, at }
    }
}

impl Flaw {
    /// The flaw of a frame, or `None` if [`Frame::parse`] reads it.
    pub fn of(frame: &[u8], ports: &Ports) -> Option<Self> {
        Frame::read(frame, ports).err()
    }

    pub(crate) fn error(self) -> Error {
        use Cause::*;
        match self.cause {
            ShortHeader | ShortRecord | ShortSession | MissingElement(_) | Overrun(..) => {
                Error::Truncated
            }
            LongTag(_) | IndefiniteLength(..) | OtherPdu(_) | ConstructedName(_) => Error::Encoding,
            NoName(_) | NoAsdu => Error::Unnamed,
            LongName => Error::LongName,
            IpVersion | IpLength | IpExtension | ShortUdpHeader | UdpLength => Error::Ip,
            Tunnelled | Management => Error::Unsupported,
            UnknownProtocol | PhasorFrame | SessionVersion | PayloadType(_) | ApduLength
            | Padding | Trailer => Error::Datagram,
        }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (byte {})", self.cause, self.at)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match *self {
            Self::MissingElement(parent) => {
                return write!(f, "{} ends where a tag and a length are due", parent.name());
            }
            Self::LongTag(parent) => {
                return write!(f, "a tag in {} has more than one byte", parent.name());
            }
            Self::IndefiniteLength(parent, tag) => {
                return write!(f, "{} has an indefinite length", parent.child(tag));
            }
            Self::Overrun(parent, tag) => {
                let child = parent.child(tag);
                return write!(f, "the length of {child} goes past the end of {}", parent.name());
            }
            Self::OtherPdu(tag) => {
                return write!(f, "the PDU's tag, 0x{tag:02X}, is not its protocol's");
            }
            Self::ConstructedName(parent) => {
                return write!(f, "{} is a constructed string", parent.child(0x80));
            }
            Self::NoName(parent) => {
                return write!(f, "{} has no {}", parent.name(), parent.child(0x80));
            }
            Self::LongName => {
                return write!(f, "the gocbRef or svID has over {} bytes", StreamId::MAX_NAME);
            }
            Self::PayloadType(tag) => {
                return write!(f, "the session's payload type, 0x{tag:02X}, is unknown");
            }
            Self::ShortHeader => "the frame ends inside APPID, Length or the reserved fields",
            Self::ShortRecord => "the frame ends inside its LoMoS record",
            Self::NoAsdu => "the savPdu has no ASDU",
            Self::IpVersion => "the IP version is not the EtherType's",
            Self::IpLength => "the IP packet's length or header length does not fit the frame",
            Self::IpExtension => "the IP packet ends inside an extension header",
            Self::ShortUdpHeader => "the IP packet ends inside the UDP header",
            Self::UdpLength => "the UDP length is not what the IP length leaves for it",
            Self::UnknownProtocol => {
                "a datagram to a protected port starts as neither R-GOOSE, R-SV nor C37.118 does"
            }
            Self::PhasorFrame => "a C37.118 frame's SYNC or FRAMESIZE does not fit the datagram",
            Self::ShortSession => "the datagram ends inside a header of the session",
            Self::SessionVersion => "the session's version is neither 1 nor 2",
            Self::Tunnelled => "the session's payload is a tunnelled frame",
            Self::Management => "the session's payload is a management message",
            Self::ApduLength => "the session's APDU length is not the PDU's",
            Self::Padding => {
                "the session's padding is cut short, or has the tag of an element or a PDU"
            }
            Self::Trailer => "what follows the session's last PDU is neither padding nor a MAC",
        };
        f.write_str(text)
    }
}

impl Parent {
    fn name(self) -> &'static str {
        match self {
            Self::Frame => "the frame",
            Self::GoosePdu => "the goosePdu",
            Self::SavPdu => "the savPdu",
            Self::SeqAsdu => "seqASDU",
            Self::Asdu => "an ASDU",
        }
    }

    /// The field with this tag, by its name in Wireshark.
    fn child(self, tag: u8) -> impl fmt::Display {
        let fields = match self {
            Self::GoosePdu => {
                "gocbRef timeAllowedtoLive datSet goID t stNum sqNum simulation confRev ndsCom \
                 numDatSetEntries allData"
            }
            Self::SavPdu => "noASDU security seqASDU",
            Self::Asdu => "svID datSet smpCnt confRev refrTm smpSynch smpRate seqData smpMod",
            Self::Frame | Self::SeqAsdu => "",
        };
        let name = match (self, tag) {
            (Self::Frame, 0x61) => Some(Self::GoosePdu.name()),
            (Self::Frame, 0x60) => Some(Self::SavPdu.name()),
            (Self::SeqAsdu, _) => Some(Self::Asdu.name()),
            (_, 0x80..=0xBF) => fields.split_whitespace().nth(usize::from(tag & 0x1F)),
            _ => None,
        };
        fmt::from_fn(move |f| match name {
            Some(name) => f.write_str(name),
            None => write!(f, "the field with tag 0x{tag:02X}"),
        })
    }
}
