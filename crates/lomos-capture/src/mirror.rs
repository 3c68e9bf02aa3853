//! Frames that a remote mirror has wrapped in IP: ERSPAN of types I to III, GRE and VXLAN.

use etherparse::defrag::IpDefragPool;
use etherparse::{IpNumber, LaxSlicedPacket, SlicedPacket, UdpSlice};

/// IANA's port, and Linux's older one.
const VXLAN_PORTS: [u16; 2] = [4789, 8472];
/// The most tunnels that are opened inside one another.
const MAX_DEPTH: usize = 4;
/// A packet is given up once this many fragments of others have come, which bounds the memory.
const PATIENCE: u64 = 256;

/// Opens the tunnels of one capture, and puts their fragments together.
#[derive(Default)]
pub struct Mirrors {
    packets: IpDefragPool<u64>,
    fragments: u64,
    /// The fragments that start as a tunnel's packet does, and the whole packets that have come of them.
    begun: u64,
    finished: u64,
}

/// An Ethernet frame out of a tunnel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mirrored {
    /// An IP packet that came without an Ethernet header has the tunnel's MAC addresses.
    pub frame: Vec<u8>,
    /// Whether the mirror or the capture kept only its start.
    pub is_truncated: bool,
    /// Whether it came in several fragments, of which the frame at hand is the last.
    pub is_reassembled: bool,
}

/// What follows a tunnel's header.
enum Inner<'a> {
    Ethernet(&'a [u8]),
    Ip(&'a [u8]),
}

impl Mirrors {
    /// The innermost frame of the tunnel packet that `frame` is, or completes.
    pub fn open(&mut self, frame: &[u8]) -> Option<Mirrored> {
        let mut mirrored = self.open_one(frame)?;
        for _ in 1..MAX_DEPTH {
            let Some(inner) = self.open_one(&mirrored.frame) else { break };
            mirrored.frame = inner.frame;
            mirrored.is_truncated |= inner.is_truncated;
            mirrored.is_reassembled |= inner.is_reassembled;
        }
        Some(mirrored)
    }

    /// How many packets of a tunnel have lacked a fragment so far. One that lacks its first is not seen.
    pub fn unfinished(&self) -> u64 {
        self.begun.saturating_sub(self.finished)
    }

    fn open_one(&mut self, frame: &[u8]) -> Option<Mirrored> {
        // Most frames of a substation are GOOSE or SV, which need no closer look.
        if let Some([0x88, 0xB8 | 0xBA, ..] | [0x81, 0, _, _, 0x88, 0xB8 | 0xBA, ..]) =
            frame.get(12..)
        {
            return None;
        }
        let sliced = LaxSlicedPacket::from_ethernet(frame).ok()?;
        let tunnels = [IpNumber::GRE, IpNumber::UDP];
        let ip = sliced.ip_payload().filter(|ip| tunnels.contains(&ip.ip_number))?;
        let contents = |payload| match ip.ip_number {
            IpNumber::GRE => gre(payload),
            _ => Some((vxlan(payload)?, false)),
        };
        self.begun += u64::from(ip.fragmented && contents(ip.payload).is_some());
        let whole = if ip.fragmented { Some(self.reassemble(frame)?) } else { None };
        let (inner, is_marked_truncated) = contents(whole.as_deref().unwrap_or(ip.payload))?;
        self.finished += u64::from(ip.fragmented);
        let frame = match inner {
            Inner::Ethernet(inner) => inner.to_vec(),
            Inner::Ip(packet) => {
                let ether_type =
                    if packet.first()? >> 4 == 6 { [0x86, 0xDD] } else { [0x08, 0x00] };
                [frame.get(..12)?, &ether_type, packet].concat()
            }
        };
        let is_truncated = is_marked_truncated || ip.incomplete;
        Some(Mirrored { frame, is_truncated, is_reassembled: ip.fragmented })
    }

    fn reassemble(&mut self, frame: &[u8]) -> Option<Vec<u8>> {
        self.fragments += 1;
        let now = self.fragments;
        if now.is_multiple_of(PATIENCE) {
            self.packets.retain(|&last| now - last < PATIENCE);
        }
        let sliced = SlicedPacket::from_ethernet(frame).ok()?;
        Some(self.packets.process_sliced_packet(&sliced, now, ()).ok()??.payload)
    }
}

/// The contents of a GRE packet (RFC 2890), and whether ERSPAN marks them as truncated.
fn gre(packet: &[u8]) -> Option<(Inner<'_>, bool)> {
    const CHECKSUM_KEY_SEQUENCE: u8 = 0xB0;
    const SEQUENCE: u8 = 0x10;
    const TRUNCATED: u8 = 0x04;
    let (&[flags, version, high, low], rest) = packet.split_first_chunk()?;
    if flags & !CHECKSUM_KEY_SEQUENCE != 0 || version != 0 {
        return None;
    }
    let rest = rest.get(4 * flags.count_ones() as usize..)?;
    match u16::from_be_bytes([high, low]) {
        0x0800 | 0x86DD => Some((Inner::Ip(rest), false)),
        0x6558 => Some((Inner::Ethernet(rest), false)),
        // Type I has no header of its own, and is told from type II by having no sequence number.
        0x88BE if flags & SEQUENCE == 0 => Some((Inner::Ethernet(rest), false)),
        0x88BE => Some((Inner::Ethernet(rest.get(8..)?), rest[2] & TRUNCATED != 0)),
        0x22EB => {
            let (&[_, _, marks, .., frame_type, last], rest) = rest.split_first_chunk::<12>()?;
            let has_subheader = last & 1 != 0;
            let rest = if has_subheader { rest.get(8..)? } else { rest };
            let inner = if frame_type >> 2 & 0x1F == 2 { Inner::Ip } else { Inner::Ethernet };
            Some((inner(rest), marks & TRUNCATED != 0))
        }
        _ => None,
    }
}

/// The contents of a UDP datagram, if it is VXLAN (RFC 7348).
fn vxlan(datagram: &[u8]) -> Option<Inner<'_>> {
    // The flag of a network id, alone or with that of a group policy. C37.118 and records start otherwise.
    const FLAGS: [u8; 2] = [0x08, 0x88];
    let udp = UdpSlice::from_slice_lax(datagram).ok()?;
    let (header, frame) = udp.payload().split_first_chunk::<8>()?;
    let is_vxlan = VXLAN_PORTS.contains(&udp.destination_port()) && FLAGS.contains(&header[0]);
    is_vxlan.then_some(Inner::Ethernet(frame))
}
