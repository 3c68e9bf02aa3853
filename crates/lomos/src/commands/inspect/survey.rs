//! What a capture shows of each stream, in bounded memory.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use lomos_capture::Packet;
use lomos_config::Stream;
use lomos_goose::{Frame, Kind, Message, Ports, StreamId};
use lomos_stream::{Claim, KeyId, limits};
use serde::Serialize;

use super::fragments::Fragments;
use super::tcp::{self, Protocol};
use crate::capture::{Clock, OtherNames, Proofs, Unreadable};

/// As many as a bridge takes in one direction, so that a starter configuration is never too long.
pub const MAX_LISTED_STREAMS: usize = limits::MAX_STREAMS;
/// The sources, and the keys, that are remembered for one stream.
const MAX_SENDERS: usize = 8;

pub struct Survey {
    pub streams: BTreeMap<StreamId, Seen>,
    pub other_names: OtherNames,
    pub totals: Totals,
    ports: Ports,
    clock: Clock,
    fragments: Fragments,
    restored: Vec<u8>,
}

#[derive(Default, Serialize)]
pub struct Totals {
    pub seconds: f64,
    pub messages: u64,
    pub records: u64,
    pub other: u64,
    pub malformed: u64,
    pub unreadable: Unreadable,
    pub ambiguous: u64,
    pub unlisted: u64,
    pub c37_118_over_tcp: u64,
    pub mms: u64,
}

#[derive(Default)]
pub struct Seen {
    pub sources: BTreeSet<[u8; 6]>,
    pub messages: u64,
    pub min_bytes: usize,
    pub max_bytes: usize,
    pub min_wire_bytes: usize,
    pub max_wire_bytes: usize,
    pub state_changes: u64,
    pub simulated: u64,
    pub proofs: Proofs,
    pub keys: BTreeSet<KeyId>,
    /// Whether it has had anything but commands to a PMU, which come only when they are needed.
    pub is_steady: bool,
    longest_time_to_live: Duration,
    longest_pause: Duration,
    bytes: u64,
    tag: Option<u16>,
    st_num: Option<u64>,
    first: Duration,
    last: Duration,
}

impl Survey {
    pub fn new(ports: Ports) -> Self {
        Self {
            streams: Default::default(),
            other_names: Default::default(),
            totals: Default::default(),
            ports,
            clock: Default::default(),
            fragments: Default::default(),
            restored: Default::default(),
        }
    }

    pub fn add(&mut self, packet: &Packet<'_>) {
        let now = self.clock.advance(packet);
        self.totals.seconds = now.as_secs_f64();
        match Frame::parse(packet.frame(), &self.ports) {
            Ok(Frame::IpFragment(fragment)) => {
                if let Some(whole) = self.fragments.add(packet.frame(), &fragment) {
                    self.classify(Frame::parse(&whole, &self.ports).ok(), &whole, packet, now);
                }
            }
            frame => self.classify(frame.ok(), packet.frame(), packet, now),
        }
    }

    /// What a configuration should say of one of its streams.
    pub fn stream(&self, id: &StreamId, seen: &Seen) -> Stream {
        Stream { other_names: self.other_names.of(id), ..seen.stream(id) }
    }

    fn classify(
        &mut self,
        frame: Option<Frame<'_>>,
        bytes: &[u8],
        last: &Packet<'_>,
        now: Duration,
    ) {
        let Some(frame) = frame else {
            self.totals.malformed += 1;
            return self.totals.unreadable.add(None, last.number(), bytes, &self.ports);
        };
        match &frame {
            Frame::Message(message) => self.message(message, now),
            Frame::Record(_) => self.totals.records += 1,
            _ => {
                self.totals.other += 1;
                match tcp::protocol(bytes) {
                    Some(Protocol::Synchrophasors) => self.totals.c37_118_over_tcp += 1,
                    Some(Protocol::Mms) => self.totals.mms += 1,
                    None => {}
                }
            }
        }
        if let Some((stream, claim)) = Claim::peek(&frame)
            && let Some(seen) = self.seen(&stream)
        {
            seen.proofs.add(&claim);
            remember(&mut seen.keys, claim.key);
        }
    }

    fn message(&mut self, message: &Message<'_>, now: Duration) {
        self.restored.resize(self.restored.len().max(message.frame().len()), 0);
        let restored = message.remove_extension(&mut self.restored);
        let len = restored.map_or(message.frame().len(), <[u8]>::len);
        self.totals.messages += 1;
        self.totals.ambiguous += u64::from(self.other_names.add(message));
        match self.seen(message.stream()) {
            Some(seen) => seen.add(message, len, now),
            None => self.totals.unlisted += 1,
        }
    }

    fn seen(&mut self, stream: &StreamId) -> Option<&mut Seen> {
        if self.streams.len() < MAX_LISTED_STREAMS {
            return Some(self.streams.entry(*stream).or_default());
        }
        self.streams.get_mut(stream)
    }
}

impl Seen {
    pub fn vlan(&self) -> Option<u16> {
        self.tag.map(|tag| tag & 0xfff)
    }

    pub fn priority(&self) -> Option<u8> {
        self.tag.map(|tag| (tag >> 13) as u8)
    }

    /// Messages a second to three significant digits, if the capture shows an interval.
    pub fn rate(&self) -> Option<f64> {
        per_second(self.messages.saturating_sub(1), self.last - self.first)
    }

    /// The rate of a GOOSE stream between events. Devices allow about two heartbeats to live.
    pub fn heartbeat_rate(&self) -> Option<f64> {
        per_second(2, self.longest_time_to_live)
    }

    pub fn mean_bytes(&self) -> u64 {
        self.bytes / self.messages.max(1)
    }

    fn stream(&self, id: &StreamId) -> Stream {
        // A bridge waits for a slow stream's first frame by its rate, so events must not raise that.
        let hides_time_to_live = id.is_encrypted() && id.kind() == Kind::RoutedGoose;
        let slowest = per_second(1, self.longest_pause).filter(|_| hides_time_to_live);
        let rate = match (self.rate(), self.heartbeat_rate().or(slowest)) {
            (Some(mean @ ..=1.0), Some(heartbeat)) => Some(mean.min(heartbeat)),
            (mean, heartbeat) => mean.or(heartbeat),
        };
        Stream {
            // VLAN 4095 is reserved.
            vlan: self.vlan().filter(|&vlan| vlan < 4095),
            priority: self.priority(),
            is_idle: !self.is_steady,
            rate: rate.map(|rate| rate.clamp(0.001, 100_000.0)),
            frame_size: self.mean_bytes().try_into().ok(),
            ..Stream::from(*id)
        }
    }

    fn add(&mut self, message: &Message<'_>, len: usize, now: Duration) {
        let [.., payload] = message.covered();
        self.is_steady |= !matches!(payload, [0xAA, 0x40..=0x4F, ..]);
        let time_to_live = message.time_allowed_to_live().unwrap_or_default();
        self.longest_time_to_live = self.longest_time_to_live.max(time_to_live);
        if self.messages == 0 {
            self.first = now;
            self.last = now;
            self.min_bytes = len;
            self.min_wire_bytes = message.frame().len();
            self.st_num = message.st_num();
        }
        self.messages += 1;
        self.bytes += len as u64;
        self.longest_pause = self.longest_pause.max(now - self.last);
        self.last = now;
        self.min_bytes = self.min_bytes.min(len);
        self.max_bytes = self.max_bytes.max(len);
        self.min_wire_bytes = self.min_wire_bytes.min(message.frame().len());
        self.max_wire_bytes = self.max_wire_bytes.max(message.frame().len());
        self.state_changes +=
            u64::from(std::mem::replace(&mut self.st_num, message.st_num()) != self.st_num);
        self.simulated += u64::from(message.is_simulated());
        let Some((source, rest)) = message.frame()[6..].split_first_chunk() else { return };
        remember(&mut self.sources, *source);
        if let [0x81, 0x00, high, low, ..] = *rest {
            self.tag = Some(u16::from_be_bytes([high, low]));
        }
    }
}

fn remember<T: Ord>(senders: &mut BTreeSet<T>, sender: T) {
    if senders.len() < MAX_SENDERS {
        senders.insert(sender);
    }
}

/// To three digits.
fn per_second(count: u64, span: Duration) -> Option<f64> {
    let seconds = Some(span.as_secs_f64()).filter(|&seconds| seconds > 0.0)?;
    format!("{:.2e}", count as f64 / seconds).parse().ok()
}
