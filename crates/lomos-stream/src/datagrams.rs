//! Reassembly of IP fragments, which would otherwise be a way around enforcement.
//!
//! Fragments wait until their packet is whole, and then share its fate, unchanged. Overlapping
//! fragments spoil their packet, since receivers disagree on which bytes win. So do fragments whose
//! headers differ: a device might discard one, keep the other, and join it to a later packet.

use alloc::collections::VecDeque;
use alloc::vec;
use alloc::vec::Vec;
use core::net::IpAddr;
use core::ops::Range;
use core::time::Duration;

use lomos_goose::{Frame, IpFragment, Ports};

use crate::Instant;
use crate::arrival::{Arrival, Piece};

const PATIENCE: Duration = Duration::from_secs(1);
const MAX_PACKETS: usize = 128;
const MAX_PIECES: usize = 128;
const MAX_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(crate) struct Datagrams {
    packets: VecDeque<Packet>,
    bytes: usize,
}

pub(crate) struct Packet {
    id: ([IpAddr; 2], u32),
    /// When its first fragment arrived.
    at: Instant,
    /// Counted from when that fragment was handled, since the others may be in the same queue.
    deadline: Instant,
    pieces: Vec<Piece>,
    ranges: Vec<Range<usize>>,
    len: Option<usize>,
    /// Empty unless the packet is whole and sound.
    whole: Vec<u8>,
}

impl Datagrams {
    /// Returns the fragment's packet once it is whole or spoilt. A second copy of a fragment comes
    /// back alone, as a packet that is not whole.
    pub(crate) fn add(
        &mut self,
        fragment: &IpFragment<'_>,
        arrival: Arrival<'_>,
        now: Instant,
    ) -> Option<Packet> {
        let id = fragment.packet_id();
        let index = self.packets.iter().position(|packet| packet.id == id).unwrap_or_else(|| {
            self.packets.push_back(Packet::new(id, arrival.at, now));
            self.packets.len() - 1
        });
        let packet = &mut self.packets[index];
        let range = fragment.offset()..fragment.offset() + fragment.data().len();
        let twin = packet.ranges.iter().position(|known| *known == range);
        let twin = twin.and_then(|at| read(&packet.pieces[at]));
        if twin.is_some_and(|twin| twin.data() == fragment.data()) {
            let pieces = vec![(arrival.bytes.into(), arrival.tag)];
            return Some(Packet { pieces, ..Packet::new(id, arrival.at, now) });
        }
        let mut is_spoilt = packet.pieces.len() >= MAX_PIECES || range.is_empty();
        is_spoilt |= packet.fragments().next().is_some_and(|first| !first.agrees_with(fragment));
        is_spoilt |=
            packet.ranges.iter().any(|known| known.start < range.end && range.start < known.end);
        is_spoilt |= fragment.is_last() && packet.len.replace(range.end).is_some();
        packet.ranges.push(range);
        packet.pieces.push((arrival.bytes.into(), arrival.tag));
        self.bytes += arrival.bytes.len();

        let Some(len) = packet.len else { return if is_spoilt { self.take(index) } else { None } };
        is_spoilt |= packet.ranges.iter().any(|range| range.end > len);
        if !is_spoilt {
            if packet.ranges.iter().map(Range::len).sum::<usize>() < len {
                return None;
            }
            packet.whole = packet.assemble(len).unwrap_or_default();
        }
        self.take(index)
    }

    /// Takes a packet that has waited too long or must make room.
    pub(crate) fn give_up(&mut self, now: Instant) -> Option<Packet> {
        let is_over = self.packets.len() > MAX_PACKETS || self.bytes > MAX_BYTES;
        if is_over || self.deadline() <= now { self.take(0) } else { None }
    }

    pub(crate) fn deadline(&self) -> Instant {
        self.packets.front().map_or(Instant::NEVER, |packet| packet.deadline)
    }

    fn take(&mut self, index: usize) -> Option<Packet> {
        let packet = self.packets.remove(index)?;
        self.bytes -= packet.pieces.iter().map(|(bytes, _)| bytes.len()).sum::<usize>();
        Some(packet)
    }
}

fn read((bytes, _): &Piece) -> Option<IpFragment<'_>> {
    match Frame::parse(bytes, &Ports::default()) {
        Ok(Frame::IpFragment(fragment)) => Some(fragment),
        _ => None,
    }
}

impl Packet {
    fn new(id: ([IpAddr; 2], u32), at: Instant, now: Instant) -> Self {
        let deadline = now + PATIENCE;
        Self {
            id,
            at,
            deadline,
            pieces: Vec::new(),
            ranges: Vec::new(),
            len: None,
            whole: Vec::new(),
        }
    }

    pub(crate) fn is_whole(&self) -> bool {
        !self.whole.is_empty()
    }

    pub(crate) fn arrival(&self) -> Arrival<'_> {
        let tag = self.pieces.first().map_or(0, |&(_, tag)| tag);
        Arrival { bytes: &self.whole, pieces: &self.pieces, tag, at: self.at }
    }

    fn fragments(&self) -> impl Iterator<Item = IpFragment<'_>> {
        self.pieces.iter().filter_map(read)
    }

    fn assemble(&self, len: usize) -> Option<Vec<u8>> {
        let mut payload = vec![0; len];
        for fragment in self.fragments() {
            payload
                .get_mut(fragment.offset()..)?
                .get_mut(..fragment.data().len())?
                .copy_from_slice(fragment.data());
        }
        let first = self.fragments().find(|fragment| fragment.offset() == 0)?;
        let mut whole = vec![0; len + self.pieces.iter().map(|(bytes, _)| bytes.len()).max()?];
        let len = first.reassemble(&payload, &mut whole).ok()?.len();
        whole.truncate(len);
        Some(whole)
    }
}

#[cfg(test)]
mod tests {
    use core::net::Ipv4Addr;

    use lomos_traffic::{ethernet, ip};

    use super::*;
    use crate::fixtures::at;

    /// The frames of a datagram of 48 bytes, with `size` bytes in each.
    fn fragments(size: usize, hop_limit: u8) -> Vec<Vec<u8>> {
        let addresses = ip::Addresses::V4(Ipv4Addr::new(10, 0, 0, 1), Ipv4Addr::new(10, 0, 0, 2));
        let header = ip::Header { hop_limit, ..ip::Header::new(addresses, 1) };
        let bodies = header.fragments(&ip::udp(1, 2, &[7; 40]), size);
        bodies.iter().map(|body| ethernet::frame([2; 6], ethernet::DEVICE, &[body])).collect()
    }

    /// For each frame: whether a packet comes of it, and if so whether that is whole.
    fn add<const N: usize>(frames: [&Vec<u8>; N]) -> [Option<bool>; N] {
        let mut datagrams = Datagrams::default();
        frames.map(|frame| {
            let Ok(Frame::IpFragment(fragment)) = Frame::parse(frame, &Ports::default()) else {
                panic!("no fragment");
            };
            let packet = datagrams.add(&fragment, Arrival::new(frame, 0, at(0)), at(0));
            packet.map(|packet| packet.is_whole())
        })
    }

    #[test]
    fn fragments_come_together_in_any_order_and_a_copy_is_turned_away_alone() {
        let parts = fragments(16, 32);
        let outcomes = add([&parts[2], &parts[0], &parts[0], &parts[1]]);
        assert_eq!(outcomes, [None, None, Some(false), Some(true)]);
    }

    #[test]
    fn fragments_that_overlap_or_whose_headers_differ_spoil_their_packet() {
        let first = &fragments(24, 32)[0];
        assert_eq!(add([first, &fragments(24, 32)[1]]), [None, Some(true)]);
        assert_eq!(add([first, &fragments(16, 32)[1]]), [None, Some(false)]);
        assert_eq!(add([first, &fragments(24, 1)[1]]), [None, Some(false)]);
    }
}
