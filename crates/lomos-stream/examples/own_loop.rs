//! A relay and a breaker that each drive their half from one main loop, with no second thread.
//!
//! Queues stand in for the Ethernet, and a counter for the clock.

use std::collections::VecDeque;
use std::time::Duration;

use ed25519_dalek::Signature;
use getrandom::SysRng;
use lomos_goose::{Destination, Kind, StreamId};
use lomos_stream::{
    Error, Instant, KeyId, Output, Publisher, PublisherConfig, PublisherJob, Signing, SigningKey,
    Subscriber, SubscriberConfig, Trust, VerifyingKey,
};

type Wire = VecDeque<Vec<u8>>;

const TRIP: &[u8] = b"\x01\x0c\xcd\x01\x00\x01\x02\x00\x00\x00\x00\x01\x88\xb8\
                      \x00\x01\x00\x16\x00\x00\x00\x00\x61\x0c\x80\x04trip\x85\x01\x02\x86\x01\x00";

struct Relay {
    publisher: Publisher,
    /// At most two builds and one answer are out at once.
    jobs: VecDeque<PublisherJob>,
}

impl Relay {
    fn turn(
        &mut self,
        now: Instant,
        message: Option<&[u8]>,
        incoming: &mut Wire,
        outgoing: &mut Wire,
    ) {
        let send = &mut |output: Output<'_>| {
            if let Output::Forward { frame, .. } | Output::Record { frame, .. } = output {
                outgoing.push_back(frame.to_vec());
            }
        };
        if let Some(frame) = message {
            self.publisher.handle(frame, now, send);
        }
        incoming.drain(..).for_each(|frame| self.publisher.hear(&frame));
        self.publisher.tick(now, send);

        while let Some(job) = self.publisher.next_job(now) {
            // A verifier waits for an answer, so it goes ahead of builds.
            if job.is_build() { self.jobs.push_back(job) } else { self.jobs.push_front(job) }
        }
        if let Some(job) = self.jobs.pop_front_if(|job| job.step(2000, &mut SysRng)) {
            self.publisher.finish(job, now, send);
        }
    }
}

struct Breaker {
    subscriber: Subscriber,
    received: Vec<Vec<u8>>,
}

impl Breaker {
    fn turn(&mut self, now: Instant, incoming: &mut Wire, outgoing: &mut Wire) {
        let sink = &mut |output: Output<'_>| match output {
            Output::Forward { frame, .. } => self.received.push(frame.to_vec()),
            Output::Record { frame, .. } => outgoing.push_back(frame.to_vec()),
            Output::Refused { reason, .. } => println!("refused a frame: {reason}"),
            _ => {}
        };
        incoming.drain(..).for_each(|frame| self.subscriber.handle(&frame, now, sink));
        self.subscriber.tick(now, sink);
        if let Some(mut job) = self.subscriber.next_job() {
            job.run();
            self.subscriber.finish(job, now, sink);
        }
    }
}

fn main() -> Result<(), Error> {
    let stream =
        StreamId::new(Kind::Goose, Destination::Mac([1, 0x0C, 0xCD, 1, 0, 1]), 1, b"trip").unwrap();
    let private = ed25519_dalek::SigningKey::from_bytes(&[7; 32]);
    let id = KeyId(*b"relay #1");
    let mut now = Instant::from_nanos(0);

    let mut config = SubscriberConfig::default();
    let mut trust = Trust::default();
    trust.keys.push(VerifyingKey::new::<Signature>(private.verifying_key(), 2, id));
    config.streams.insert(stream, trust);
    let mut breaker =
        Breaker { subscriber: Subscriber::new(config, now, &mut SysRng)?, received: Vec::new() };

    let mut config = PublisherConfig::new(SigningKey::new::<Signature>(private, 2, id));
    config.streams.insert(stream, Signing::default());
    let mut relay =
        Relay { publisher: Publisher::new(config, now, &mut SysRng)?, jobs: VecDeque::new() };

    let mut to_breaker = Wire::new();
    let mut to_relay = Wire::new();
    for turn in 0..1500 {
        now = now + Duration::from_millis(1);
        relay.turn(now, (turn == 100).then_some(TRIP), &mut to_relay, &mut to_breaker);
        if turn == 200 {
            to_breaker.push_back(TRIP.into()); // A forger has no proof.
        }
        breaker.turn(now, &mut to_breaker, &mut to_relay);
        assert_eq!(breaker.received.len(), usize::from(turn >= 100));
    }
    assert_eq!(breaker.received, [TRIP]);
    println!("the trip arrived once, in the turn in which it was sent");
    Ok(())
}
