//! Drives the real publisher, and keeps what it sends.

use std::time::Duration;

use anyhow::{Result, bail};
use lomos_core::Setup;
use lomos_goose::{Frame, Ports};
use lomos_keys::Algorithm;
use lomos_stream::{
    Construction, Instant, Output, Placement, Publisher, PublisherConfig, Signing, Subscriber,
    SubscriberConfig, Trust,
};
use signature::{SignatureEncoding, Signer};

use crate::{key, rng};

/// When every capture starts, in seconds since 1970.
pub const EPOCH: u64 = 1_700_000_000;

/// One frame on the network.
#[derive(Clone)]
pub struct Sent {
    pub millis: u64,
    pub frame: Vec<u8>,
    /// What a verifier must make of it. A record has no verdict.
    pub verdict: Option<&'static str>,
    /// The frame as it was published, if it has gained an extension.
    pub original: Option<Vec<u8>>,
}

impl Sent {
    /// The record that the frame carries.
    pub fn record(&self) -> Option<Vec<u8>> {
        match Frame::parse(&self.frame, &Ports::default()) {
            Ok(Frame::Record(record)) => Some(record.payload().into()),
            _ => None,
        }
    }

    pub fn is_record(&self, kind: u8) -> bool {
        self.record().is_some_and(|record| record[6] == kind)
    }
}

/// How to sign.
#[derive(Clone, Copy)]
pub struct Plan {
    pub algorithm: Algorithm,
    pub construction: Construction,
    /// The constructions to change to, one after each frame.
    pub changes: &'static [Construction],
    pub placement: Placement,
    /// Seeds the run, and so tells one from another.
    pub run: u64,
    /// Whether a subscriber challenges the publisher after the last frame.
    pub challenge: bool,
}

pub const PLAN: Plan = Plan {
    algorithm: Algorithm::P256,
    construction: Construction::Auto,
    changes: &[],
    placement: Placement::Inline,
    run: 1,
    challenge: false,
};

impl Plan {
    fn config(self, construction: Construction) -> PublisherConfig {
        let mut signing = Signing::default();
        signing.construction = construction;
        signing.placement = self.placement;
        let mut config = PublisherConfig::new(key(self.algorithm).into());
        config.unlisted = Some(signing);
        config.reserve = false;
        config
    }

    /// Publishes frames 100 ms apart. Repeated announcements are left out.
    pub fn sign(self, frames: &[Vec<u8>]) -> Result<Vec<Sent>> {
        let rng = &mut rng(self.run);
        let mut now = Instant::from_nanos(0);
        let mut publisher = Publisher::new(self.config(self.construction), now, rng)?;
        publisher.set_wall_time(now, Duration::from_secs(EPOCH));

        let mut wire = Vec::new();
        for (index, frame) in frames.iter().enumerate() {
            // A proof has the time of its datagram's first fragment, so all arrive with the last.
            let more_fragments = frames[index..].iter().take_while(|it| has_more_fragments(it));
            now = Instant::from_nanos((index + more_fragments.count()) as i64 * 100_000_000);
            let sink = &mut |output: Output<'_>| keep(&mut wire, &output, now, frames);
            publisher.tick(now, sink);
            publisher.run_jobs(now, rng, sink);
            publisher.handle_tagged(frame, index as u64, now, sink);
            publisher.run_jobs(now, rng, sink);
            if let Some(&construction) = self.changes.get(index) {
                publisher.reconfigure(self.config(construction), now, sink)?;
                publisher.run_jobs(now, rng, sink);
            }
        }
        if self.challenge {
            let Frame::Message(message) = Frame::parse(&frames[0], &Ports::default())? else {
                bail!("the first frame is no message");
            };
            let mut config = SubscriberConfig::default();
            let mut trust = Trust::default();
            trust.keys.push(key(self.algorithm).public_key().into());
            config.streams.insert(*message.stream(), trust);
            let mut subscriber = Subscriber::new(SubscriberConfig::default(), now, rng)?;
            let mut asked = Vec::new();
            let sink = &mut |output: Output<'_>| keep(&mut asked, &output, now, frames);
            subscriber.reconfigure(config, now, sink)?;
            subscriber.tick(now, sink);
            publisher.hear(&asked[0].frame);
            wire.push(asked.remove(0));
            publisher.run_jobs(now, rng, &mut |output| keep(&mut wire, &output, now, frames));
        }
        Ok(wire)
    }
}

fn has_more_fragments(frame: &[u8]) -> bool {
    matches!(Frame::parse(frame, &Ports::default()), Ok(Frame::IpFragment(it)) if !it.is_last())
}

fn keep(wire: &mut Vec<Sent>, output: &Output<'_>, now: Instant, published: &[Vec<u8>]) {
    let millis = now.as_nanos() as u64 / 1_000_000;
    match *output {
        Output::Forward { frame, tag, .. } => {
            let original = Some(published[tag as usize].clone()).filter(|plain| plain != frame);
            wire.push(Sent { millis, frame: frame.into(), verdict: Some("delivered"), original });
        }
        Output::Record { frame, .. } => {
            let sent = Sent { millis, frame: frame.into(), verdict: None, original: None };
            if wire.iter().all(|earlier| earlier.record() != sent.record()) {
                wire.push(sent);
            }
        }
        _ => {}
    }
}

/// Where a setup's lifetime lies in its record. In format 1, the tick's length and width follow it.
pub fn lifetime_at(setup: &[u8]) -> usize {
    let name_at = 22 + usize::from(setup[19]);
    name_at + 1 + usize::from(setup[name_at]) + 32
}

/// A setup with one byte changed by its own signer.
pub fn signed_with_byte(
    setup: &[u8],
    algorithm: Algorithm,
    at: usize,
    value: u8,
) -> Result<Vec<u8>> {
    signed(&crate::with_byte(Setup::parse(setup)?.1, at, value), algorithm)
}

/// A record with its signature, whatever its body says.
pub fn signed(body: &[u8], algorithm: Algorithm) -> Result<Vec<u8>> {
    Ok([body, key(algorithm).try_sign(body)?.to_bytes().as_ref()].concat())
}
