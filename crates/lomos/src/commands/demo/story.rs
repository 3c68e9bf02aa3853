//! What happens in the demo. Every verdict in it comes from the real subscriber.

use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, bail};
use getrandom::SysRng;
use lomos_goose::{Frame, Ports, StreamId};
use lomos_keys::{Algorithm, PrivateKey};
use lomos_stream::{Output, Publisher, PublisherConfig, Signing, SubscriberConfig, Trust};
use serde::Serialize;

use super::bench::{Bench, instant};
use super::traffic::{MergingUnit, Relay};
use crate::commands::keygen;

const MILLISECOND: u64 = 1_000_000;
/// The bridges start this long before the traffic, as they would in a substation.
const LEAD: u64 = 300 * MILLISECOND;
/// The story is told in the merging unit's samples.
const SAMPLES: u64 = MergingUnit::RATE as u64;
const SAMPLES_PER_GOOSE: u64 = 48;

pub struct Story {
    pub scenes: Vec<Scene>,
    pub bench: Bench,
}

#[derive(Serialize)]
pub struct Scene {
    name: &'static str,
    description: &'static str,
    at_ms: u64,
    pub genuine: bool,
    pub delivered: bool,
    reason: Option<&'static str>,
    #[serde(skip)]
    verdict: String,
}

pub fn tell(key: PrivateKey) -> Result<Story> {
    // The wall clock only dates the captures.
    let start = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() * 1000 * MILLISECOND + LEAD;
    let mut relay = Relay::new(start);
    let mut unit = MergingUnit::default();
    let streams = [relay.clone().next_frame(), MergingUnit::default().next_frame()];
    let mut bench = bridges(key, &streams, start - LEAD)?;

    let mut marks = Vec::new();
    let mut trip = Vec::new();
    for sample in 0..SAMPLES {
        let now = start + sample * 1000 * MILLISECOND / SAMPLES;
        bench.run_until(now);
        let signed = bench.sign(unit.next_frame());
        bench.deliver(signed);
        if sample % SAMPLES_PER_GOOSE != 0 {
            continue;
        }
        let at_ms = (now - start) / MILLISECOND;
        match at_ms {
            700 => relay.set(true, now),
            800 => relay.set(false, now),
            _ => {}
        }
        let frame = relay.next_frame();
        let trip_signal = frame.len() - 1;
        let signed = bench.sign(frame);
        let forgery = || {
            let mut forger = relay.clone();
            forger.set(true, now);
            forger.next_frame()
        };
        let scene = match at_ms {
            300 => Some(("heartbeat", "The relay repeats \"no trip\"", signed.at)),
            400 => Some(("forged", "Forged: a trip with no proof", bench.inject(forgery()))),
            500 => {
                let frames = signed_by_attacker(&forgery(), now)?.into_iter();
                let at =
                    frames.map(|frame| bench.inject(frame)).last().context("nothing was signed")?;
                Some(("forged-with-key", "Forged: a trip signed with the attacker's key", at))
            }
            600 => {
                let mut altered = bench.wire[signed.at].2.clone();
                altered[trip_signal] ^= 1;
                Some(("altered", "Altered: \"no trip\" turned into a trip", bench.inject(altered)))
            }
            700 => {
                trip.clone_from(&bench.wire[signed.at].2);
                Some(("trip", "A fault: the relay trips", signed.at))
            }
            800 => Some(("reset", "The fault is cleared: the relay resets", signed.at)),
            900 => {
                Some(("replayed", "Replayed: the genuine trip, again", bench.inject(trip.clone())))
            }
            _ => None,
        };
        marks.extend(scene.map(|scene| (scene, at_ms, scene.2 == signed.at)));
        bench.deliver(signed);
    }
    bench.finish();

    let scenes = marks.into_iter().map(|((name, description, at), at_ms, genuine)| {
        let verdict = *bench.verdicts.get(&at).with_context(|| format!("no verdict on {name}"))?;
        let delivered = verdict.is_ok();
        let reason = verdict.err().map(|reason| reason.name());
        let verdict = match verdict {
            Ok(form) => format!("delivered ({} proof)", form.name()),
            Err(reason) => format!("refused: {reason}"),
        };
        Ok(Scene { name, description, at_ms, genuine, delivered, reason, verdict })
    });
    Ok(Story { scenes: scenes.collect::<Result<_>>()?, bench })
}

impl Scene {
    pub fn row(&self) -> Vec<String> {
        vec![self.at_ms.to_string(), self.description.to_owned(), self.verdict.clone()]
    }
}

/// Two bridges that sign and enforce the streams of these frames.
fn bridges(key: PrivateKey, frames: &[Vec<u8>], now: u64) -> Result<Bench> {
    let mut trust = Trust::default();
    trust.keys.push(key.public_key().into());
    let mut signing = PublisherConfig::new(key.into());
    let mut verifying = SubscriberConfig::default();
    verifying.network.mac = [2, 0, 0, 0, 0, 2];
    for frame in frames {
        let stream = stream_of(frame)?;
        signing.streams.insert(stream, Signing::default());
        verifying.streams.insert(stream, trust.clone());
    }
    Bench::new(signing, verifying, now)
}

fn stream_of(frame: &[u8]) -> Result<StreamId> {
    let Frame::Message(message) = Frame::parse(frame, &Ports::default())? else {
        bail!("a generated frame is no message");
    };
    Ok(*message.stream())
}

/// The frame with a flawless proof under a key of the attacker's own, after its setups.
fn signed_by_attacker(frame: &[u8], now: u64) -> Result<Vec<Vec<u8>>> {
    let mut config = PublisherConfig::new(keygen::generate(Algorithm::P256)?.into());
    config.unlisted = Some(Signing::default());
    let mut publisher = Publisher::new(config, instant(now), &mut SysRng)?;
    let mut frames = Vec::new();
    let mut signed = None;
    let mut sink = |output: Output<'_>| match output {
        Output::Record { frame, .. } => frames.push(frame.to_vec()),
        Output::Forward { frame, .. } => signed = Some(frame.to_vec()),
        _ => {}
    };
    publisher.handle(frame, instant(now), &mut sink);
    publisher.run_jobs(instant(now), &mut SysRng, &mut sink);
    frames.extend(signed);
    Ok(frames)
}
