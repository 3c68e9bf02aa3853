//! How other threads reach the frame thread.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::inbox::Inbox;
use super::jobs::Job;
use super::protocol::Protocol;
use super::snapshot::{PAGE, Snapshot};
use super::state::State;
use super::status::Status;

#[expect(clippy::large_enum_variant, reason = "a box would be freed on the frame thread")]
pub(super) enum Mail {
    Finished(Job),
    Call(Box<dyn FnOnce(&mut Protocol) + Send>),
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
            snapshot.sightings.reserve(PAGE);
            snapshot = self.call(|protocol| snapshot.with_next_page(protocol))?;
        }
        Ok(snapshot)
    }

    pub(super) fn status(&self) -> Result<Status> {
        Ok(Status::of(self.snapshot()?, &self.state))
    }
}
