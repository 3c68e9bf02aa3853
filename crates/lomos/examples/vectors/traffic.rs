//! Small frames of each kind that LoMoS protects.

const SOURCE: [u8; 6] = [2, 0, 0, 0, 0, 1];
pub const VLAN: [u8; 4] = [0x81, 0, 0x80, 5];

fn element(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let contents = parts.concat();
    assert!(contents.len() < 128, "short lengths are enough here");
    [&[tag, contents.len() as u8], &contents[..]].concat()
}

fn be16(number: usize) -> [u8; 2] {
    (number as u16).to_be_bytes()
}

/// Its last byte is the trip, which is on in even states.
fn goose_pdu(st_num: u8, sq_num: u8) -> Vec<u8> {
    let fields: [&[u8]; 11] = [
        b"R1/LLN0$GO$trip",
        &[0x07, 0xD0],
        b"R1/LLN0$trip",
        b"trip",
        &[0x65, 0x53, 0xF1, 0, st_num, 0, 0, 0x0A],
        &[st_num],
        &[sq_num],
        &[0],
        &[1],
        &[0],
        &[1],
    ];
    let fields: Vec<_> =
        (0x80..).zip(fields).flat_map(|(tag, value)| element(tag, &[value])).collect();
    element(0x61, &[&fields, &element(0xAB, &[&[0x83, 1, !st_num & 1]])])
}

fn sv_pdu(count: u8) -> Vec<u8> {
    let fields: [(u8, &[u8]); 5] = [
        (0x80, b"MU01"),
        (0x82, &[0, count]),
        (0x83, &[0, 0, 0, 1]),
        (0x85, &[2]),
        (0x87, &[count; 16]),
    ];
    let asdu = fields.map(|(tag, value)| element(tag, &[value])).concat();
    element(0x60, &[&[0x80, 1, 1], &element(0xA2, &[&element(0x30, &[&asdu])])])
}

fn on_ethernet(group: u8, ether_type: u8, appid: usize, pdu: &[u8]) -> Vec<u8> {
    let destination = [0x01, 0x0C, 0xCD, group, 0, 1];
    let head = [[0x88, ether_type], be16(appid), be16(8 + pdu.len()), [0; 2], [0; 2]];
    [&destination, &SOURCE, head.as_flattened(), pdu].concat()
}

pub fn goose(st_num: u8, sq_num: u8) -> Vec<u8> {
    on_ethernet(1, 0xB8, 1, &goose_pdu(st_num, sq_num))
}

pub fn sv(count: u8) -> Vec<u8> {
    on_ethernet(4, 0xBA, 0x4000, &sv_pdu(count))
}

/// The frame with a header after its addresses.
pub fn under(header: &[u8], frame: &[u8]) -> Vec<u8> {
    [&frame[..12], header, &frame[12..]].concat()
}

pub fn with_hsr(frame: &[u8]) -> Vec<u8> {
    under([[0x89, 0x2F], be16(frame.len() - 8), [0, 7]].as_flattened(), frame)
}

pub fn with_snap(frame: &[u8]) -> Vec<u8> {
    under([be16(frame.len() - 6), [0xAA; 2], [3, 0], [0; 2]].as_flattened(), frame)
}

pub fn with_prp(frame: &[u8]) -> Vec<u8> {
    [frame, [[0, 7], be16(0xA000 | (frame.len() - 8)), [0x88, 0xFB]].as_flattened()].concat()
}

fn session(version: u8, identifier: u8, tag: u8, number: u8, pdu: &[u8]) -> Vec<u8> {
    let security: &[u8] = if version == 1 { &[0; 12] } else { &[0; 11] };
    let payload = [&[tag, 0, 0, 1], &be16(pdu.len() + 2)[..], pdu].concat();
    let head = 12 + security.len() as u8;
    let common = [1, 0x40, identifier, head, 0x80, head - 2, 0, 0];
    let length = be16(security.len() + 10 + payload.len());
    let numbers = [0, 0, 0, number, 0, version];
    [&common, &length[..], &numbers, security, &[0, 0], &be16(payload.len()), &payload].concat()
}

/// Session version 1 over IPv4.
pub fn routed_goose(st_num: u8) -> Vec<u8> {
    ipv4(0, &udp(102, &session(1, 0xA1, 0x81, st_num, &goose_pdu(st_num, 0))))
}

/// Session version 2 over IPv6.
pub fn routed_sv(count: u8) -> Vec<u8> {
    let mut udp = udp(102, &session(2, 0xA2, 0x82, count, &sv_pdu(count)));
    let addresses = [0x2001_0DB8 << 96 | 1, 0xFF3E << 112 | 1].map(u128::to_be_bytes).concat();
    let length = be16(udp.len());
    let sum = checksum(&[&addresses[..], &length, &[0, 17], &udp].concat());
    udp[6..8].copy_from_slice(&sum);
    let head = [[0x86, 0xDD], [0x60, 0], [0; 2], length, [17, 32]];
    [&[0x33, 0x33, 0, 0, 0, 1], &SOURCE, head.as_flattened(), &addresses, &udp].concat()
}

fn phasor_datagram(count: u8) -> Vec<u8> {
    let frame = [&[0xAA, 0x02, 0, 32, 0, 7, 0x65, 0x53, 0xF1, 0, 0, 0, 0, count][..], &[count; 16]]
        .concat();
    let crc = frame.iter().fold(0xFFFF_u16, |crc, &byte| {
        (0..8).fold(crc ^ u16::from(byte) << 8, |crc, _| crc << 1 ^ ((crc >> 15) * 0x1021))
    });
    udp(4713, &[&frame[..], &crc.to_be_bytes()].concat())
}

/// A C37.118 data frame over IPv4.
pub fn phasors(count: u8) -> Vec<u8> {
    ipv4(0, &phasor_datagram(count))
}

/// The same in two IP fragments.
pub fn fragmented_phasors(count: u8) -> Vec<Vec<u8>> {
    let datagram = phasor_datagram(count);
    vec![ipv4(0x2000, &datagram[..24]), ipv4(3, &datagram[24..])]
}

fn udp(port: usize, payload: &[u8]) -> Vec<u8> {
    [[be16(50_000), be16(port), be16(8 + payload.len()), [0; 2]].as_flattened(), payload].concat()
}

fn ipv4(fragment: usize, payload: &[u8]) -> Vec<u8> {
    let head =
        [[8, 0], [0x45, 0], be16(20 + payload.len()), [0, 1], be16(fragment), [32, 17], [0; 2]];
    let addresses = [192, 0, 2, 1, 233, 252, 0, 1];
    let mut frame =
        [&[1, 0, 0x5E, 0x7C, 0, 1], &SOURCE, head.as_flattened(), &addresses, payload].concat();
    set_ipv4_checksum(&mut frame);
    frame
}

/// What a router does to an IPv4 frame: another source MAC address, DSCP, id and TTL.
pub fn route(frame: &mut [u8]) {
    (frame[11], frame[15], frame[19], frame[22]) = (0xFE, 0xB8, 0x63, frame[22] - 1);
    set_ipv4_checksum(frame);
}

pub fn set_ipv4_checksum(frame: &mut [u8]) {
    frame[24..26].fill(0);
    let sum = checksum(&frame[14..34]);
    frame[24..26].copy_from_slice(&sum);
}

fn checksum(bytes: &[u8]) -> [u8; 2] {
    let word = |pair: &[u8]| usize::from(pair[0]) << 8 | usize::from(*pair.get(1).unwrap_or(&0));
    be16(!((bytes.chunks(2).map(word).sum::<usize>() - 1) % 0xFFFF + 1))
}
