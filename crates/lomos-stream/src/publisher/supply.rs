//! One stream's setups: when to build one, announce it and retire it.
//!
//! They are used in rising order and retired from the front only. At most 8 exist at once, so a
//! verifier that keeps the 8 highest always has the one in use.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::time::Duration;

use super::job::Trees;
use super::shape::{Shape, Sizer};
use crate::time::ms;
use crate::wire::{Baseline, MAX_SETUPS, Terms};
use crate::{Class, Instant};

pub(super) const TICK_BITS: u8 = 8;
pub(super) const TICK_MICROS: u32 = 250_000;
/// All 256 ticks, so a tick never wraps.
pub(super) const LIFETIME_MICROS: u32 = TICK_MICROS << TICK_BITS;
/// From this age a setup is replaced, and from the next it is no longer used.
const REPLACE_AGE: Duration = Duration::from_secs(40);
const RETIRE_AGE: Duration = Duration::from_secs(60);
/// When a new setup is announced. With one frame in ten lost, all four go missing once in 10,000.
const ANNOUNCEMENTS: [Duration; 4] = [ms(0), ms(2), ms(6), ms(14)];
/// How often the setup in use is repeated.
const REPEAT: Duration = ms(1000);
/// All setups are repeated at most twice in this time.
const RECITE_INTERVAL: Duration = ms(40);
/// For this long a used setup is still repeated, as a verifier may hold frames that need it.
const AFTERLIFE: Duration = ms(1000);

pub(super) struct Prepared {
    pub(super) terms: Terms,
    pub(super) trees: Trees,
    pub(super) created: Instant,
    received: Instant,
    announced: usize,
}

impl Prepared {
    pub(super) fn new(terms: Terms, trees: Trees, created: Instant, now: Instant) -> Self {
        Self { terms, trees, created, received: now, announced: 0 }
    }

    pub(super) fn is_announced(&self) -> bool {
        self.announced == ANNOUNCEMENTS.len()
    }

    fn next_announcement(&self) -> Instant {
        ANNOUNCEMENTS.get(self.announced).map_or(Instant::NEVER, |&after| self.received + after)
    }

    /// Makes the announcements that are due by `until`.
    pub(super) fn announce(&mut self, until: Instant, send: &mut dyn FnMut(&[u8])) {
        while !self.is_announced() && self.next_announcement() <= until {
            send(&self.trees.record);
            self.announced += 1;
        }
    }

    /// Whether it counts towards the reserve.
    fn is_wanted(&self, baseline: Option<Baseline>, now: Instant) -> bool {
        let fits =
            |wanted| self.terms.baseline.is_some_and(|own| own.difference(&wanted).is_some());
        now < self.created + REPLACE_AGE && baseline.is_none_or(fits)
    }

    pub(super) fn has_room_for_a_digest(&self) -> bool {
        match (&self.trees.winternitz, &self.trees.tri_leaf) {
            (Some(tree), _) => tree.remaining() > 0,
            (None, tree) => tree.as_ref().is_some_and(|tree| tree.proof_len(usize::MAX).is_ok()),
        }
    }
}

pub(super) struct Supply {
    pub(super) setups: VecDeque<Prepared>,
    /// Trees to be built over or wiped.
    pub(super) spent: Vec<Trees>,
    pub(super) sizer: Sizer,
    repeated: Instant,
    /// The records of the last used setups, and when each was retired.
    retired: VecDeque<(Vec<u8>, Instant)>,
    /// The last two recitals, the earlier first.
    recited: [Instant; 2],
    /// The class to send the next recital with, if one is wanted.
    wanted_recital: Option<Class>,
}

impl Supply {
    pub(super) fn new(sizer: Sizer) -> Self {
        Self {
            setups: VecDeque::with_capacity(MAX_SETUPS),
            spent: Vec::with_capacity(MAX_SETUPS + 1),
            sizer,
            repeated: Instant::LONG_AGO,
            retired: VecDeque::with_capacity(MAX_SETUPS),
            recited: [Instant::LONG_AGO; 2],
            wanted_recital: None,
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.setups.iter().map(|setup| setup.trees.shape.bytes()).sum()
    }

    /// Gives up every setup, for a new key or run.
    pub(super) fn clear(&mut self) {
        self.spent.extend(self.setups.drain(..).map(|setup| setup.trees));
        self.retired.clear();
    }

    pub(super) fn retire(&mut self, count: usize, now: Instant) {
        for Prepared { mut trees, .. } in self.setups.drain(..count) {
            if trees.is_used() {
                // The record that gives way leaves with the trees, to be freed elsewhere.
                let is_full = self.retired.len() == MAX_SETUPS;
                let oldest = self.retired.pop_front_if(|_| is_full).map(|(record, _)| record);
                let record = core::mem::replace(&mut trees.record, oldest.unwrap_or_default());
                self.retired.push_back((record, now));
            }
            self.spent.push(trees);
        }
    }

    pub(super) fn retire_expired(&mut self, now: Instant) {
        self.retire(
            self.setups.iter().take_while(|setup| setup.created + RETIRE_AGE <= now).count(),
            now,
        );
    }

    /// Retires what has been replaced, and returns whether a setup of `shape` should be built.
    pub(super) fn rotate(
        &mut self,
        depth: usize,
        shape: Shape,
        baseline: Option<Baseline>,
        now: Instant,
    ) -> bool {
        self.retire_expired(now);
        loop {
            let wanted = self.setups.iter().filter(|setup| setup.is_wanted(baseline, now));
            let ready = wanted.clone().filter(|setup| setup.is_announced()).count();
            let is_short = wanted.count() < depth;
            let has_room = self.setups.len() < MAX_SETUPS
                && self.bytes() + shape.bytes() <= self.sizer.max_bytes;
            let Some(front) = self.setups.front() else { return true };
            let has_successor = self.setups.get(1).is_some_and(Prepared::is_announced);
            let is_replaced = !front.is_wanted(baseline, now)
                && has_successor
                && (ready >= depth || is_short && !has_room);
            if !is_replaced && front.has_room_for_a_digest() {
                return is_short && has_room;
            }
            self.retire(1, now);
        }
    }

    /// Asks for every setup to be announced again, for a verifier that may have none. Returns how
    /// many bytes that adds to what was due already.
    pub(super) fn recite(&mut self, class: Class, now: Instant) -> usize {
        let earlier = self.wanted_recital;
        self.wanted_recital = Some(earlier.map_or(class, |earlier| earlier.min(class)));
        if earlier.is_some() { 0 } else { self.recital(now).map(Vec::len).sum() }
    }

    fn recital(&self, now: Instant) -> impl Iterator<Item = &Vec<u8>> {
        let lately = self.retired.iter().filter(move |&&(_, retired)| now - retired < AFTERLIFE);
        let announced = self.setups.iter().filter(|setup| setup.announced > 0);
        lately.map(|(record, _)| record).chain(announced.map(|setup| &setup.trees.record))
    }

    /// Sends what is due. All but a recital goes with the stream's `own` class.
    pub(super) fn announce(
        &mut self,
        own: Class,
        now: Instant,
        send: &mut dyn FnMut(&[u8], Class),
    ) {
        let may_recite = self.recited[0] + RECITE_INTERVAL <= now;
        if let Some(class) = self.wanted_recital.take_if(|_| may_recite) {
            self.recital(now).for_each(|record| send(record, class));
            self.recited = [self.recited[1], now];
            // A recital in a lower class may be lost to an overload, so it is no repeat.
            if class == own {
                self.repeated = now;
            }
        }
        let send = &mut |record: &[u8]| send(record, own);
        if let Some(front) = self.setups.front().filter(|_| self.repeated + REPEAT <= now) {
            if front.is_announced() {
                send(&front.trees.record);
            }
            self.repeated = now;
        }
        self.setups.iter_mut().for_each(|setup| setup.announce(now, send));
    }

    /// When something may be due next. Ages are looked at with each repeat.
    pub(super) fn deadline(&self) -> Instant {
        let recital =
            self.wanted_recital.map_or(Instant::NEVER, |_| self.recited[0] + RECITE_INTERVAL);
        let repeat = if self.setups.is_empty() { Instant::NEVER } else { self.repeated + REPEAT };
        self.setups.iter().map(Prepared::next_announcement).fold(recital.min(repeat), Instant::min)
    }
}
