//! Whole frames through a publisher and a subscriber, on a simulated clock and with no sockets.
//!
//! The subscriber is one-way, so that a wire can be recorded first and verified later. That leaves
//! out challenges: one signature at each end for every stream in 30 seconds.

use std::ops::Range;

use anyhow::{Result, ensure};
use getrandom::SysRng;
use lomos_keys::{Algorithm, PrivateKey, PublicKey};
use lomos_stream::{
    Freshness, Instant, Output, Publisher, PublisherConfig, Signing, Subscriber, SubscriberConfig,
};
use rand_chacha::ChaCha8Rng;
use rand_core::SeedableRng;

use crate::{Samples, Traffic, time};

const START: Instant = Instant::from_nanos(0);

/// Nanoseconds at one end, for one message.
#[derive(Clone, Copy, Debug)]
pub struct Spent {
    /// Handling its frames.
    pub frame: f64,
    /// The timers and jobs that came due with it: trees and public-key operations.
    pub background: f64,
}

/// What one end has spent, message by message.
#[derive(Clone, Debug, Default)]
pub struct Load {
    /// Each [`Spent::frame`].
    pub frame: Samples,
    /// Each [`Spent::background`].
    pub background: Samples,
}

impl Load {
    /// Adds a message.
    pub fn push(&mut self, spent: Spent) {
        self.frame.push(spent.frame);
        self.background.push(spent.background);
    }

    /// The mean nanoseconds for a message, everything included.
    pub fn total(&self) -> f64 {
        self.frame.mean() + self.background.mean()
    }
}

/// What a sender put on the network for one message: its frame, and any records.
pub struct Burst {
    now: Instant,
    bytes: Vec<u8>,
    frames: Vec<Range<usize>>,
}

impl Burst {
    /// The bytes of all its frames.
    pub fn wire_len(&self) -> usize {
        self.bytes.len()
    }

    fn take(&mut self, output: Output<'_>) {
        if let Output::Forward { frame, .. } | Output::Record { frame, .. } = output {
            self.frames.push(self.bytes.len()..self.bytes.len() + frame.len());
            self.bytes.extend_from_slice(frame);
        }
    }
}

/// A publisher with a P-256 key, whose streams take turns.
pub struct Sender {
    /// The key that a [`Receiver`] must trust.
    pub public: PublicKey,
    publisher: Publisher,
    traffic: Traffic,
    streams: Range<u16>,
    sent: u32,
    rng: ChaCha8Rng,
}

impl Sender {
    /// `reserve` keeps as many spare trees as a bridge does. Without it there is one a stream.
    pub fn new(traffic: Traffic, streams: Range<u16>, reserve: bool) -> Result<Self> {
        ensure!(!streams.is_empty(), "a sender needs a stream");
        let key = PrivateKey::generate(Algorithm::P256, &mut SysRng)?;
        let public = key.public_key();
        let mut config = PublisherConfig::new(key.into());
        config.unlisted = Some(Signing::default());
        config.reserve = reserve;
        let publisher = Publisher::new(config, START, &mut SysRng)?;
        let rng = ChaCha8Rng::seed_from_u64(streams.start.into());
        Ok(Self { public, publisher, traffic, streams, sent: 0, rng })
    }

    /// Signs the next message.
    pub fn send(&mut self) -> (Burst, Spent) {
        let count = self.streams.len() as u32;
        let stream = self.streams.start + (self.sent % count) as u16;
        let message = self.traffic.frame(stream, self.sent / count, &mut self.rng);
        self.sent += 1;
        let now = START + self.traffic.period() * self.sent / count;
        let mut burst =
            Burst { now, bytes: Vec::with_capacity(1024), frames: Vec::with_capacity(4) };
        let publisher = &mut self.publisher;
        let sink = &mut |output: Output<'_>| burst.take(output);

        let ((), timers) = time(|| {
            if publisher.next_deadline().is_some_and(|deadline| deadline <= now) {
                publisher.tick(now, sink);
            }
        });
        let ((), frame) = time(|| publisher.handle(&message, now, sink));
        let ((), jobs) = time(|| publisher.run_jobs(now, &mut SysRng, sink));
        (burst, Spent { frame, background: timers + jobs })
    }
}

/// An enforcing subscriber.
pub struct Receiver(Subscriber);

impl Receiver {
    /// Trusts each of `keys` for every stream.
    pub fn new(keys: impl IntoIterator<Item = PublicKey>) -> Result<Self> {
        let mut config = SubscriberConfig::default();
        config.freshness = Freshness::OneWay;
        config.unlisted.keys.extend(keys.into_iter().map(Into::into));
        Ok(Self(Subscriber::new(config, START, &mut SysRng)?))
    }

    /// Handles a burst, which must end in one verified message.
    pub fn receive(&mut self, burst: &Burst) -> Result<Spent> {
        let subscriber = &mut self.0;
        let now = burst.now;
        let mut verified = 0;
        let sink =
            &mut |output: Output<'_>| verified += u32::from(matches!(output, Output::Verified(_)));
        let ((), frame) = time(|| {
            for frame in &burst.frames {
                subscriber.handle(&burst.bytes[frame.clone()], now, sink);
            }
        });
        let ((), background) = time(|| {
            if subscriber.next_deadline().is_some_and(|deadline| deadline <= now) {
                subscriber.tick(now, sink);
            }
            subscriber.run_jobs(now, sink);
        });
        ensure!(verified == 1, "a signed message was not delivered: {:?}", subscriber.counts());
        Ok(Spent { frame, background })
    }
}

/// What a run of messages cost.
#[derive(Clone, Debug, Default)]
pub struct Loads {
    /// At the publisher.
    pub sign: Load,
    /// At the subscriber.
    pub verify: Load,
    /// The bytes on the network for each message, records included.
    pub wire_bytes: Samples,
}

/// A sender and a receiver, back to back.
pub struct Link(Sender, Receiver);

impl Link {
    /// Takes the arguments of [`Sender::new`].
    pub fn new(traffic: Traffic, streams: Range<u16>, reserve: bool) -> Result<Self> {
        let sender = Sender::new(traffic, streams, reserve)?;
        let receiver = Receiver::new([sender.public.clone()])?;
        Ok(Self(sender, receiver))
    }

    /// Carries this many more messages.
    pub fn carry(&mut self, messages: usize) -> Result<Loads> {
        let mut loads = Loads::default();
        for _ in 0..messages {
            let (burst, spent) = self.0.send();
            loads.sign.push(spent);
            loads.verify.push(self.1.receive(&burst)?);
            loads.wire_bytes.push(burst.wire_len() as f64);
        }
        Ok(loads)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_traffic_has_its_stated_length_and_is_signed_and_verified() {
        let kinds = [Traffic::Sv, Traffic::IdleGoose, Traffic::BusyGoose, Traffic::Pmu];
        for (traffic, len) in kinds.into_iter().zip([126, 150, 150, 42 + 74]) {
            assert_eq!(traffic.frame(7, 300, &mut ChaCha8Rng::seed_from_u64(1)).len(), len);
            let loads = Link::new(traffic, 0..2, false).unwrap().carry(30).unwrap();
            assert!(loads.wire_bytes.quantile(0.0) > len as f64 + 100.0, "{traffic:?} is unsigned");
        }
    }

    #[test]
    fn a_refused_message_is_an_error_and_not_a_time() {
        let [mut sender, other] = [(); 2].map(|()| Sender::new(Traffic::Sv, 0..1, false).unwrap());
        assert!(Receiver::new([other.public]).unwrap().receive(&sender.send().0).is_err());
    }
}
