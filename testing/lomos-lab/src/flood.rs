//! Forgeries that are as costly as can be: they name the right key, stream and run.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use lomos_goose::{Frame, Kind, Ports, StreamId};
use rand_chacha::ChaCha8Rng;
use rand_core::{Rng, SeedableRng};

use crate::{Host, Tap, pace};

/// Signed frames, then records of types 1 to 3: setups, answers and challenges.
const KINDS: usize = 4;
/// Where the last signed GOOSE frame is kept, after those.
const GOOSE: usize = KINDS;

/// A host on the test network that turns what it last overheard into forgeries.
pub struct Forger {
    tap: Tap,
    latest: Arc<Mutex<[Vec<u8>; KINDS + 1]>>,
}

impl Forger {
    /// Starts to listen. It must be there before the bridges, to hear a challenge and an answer.
    pub fn on(host: &Host) -> Self {
        let latest: Arc<Mutex<[Vec<u8>; KINDS + 1]>> = Arc::default();
        let shared = latest.clone();
        let tap = Tap::with(host, move |_, frame| {
            let places: &[usize] = match Frame::parse(frame, &Ports::default()) {
                Ok(Frame::Message(message)) if message.extension().is_some() => {
                    if message.stream().kind() == Kind::Goose { &[0, GOOSE] } else { &[0] }
                }
                Ok(Frame::Record(record)) if record.payload()[6] < KINDS as u8 => {
                    &[record.payload()[6].into()]
                }
                _ => &[],
            };
            places.iter().for_each(|&place| frame.clone_into(&mut shared.lock().unwrap()[place]));
        });
        Self { tap, latest }
    }

    /// Sends the latest GOOSE frame with a spoilt proof as fast as it can, and returns how often.
    pub fn flood_goose(&self, duration: Duration) -> u64 {
        let started = Instant::now();
        let mut sent = 0;
        while started.elapsed() < duration {
            let mut frame = self.latest.lock().unwrap()[GOOSE].clone();
            *frame.last_mut().expect("no GOOSE has been overheard") ^= 1;
            self.tap.send_all(&[&frame; 8]);
            sent += 8;
        }
        sent
    }

    /// Sends `count` forgeries, of each kind in turn.
    pub fn flood(&self, count: usize, per_second: f64) {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        pace(count, per_second, |index| {
            let mut frame = self.latest.lock().unwrap()[index % KINDS].clone();
            let ports = Ports::default();
            // Where to put noise, and the setup number to advance, if any.
            let (noise, number) = match Frame::parse(&frame, &ports).expect("nothing overheard") {
                Frame::Message(message) => {
                    let at = frame.len() - message.extension().unwrap().len();
                    (frame.len() - 8, (index % 8 == 0).then_some(at + 18))
                }
                Frame::Record(record) => {
                    let payload = record.payload();
                    let at = record.payload().as_ptr().addr() - frame.as_ptr().addr();
                    let after_stream = (index % KINDS == 1)
                        .then(|| StreamId::decode(&payload[18..]).unwrap().1.len());
                    (at + payload.len() - 8, after_stream.map(|rest| at + payload.len() - rest + 8))
                }
                _ => panic!("no frame of kind {} has been overheard", index % KINDS),
            };
            rng.fill_bytes(&mut frame[noise..noise + 8]);
            if let Some(field) = number.and_then(|at| frame[at..].first_chunk_mut()) {
                *field =
                    (u64::from_be_bytes(*field) + 1 + u64::from(rng.next_u32() % 16)).to_be_bytes();
            }
            self.tap.send(&frame);
        });
    }
}
