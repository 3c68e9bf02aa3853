//! A recording of valid signed traffic, and a subscriber for which it is live.
//!
//! The subscriber always has the same entropy, so the recorded answers fit its challenges.

use std::collections::HashMap;
use std::sync::LazyLock;

use lomos_goose::{Frame, Kind, Ports, Route};
use lomos_sim::{Device, Dice, Framing, Key, Rig, Source, ms, publisher_config, subscriber_config};
use lomos_stream::{Construction, Instant, Output, Sink, Subscriber, SubscriberConfig};

/// Trusted for one stream that nobody publishes. The fuzzer may sign with it.
pub const ROGUE: Key = Key::new(2);
const START: Instant = Instant::from_nanos(0);
/// One for each honest source.
const CONSTRUCTIONS: [Construction; 7] = {
    use Construction::{Auto, Compact, Fast, TriLeaf};
    [Auto, TriLeaf, Auto, Auto, Fast, Compact, Compact]
};
/// Room for the base point's table, and for one of each stream's keys.
const TABLE_MEMORY: usize = 1_250_000;

pub static SESSION: LazyLock<Session> = LazyLock::new(Session::record);

pub struct Session {
    pub config: SubscriberConfig,
    pub frames: Vec<(Instant, Vec<u8>)>,
    /// How many frames it takes to establish every stream.
    pub opening: usize,
    /// The source of each message, and its place in the order of signing.
    signed: HashMap<Vec<u8>, (usize, usize)>,
}

fn subscriber(config: &SubscriberConfig) -> Subscriber {
    Subscriber::new(config.clone(), START, &mut Dice::new(7).0).unwrap()
}

impl Session {
    fn record() -> Self {
        let fragmented = Framing { ipv6: true, fragment: Some(48), ..Framing::default() };
        let mut sources = [
            Source::new(Kind::Goose, 1),
            Source::new(Kind::Goose, 2),
            Source::new(Kind::Sv, 3).framed(Framing { prp: true, ..Framing::default() }),
            Source::new(Kind::Synchrophasor, 4).framed(fragmented),
            Source::new(Kind::Goose, 5),
            Source::new(Kind::Goose, 6),
            Source::new(Kind::Synchrophasor, 7),
        ];
        let own = [Source::new(Kind::Goose, 99)];
        let mut config = subscriber_config(&[Key::new(1)], &sources);
        config.streams.extend(subscriber_config(&[ROGUE], &own).streams);
        config.table_memory = TABLE_MEMORY;
        let [mut rig, mut rogue] =
            [(Key::new(1), &sources[..]), (ROGUE, &own)].map(|(key, own)| {
                let mut signing = publisher_config(key, own);
                signing.reserve = false;
                for (source, construction) in sources.iter().zip(CONSTRUCTIONS) {
                    if let Some(stream) = signing.streams.get_mut(&source.stream()) {
                        stream.construction = construction;
                    }
                }
                let mut rig = Rig::new(signing, config.clone());
                rig.subscriber = subscriber(&config);
                rig
            });
        let mut session = Self { config, frames: Vec::new(), opening: 0, signed: HashMap::new() };

        rogue.wait_cut(ms(0));
        let sent = [rig.wait_cut(ms(0)), rogue.answer()].concat();
        session.carry(&mut rig, sent);
        for round in 0..4 {
            for (index, source) in sources.iter_mut().enumerate() {
                let sent = rig.wait_cut(ms(if round == 0 { 30 } else { 100 }));
                session.carry(&mut rig, sent);
                let frames = if round % 3 == 0 { source.event() } else { source.repeat() };
                let order = session.signed.len();
                session.signed.insert(Device::message(&frames).unwrap(), (index, order));
                let sent = rig.sign(&frames);
                session.carry(&mut rig, sent);
            }
            if round == 0 {
                session.opening = session.frames.len();
            }
        }
        assert_eq!(rig.subscriber.counts().proved(), session.signed.len() as u64);
        session
    }

    fn carry(&mut self, rig: &mut Rig, mut sent: Vec<Vec<u8>>) {
        while !sent.is_empty() {
            sent.dedup();
            rig.receive(&sent);
            self.frames.extend(sent.into_iter().map(|frame| (rig.now, frame)));
            sent = rig.answer();
        }
    }

    /// The payload of every recorded record.
    pub fn records(&self) -> impl Iterator<Item = &[u8]> {
        self.frames.iter().filter_map(|(_, frame)| match Frame::parse(frame, &Ports::default()) {
            Ok(Frame::Record(record)) => Some(record.payload()),
            _ => None,
        })
    }
}

/// A subscriber whose device must get only what was signed, once and in order.
pub struct Watched {
    pub now: Instant,
    pub checks_wait: bool,
    subscriber: Subscriber,
    device: Device,
    last: [Option<usize>; CONSTRUCTIONS.len()],
    delivered: usize,
}

impl Default for Watched {
    fn default() -> Self {
        Self {
            now: START,
            checks_wait: false,
            subscriber: subscriber(&SESSION.config),
            device: Device::default(),
            last: [None; _],
            delivered: 0,
        }
    }
}

impl Watched {
    pub fn call(&mut self, act: impl FnOnce(&mut Subscriber, Instant, &mut Sink<'_>)) {
        let sink = &mut |output: Output<'_>| {
            if let Output::Forward { frame, .. } = output
                && let Some(message) = self.device.receive(frame)
            {
                let &(source, order) = SESSION.signed.get(&message).expect("nobody signed it");
                assert!(self.last[source].replace(order) < Some(order), "repeated or out of order");
                self.delivered += 1;
            }
        };
        self.subscriber.tick(self.now, sink);
        assert!(self.subscriber.next_deadline().is_none_or(|at| at > self.now), "a timer spins");
        act(&mut self.subscriber, self.now, sink);
        if !self.checks_wait {
            self.subscriber.run_jobs(self.now, sink);
        }
    }

    pub fn receive(&mut self, frame: &[u8]) {
        self.call(|subscriber, now, sink| subscriber.handle(frame, now, sink));
    }

    /// Receives recorded frames, no earlier than they were sent.
    pub fn play(&mut self, frames: &[(Instant, Vec<u8>)]) {
        for (at, frame) in frames {
            self.now = self.now.max(*at);
            self.receive(frame);
        }
    }
}

/// Established streams lose nothing to these records.
pub fn check_records(records: &[Vec<u8>]) {
    let mut watched = Watched::default();
    let route = Route::ethernet([0xFF; 6], [2; 6], None);
    let (opening, rest) = SESSION.frames.split_at(SESSION.opening);
    watched.play(opening);
    for record in records {
        if let Ok(frame) = route.write(&[record], &mut vec![0; record.len() + 60]) {
            watched.receive(frame);
        }
    }
    watched.play(rest);
    assert_eq!(watched.delivered, SESSION.signed.len(), "a genuine message was lost");
}

/// What a subscriber with the session's streams may hold.
pub const MEMORY: usize = SubscriberConfig::planned_bytes(CONSTRUCTIONS.len() + 1) + TABLE_MEMORY;
