//! Small frames of each kind that LoMoS protects.

use std::net::Ipv6Addr;

use lomos_traffic::ip::{self, Addresses};
use lomos_traffic::session::{self, Session, Version};
use lomos_traffic::{Protocol, ethernet, goose, phasor, sv};

pub const VLAN: [u8; 4] = [0x81, 0, 0x80, 5];
/// The length of a frame's two addresses.
const MACS: usize = 12;
const SOURCE_PORT: u16 = 50_000;

/// Its last byte is the trip, which is on in even states.
fn goose_pdu(st_num: u8, sq_num: u8) -> Vec<u8> {
    let pdu = goose::Pdu {
        data_set: "R1/LLN0$trip",
        go_id: "trip",
        time: [0x65, 0x53, 0xF1, 0, st_num, 0, 0, 0x0A],
        st_num: st_num.into(),
        sq_num: sq_num.into(),
        data: &[goose::Data::Boolean(st_num.is_multiple_of(2))],
        ..Default::default()
    };
    pdu.encode(&["R1/LLN0$GO$trip"])
}

fn sv_pdu(count: u8) -> Vec<u8> {
    sv::Sample { count: count.into(), time: None, values: &[count; 16] }.encode(&["MU01"])
}

fn on_ethernet(protocol: Protocol, appid: u16, pdu: &[u8]) -> Vec<u8> {
    let body = ethernet::message(protocol, appid, pdu);
    ethernet::frame(protocol.multicast(1), ethernet::DEVICE, &[&body])
}

pub fn goose(st_num: u8, sq_num: u8) -> Vec<u8> {
    on_ethernet(Protocol::Goose, 1, &goose_pdu(st_num, sq_num))
}

pub fn sv(count: u8) -> Vec<u8> {
    on_ethernet(Protocol::Sv, 0x4000, &sv_pdu(count))
}

/// The frame with a header after its addresses.
pub fn under(header: &[u8], frame: &[u8]) -> Vec<u8> {
    [&frame[..MACS], header, &frame[MACS..]].concat()
}

pub fn with_hsr(frame: &[u8]) -> Vec<u8> {
    under(&ethernet::hsr_tag(&frame[MACS..], 7), frame)
}

pub fn with_snap(frame: &[u8]) -> Vec<u8> {
    under(&ethernet::snap_header(&frame[MACS..]), frame)
}

pub fn with_prp(frame: &[u8]) -> Vec<u8> {
    [frame, &ethernet::prp_trailer(&frame[MACS..], 7)].concat()
}

fn session_datagram(version: Version<'_>, protocol: Protocol, number: u8, pdu: &[u8]) -> Vec<u8> {
    let session = Session { version, number: number.into(), appid: 1, is_simulated: false };
    ip::udp(SOURCE_PORT, session::PORT, &session.encode(protocol, pdu))
}

/// Session version 1 over IPv4.
pub fn routed_goose(st_num: u8) -> Vec<u8> {
    let datagram = session_datagram(Version::One, Protocol::Goose, st_num, &goose_pdu(st_num, 0));
    ipv4_frame(&ipv4_header().packet(&datagram))
}

/// Session version 2 over IPv6.
pub fn routed_sv(count: u8) -> Vec<u8> {
    let source = Ipv6Addr::new(0x2001, 0x0DB8, 0, 0, 0, 0, 0, 1);
    let group = Ipv6Addr::new(0xFF3E, 0, 0, 0, 0, 0, 0, 1);
    let addresses = Addresses::V6(source, group);
    let mut datagram =
        session_datagram(Version::Two { iv: &[] }, Protocol::Sv, count, &sv_pdu(count));
    ip::set_udp_checksum(&mut datagram, addresses);
    let body = ip::Header::new(addresses, 0).packet(&datagram);
    ethernet::frame([0x33, 0x33, 0, 0, 0, 1], ethernet::DEVICE, &[&body])
}

fn phasor_datagram(count: u8) -> Vec<u8> {
    let frame = phasor::data_frame(7, [0x65, 0x53, 0xF1, 0, 0, 0, 0, count], &[count; 16]);
    ip::udp(SOURCE_PORT, phasor::PORT, &frame)
}

/// A C37.118 data frame over IPv4.
pub fn phasors(count: u8) -> Vec<u8> {
    ipv4_frame(&ipv4_header().packet(&phasor_datagram(count)))
}

/// The same in two IP fragments.
pub fn fragmented_phasors(count: u8) -> Vec<Vec<u8>> {
    let bodies = ipv4_header().fragments(&phasor_datagram(count), 24);
    bodies.iter().map(|body| ipv4_frame(body)).collect()
}

fn ipv4_header() -> ip::Header {
    ip::Header::new(Addresses::V4([192, 0, 2, 1].into(), [233, 252, 0, 1].into()), 1)
}

fn ipv4_frame(body: &[u8]) -> Vec<u8> {
    ethernet::frame([1, 0, 0x5E, 0x7C, 0, 1], ethernet::DEVICE, &[body])
}

/// What a router does to an IPv4 frame.
pub fn route(frame: &mut [u8]) {
    frame[11] = 0xFE; // Source MAC address
    frame[15] = 0xB8; // DSCP
    frame[19] = 0x63; // Identification
    frame[22] -= 1; // Time to live
    set_ipv4_checksum(frame);
}

pub fn set_ipv4_checksum(frame: &mut [u8]) {
    ip::set_ipv4_checksum(&mut frame[MACS + 2..]);
}
