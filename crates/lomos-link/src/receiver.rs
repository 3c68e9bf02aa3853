//! A port's way in: the oldest frame of any class, with its time of arrival.
//!
//! Frames that the kernel could not sort are copied out of their ring as soon as they are seen, and
//! join their class in the order of the kernel's stamps.

use std::io;
use std::sync::Arc;

use lomos_stream::{Class, Instant};

use crate::fifo::Fifo;
use crate::stamps::Stamps;
use crate::{Clock, Loss, Port, Ptp, Queue, Ring};

/// How many frames are sorted in one go. Each costs a copy, and no hashing or system call.
const SORTED_AT_ONCE: usize = 32;
/// The most bytes of each class that wait after sorting.
const SORTED_BYTES: usize = 2 << 20;

/// The receiving half of a [`Port`].
#[derive(Debug)]
pub struct Receiver {
    port: Arc<Port>,
    /// In the order of [`Queue::ALL`].
    rings: Vec<DatedRing>,
    /// For each class, what has come out of the unsorted ring.
    sorted: [Fifo<Arrival>; Class::ALL.len()],
    stamps: Stamps,
}

#[derive(Clone, Copy, Debug)]
struct Arrival {
    /// The kernel's stamp, which orders frames across the rings.
    stamp: i64,
    at: Instant,
}

#[derive(Debug)]
struct DatedRing {
    ring: Ring,
    /// No frame in the ring arrived before this.
    floor: Instant,
    /// When the frame in the first slot was last taken.
    lap_started: Instant,
}

impl Receiver {
    /// Opens the interface `name`, which needs `CAP_NET_RAW`, and returns the port that other threads
    /// share too. Frames arrive from the first [`Port::follow`]. The kernel's queue for trips gets
    /// room for `trips` frames.
    pub fn open(name: &str, ptp: Ptp, trips: usize) -> io::Result<(Arc<Port>, Self)> {
        let (port, rings) = Port::open(name, ptp, trips)?;
        let port = Arc::new(port);
        let stamps = Stamps::new()?;
        let now = Clock::now();
        let dated = |ring| DatedRing { ring, floor: now, lap_started: now };
        let rings = rings.into_iter().map(dated).collect();
        Ok((port.clone(), Self { port, rings, sorted: Default::default(), stamps }))
    }

    /// Notes which rings are empty, and has `sort` give a class to the frames that need one.
    ///
    /// `now` must have been read before this call. Make it before each choice of a class, and often
    /// while idle: after a step of the wall clock, a frame is as old as the last call before it.
    pub fn look(&mut self, now: Instant, sort: &mut dyn FnMut(&[u8]) -> Class) {
        let now = self.stamps.watch(now);
        for dated in self.rings.iter_mut().filter(|dated| dated.ring.is_empty()) {
            dated.floor = now;
        }
        let Self { port, rings, sorted, stamps } = self;
        let unsorted = &mut rings[Queue::Unsorted.index()];
        for _ in 0..SORTED_AT_ONCE {
            if unsorted.ring.is_empty() {
                break;
            }
            let now = Clock::now();
            unsorted.take(port, Queue::Unsorted, stamps, now, |frame, arrival| {
                let class = sort(frame);
                if !sorted[class as usize].push(frame, arrival, SORTED_BYTES) {
                    port.losses.add(Loss::Shed, Queue::Of(class), 1);
                }
            });
        }
    }

    /// Whether a frame of this class waits. It costs one read of the kernel's memory.
    pub fn is_waiting(&self, class: Class) -> bool {
        !self.rings[class as usize].ring.is_empty() || self.sorted[class as usize].len() > 0
    }

    /// Whether nothing at all waits, sorted or not.
    pub fn is_idle(&self) -> bool {
        let is_unsorted = !self.rings[Queue::Unsorted.index()].ring.is_empty();
        !is_unsorted && !Class::ALL.into_iter().any(|class| self.is_waiting(class))
    }

    /// Whether the kernel will soon have to drop frames of this class, setups and answers among them.
    pub fn is_crowded(&self, class: Class) -> bool {
        self.rings[class as usize].ring.is_crowded()
    }

    /// Gives `handle` the oldest frame of a class, when it arrived at the earliest, and the time now.
    /// Nothing is taken if an older one may still be unsorted.
    pub fn take(&mut self, class: Class, mut handle: impl FnMut(&[u8], Instant, Instant)) {
        let in_ring = self.rings[class as usize].ring.stamp();
        // Read after the frame has been seen. An earlier reading could be from before a stall.
        let now = Clock::now();
        let sorted = &mut self.sorted[class as usize];
        if let Some((frame, arrival)) = sorted.front()
            && in_ring.is_none_or(|stamp| arrival.stamp <= stamp)
        {
            handle(frame, arrival.at, now);
            sorted.pop();
            return;
        }
        // A frame must not overtake the fragments of its proof, or of the message before it.
        let unsorted = self.rings[Queue::Unsorted.index()].ring.stamp();
        if in_ring.is_none_or(|stamp| unsorted.is_some_and(|unsorted| unsorted <= stamp)) {
            return;
        }
        let ring = &mut self.rings[class as usize];
        ring.take(&self.port, Queue::Of(class), &mut self.stamps, now, |frame, arrival| {
            handle(frame, arrival.at, now)
        });
    }
}

impl DatedRing {
    /// `now` must have been read after the frame was seen.
    fn take(
        &mut self,
        port: &Port,
        queue: Queue,
        stamps: &mut Stamps,
        now: Instant,
        mut handle: impl FnMut(&[u8], Arrival),
    ) {
        let Some(stamp) = self.ring.stamp() else { return };
        // A ring that is never empty still ages: all that it holds came after its last lap began.
        if self.ring.is_at_start() {
            self.floor = self.floor.max(self.lap_started);
            self.lap_started = now;
        }
        // No later frame is older than this one.
        self.floor = stamps.date(stamp, self.floor, now);
        let arrival = Arrival { stamp, at: self.floor };
        if !self.ring.take(port.socket(queue), &mut |frame| handle(frame, arrival)) {
            port.losses.add(Loss::KernelDrop, queue, 1);
        }
    }
}
