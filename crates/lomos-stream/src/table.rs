//! Streams by identity and by slot, each with a timer.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use lomos_goose::StreamId;

use crate::Instant;

pub(crate) const MAX_STREAMS: usize = 8192;

pub(crate) struct Table<T> {
    slots: BTreeMap<StreamId, usize>,
    entries: Vec<Option<T>>,
    free: Vec<usize>,
    /// Apart from the entries, so that finding the due ones reads little memory.
    timers: Vec<Instant>,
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

    /// In the order of their identities.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.slots.values().filter_map(|&slot| self.get(slot))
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
        for (slot, timer) in self.timers.iter_mut().enumerate() {
            if *timer <= now {
                *timer = self.entries[slot].as_mut().map_or(Instant::NEVER, &mut tend);
            }
            self.earliest = self.earliest.min(*timer);
        }
    }
}
