//! What every thread of the bridge uses.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use anyhow::{Context, Result};
use lomos_link::Clock;
use lomos_stream::Instant;

pub(super) fn now() -> Instant {
    Clock::now()
}

pub(super) fn spawn<T: Send + 'static>(
    name: &str,
    body: impl FnOnce() -> T + Send + 'static,
) -> Result<thread::JoinHandle<T>> {
    thread::Builder::new().name(name.into()).spawn(body).context("cannot start a thread")
}

/// A panic on any thread ends the process, so no lock is ever seen poisoned.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
