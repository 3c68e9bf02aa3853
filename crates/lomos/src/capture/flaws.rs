//! Frames that cannot be signed or verified because of how they were captured.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use lomos_capture::{LinkType, Packet, Record};
use lomos_goose::{Frame, Ports};

use crate::text::count;

/// What a record is good for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usable {
    /// A whole Ethernet frame.
    Whole,
    /// No frame, or a snapped or foreign one that is not protection traffic.
    Other,
    /// What may be protection traffic, cut short by the snap length.
    Snapped,
    /// What may be protection traffic, without its Ethernet header.
    NotEthernet,
}

pub struct Flaws {
    ports: Ports,
    frames: u64,
    snapped: Tally,
    foreign: BTreeMap<LinkType, Tally>,
    scratch: Vec<u8>,
}

#[derive(Default)]
struct Tally {
    frames: u64,
    protected: u64,
    first: u64,
}

impl Flaws {
    pub fn new(ports: Ports) -> Self {
        Self {
            ports,
            frames: 0,
            snapped: Default::default(),
            foreign: Default::default(),
            scratch: Default::default(),
        }
    }

    pub fn frames(&self) -> u64 {
        self.frames
    }

    #[inline]
    pub fn judge(&mut self, record: &Record<'_>) -> Usable {
        let Record::Packet(packet) = record else { return Usable::Other };
        self.frames += 1;
        if packet.link_type() == LinkType::ETHERNET && !packet.is_snapped() {
            return Usable::Whole;
        }
        self.flawed(packet)
    }

    /// One line a flaw. It is an error if no frame was Ethernet.
    pub fn warnings(&self) -> Result<Vec<String>> {
        let foreign: u64 = self.foreign.values().map(|tally| tally.frames).sum();
        if let Some(link_type) = self.foreign.keys().next().filter(|_| foreign == self.frames) {
            bail!("it is not Ethernet but {link_type}; capture on the Ethernet interface itself");
        }
        let snapped = self.snapped.describe("snapped (cut short)", "capture with `-s 0`");
        let foreign = self.foreign.iter().filter_map(|(link_type, tally)| {
            let flaw = format!("not Ethernet but {link_type}");
            tally.describe(&flaw, "capture on the Ethernet interface itself")
        });
        Ok(snapped.into_iter().chain(foreign).collect())
    }

    #[cold]
    fn flawed(&mut self, packet: &Packet<'_>) -> Usable {
        let protected = self.may_be_protected(packet);
        let (tally, flaw) = match packet.link_type() {
            LinkType::ETHERNET => (&mut self.snapped, Usable::Snapped),
            other => (self.foreign.entry(other).or_default(), Usable::NotEthernet),
        };
        tally.first = if tally.frames == 0 { packet.number() } else { tally.first };
        tally.frames += 1;
        tally.protected += u64::from(protected);
        if protected { flaw } else { Usable::Other }
    }

    /// Classifies the frame as if it were on Ethernet, with zeros for what is missing.
    fn may_be_protected(&mut self, packet: &Packet<'_>) -> bool {
        let frame = packet.frame();
        let part = |range: std::ops::Range<usize>| frame.get(range).unwrap_or_default();
        let from = |at: usize| part(at..frame.len());
        let parts: [&[u8]; 2] = match packet.link_type().0 {
            1 => [&[], from(12)],
            113 => [&[], from(14)],
            276 => [part(0..2), from(20)],
            240 => [&[], from(16)],
            274 => [&[], from(20)],
            12 | 14 | 101 | 228 | 229 if frame.first() >= Some(&0x60) => [&[0x86, 0xdd], frame],
            12 | 14 | 101 | 228 | 229 => [&[0x08, 0x00], frame],
            _ => return false,
        };
        let missing = (packet.wire_len() - frame.len()).min(usize::from(u16::MAX));
        self.scratch.clear();
        self.scratch.resize(12, 0);
        parts.iter().for_each(|part| self.scratch.extend_from_slice(part));
        self.scratch.resize(self.scratch.len() + missing, 0);
        !matches!(Frame::parse(&self.scratch, &self.ports), Ok(Frame::Other))
    }
}

impl Tally {
    fn describe(&self, flaw: &str, fix: &str) -> Option<String> {
        let verb = if self.frames == 1 { "is" } else { "are" };
        let effect = match self.protected {
            0 => "none is protection traffic".to_owned(),
            some => format!("{some} cannot be signed or verified for that reason, so {fix}"),
        };
        let frames = count(self.frames, "frame");
        let first = self.first;
        (self.frames > 0)
            .then(|| format!("{frames} {verb} {flaw}, from frame {first} on; {effect}"))
    }
}
