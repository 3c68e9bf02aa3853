//! The journal's own thread. It and its counters last as long as the bridge, wherever reloads move
//! the files.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use anyhow::Result;
use lomos_config::Journal as Settings;
use lomos_journal::{Series, Store};

use super::JournalCounts;
use crate::bridge::log::{Kind, Log};
use crate::bridge::threads::lock;
use crate::bridge::worker::Worker;

/// The most entries that wait. The sampler's bursts can take an eighth of that.
const CAPACITY: usize = 1024;

#[derive(Clone)]
pub(in crate::bridge) struct Writer {
    worker: Worker<Item>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    /// The frame thread never takes this lock.
    settings: Mutex<Option<Settings>>,
    written: AtomicU64,
    lost: AtomicU64,
    sampled: AtomicU64,
    is_failing: AtomicBool,
}

enum Item {
    /// Capture records.
    Entry(Series, Vec<u8>),
    SettingsChanged,
    Flush(mpsc::Sender<()>),
}

/// The open journal.
struct Files {
    settings: Settings,
    stores: [Store; Series::ALL.len()],
    is_failing: [bool; Series::ALL.len()],
    shared: Arc<Shared>,
    log: Log,
}

impl Writer {
    pub(in crate::bridge) fn start(settings: Option<Settings>, log: Log) -> Result<Self> {
        let shared = Arc::new(Shared { settings: settings.clone().into(), ..Shared::default() });
        let own = shared.clone();
        let open = move |settings| Files::open(settings, own.clone(), log.clone());
        let mut files = settings.map(&open);
        let own = shared.clone();
        let worker = Worker::start("journal", CAPACITY, move |item| {
            let wanted = lock(&own.settings).clone();
            // What still waits when the journal is turned off is written first.
            let is_due = wanted.is_some() || matches!(item, Item::SettingsChanged);
            if is_due && wanted.as_ref() != files.as_ref().map(|files| &files.settings) {
                files = wanted.map(&open);
            }
            match item {
                Item::Entry(series, entry) => {
                    files.iter_mut().for_each(|it| it.write(series, &entry))
                }
                Item::SettingsChanged => {}
                Item::Flush(done) => _ = done.send(()),
            }
        })?;
        Ok(Self { worker, shared })
    }

    /// It does not wait, so that a dead disk holds up no reload.
    pub(in crate::bridge) fn set(&self, settings: Option<Settings>) {
        *lock(&self.shared.settings) = settings;
        self.worker.offer(Item::SettingsChanged);
    }

    /// Returns false if the queue is full.
    pub(super) fn offer(&self, series: Series, records: Vec<u8>) -> bool {
        self.worker.offer(Item::Entry(series, records))
    }

    pub(super) fn count_loss(&self) {
        self.shared.lost.fetch_add(1, Relaxed);
    }

    pub(super) fn counts(&self) -> JournalCounts {
        JournalCounts {
            written: self.shared.written.load(Relaxed),
            lost: self.shared.lost.load(Relaxed),
            sampled: self.shared.sampled.load(Relaxed),
            is_failing: self.shared.is_failing.load(Relaxed),
        }
    }

    pub(super) fn flush(&self) {
        let (done, written) = mpsc::channel();
        self.worker.offer(Item::Flush(done));
        _ = written.recv_timeout(Duration::from_secs(2));
    }
}

impl Files {
    fn open(settings: Settings, shared: Arc<Shared>, log: Log) -> Self {
        let stores =
            Series::ALL.map(|series| Store::new(series, &settings.path, settings.max_size));
        let mut files = Self { settings, stores, is_failing: Default::default(), shared, log };
        // A fault should show before the first trip is lost to it. Each entry tries again.
        for series in Series::ALL {
            if series == Series::Verified || files.stores[series as usize].path().exists() {
                files.append(series, &[]);
            }
        }
        files
    }

    fn write(&mut self, series: Series, entry: &[u8]) {
        let counter = match (series, self.append(series, entry)) {
            (Series::Unverified, true) => &self.shared.sampled,
            (Series::Unverified, false) => return,
            (_, true) => &self.shared.written,
            (_, false) => &self.shared.lost,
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
        self.shared.is_failing.store(self.is_failing.contains(&true), Relaxed);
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
