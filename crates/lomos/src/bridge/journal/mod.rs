//! Choosing what goes into the journal, on the frame thread, and writing it on another. A slow, full
//! or broken disk loses entries, never frames.

mod sampler;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Result;
use lomos_capture::{Recorder, commented};
use lomos_goose::{Message, Ports, StreamId};
use lomos_journal::{Mark, Series, Store};
use lomos_stream::{Instant, Verified};
use serde::{Deserialize, Serialize};

use self::sampler::Sampler;
use super::log::{Kind, Log};
use super::threads::wall_time;
use super::worker::Worker;

/// The most entries that wait. The sampler's bursts can take an eighth of that.
const CAPACITY: usize = 1024;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct JournalCounts {
    /// State changes, verified or signed.
    pub written: u64,
    pub lost: u64,
    /// Unverified frames that have been written. A bridge of release 0.1 does not give this.
    #[serde(default)]
    pub sampled: u64,
    /// Whether the last write of some series has failed.
    #[serde(skip)]
    pub(super) is_failing: bool,
}

#[derive(Default)]
struct Counters {
    written: AtomicU64,
    lost: AtomicU64,
    sampled: AtomicU64,
    is_failing: AtomicBool,
}

enum Item {
    /// Capture records.
    Entry(Series, Vec<u8>),
    Flush(mpsc::Sender<()>),
}

pub(super) struct Journal {
    worker: Worker<Item>,
    counters: Arc<Counters>,
    /// The last state of each stream that has been verified, and of each that has been signed.
    states: [HashMap<StreamId, u64>; 2],
    hasher: RandomState,
    sampler: Sampler,
}

impl Journal {
    pub(super) fn open(settings: &lomos_config::Journal, log: Log) -> Result<Self> {
        let counters = Arc::new(Counters::default());
        let mut writer = Writer {
            stores: Series::ALL.map(|series| Store::new(series, &settings.path, settings.max_size)),
            is_failing: Default::default(),
            counters: counters.clone(),
            log,
        };
        // A fault should show before the first trip is lost to it. Each entry tries again.
        for series in Series::ALL {
            if series == Series::Verified || writer.stores[series as usize].path().exists() {
                writer.append(series, &[]);
            }
        }
        let worker = Worker::start("journal", CAPACITY, move |item| match item {
            Item::Flush(done) => _ = done.send(()),
            Item::Entry(series, entry) => writer.write(series, &entry),
        })?;
        let states = Default::default();
        Ok(Self { worker, counters, states, hasher: RandomState::new(), sampler: Sampler::new() })
    }

    /// Keeps a message that has been verified or signed, if it says something new.
    pub(super) fn note(&mut self, series: Series, proved: &Verified<'_>, now: Instant) {
        let Some(state) = state_of(proved.message, &self.hasher) else { return };
        let states = &mut self.states[usize::from(series == Series::Signed)];
        if states.insert(*proved.message.stream(), state) == Some(state) {
            return;
        }
        let time = wall_time(now).as_nanos() as u64;
        let mut entry = Recorder::resume(Vec::new());
        let mut is_whole = true;
        proved.evidence(|frame| is_whole &= entry.write(time, frame).is_ok());
        if !(is_whole && self.worker.offer(Item::Entry(series, entry.into_inner()))) {
            // Its next retransmission may find room.
            states.remove(proved.message.stream());
            self.counters.lost.fetch_add(1, Relaxed);
        }
    }

    /// Keeps an unverified frame, if the sample has room for it.
    pub(super) fn sample(
        &mut self,
        mark: Mark<'_>,
        stream: Option<&StreamId>,
        frame: &[u8],
        arrived: Instant,
        ports: &Ports,
    ) {
        if !frame.is_empty() && self.sampler.takes(mark, stream, frame, arrived, ports) {
            let time = wall_time(arrived).as_nanos() as u64;
            let entry = commented::record(time, frame, &mark.to_string());
            self.worker.offer(Item::Entry(Series::Unverified, entry));
        }
    }

    pub(super) fn counts(&self) -> JournalCounts {
        JournalCounts {
            written: self.counters.written.load(Relaxed),
            lost: self.counters.lost.load(Relaxed),
            sampled: self.counters.sampled.load(Relaxed),
            is_failing: self.counters.is_failing.load(Relaxed),
        }
    }

    pub(super) fn flush(&self) {
        let (done, written) = mpsc::channel();
        self.worker.offer(Item::Flush(done));
        _ = written.recv_timeout(Duration::from_secs(2));
    }
}

/// A hash of what a GOOSE message says. Some relays change a value and keep the stNum.
fn state_of(message: &Message<'_>, hasher: &RandomState) -> Option<u64> {
    Some(hasher.hash_one((message.st_num()?, message.all_data(), message.is_simulated())))
}

/// The journal's own thread.
struct Writer {
    stores: [Store; Series::ALL.len()],
    is_failing: [bool; Series::ALL.len()],
    counters: Arc<Counters>,
    log: Log,
}

impl Writer {
    fn write(&mut self, series: Series, entry: &[u8]) {
        let counter = match (series, self.append(series, entry)) {
            (Series::Unverified, true) => &self.counters.sampled,
            (Series::Unverified, false) => return,
            (_, true) => &self.counters.written,
            (_, false) => &self.counters.lost,
        };
        counter.fetch_add(1, Relaxed);
        // A series with few entries would otherwise keep the alarm up long after the disk's repair.
        for other in Series::ALL.into_iter().filter(|&other| other != series) {
            if self.is_failing[other as usize] {
                self.append(other, &[]);
            }
        }
    }

    /// Returns whether it worked.
    fn append(&mut self, series: Series, records: &[u8]) -> bool {
        let store = &mut self.stores[series as usize];
        let outcome = store.append(records);
        let was_failing =
            std::mem::replace(&mut self.is_failing[series as usize], outcome.is_err());
        self.counters.is_failing.store(self.is_failing.contains(&true), Relaxed);
        if let (false, Err(error)) = (was_failing, &outcome) {
            let path = store.path().display();
            self.log.say(
                Kind::JournalFailed,
                format!("error: the journal {path} is losing entries: {error}"),
            );
        }
        outcome.is_ok()
    }
}
