//! Threads that the frame thread hands things to without ever waiting.
//!
//! A channel takes a lock only to wake a receiver that sleeps in it. These receivers sleep outside.

use std::sync::mpsc::{SyncSender, TryRecvError, sync_channel};
use std::thread::{self, Thread};

use anyhow::Result;
use lomos_link::process::{Schedule, add_niceness, schedule};

use super::threads::spawn;

pub(super) struct Worker<T> {
    queue: SyncSender<T>,
    thread: Thread,
}

impl<T> Clone for Worker<T> {
    fn clone(&self) -> Self {
        Self { queue: self.queue.clone(), thread: self.thread.clone() }
    }
}

impl<T: Send + 'static> Worker<T> {
    /// Starts a thread that gives each item to `work`. At most `capacity` items wait.
    pub(super) fn start(
        name: &str,
        capacity: usize,
        work: impl FnMut(T) + Send + 'static,
    ) -> Result<Self> {
        Self::start_with_niceness(name, 0, capacity, work)
    }

    /// The same, with a change to the thread's nice value if the process may make it.
    pub(super) fn start_with_niceness(
        name: &str,
        niceness: i32,
        capacity: usize,
        mut work: impl FnMut(T) + Send + 'static,
    ) -> Result<Self> {
        let (queue, items) = sync_channel(capacity);
        let handle = spawn(name, move || {
            _ = add_niceness(niceness);
            _ = schedule(Schedule::Background);
            loop {
                match items.try_recv() {
                    Ok(item) => work(item),
                    Err(TryRecvError::Empty) => thread::park(),
                    Err(TryRecvError::Disconnected) => break,
                }
            }
        })?;
        Ok(Self { queue, thread: handle.thread().clone() })
    }

    /// Returns false, and drops the item, if the queue is full.
    pub(super) fn offer(&self, item: T) -> bool {
        let is_taken = self.queue.try_send(item).is_ok();
        self.thread.unpark();
        is_taken
    }
}
