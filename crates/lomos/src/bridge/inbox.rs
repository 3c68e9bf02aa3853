//! What other threads hand to the frame thread.
//!
//! A channel's receiver spins while a sender is halfway through. At real-time priority it could spin
//! on the very CPU that the sender needs. Here it goes on with its frames, and is woken again.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

use lomos_link::Waker;

pub(super) struct Inbox<T> {
    items: Mutex<VecDeque<T>>,
    /// How many items have been posted in full and not taken, so that looking costs no lock.
    count: AtomicUsize,
    /// Readable after each `post`. Clear it before taking.
    pub(super) waker: Waker,
}

impl<T> Inbox<T> {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self { items: Mutex::default(), count: AtomicUsize::new(0), waker: Waker::new()? })
    }

    pub(super) fn post(&self, item: T) {
        self.items.lock().unwrap_or_else(PoisonError::into_inner).push_back(item);
        self.count.fetch_add(1, SeqCst);
        self.waker.wake();
    }

    /// The oldest item, unless another thread is posting. It never waits.
    pub(super) fn take(&self) -> Option<T> {
        if self.count.load(SeqCst) == 0 {
            return None;
        }
        let item = self.items.try_lock().ok()?.pop_front();
        self.count.fetch_sub(1, SeqCst);
        item
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn taking_does_not_wait_for_a_thread_that_is_posting() {
        let inbox = super::Inbox::new().unwrap();
        inbox.post(1);
        let posting = inbox.items.lock().unwrap();
        assert_eq!(inbox.take(), None);
        drop(posting);
        assert_eq!(inbox.take(), Some(1));
    }
}
