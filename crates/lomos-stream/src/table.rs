//! Streams by identity and by slot, each with a timer.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Bound;

use lomos_goose::StreamId;

use crate::Instant;
use crate::limits::MAX_STREAMS;

/// Timers are searched a group at a time, so that one that is due costs little among thousands.
const GROUP: usize = 64;

pub(crate) struct Table<T> {
    slots: BTreeMap<StreamId, usize>,
    entries: Vec<Option<T>>,
    free: Vec<usize>,
    /// Apart from the entries, so that finding the due ones reads little memory.
    timers: Vec<Instant>,
    /// For each group, no later than any of its timers.
    groups: Vec<Instant>,
    /// No later than any timer.
    earliest: Instant,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self {
            slots: BTreeMap::new(),
            entries: Vec::new(),
            free: Vec::new(),
            timers: Vec::new(),
            groups: Vec::new(),
            earliest: Instant::NEVER,
        }
    }
}

impl<T> Table<T> {
    pub(crate) fn find(&self, stream: &StreamId) -> Option<usize> {
        self.slots.get(stream).copied()
    }

    pub(crate) fn get(&self, slot: usize) -> Option<&T> {
        self.entries.get(slot)?.as_ref()
    }

    pub(crate) fn get_mut(&mut self, slot: usize) -> Option<&mut T> {
        self.entries.get_mut(slot)?.as_mut()
    }

    /// In the order of their identities, from the one that follows `stream` or else from the first.
    pub(crate) fn after(&self, stream: Option<StreamId>) -> impl Iterator<Item = &T> {
        let start = stream.map_or(Bound::Unbounded, Bound::Excluded);
        self.slots.range((start, Bound::Unbounded)).filter_map(|(_, &slot)| self.get(slot))
    }

    /// One more than the highest slot.
    pub(crate) fn end(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.slots.len() >= MAX_STREAMS
    }

    /// `stream` must not be in the table.
    pub(crate) fn insert(&mut self, stream: StreamId, entry: impl FnOnce(usize) -> T) -> usize {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.entries.push(None);
            self.timers.push(Instant::NEVER);
            self.groups.resize(self.timers.len().div_ceil(GROUP), Instant::NEVER);
            self.entries.len() - 1
        });
        self.entries[slot] = Some(entry(slot));
        self.slots.insert(stream, slot);
        slot
    }

    pub(crate) fn remove(&mut self, stream: &StreamId) -> Option<T> {
        let slot = self.slots.remove(stream)?;
        self.free.push(slot);
        self.timers[slot] = Instant::NEVER;
        self.entries[slot].take()
    }

    pub(crate) fn set_timer(&mut self, slot: usize, at: Instant) {
        self.timers[slot] = at;
        self.groups[slot / GROUP] = self.groups[slot / GROUP].min(at);
        self.earliest = self.earliest.min(at);
    }

    pub(crate) fn earliest(&self) -> Instant {
        self.earliest
    }

    /// Calls `tend` for each entry whose timer is due. It returns the entry's next timer.
    pub(crate) fn tend_due(&mut self, now: Instant, mut tend: impl FnMut(&mut T) -> Instant) {
        if now < self.earliest {
            return;
        }
        self.earliest = Instant::NEVER;
        let members = self.timers.chunks_mut(GROUP).zip(self.entries.chunks_mut(GROUP));
        for (group, (timers, entries)) in self.groups.iter_mut().zip(members) {
            if *group <= now {
                for (timer, entry) in timers.iter_mut().zip(entries).filter(|(at, _)| **at <= now) {
                    *timer = entry.as_mut().map_or(Instant::NEVER, &mut tend);
                }
                *group = timers.iter().copied().fold(Instant::NEVER, Instant::min);
            }
            self.earliest = self.earliest.min(*group);
        }
    }
}

#[cfg(test)]
mod tests {
    use lomos_goose::{Destination, Kind};

    use super::*;

    #[test]
    fn each_timer_fires_at_its_time_in_any_group() {
        let (mut table, time) = (Table::default(), |appid| i64::from(appid) * 77 % 200);
        for appid in 0..200 {
            let stream = StreamId::new(Kind::Sv, Destination::Mac([1; 6]), appid, b"").unwrap();
            let slot = table.insert(stream, |_| appid);
            table.set_timer(slot, Instant::from_nanos(time(appid)));
        }
        for now in 0..200 {
            assert_eq!(table.earliest(), Instant::from_nanos(now));
            let mut fired = Vec::new();
            table.tend_due(table.earliest(), |&mut appid| {
                fired.push(time(appid));
                Instant::NEVER
            });
            assert_eq!(fired, [now]);
        }
    }
}
