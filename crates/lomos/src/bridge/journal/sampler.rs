//! Which unverified frames the journal keeps. Anyone can send them, so each kind has a rate of its
//! own: neither forgeries nor samples can use up the share of the trips that reached the device.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use lomos_goose::{Frame, Ports, StreamId};
use lomos_journal::Mark;
use lomos_stream::{Class, Instant};

use super::state_of;
use crate::bridge::rate_limit::RateLimit;

/// How many states are remembered, to leave their repeats out.
const REMEMBERED: usize = 1024;

pub(super) struct Sampler {
    admitted_trips: RateLimit,
    refused_trips: RateLimit,
    others: RateLimit,
    /// Hashes of the states that were kept, each at the place that its value gives.
    kept: Vec<u64>,
    hasher: RandomState,
}

impl Sampler {
    pub(super) fn new() -> Self {
        Self {
            admitted_trips: RateLimit::new(64, Duration::from_secs(1)),
            refused_trips: RateLimit::new(64, Duration::from_secs(1)),
            others: RateLimit::new(8, Duration::from_secs(60)),
            kept: vec![0; REMEMBERED],
            hasher: RandomState::new(),
        }
    }

    pub(super) fn takes(
        &mut self,
        mark: Mark<'_>,
        stream: Option<&StreamId>,
        frame: &[u8],
        now: Instant,
        ports: &Ports,
    ) -> bool {
        let is_trip = stream.is_some_and(|stream| Class::of(stream.kind()) == Class::Trip);
        let limit = match mark {
            _ if !is_trip => &mut self.others,
            Mark::Refused(_) => &mut self.refused_trips,
            Mark::Monitored(_) | Mark::TestMode => &mut self.admitted_trips,
        };
        if !limit.allows(now) {
            return false;
        }
        if let Ok(Frame::Message(message)) = Frame::parse(frame, ports)
            && let Some(state) = state_of(&message, &self.hasher)
        {
            let addresses = frame.first_chunk::<12>();
            let hash =
                self.hasher.hash_one((state, stream, addresses, mark.outcome(), mark.reason()));
            if std::mem::replace(&mut self.kept[hash as usize % REMEMBERED], hash) == hash {
                return false;
            }
        }
        limit.spend(now);
        true
    }
}

#[cfg(test)]
mod tests {
    use lomos_goose::Kind;
    use lomos_sim::Source;

    use super::*;

    #[test]
    fn repeats_are_left_out_and_no_flood_uses_up_the_share_of_admitted_trips() {
        let mut sampler = Sampler::new();
        let mut taken = |mark, source: &mut Source, next: fn(&mut Source) -> Vec<Vec<u8>>| {
            let stream = source.stream();
            let now = Instant::from_nanos(0);
            let takes = |_: &u32| {
                sampler.takes(mark, Some(&stream), &next(source)[0], now, &Ports::default())
            };
            (0..500).filter(takes).count()
        };
        let relay = &mut Source::new(Kind::Goose, 1);
        let unsigned = Mark::Monitored("unsigned");
        assert_eq!(taken(Mark::Refused("bad-proof"), relay, Source::event), 64);
        assert_eq!(taken(unsigned, &mut Source::new(Kind::Sv, 2), Source::event), 8);
        assert_eq!(taken(unsigned, relay, Source::repeat), 1);
        assert_eq!(taken(unsigned, relay, Source::event), 63);
    }
}
