//! How other threads reach the frame thread, and what they share without it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use anyhow::{Result, anyhow};
use lomos_stream::{Counts, Instant, PublishedStream, SubscribedStream, limits};

use super::inbox::Inbox;
use super::jobs::Job;
use super::journal::{Journal, JournalCounts};
use super::log::Log;
use super::loss_alarms::LossAlarms;
use super::protocol::Protocol;
use super::status::Status;
use super::{Ports, Settings, now};

/// How many streams of each half are copied between two frames.
const PAGE: usize = 16;
/// Where a snapshot ends: twice what the two halves can have at once.
const MAX_SNAPSHOT_STREAMS: usize = 4 * limits::MAX_STREAMS;

#[expect(clippy::large_enum_variant, reason = "a box would be freed on the frame thread")]
pub(super) enum Mail {
    Finished(Job),
    Call(Box<dyn FnOnce(&mut Protocol) + Send>),
}

/// What a status shows beside the streams. The frame thread takes none of these locks.
pub(super) struct State {
    pub(super) ports: Ports,
    pub(super) started: Instant,
    pub(super) loss_alarms: LossAlarms,
    settings: Mutex<Arc<Settings>>,
    reload_error: Mutex<Option<String>>,
}

impl State {
    pub(super) fn new(settings: Settings, ports: Ports, started: Instant, log: Log) -> Self {
        Self {
            ports,
            started,
            loss_alarms: LossAlarms::new(log),
            settings: Mutex::new(Arc::new(settings)),
            reload_error: Mutex::default(),
        }
    }

    pub(super) fn settings(&self) -> Arc<Settings> {
        lock(&self.settings).clone()
    }

    pub(super) fn set_settings(&self, settings: Settings) {
        *lock(&self.settings) = Arc::new(settings);
    }

    /// Why the last reload failed, if it did.
    pub(super) fn reload_error(&self) -> MutexGuard<'_, Option<String>> {
        lock(&self.reload_error)
    }
}

/// A panic on any thread ends the process, so no lock is ever seen poisoned.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets other threads run something on the frame thread, between frames.
#[derive(Clone)]
pub(super) struct Remote {
    inbox: Arc<Inbox<Mail>>,
    pub(super) state: Arc<State>,
}

impl Remote {
    pub(super) fn new(inbox: Arc<Inbox<Mail>>, state: Arc<State>) -> Self {
        Self { inbox, state }
    }

    pub(super) fn call<T: Send + 'static>(
        &self,
        act: impl FnOnce(&mut Protocol) -> T + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = mpsc::sync_channel(1);
        self.inbox.post(Mail::Call(Box::new(move |protocol| _ = reply.try_send(act(protocol)))));
        answer
            .recv_timeout(Duration::from_secs(5))
            .map_err(|_| anyhow!("the frame thread does not answer"))
    }

    /// Reads the streams a page at a time, so that a trip never waits for a copy of thousands.
    pub(super) fn snapshot(&self) -> Result<Snapshot> {
        let mut snapshot = Snapshot::empty();
        while !snapshot.is_whole {
            snapshot.published.reserve(PAGE);
            snapshot.subscribed.reserve(PAGE);
            snapshot = self.call(|protocol| snapshot.with_next_page(protocol))?;
        }
        Ok(snapshot)
    }

    pub(super) fn status(&self) -> Result<Status> {
        Ok(Status::of(self.snapshot()?, &self.state))
    }
}

/// The counters that the frame thread copies out. Whoever asks puts them into words.
pub(super) struct Snapshot {
    pub(super) now: Instant,
    pub(super) signed: Counts,
    pub(super) verified: Counts,
    pub(super) published: Vec<PublishedStream>,
    pub(super) subscribed: Vec<SubscribedStream>,
    pub(super) journal: Option<JournalCounts>,
    is_whole: bool,
}

impl Snapshot {
    /// For when the frame thread has ended.
    pub(super) fn whole(protocol: &Protocol) -> Self {
        let mut snapshot = Self::empty();
        while !snapshot.is_whole {
            snapshot = snapshot.with_next_page(protocol);
        }
        snapshot
    }

    fn empty() -> Self {
        Self {
            now: now(),
            signed: Counts::default(),
            verified: Counts::default(),
            published: Vec::new(),
            subscribed: Vec::new(),
            journal: None,
            is_whole: false,
        }
    }

    fn with_next_page(mut self, protocol: &Protocol) -> Self {
        self.now = now();
        let before = self.published.len() + self.subscribed.len();
        if let Some(publisher) = &protocol.publisher {
            let last = self.published.last().map(|status| status.stream);
            self.published.extend(publisher.streams_after(last, self.now).take(PAGE));
            self.signed = publisher.counts().clone();
        }
        let last = self.subscribed.last().map(|status| status.stream);
        self.subscribed.extend(protocol.subscriber.streams_after(last, self.now).take(PAGE));
        self.verified = protocol.subscriber.counts().clone();
        self.journal = protocol.outputs.journal.as_ref().map(Journal::counts);
        // Forged streams can keep coming, so the reading also ends past the most that a bridge has.
        let after = self.published.len() + self.subscribed.len();
        self.is_whole = after - before < PAGE || after > MAX_SNAPSHOT_STREAMS;
        self
    }
}
