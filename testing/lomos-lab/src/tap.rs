//! Sending and recording raw frames on a host.

use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle, sleep};
use std::time::{Duration, Instant};

use lomos_link::{Interface, Poller, Ring, Socket};

use crate::{Host, eventually};

/// How a marker starts: a broadcast of the second experimental EtherType, which a bridge takes for bulk.
const MARKER: &[u8] = b"\xff\xff\xff\xff\xff\xff\x02\0\0\0\0\x09\x88\xb6marker";

/// Sends frames from `eth0` of a host, and takes in those that arrive, in their order.
pub struct Tap {
    socket: Arc<Socket>,
    recorded: Arc<Mutex<Recorded>>,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Recorded {
    frames: Vec<Vec<u8>>,
    /// Kept apart, since a switch brings a marker to every tap.
    markers: Vec<Vec<u8>>,
}

impl Tap {
    /// A tap that records what arrives, the host's own IPv6 housekeeping aside.
    pub fn on(host: &Host) -> Self {
        Self::on_port(host, "eth0")
    }

    /// The same on another interface. On a port of a box, it sees what comes in for the bridge.
    pub fn on_port(host: &Host, port: &str) -> Self {
        let recorded = Arc::new(Mutex::new(Recorded::default()));
        let shared = recorded.clone();
        let mut tap = Self::receiving(host, port, move |_, frame| {
            let mut recorded = shared.lock().unwrap();
            if frame.starts_with(MARKER) {
                recorded.markers.push(frame.to_vec());
            } else if !frame.starts_with(&[0x33, 0x33, 0, 0, 0, 0x16]) {
                recorded.frames.push(frame.to_vec());
            }
        });
        tap.recorded = recorded;
        tap
    }

    /// A tap that gives each frame to `receive`, with a way to send, and records nothing.
    pub fn with(host: &Host, receive: impl FnMut(&dyn Fn(&[u8]), &[u8]) + Send + 'static) -> Self {
        Self::receiving(host, "eth0", receive)
    }

    fn receiving(
        host: &Host,
        port: &str,
        mut receive: impl FnMut(&dyn Fn(&[u8]), &[u8]) + Send + 'static,
    ) -> Self {
        Self::start(host, port, 4096, move |socket, ring| {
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
        Self::start(host, "eth0", 32_768, move |socket, ring| {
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
        port: &str,
        slots: usize,
        mut turn: impl FnMut(&Socket, &mut Ring) + Send + 'static,
    ) -> Self {
        let open = || Socket::unfiltered(Interface::find(port)?.index()?, slots);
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
        std::mem::take(&mut self.recorded.lock().unwrap().frames)
    }

    /// How many frames [`take`](Self::take) would give.
    pub fn count(&self) -> usize {
        self.recorded.lock().unwrap().frames.len()
    }

    /// Waits until `count` of the recorded frames are wanted ones, and takes all that is recorded.
    #[track_caller]
    pub fn take_with(&self, count: usize, is_wanted: impl Fn(&[u8]) -> bool) -> Vec<Vec<u8>> {
        let mut frames = Vec::new();
        let mut wanted = 0;
        let have_come = eventually(|| {
            let more = self.take();
            wanted += more.iter().filter(|frame| is_wanted(frame)).count();
            frames.extend(more);
            wanted >= count
        });
        assert!(have_come, "{wanted} of {count} frames came");
        frames
    }

    /// Sends a marker from `upstream`, waits for it to arrive, and takes all that is recorded.
    ///
    /// That includes what the bridges between the two had forwarded, but not what they still hold.
    #[track_caller]
    pub fn flush_from(&self, upstream: &Self) -> Vec<Vec<u8>> {
        static SENT: AtomicU64 = AtomicU64::new(0);
        let marker = [MARKER, &SENT.fetch_add(1, Relaxed).to_be_bytes(), &[0; 32]].concat();
        upstream.send(&marker);
        let has_come = eventually(|| self.recorded.lock().unwrap().markers.contains(&marker));
        assert!(has_come, "the path to this tap is broken");
        self.take()
    }

    /// Checks that the path from `upstream` works, and that nothing has come by it.
    ///
    /// A bridge may hold a frame for a second, so first wait until it has counted the frame's fate.
    #[track_caller]
    pub fn expect_nothing_from(&self, upstream: &Self) {
        let arrived = self.flush_from(upstream);
        assert!(arrived.is_empty(), "{} frames came, first {:02x?}", arrived.len(), arrived[0]);
    }

    /// Waits for `count` frames, and a moment more for copies of them, and takes them all.
    pub fn collect(&self, count: usize) -> Vec<Vec<u8>> {
        _ = eventually(|| self.count() >= count);
        sleep(Duration::from_millis(100));
        self.take()
    }

    /// Checks that just these frames arrive, in order.
    #[track_caller]
    pub fn expect(&self, frames: &[Vec<u8>]) {
        assert!(!frames.is_empty(), "this would wait for nothing: use `expect_nothing_from`");
        let arrived = self.collect(frames.len());
        let same = arrived
            .iter()
            .zip(frames)
            .take_while(|(arrived, expected)| arrived == expected)
            .count();
        let count = arrived.len();
        let expected = frames.len();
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
