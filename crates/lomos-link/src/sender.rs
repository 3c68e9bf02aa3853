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
use crate::{Loss, Port, Queue};

/// The most bytes of each class that wait. For samples it is over 100 ms at 100 Mbit/s.
const TRAFFIC_BYTES: [usize; Class::ALL.len()] = [2 << 20, 2 << 20, 512 << 10];
/// Further room for the bridge's own records, so that a full link does not cost a setup or an answer.
const RECORD_BYTES: usize = 512 << 10;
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
    queues: [Fifo<Outgoing>; Class::ALL.len()],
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
        let class = outgoing.class as usize;
        let limit = TRAFFIC_BYTES[class] + if outgoing.is_repeated { RECORD_BYTES } else { 0 };
        if !self.queues[class].push(frame, outgoing, limit) {
            count_unsent(&self.port, outgoing);
        }
    }

    /// Whether [`send`](Self::send) has something to do for this class.
    pub fn is_ready(&self, class: Class, now: Instant) -> bool {
        self.queues[class as usize].len() > 0 && self.blocked_until[class as usize] <= now
    }

    /// Whether it is ready, with as many frames as one call sends or with one that has waited enough.
    pub fn has_batch(&self, class: Class, now: Instant) -> bool {
        let queue = &self.queues[class as usize];
        let is_due = queue.front().is_some_and(|(_, oldest)| now - oldest.since >= GATHERING);
        (is_due || queue.len() >= BATCH) && self.is_ready(class, now)
    }

    /// When it will next be ready for some class, if anything is queued.
    pub fn next_deadline(&self) -> Option<Instant> {
        let classes = self.queues.iter().zip(self.blocked_until);
        classes.filter(|(queue, _)| queue.len() > 0).map(|(_, until)| until).min()
    }

    /// Sends one batch of a class if it is ready, with one system call. It never waits.
    pub fn send(&mut self, class: Class, now: Instant) {
        if !self.is_ready(class, now) {
            return;
        }
        let queue = &mut self.queues[class as usize];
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
    pub fn flush(&mut self, now: Instant) {
        for class in Class::ALL {
            while self.is_ready(class, now) {
                self.send(class, now);
            }
        }
        self.discard();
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
