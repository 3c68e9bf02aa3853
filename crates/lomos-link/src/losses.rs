//! Counts of the frames that a port has lost, by cause and class.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::Queue;

/// How a frame was lost in the box.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// It came in by this port, and then waited too long.
    TooOld,
    /// It came in by this port, and was dropped to end a backlog.
    Shed,
    /// It found this port's queue in the kernel full, or could not be taken from there whole.
    KernelDrop,
    /// It was to leave by this port, but the link was down or full, or the frame too long.
    NotSent,
}

impl Loss {
    /// Every cause.
    pub const ALL: [Self; 4] = [Self::TooOld, Self::Shed, Self::KernelDrop, Self::NotSent];

    /// A stable word for reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::TooOld => "too-old",
            Self::Shed => "shed",
            Self::KernelDrop => "kernel-drop",
            Self::NotSent => "not-sent",
        }
    }
}

/// Counters that any thread can add to and read.
#[derive(Debug, Default)]
pub struct Losses {
    counts: [[AtomicU64; Queue::ALL.len()]; Loss::ALL.len()],
    /// Setups, answers and challenges that were not sent. They are repeated, so none is a loss.
    pub(crate) unsent_records: AtomicU64,
}

impl Losses {
    /// Counts frames as lost.
    pub fn add(&self, loss: Loss, queue: Queue, count: u64) {
        self.counts[loss as usize][queue.index()].fetch_add(count, Relaxed);
    }

    /// How many frames have been lost so far.
    pub fn get(&self, loss: Loss, queue: Queue) -> u64 {
        self.counts[loss as usize][queue.index()].load(Relaxed)
    }

    /// The same for all classes together.
    pub fn total(&self, loss: Loss) -> u64 {
        Queue::ALL.iter().map(|&queue| self.get(loss, queue)).sum()
    }

    /// Every frame that could not be sent, the bridge's own records included.
    pub fn send_drops(&self) -> u64 {
        self.total(Loss::NotSent) + self.unsent_records.load(Relaxed)
    }
}
