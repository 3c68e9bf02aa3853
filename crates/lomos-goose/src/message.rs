//! A protection message, on Ethernet or in UDP.

use core::ops::Range;
use core::time::Duration;

use crate::apdu::{self, GOOSE_PDU, Pdu, SV_PDU};
use crate::ethernet::{GOOSE, HEADER, Link, MACS};
use crate::flaw::Cause;
use crate::ip::Ip;
use crate::routed::{self, Streams};
use crate::{Destination, Flaw, Kind, Route, StreamId, be16, extension, session};

const SIMULATE: u16 = 0x8000;

/// A GOOSE, SV, R-GOOSE, R-SV or C37.118 message, checked once so that no method can panic.
#[derive(Clone, Debug)]
pub struct Message<'a> {
    pub(crate) frame: &'a [u8],
    pub(crate) link: Link,
    pub(crate) carrier: Carrier,
    /// The end of the message's own bytes. A PRP trailer or, after a datagram, padding may follow.
    pub(crate) end: usize,
    stream: StreamId,
    is_ambiguous: bool,
    is_simulated: bool,
    pdu: Pdu,
}

#[derive(Clone, Debug)]
pub(crate) enum Carrier {
    /// The place of our extension: empty if there is none, and `None` if Length overruns the frame.
    Ethernet {
        extension: Option<Range<usize>>,
    },
    Udp {
        ip: Ip,
        at: usize,
        record_port: u16,
    },
}

/// Collects the first stream that a message names, and whether it names another.
struct Named {
    destination: Destination,
    first: Option<StreamId>,
    is_ambiguous: bool,
}

impl Named {
    fn new(destination: Destination) -> Self {
        Self { destination, first: None, is_ambiguous: false }
    }

    fn add(&mut self, kind: Kind, appid: u16, name: &[u8]) -> Result<(), Cause> {
        let stream = StreamId::new(kind, self.destination, appid, name).ok_or(Cause::LongName)?;
        self.is_ambiguous |= *self.first.get_or_insert(stream) != stream;
        Ok(())
    }
}

impl<'a> Message<'a> {
    pub(crate) fn on_ethernet(frame: &'a [u8], link: Link) -> Result<Self, Flaw> {
        let short = Cause::ShortHeader.at(link.payload);
        let mut named = Named::new(Destination::Mac(*frame.first_chunk().ok_or(short)?));
        let (pdu, last_end, stated_end) = read(frame, &link, &mut |k, a, n| named.add(k, a, n))?;
        // Some devices state a Length that is too small; the APDU's own length then counts.
        let apdu_end = last_end.max(stated_end);
        let extension = (apdu_end <= frame.len()).then(|| extension::find(frame, &link, apdu_end));
        let end = link.end(frame, extension.as_ref().map_or(last_end, |extension| extension.end));
        let reserved = be16(frame, link.payload + 4).ok_or(short)?;
        Ok(Self {
            frame,
            link,
            carrier: Carrier::Ethernet { extension },
            end,
            stream: named.first.ok_or(short)?,
            is_ambiguous: named.is_ambiguous,
            // Only the first PDU is asked, so a message with a second could hide a real one.
            is_simulated: reserved & SIMULATE != 0
                && last_end == pdu.end
                && (link.ether_type != GOOSE || pdu.simulation == Some(true)),
            pdu,
        })
    }

    pub(crate) fn in_udp(
        frame: &'a [u8],
        link: Link,
        ip: Ip,
        udp: Range<usize>,
        record_port: u16,
    ) -> Result<Self, Flaw> {
        // If UDP and IP disagree on the length, a device could read other bytes than are read here.
        if be16(frame, udp.start + 4).map(usize::from) != Some(udp.len()) {
            return Err(Cause::UdpLength.at(udp.start + 4));
        }
        let destination = Destination::Ip(ip.addresses(frame)[1]);
        let datagram = &frame[..udp.end];
        let payload = udp.start + 8;
        let mut named = Named::new(destination);
        let (pdu, is_simulated) =
            match routed::read(datagram, payload, &mut |k, a, n| named.add(k, a, n)) {
                Ok(read) => read,
                // An IV does not tell a cipher from a MAC, so what can be read is taken as plain.
                Err(flaw) => {
                    let kind = session::encrypted_kind(datagram, payload).unwrap_or(Err(flaw))?;
                    named = Named::new(destination);
                    named.first = StreamId::encrypted(kind, destination);
                    (Pdu::default(), false)
                }
            };
        Ok(Self {
            frame,
            link,
            carrier: Carrier::Udp { ip, at: udp.start, record_port },
            end: udp.end,
            stream: named.first.ok_or(Cause::UnknownProtocol.at(payload))?,
            is_ambiguous: named.is_ambiguous,
            is_simulated,
            pdu,
        })
    }

    /// The whole frame.
    pub fn frame(&self) -> &'a [u8] {
        self.frame
    }

    /// The first stream that the message names.
    pub fn stream(&self) -> &StreamId {
        &self.stream
    }

    /// Calls `each` for every name in the message that differs from the first. A device could take
    /// such an ambiguous message for any of them.
    pub fn other_streams(&self, mut each: impl FnMut(&StreamId)) {
        if !self.is_ambiguous {
            return;
        }
        let mut visit = |kind, appid, name: &[u8]| {
            let stream = StreamId::new(kind, self.stream.destination(), appid, name);
            stream.iter().filter(|other| **other != self.stream).for_each(&mut each);
            Ok(())
        };
        // The same walk has succeeded before.
        match self.carrier {
            Carrier::Ethernet { .. } => _ = read(self.frame, &self.link, &mut visit),
            Carrier::Udp { at, .. } => {
                _ = routed::read(&self.frame[..self.end], at + 8, &mut visit)
            }
        }
    }

    /// The bytes that a proof must cover, which are all that networks leave alone.
    ///
    /// On Ethernet: both MAC addresses and everything after the leading VLAN and HSR tags, up to
    /// any PRP trailer. In UDP: both IP addresses, the ports, the UDP length and the payload.
    pub fn covered(&self) -> [&'a [u8]; 3] {
        let frame = self.frame;
        match self.carrier {
            Carrier::Ethernet { .. } => [&frame[..MACS], &frame[self.link.tags_end..self.end], &[]],
            Carrier::Udp { ip, at, .. } => {
                [&frame[ip.address_range()], &frame[at..at + 6], &frame[at + 8..self.end]]
            }
        }
    }

    /// For GOOSE on Ethernet: the covered bytes with zeros for the value of sqNum, and that value.
    pub fn covered_but_sq_num(&self) -> Option<([&'a [u8]; 4], u64)> {
        let at = self.pdu.sq_num.clone().filter(|_| self.stream.kind() == Kind::Goose)?;
        let frame = self.frame;
        let value = self.sq_num()?;
        let zeros = &[0; 8][..at.len()];
        Some((
            [&frame[..MACS], &frame[self.link.tags_end..at.start], zeros, &frame[at.end..self.end]],
            value,
        ))
    }

    /// A GOOSE message's state number.
    pub fn st_num(&self) -> Option<u64> {
        apdu::number(&self.frame[self.pdu.st_num.clone()?])
    }

    /// A GOOSE message's sequence number.
    pub fn sq_num(&self) -> Option<u64> {
        apdu::number(&self.frame[self.pdu.sq_num.clone()?])
    }

    /// The time within which a GOOSE message promises the next.
    pub fn time_allowed_to_live(&self) -> Option<Duration> {
        apdu::number(&self.frame[self.pdu.time_allowed_to_live.clone()?]).map(Duration::from_millis)
    }

    /// The contents of a GOOSE message's allData: its values in BER, which have not been checked.
    pub fn all_data(&self) -> Option<&'a [u8]> {
        Some(&self.frame[self.pdu.all_data.clone()?])
    }

    /// The smpCnt of the first sample in an SV message, and of the last.
    pub fn smp_cnt(&self) -> Option<[u16; 2]> {
        self.pdu.smp_cnt
    }

    /// Whether the message is marked as simulated wherever a device may look: in the header, and
    /// for GOOSE in the PDU too.
    pub fn is_simulated(&self) -> bool {
        self.is_simulated
    }

    /// Whether the frame has a PRP trailer or an HSR tag, and so has a twin on another path.
    pub fn is_redundant(&self) -> bool {
        self.link.has_hsr || self.link.end(self.frame, self.end) < self.frame.len()
    }

    /// The way for records to go where this message goes.
    pub fn route(&self) -> Route {
        match self.carrier {
            Carrier::Ethernet { .. } => Route::of(self.frame, None),
            Carrier::Udp { ip, record_port, .. } => Route::of(self.frame, Some((ip, record_port))),
        }
    }
}

/// Reads an Ethernet message. Returns its first PDU, the end of its last, and where Length ends.
fn read(frame: &[u8], link: &Link, streams: &mut Streams<'_>) -> Result<(Pdu, usize, usize), Flaw> {
    let (kind, tag) =
        if link.ether_type == GOOSE { (Kind::Goose, GOOSE_PDU) } else { (Kind::Sv, SV_PDU) };
    let header = frame.get(link.payload..).and_then(<[u8]>::first_chunk::<HEADER>);
    let &[a, b, c, d, ..] = header.ok_or(Cause::ShortHeader.at(link.payload))?;
    let appid = u16::from_be_bytes([a, b]);
    let stated_end = link.payload + usize::from(u16::from_be_bytes([c, d]));
    let names = &mut |name: &[u8]| streams(kind, appid, name);
    let first = apdu::read(frame, link.payload + HEADER, tag, names)?;
    let mut end = first.end;
    // A device may read on to the end of Length, so the names in further PDUs count too.
    while end < stated_end && frame.get(end) == Some(&tag) {
        end = apdu::read(frame, end, tag, names)?.end;
    }
    Ok((first, end, stated_end))
}
