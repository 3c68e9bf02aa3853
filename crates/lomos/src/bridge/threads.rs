//! What every thread of the bridge uses.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use lomos_link::Clock;
use lomos_stream::Instant;

pub(super) fn now() -> Instant {
    Clock::now()
}

/// The time since 1970 at which `at` was, by the wall clock as it is now.
pub(super) fn wall_time(at: Instant) -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(now() - at)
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
