//! Undoes what a tap or a mirror has done to a frame, so that it is judged as it was on its cable.

use std::collections::HashMap;

use lomos_capture::{LinkType, Mirrored, Mirrors, Packet, without_fcs};
use lomos_goose::{Frame, Ports};

use crate::text::count;

/// Stands in for the rest of a truncated frame, whose length the mirror does not give.
const LONGEST_FRAME: usize = 9216;

pub struct Tap {
    ports: Ports,
    mirrors: Mirrors,
    /// For each section and interface that has had a LoMoS record, whether any had a check sequence.
    records_have_fcs: HashMap<(u64, u32), bool>,
}

/// A mirror's frame that may be protection traffic.
pub struct Protected {
    pub mirrored: Mirrored,
    /// Of a packet in fragments, only the first shows a protected port.
    pub is_certain: bool,
}

impl Tap {
    pub fn new(ports: Ports) -> Self {
        Self { ports, mirrors: Mirrors::default(), records_have_fcs: HashMap::new() }
    }

    /// The packet with its frame check sequence set apart, if it has one that the file does not declare.
    #[inline]
    pub fn find_fcs<'p>(&mut self, packet: &'p Packet<'_>) -> Option<Packet<'p>> {
        let found = packet.with_undeclared_fcs();
        let interface = (packet.section(), packet.interface());
        if is_record(packet.frame()) {
            *self.records_have_fcs.entry(interface).or_default() |= found.is_some();
        }
        // A tap keeps the FCS of records too. Where they have none, the signer saw these four bytes
        // as part of the frame, as release 0.1 did, and its detached proof covers them.
        found.filter(|bare| {
            self.records_have_fcs.get(&interface) != Some(&false)
                || self.has_inline_proof(bare.frame())
        })
    }

    /// What a mirror has wrapped in this packet, unless that is other traffic.
    #[inline]
    pub fn open_mirror(&mut self, packet: &Packet<'_>) -> Option<Protected> {
        if packet.link_type() != LinkType::ETHERNET {
            return None;
        }
        let mut mirrored = self.mirrors.open(packet.frame())?;
        let frame = &mut mirrored.frame;
        if mirrored.is_truncated {
            frame.resize(frame.len().max(LONGEST_FRAME), 0);
        }
        // Some mirrors keep the inner frame's check sequence.
        frame.truncate(without_fcs(frame).map_or(frame.len(), <[u8]>::len));
        let is_certain = match Frame::parse(frame, &self.ports) {
            Ok(Frame::Other) => return None,
            Ok(Frame::IpFragment(fragment)) => {
                let port = fragment.data().get(2..).and_then(<[u8]>::first_chunk).copied();
                let is_protected =
                    |port| self.ports.protected().contains(&u16::from_be_bytes(port));
                fragment.offset() == 0 && port.is_some_and(is_protected)
            }
            _ => true,
        };
        Some(Protected { mirrored, is_certain })
    }

    pub fn warning(&self) -> Option<String> {
        let packets = count(self.mirrors.unfinished(), "packet");
        (self.mirrors.unfinished() > 0).then(|| {
            format!("{packets} of a mirror could not be opened, for want of an IP fragment")
        })
    }

    fn has_inline_proof(&self, frame: &[u8]) -> bool {
        matches!(Frame::parse(frame, &self.ports), Ok(Frame::Message(it)) if it.extension().is_some())
    }
}

/// Whether it is a record on Ethernet, under the four VLAN tags that one can have at most.
#[inline]
fn is_record(frame: &[u8]) -> bool {
    (12..=28).step_by(4).any(|at| frame.get(at..at + 6) == Some(b"\x88\xB5LoMo"))
}
