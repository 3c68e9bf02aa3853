//! Telling what a frame is.

use core::ops::Range;

use crate::ethernet::{GOOSE, IPV4, IPV6, Link, RECORD, SV};
use crate::flaw::Cause;
use crate::ip::{Contents, Ip};
use crate::route::MAGIC;
use crate::{Error, Flaw, IpFragment, Message, Route, be16, routed};

/// An Ethernet frame without its FCS, classified through any stack of VLAN, HSR and LLC/SNAP headers.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "messages are the common case, and there is no heap")]
pub enum Frame<'a> {
    /// A protection message.
    Message(Message<'a>),
    /// A LoMoS record.
    Record(Record<'a>),
    /// Part of an IP packet that may turn out to be a message or a record.
    IpFragment(IpFragment<'a>),
    /// Anything else.
    Other,
}

impl<'a> Frame<'a> {
    /// Classifies a frame.
    ///
    /// # Errors
    /// If the frame is, or may be, protection traffic whose streams cannot be told for certain.
    /// An enforcing receiver must drop it. [`Flaw::of`] names the field at fault.
    pub fn parse(frame: &'a [u8], ports: &Ports) -> Result<Self, Error> {
        Self::read(frame, ports).map_err(Flaw::error)
    }

    #[inline]
    pub(crate) fn read(frame: &'a [u8], ports: &Ports) -> Result<Self, Flaw> {
        let Some(link) = Link::parse(frame) else { return Ok(Self::Other) };
        match link.ether_type {
            GOOSE | SV => Message::on_ethernet(frame, link).map(Self::Message),
            RECORD => Ok(Record::parse(frame, link.payload..frame.len(), None)?
                .map_or(Self::Other, Self::Record)),
            IPV4 | IPV6 => Self::in_ip(frame, link, ports),
            _ => Ok(Self::Other),
        }
    }

    fn in_ip(frame: &'a [u8], link: Link, ports: &Ports) -> Result<Self, Flaw> {
        // Some stacks go by the EtherType and some by the version, so the two must agree.
        let version = if link.ether_type == IPV4 { 4 } else { 6 };
        if frame.get(link.payload).is_some_and(|first| first >> 4 != version) {
            return Err(Cause::IpVersion.at(link.payload));
        }
        let (ip, udp) = match Ip::of(frame, &link).map(|ip| ip.contents(frame)).transpose()? {
            Some(Contents::Udp(ip, udp)) => (ip, udp),
            Some(Contents::Fragment(fragment)) => return Ok(Self::IpFragment(fragment)),
            Some(Contents::Other) | None => return Ok(Self::Other),
        };
        let port = be16(frame, udp.start + 2).ok_or(Cause::ShortUdpHeader.at(udp.start))?;
        let payload = udp.start + 8..udp.end;
        if port == ports.record
            && let Some(record) = Record::parse(frame, payload.clone(), Some((ip, port)))?
        {
            return Ok(Self::Record(record));
        }
        // A device on a protected port may read what is not recognised here, so it cannot pass as
        // other traffic.
        if !ports.protected().contains(&port) && !routed::is_recognised(&frame[payload]) {
            return Ok(Self::Other);
        }
        Message::in_udp(frame, link, ip, udp, ports.record).map(Self::Message)
    }

    /// The source address of any IP packet, from which a bridge learns its device's address.
    pub fn ip_source(frame: &[u8]) -> Option<core::net::IpAddr> {
        let link = Link::parse(frame).filter(|link| matches!(link.ether_type, IPV4 | IPV6))?;
        Some(Ip::of(frame, &link)?.addresses(frame)[0])
    }
}

/// A frame or datagram of its own for a setup, challenge, answer or detached proof.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    frame: &'a [u8],
    payload: &'a [u8],
    udp: Option<(Ip, u16)>,
}

impl<'a> Record<'a> {
    /// Returns `None` for another user of the experimental EtherType or of the port.
    fn parse(
        frame: &'a [u8],
        within: Range<usize>,
        udp: Option<(Ip, u16)>,
    ) -> Result<Option<Self>, Flaw> {
        let short = Cause::ShortRecord.at(within.start);
        let Some(rest) = frame[within].strip_prefix(MAGIC) else { return Ok(None) };
        let (len, rest) = rest.split_first_chunk().ok_or(short)?;
        let payload = rest.get(..u16::from_be_bytes(*len).into()).ok_or(short)?;
        Ok(Some(Self { frame, payload, udp }))
    }

    /// What [`Route::write`] was given.
    pub fn payload(&self) -> &'a [u8] {
        self.payload
    }

    /// The way that the record came.
    pub fn route(&self) -> Route {
        Route::of(self.frame, self.udp)
    }
}

/// The UDP ports that matter.
///
/// R-GOOSE, R-SV and C37.118 are recognised by their content on every port. A datagram *to* a
/// protected port must be one of them, and is an error otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ports {
    record: u16,
    protected: [u16; 64],
    count: usize,
}

impl Default for Ports {
    /// Ports 102 and 4713 are protected, and records use port 48850.
    fn default() -> Self {
        let mut protected = [0; 64];
        protected[..2].copy_from_slice(&[102, 4713]);
        Self { record: 48850, protected, count: 2 }
    }
}

impl Ports {
    /// Protects one more port. Returns `None` past 64 ports.
    #[must_use]
    pub fn protect(mut self, port: u16) -> Option<Self> {
        if !self.protected().contains(&port) {
            *self.protected.get_mut(self.count)? = port;
            self.count += 1;
        }
        Some(self)
    }

    /// Moves records to another port.
    #[must_use]
    pub fn with_record_port(self, record: u16) -> Self {
        Self { record, ..self }
    }

    /// The protected ports.
    pub fn protected(&self) -> &[u16] {
        &self.protected[..self.count]
    }

    /// The port of records.
    pub fn record_port(&self) -> u16 {
        self.record
    }
}
