//! One publisher and one subscriber on one clock, whose frames a test moves by hand.

use std::mem::take;
use std::time::Duration;

use lomos_stream::{
    Alarm, Instant, Output, Publisher, PublisherConfig, Reason, Signing, Sink, Subscriber,
    SubscriberConfig, Trust,
};

use crate::{Dice, Frames, Key, Source, ms};

/// Settings that sign these streams in the default way.
pub fn publisher_config(key: Key, sources: &[Source]) -> PublisherConfig {
    let mut config = PublisherConfig::new(key.private());
    config.streams.extend(sources.iter().map(|source| (source.stream(), Signing::default())));
    config
}

/// Settings that enforce, and trust these keys for these streams alone.
pub fn subscriber_config(keys: &[Key], sources: &[Source]) -> SubscriberConfig {
    let mut config = SubscriberConfig::default();
    let mut trust = Trust::default();
    trust.keys.extend(keys.iter().map(|key| key.public()));
    config.streams.extend(sources.iter().map(|source| (source.stream(), trust.clone())));
    config
}

/// A publisher and a subscriber. Jobs run on the spot.
pub struct Rig {
    /// The clock of both.
    pub now: Instant,
    /// Their entropy.
    pub dice: Dice,
    /// The signing half.
    pub publisher: Publisher,
    /// The verifying half.
    pub subscriber: Subscriber,
    /// What the subscriber has sent, and the publisher has not heard yet.
    pub challenges: Frames,
    /// What the subscriber has given its device.
    pub delivered: Frames,
    /// Why either half has refused messages.
    pub refused: Vec<Reason>,
    /// The alarms of both.
    pub alarms: Vec<Alarm>,
    /// While this is set, the subscriber's signature checks wait.
    pub checks_wait: bool,
}

impl Rig {
    /// Starts both halves. Nothing has passed between them yet.
    pub fn new(publisher: PublisherConfig, subscriber: SubscriberConfig) -> Self {
        let now = Instant::from_nanos(0);
        let mut dice = Dice::new(1);
        Self {
            now,
            publisher: Publisher::new(publisher, now, &mut dice.0).expect("valid"),
            subscriber: Subscriber::new(subscriber, now, &mut dice.0).expect("valid"),
            dice,
            challenges: Vec::new(),
            delivered: Vec::new(),
            refused: Vec::new(),
            alarms: Vec::new(),
            checks_wait: false,
        }
    }

    /// Lets `act` call the publisher, runs its jobs, and returns all that it sends.
    pub fn signer(&mut self, act: impl FnOnce(&mut Publisher, Instant, &mut Sink<'_>)) -> Frames {
        let mut sent = Vec::new();
        let sink = &mut |output: Output<'_>| match output {
            Output::Forward { frame, .. } | Output::Record { frame, .. } => sent.push(frame.into()),
            Output::Refused { reason, .. } => self.refused.push(reason),
            Output::Alarm { alarm, .. } => self.alarms.push(alarm),
            _ => {}
        };
        act(&mut self.publisher, self.now, sink);
        self.publisher.run_jobs(self.now, &mut self.dice.0, sink);
        while self.publisher.is_behind() {
            self.publisher.catch_up(self.now, sink);
        }
        sent
    }

    /// Lets `act` call the subscriber, and runs its jobs.
    pub fn verifier(&mut self, act: impl FnOnce(&mut Subscriber, Instant, &mut Sink<'_>)) {
        let sink = &mut |output: Output<'_>| match output {
            Output::Forward { frame, .. } => self.delivered.push(frame.into()),
            Output::Record { frame, .. } => self.challenges.push(frame.into()),
            Output::Refused { reason, .. } => self.refused.push(reason),
            Output::Alarm { alarm, .. } => self.alarms.push(alarm),
            _ => {}
        };
        act(&mut self.subscriber, self.now, sink);
        if !self.checks_wait {
            self.subscriber.run_jobs(self.now, sink);
        }
    }

    /// Gives the publisher frames from its device, and returns what it sends.
    pub fn sign(&mut self, frames: &[Vec<u8>]) -> Frames {
        self.signer(|publisher, now, sink| {
            frames.iter().for_each(|frame| publisher.handle(frame, now, sink));
        })
    }

    /// Gives the subscriber frames from the network, and returns what its device gets of that.
    pub fn receive(&mut self, frames: &[Vec<u8>]) -> Frames {
        let before = self.delivered.len();
        for frame in frames {
            self.verifier(|subscriber, now, sink| subscriber.handle(frame, now, sink));
        }
        self.delivered[before..].into()
    }

    /// Takes frames from one device towards the other, and returns what that gets at once.
    pub fn send(&mut self, frames: &[Vec<u8>]) -> Frames {
        let wire = self.sign(frames);
        self.receive(&wire)
    }

    /// Lets the publisher hear the challenges so far, and returns what it sends at once.
    pub fn answer(&mut self) -> Frames {
        let challenges = take(&mut self.challenges);
        self.signer(|publisher, _, _| challenges.iter().for_each(|frame| publisher.hear(frame)))
    }

    /// Lets time pass on a working link.
    pub fn wait(&mut self, span: Duration) {
        self.pass(span, |rig, mut sent| {
            while !sent.is_empty() || !rig.challenges.is_empty() {
                rig.receive(&sent);
                sent = rig.answer();
            }
        });
    }

    /// Lets time pass on a cut link, and returns what the publisher sends.
    pub fn wait_cut(&mut self, span: Duration) -> Frames {
        let mut withheld = Vec::new();
        self.pass(span, |_, sent| withheld.extend(sent));
        withheld
    }

    /// Sends an event of each source, and waits until anchors and spares are in place.
    pub fn settle(&mut self, sources: &mut [Source]) {
        self.wait(ms(50));
        for source in sources {
            self.send(&source.event());
        }
        self.wait(ms(1000));
        self.delivered.clear();
    }

    fn pass(&mut self, span: Duration, mut carry: impl FnMut(&mut Self, Frames)) {
        let end = self.now + span;
        loop {
            self.verifier(|subscriber, now, sink| subscriber.tick(now, sink));
            let sent = self.signer(|publisher, now, sink| publisher.tick(now, sink));
            carry(self, sent);
            if self.now == end {
                return;
            }
            let deadlines = [self.publisher.next_deadline(), self.subscriber.next_deadline()];
            let next = deadlines.into_iter().flatten().fold(end, Instant::min);
            self.now = next.max(self.now + Duration::from_nanos(1));
        }
    }
}
