//! Sending and recording raw frames on a host.

use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle, sleep};
use std::time::{Duration, Instant};

use lomos_link::{Interface, Poller, Ring, Socket};

use crate::{Host, eventually};

/// Sends frames from `eth0` of a host, and takes in those that arrive, in their order.
pub struct Tap {
    socket: Arc<Socket>,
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
        Self::start(host, 4096, move |socket, ring| {
            let mut poller = Poller::new([socket.as_fd()]);
            poller.wait(Duration::from_millis(50));
            if poller.has_error() {
                socket.clear_error();
            }
            let send = |frame: &[u8]| _ = socket.send([frame]);
            while ring.take(socket, &mut |frame| receive(&send, frame)) {}
        })
    }

    /// A tap that gives `receive` each frame with the kernel's stamp of its arrival, as
    /// [`Clock::wall`](lomos_link::Clock::wall) counts. It looks only now and then, to spare the CPU.
    pub fn stamping(host: &Host, mut receive: impl FnMut(&[u8], i64) + Send + 'static) -> Self {
        Self::start(host, 32_768, move |socket, ring| {
            sleep(Duration::from_millis(5));
            while let Some(stamp) = ring.stamp() {
                ring.take(socket, &mut |frame| receive(frame, stamp));
            }
            assert_eq!(socket.take_drops(), 0, "the tap itself has lost frames");
        })
    }

    /// Calls `turn` on a thread of its own, again and again.
    fn start(
        host: &Host,
        slots: usize,
        mut turn: impl FnMut(&Socket, &mut Ring) + Send + 'static,
    ) -> Self {
        let open = || Socket::unfiltered(Interface::find("eth0")?.index()?, slots);
        let (socket, mut ring) = host.inside(open).unwrap();
        let socket = Arc::new(socket);
        let stop = Arc::new(AtomicBool::new(false));
        let thread = thread::spawn({
            let socket = socket.clone();
            let stop = stop.clone();
            move || {
                while !stop.load(Relaxed) {
                    turn(&socket, &mut ring);
                }
            }
        });
        Self { socket, recorded: Arc::default(), stop, thread: Some(thread) }
    }

    /// Sends a frame as it is.
    pub fn send(&self, frame: &[u8]) {
        self.send_all(&[frame]);
    }

    /// Sends frames back to back, with few system calls.
    pub fn send_all(&self, mut frames: &[impl AsRef<[u8]>]) {
        while !frames.is_empty() {
            let sent = self.socket.send(frames.iter().map(AsRef::as_ref));
            frames = &frames[sent.expect("a frame could not be sent")..];
        }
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
