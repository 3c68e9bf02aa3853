//! A publisher and a subscriber, with challenges, on a wire that takes no time.

use std::collections::{HashMap, VecDeque};
use std::time::{self, Duration};

use anyhow::Result;
use getrandom::SysRng;
use lomos_stream::{
    Form, Instant, Output, Publisher, PublisherConfig, Reason, Sink, Subscriber, SubscriberConfig,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Either bridge.
    Bridge,
    Attacker,
}

/// What one genuine frame cost on its path.
pub struct Sample {
    pub form: Form,
    pub signing: Duration,
    pub verifying: Duration,
    pub added_bytes: usize,
}

/// Times are nanoseconds since 1970. A frame's tag is its index in `wire`.
pub struct Bench {
    publisher: Publisher,
    subscriber: Subscriber,
    pub now: u64,
    /// The frames of `wire` that are on their way, and whether each goes to the subscriber.
    in_flight: VecDeque<(usize, bool)>,
    pub published: Vec<(u64, Vec<u8>)>,
    pub wire: Vec<(Origin, u64, Vec<u8>)>,
    pub delivered: Vec<Vec<u8>>,
    pub verdicts: HashMap<usize, Result<Form, Reason>>,
    pub samples: Vec<Sample>,
    pub in_jobs: Duration,
}

impl Bench {
    pub fn new(signing: PublisherConfig, verifying: SubscriberConfig, now: u64) -> Result<Self> {
        let start = instant(now);
        let mut publisher = Publisher::new(signing, start, &mut SysRng)?;
        publisher.set_wall_time(start, Duration::from_nanos(now));
        let subscriber = Subscriber::new(verifying, start, &mut SysRng)?;
        let mut bench = Self {
            publisher,
            subscriber,
            now,
            in_flight: Default::default(),
            published: Default::default(),
            wire: Default::default(),
            delivered: Default::default(),
            verdicts: Default::default(),
            samples: Default::default(),
            in_jobs: Default::default(),
        };
        bench.settle();
        Ok(bench)
    }

    /// Moves the clock on, through every timer on the way.
    pub fn run_until(&mut self, end: u64) {
        while self.now < end {
            let deadlines = [self.publisher.next_deadline(), self.subscriber.next_deadline()];
            let due = deadlines
                .into_iter()
                .flatten()
                .min()
                .map_or(end, |due| due.as_nanos().max(0) as u64);
            self.now = due.clamp(self.now + 1, end);
            self.at_publisher(Publisher::tick);
            self.at_subscriber(Subscriber::tick);
            self.settle();
        }
    }

    /// Signs a frame from the device, and returns its place on the wire. It travels at the next
    /// call of any other method, so that an attacker can get ahead of it.
    pub fn sign(&mut self, frame: Vec<u8>) -> Signed {
        let signing = self.at_publisher(|publisher, now, sink| publisher.handle(&frame, now, sink));
        let at = self.wire.len().saturating_sub(1);
        let added_bytes = self.wire[at].2.len().saturating_sub(frame.len());
        self.published.push((self.now, frame));
        Signed { at, signing, added_bytes }
    }

    /// Lets a signed frame arrive, and times it.
    pub fn deliver(&mut self, Signed { at, signing, added_bytes }: Signed) {
        let mut verifying = Duration::ZERO;
        while let Some((next, onward)) = self.in_flight.pop_front() {
            let took = self.arrive(next, onward);
            verifying = if next == at { took } else { verifying };
        }
        if let Some(&Ok(form)) = self.verdicts.get(&at) {
            self.samples.push(Sample { form, signing, verifying, added_bytes });
        }
        self.settle();
    }

    /// Gives the subscriber an attacker's frame at once, and returns its place on the wire.
    pub fn inject(&mut self, frame: Vec<u8>) -> usize {
        self.wire.push((Origin::Attacker, self.now, frame));
        let at = self.wire.len() - 1;
        self.arrive(at, true);
        at
    }

    /// Refuses what is still held.
    pub fn finish(&mut self) {
        self.at_subscriber(Subscriber::flush);
    }

    /// Runs jobs and carries frames until neither is left.
    fn settle(&mut self) {
        loop {
            let building = self
                .at_publisher(|publisher, now, sink| publisher.run_jobs(now, &mut SysRng, sink));
            let checking = self.at_subscriber(Subscriber::run_jobs);
            self.in_jobs += building + checking;
            let Some((at, onward)) = self.in_flight.pop_front() else { return };
            self.arrive(at, onward);
        }
    }

    fn arrive(&mut self, at: usize, onward: bool) -> Duration {
        let frame = self.wire[at].2.clone();
        if !onward {
            self.publisher.hear(&frame);
            return Duration::ZERO;
        }
        self.at_subscriber(|subscriber, now, sink| {
            subscriber.handle_tagged(&frame, at as u64, now, sink)
        })
    }

    /// Returns how long `act` took.
    fn at_publisher(
        &mut self,
        act: impl FnOnce(&mut Publisher, Instant, &mut Sink<'_>),
    ) -> Duration {
        let start = time::Instant::now();
        act(&mut self.publisher, instant(self.now), &mut |output| {
            if let Output::Forward { frame, .. } | Output::Record { frame, .. } = output {
                self.in_flight.push_back((self.wire.len(), true));
                self.wire.push((Origin::Bridge, self.now, frame.to_vec()));
            }
        });
        start.elapsed()
    }

    /// Returns how long `act` took.
    fn at_subscriber(
        &mut self,
        act: impl FnOnce(&mut Subscriber, Instant, &mut Sink<'_>),
    ) -> Duration {
        let start = time::Instant::now();
        act(&mut self.subscriber, instant(self.now), &mut |output| match output {
            Output::Forward { frame, .. } => self.delivered.push(frame.to_vec()),
            Output::Record { frame, .. } => {
                self.in_flight.push_back((self.wire.len(), false));
                self.wire.push((Origin::Bridge, self.now, frame.to_vec()));
            }
            Output::Verified(it) => _ = self.verdicts.insert(it.tag as usize, Ok(it.claim.form)),
            Output::Refused { reason, tag, .. } => {
                _ = self.verdicts.insert(tag as usize, Err(reason))
            }
            _ => {}
        });
        start.elapsed()
    }
}

/// A frame that has been signed and has not yet arrived.
pub struct Signed {
    pub at: usize,
    signing: Duration,
    added_bytes: usize,
}

pub fn instant(nanos: u64) -> Instant {
    Instant::from_nanos(nanos as i64)
}
