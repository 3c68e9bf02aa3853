//! Sending and recording raw frames on a host.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle, sleep};
use std::time::{Duration, Instant};

use lomos_link::{Batch, Class, Offload, Poller, Port};

use crate::{Host, eventually};

/// Sends frames from `eth0` of a host, and takes in those that arrive.
pub struct Tap {
    port: Arc<Port>,
    recorded: Arc<Mutex<Vec<Vec<u8>>>>,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Tap {
    /// A tap that records what arrives, the host's own IPv6 housekeeping aside.
    pub fn on(host: &Host) -> Self {
        let recorded = Arc::new(Mutex::new(Vec::new()));
        let shared = recorded.clone();
        let mut tap = Self::with(host, move |_, frame| {
            if !frame.starts_with(&[0x33, 0x33, 0, 0, 0, 0x16]) {
                shared.lock().unwrap().push(frame.to_vec());
            }
        });
        tap.recorded = recorded;
        tap
    }

    /// A tap that gives each frame to `receive`, with a way to send, and records nothing.
    pub fn with(
        host: &Host,
        mut receive: impl FnMut(&dyn Fn(&[u8]), &[u8]) + Send + 'static,
    ) -> Self {
        let (port, stop) = (
            Arc::new(host.inside(|| Port::open("eth0").unwrap())),
            Arc::new(AtomicBool::new(false)),
        );
        let (own_port, own_stop) = (port.clone(), stop.clone());
        let thread = thread::spawn(move || {
            let (mut poller, mut batch) =
                (Poller::new(Class::ALL.map(|class| own_port.fd(class))), Batch::default());
            while !own_stop.load(Relaxed) {
                poller.wait(Duration::from_millis(50));
                for class in Class::ALL.into_iter().filter(|&class| poller.is_ready(class as usize))
                {
                    own_port.receive(class, usize::MAX, &mut batch);
                    let send = |frame: &[u8]| {
                        _ = own_port.send(Class::Protection, frame, Offload::default())
                    };
                    batch.frames().for_each(|(frame, _)| receive(&send, frame));
                }
            }
        });
        Self { port, recorded: Arc::default(), stop, thread: Some(thread) }
    }

    /// Sends a frame as it is.
    pub fn send(&self, frame: &[u8]) {
        assert!(
            self.port.send(Class::Protection, frame, Offload::default()),
            "a frame could not be sent"
        );
    }

    /// Sends frames at an even rate.
    pub fn play(&self, frames: &[Vec<u8>], per_second: f64) {
        pace(frames.len(), per_second, |index| self.send(&frames[index]));
    }

    /// Takes what has been recorded so far.
    pub fn take(&self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.recorded.lock().unwrap())
    }

    /// Waits for `count` frames, and a moment more for any that should not come, and takes them all.
    pub fn collect(&self, count: usize) -> Vec<Vec<u8>> {
        _ = eventually(|| self.recorded.lock().unwrap().len() >= count);
        sleep(Duration::from_millis(100));
        self.take()
    }

    /// Checks that just these frames arrive, in order.
    #[track_caller]
    pub fn expect(&self, frames: &[Vec<u8>]) {
        let arrived = self.collect(frames.len());
        let same = arrived
            .iter()
            .zip(frames)
            .take_while(|(arrived, expected)| arrived == expected)
            .count();
        let (count, expected) = (arrived.len(), frames.len());
        assert!(
            arrived == frames,
            "{count} of {expected} frames came; after {same} came {:02x?}",
            arrived.get(same)
        );
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Calls `act` `count` times at an even rate, and catches up if it falls behind.
pub fn pace(count: usize, per_second: f64, mut act: impl FnMut(usize)) {
    let started = Instant::now();
    for index in 0..count {
        sleep(Duration::from_secs_f64(index as f64 / per_second).saturating_sub(started.elapsed()));
        act(index);
    }
}
