//! Frames that cannot be signed or verified because of how they were captured.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use lomos_capture::{LinkType, Packet};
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
    snapped: Tally,
    truncated: Tally,
    mirrored: Tally,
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
            snapped: Default::default(),
            truncated: Default::default(),
            mirrored: Default::default(),
            foreign: Default::default(),
            scratch: Default::default(),
        }
    }

    #[inline]
    pub fn judge(&mut self, packet: &Packet<'_>) -> Usable {
        if packet.link_type() == LinkType::ETHERNET && !packet.is_snapped() {
            return Usable::Whole;
        }
        self.flawed(packet)
    }

    /// Notes protection traffic inside a mirror's packet.
    pub fn add_mirrored(&mut self, number: u64, is_truncated: bool) {
        self.mirrored.add(number, true);
        if is_truncated {
            self.truncated.add(number, true);
        }
    }

    pub fn mirrored(&self) -> u64 {
        self.mirrored.frames
    }

    /// One line a flaw. It is an error if none of the `frames` was Ethernet.
    pub fn warnings(&self, frames: u64) -> Result<Vec<String>> {
        let foreign: u64 = self.foreign.values().map(|tally| tally.frames).sum();
        if let Some(link_type) = self.foreign.keys().next().filter(|_| foreign == frames) {
            bail!("it is not Ethernet but {link_type}; capture on the Ethernet interface itself");
        }
        let snapped = self.snapped.describe("snapped (cut short)", "capture with `-s 0`");
        let foreign = self.foreign.iter().filter_map(|(link_type, tally)| {
            let flaw = format!("not Ethernet but {link_type}");
            tally.describe(&flaw, "capture on the Ethernet interface itself")
        });
        let truncated = self.truncated.describe(
            "cut short inside a mirror",
            "turn the mirror's truncation off, and capture with `-s 0`",
        );
        let mirrored = (self.mirrored.frames > 0).then(|| {
            format!(
                "{} came through a mirror (ERSPAN, GRE or VXLAN), from frame {} on; \
                 a bridge does not look inside one",
                count(self.mirrored.frames, "protection frame"),
                self.mirrored.first,
            )
        });
        Ok([snapped, mirrored, truncated].into_iter().flatten().chain(foreign).collect())
    }

    #[cold]
    fn flawed(&mut self, packet: &Packet<'_>) -> Usable {
        let protected = self.may_be_protected(packet);
        let (tally, flaw) = match packet.link_type() {
            LinkType::ETHERNET => (&mut self.snapped, Usable::Snapped),
            other => (self.foreign.entry(other).or_default(), Usable::NotEthernet),
        };
        tally.add(packet.number(), protected);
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
    fn add(&mut self, number: u64, is_protected: bool) {
        self.first = if self.frames == 0 { number } else { self.first };
        self.frames += 1;
        self.protected += u64::from(is_protected);
    }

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
