//! A port's way out: a queue for each class, sent in small batches.
//!
//! The backlog of a full link waits here, where it can be dropped by its age and counted.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use lomos_stream::{Class, Instant};

use crate::fifo::Fifo;
use crate::socket::BATCH;
use crate::{Clock, Loss, Port, Queue};

/// The most bytes in each queue. For samples it is over 100 ms at 100 Mbit/s.
const BYTES: [usize; QUEUES] = [2 << 20, 2 << 20, 512 << 10, 2 << 20];
/// One for each class, and then [`RECORDS`].
const QUEUES: usize = Class::ALL.len() + 1;
/// The setups, answers and challenges of the samples' class, which go ahead of the samples. Behind
/// the backlog of a full link an answer would be too late to count, and then no trip is accepted.
const RECORDS: usize = Class::ALL.len();
/// How long to leave the kernel alone once it has no room. A gigabit link sends 16 full frames in it.
const RETRY: Duration = Duration::from_micros(200);
/// How long a frame waits for a batch to fill while others of its class are being handled.
const GATHERING: Duration = Duration::from_micros(200);

/// How a frame is to be sent.
#[derive(Clone, Copy, Debug)]
pub struct Outgoing {
    /// Its priority.
    pub class: Class,
    /// When it was queued.
    pub since: Instant,
    /// How long it may wait before it is dropped.
    pub patience: Duration,
    /// Whether it is a setup, an answer or a challenge, which the protocol repeats if it is lost.
    pub is_repeated: bool,
}

/// The sending half of a [`Port`].
#[derive(Debug)]
pub struct Sender {
    port: Arc<Port>,
    queues: [Fifo<Outgoing>; QUEUES],
    /// For each class, until when the kernel is taken to have no room.
    blocked_until: [Instant; Class::ALL.len()],
}

impl Sender {
    /// A sender with nothing queued.
    pub fn new(port: Arc<Port>) -> Self {
        Self { port, queues: Default::default(), blocked_until: [Instant::from_nanos(0); _] }
    }

    /// Queues a frame, or counts it as not sent if there is no room.
    pub fn push(&mut self, frame: &[u8], outgoing: Outgoing) {
        let is_record = outgoing.class == Class::Sample && outgoing.is_repeated;
        let index = if is_record { RECORDS } else { outgoing.class as usize };
        if !self.queues[index].push(frame, outgoing, BYTES[index]) {
            count_unsent(&self.port, outgoing);
        }
    }

    /// Whether [`send`](Self::send) has something to do for this class.
    pub fn is_ready(&self, class: Class, now: Instant) -> bool {
        self.queues[self.next_queue(class)].len() > 0 && self.blocked_until[class as usize] <= now
    }

    /// Whether it is ready, with as many frames as one call sends or with one that has waited enough.
    pub fn has_batch(&self, class: Class, now: Instant) -> bool {
        let queue = &self.queues[self.next_queue(class)];
        let is_due = queue.front().is_some_and(|(_, oldest)| now - oldest.since >= GATHERING);
        (is_due || queue.len() >= BATCH) && self.is_ready(class, now)
    }

    /// When it will next be ready for some class, if anything is queued.
    pub fn next_deadline(&self) -> Option<Instant> {
        let has_frames = |&class: &Class| self.queues[self.next_queue(class)].len() > 0;
        Class::ALL
            .into_iter()
            .filter(has_frames)
            .map(|class| self.blocked_until[class as usize])
            .min()
    }

    /// Sends one batch of a class if it is ready, with one system call. It never waits.
    pub fn send(&mut self, class: Class) {
        if self.queues[self.next_queue(class)].len() == 0 {
            return;
        }
        // Read at the last moment, since the thread may have stood still since it queued the frames.
        let now = Clock::now();
        if !self.is_ready(class, now) {
            return;
        }
        let index = self.next_queue(class);
        let queue = &mut self.queues[index];
        let is_in_time = |outgoing: &Outgoing| now - outgoing.since < outgoing.patience;
        while queue.front().is_some_and(|(_, outgoing)| !is_in_time(outgoing)) {
            queue.pop().into_iter().for_each(|late| count_unsent(&self.port, late));
        }
        let frames =
            queue.iter().map_while(|(frame, outgoing)| is_in_time(outgoing).then_some(frame));
        let (count, is_sent) = match self.port.socket(Queue::Of(class)).send(frames) {
            // With no carrier, the kernel drops frames and reports success.
            Ok(count) => (count, self.port.had_link()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                return self.blocked_until[class as usize] = now + RETRY;
            }
            Err(_) => (1, false),
        };
        for outgoing in std::iter::from_fn(|| queue.pop()).take(count) {
            if !is_sent {
                count_unsent(&self.port, outgoing);
            }
        }
    }

    /// Sends what the kernel takes at once, and counts the rest as not sent.
    pub fn flush(&mut self) {
        for class in Class::ALL {
            while self.is_ready(class, Clock::now()) {
                self.send(class);
            }
        }
        self.discard();
    }

    /// The queue that a class sends from next.
    fn next_queue(&self, class: Class) -> usize {
        let has_records = class == Class::Sample && self.queues[RECORDS].len() > 0;
        if has_records { RECORDS } else { class as usize }
    }

    /// Counts all that is queued as not sent.
    pub fn discard(&mut self) {
        for queue in &mut self.queues {
            while let Some(outgoing) = queue.pop() {
                count_unsent(&self.port, outgoing);
            }
        }
    }
}

fn count_unsent(port: &Port, outgoing: Outgoing) {
    if outgoing.is_repeated {
        port.losses.unsent_records.fetch_add(1, Relaxed);
    } else {
        port.losses.add(Loss::NotSent, Queue::Of(outgoing.class), 1);
    }
}
