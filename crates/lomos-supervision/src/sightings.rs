//! The streams that come by a port and are not listed for it. The frame thread keeps these, so
//! noting a frame takes a few look-ups and no allocation, whatever comes.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use lomos_config::Config;
use lomos_goose::{Destination, Frame, StreamId};
use lomos_stream::{Instant, Reason};

use crate::Role;

/// The most streams that are kept for each port.
const CAPACITY: usize = 256;
/// A stream that has been silent for this long has stopped, and may give way to another.
pub(crate) const STOPPED: Duration = Duration::from_secs(65);

/// The streams of a configuration, by role.
#[derive(Clone, Debug, Default)]
pub struct Listed([HashSet<StreamId>; 2]);

impl Listed {
    /// Those of `config`.
    pub fn of(config: &Config) -> Self {
        let published = config.publish.iter().map(|entry| entry.stream.id);
        let subscribed = config.subscribe.iter().map(|entry| entry.stream.id);
        Self([published.collect(), subscribed.collect()])
    }

    fn has(&self, role: Role, stream: &StreamId) -> bool {
        self.0[role as usize].contains(stream)
    }
}

/// A stream that has come by a port for which it is not listed.
#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    /// Its identity. Anyone can invent one.
    pub stream: StreamId,
    /// The role whose port it came by.
    pub role: Role,
    /// Whether it is listed for the other port.
    pub is_on_wrong_port: bool,
    /// The source address of its last frame.
    pub source: Destination,
    /// How many frames have come.
    pub count: u64,
    /// When the last came.
    pub last: Instant,
}

/// The frames from one port whose stream could not be told.
#[derive(Clone, Copy, Debug)]
pub struct Unreadable {
    /// How many have been forwarded all the same.
    pub forwarded: u64,
    /// What was wrong with the last.
    pub reason: Reason,
    /// Its source address.
    pub source: Destination,
    /// When it came.
    pub last: Instant,
}

/// A bounded list of sightings for each port.
#[derive(Debug)]
pub struct Sightings {
    listed: Listed,
    ports: [Table; 2],
    unreadable: [Option<Unreadable>; 2],
}

#[derive(Debug)]
struct Table {
    entries: Vec<Sighting>,
    places: HashMap<StreamId, usize>,
    /// The entry that is next asked to give way.
    hand: usize,
}

/// Where a frame of `stream` says that it comes from: an IP address if the stream is routed.
pub fn source_of(frame: &[u8], stream: Option<&StreamId>) -> Destination {
    let is_routed = stream.is_none_or(|stream| stream.kind().is_routed());
    let ip = is_routed.then(|| Frame::ip_source(frame)).flatten().map(Destination::Ip);
    let mac = frame.get(6..).and_then(<[u8]>::first_chunk).copied().unwrap_or_default();
    ip.unwrap_or(Destination::Mac(mac))
}

impl Sightings {
    /// The most that there are at once.
    pub const MAX: usize = 2 * CAPACITY;

    /// Empty lists.
    pub fn new(listed: Listed) -> Self {
        let table = |_| Table {
            entries: Vec::with_capacity(CAPACITY),
            // With half of its room free, the map tidies up in place and does not grow.
            places: HashMap::with_capacity(2 * CAPACITY + 2),
            hand: 0,
        };
        Self { listed, ports: Role::BOTH.map(table), unreadable: [None; 2] }
    }

    /// Takes on a new configuration, and forgets the streams that it lists for their port.
    pub fn set_listed(&mut self, listed: Listed) {
        for table in &mut self.ports {
            table.entries.retain(|entry| !listed.has(entry.role, &entry.stream));
            table.places.clear();
            for (place, entry) in table.entries.iter_mut().enumerate() {
                entry.is_on_wrong_port = listed.has(entry.role.other(), &entry.stream);
                table.places.insert(entry.stream, place);
            }
        }
        self.listed = listed;
    }

    /// Notes a frame that came by the port of `role`, unless its stream is listed there.
    pub fn note(&mut self, role: Role, stream: &StreamId, frame: &[u8], now: Instant) {
        let table = &mut self.ports[role as usize];
        let source = source_of(frame, Some(stream));
        if let Some(&place) = table.places.get(stream) {
            let entry = &mut table.entries[place];
            entry.source = source;
            entry.count += 1;
            entry.last = now;
        } else if !self.listed.has(role, stream) {
            let is_on_wrong_port = self.listed.has(role.other(), stream);
            table.add(Sighting {
                stream: *stream,
                role,
                is_on_wrong_port,
                source,
                count: 1,
                last: now,
            });
        }
    }

    /// Notes a frame that came by the port of `role`, and may be of any stream.
    pub fn note_unreadable(
        &mut self,
        role: Role,
        frame: &[u8],
        reason: Reason,
        is_forwarded: bool,
        now: Instant,
    ) {
        let entry = &mut self.unreadable[role as usize];
        let forwarded = entry.map_or(0, |it| it.forwarded) + u64::from(is_forwarded);
        *entry = Some(Unreadable { forwarded, reason, source: source_of(frame, None), last: now });
    }

    /// Those of each role's port.
    pub fn unreadable(&self) -> [Option<Unreadable>; 2] {
        self.unreadable
    }

    /// All that there are, those of the device port first.
    pub fn iter(&self) -> impl Iterator<Item = &Sighting> {
        self.ports.iter().flat_map(|table| &table.entries)
    }
}

impl Table {
    fn add(&mut self, new: Sighting) {
        if self.entries.len() < CAPACITY {
            self.places.insert(new.stream, self.entries.len());
            return self.entries.push(new);
        }
        self.hand = (self.hand + 1) % CAPACITY;
        let old = &mut self.entries[self.hand];
        // A flood of invented names must not push out a stream that keeps coming, and least of all
        // one that shows swapped ports.
        let gives_way = new.last - old.last > STOPPED
            || !old.is_on_wrong_port && (old.count == 1 || new.is_on_wrong_port);
        if gives_way {
            self.places.remove(&old.stream);
            self.places.insert(new.stream, self.hand);
            *old = new;
        }
    }
}

#[cfg(test)]
mod tests {
    use lomos_goose::Kind;

    use super::*;

    fn stream(number: u16) -> StreamId {
        StreamId::new(Kind::Goose, Destination::Mac([1; 6]), number, b"trip").unwrap()
    }

    #[test]
    fn a_flood_of_names_neither_grows_the_list_nor_hides_a_real_stream() {
        let mut sightings = Sightings::new(Listed([[stream(1)].into(), [stream(2)].into()]));
        let room = sightings.ports[1].places.capacity();
        for number in [0, 0, 2].into_iter().chain(3..20_000).chain([1]).chain(3..20_000) {
            sightings.note(Role::Subscribe, &stream(number), &[7; 60], Instant::from_nanos(0));
        }
        let find = |number| {
            let sighting = sightings.iter().find(|it| it.stream == stream(number));
            sighting.map(|it| (it.count, it.is_on_wrong_port))
        };
        assert_eq!([0, 1, 2].map(find), [Some((2, false)), Some((1, true)), None]);
        assert_eq!(sightings.iter().count(), CAPACITY);
        assert!(sightings.ports[1].places.capacity() <= room);

        sightings.set_listed(Listed([[].into(), [stream(0)].into()]));
        assert!(sightings.iter().all(|it| it.stream != stream(0) && !it.is_on_wrong_port));
    }
}
