//! Timing frames from one device to another. Each carries its time of sending as its last data.

use std::fmt;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use lomos_lab::{Host, Tap};
use lomos_link::Clock;

/// Writes the time into the frame, and sends it.
pub fn send_stamped(tap: &Tap, frame: &mut [u8]) {
    *frame.last_chunk_mut().unwrap() = Clock::now().to_be_bytes();
    tap.send(frame);
}

/// Notes the delay of every message that reaches a host.
pub struct Meter {
    pub tap: Tap,
    delays: Receiver<i64>,
}

impl Meter {
    pub fn on(host: &Host) -> Self {
        let (sender, delays) = channel();
        let tap = Tap::with(host, move |_, frame| {
            let now = Clock::now();
            if frame[..3] == [0x01, 0x0C, 0xCD]
                || frame[..3] == [0x01, 0x00, 0x5E] && frame[23] == 17
            {
                _ = sender.send(now - i64::from_be_bytes(*frame.last_chunk().unwrap()));
            }
        });
        Self { tap, delays }
    }

    /// Waits for `sent` messages, or until the rest must have been refused.
    pub fn read(&self, sent: usize) -> Delays {
        let arrivals =
            std::iter::from_fn(|| self.delays.recv_timeout(Duration::from_millis(2200)).ok());
        Delays { nanos: arrivals.take(sent).collect(), sent }
    }
}

#[derive(Default)]
pub struct Delays {
    nanos: Vec<i64>,
    sent: usize,
}

impl Delays {
    pub const HEADINGS: &str =
        "     sent     lost   median      p90      p99    p99.9      max (µs)";

    pub fn add(&mut self, more: Self) {
        self.nanos.extend(more.nanos);
        self.sent += more.sent;
    }

    /// In microseconds.
    pub fn percentile(&self, percent: f64) -> f64 {
        let mut nanos = self.nanos.clone();
        let Some(last) = nanos.len().checked_sub(1) else { return f64::NAN };
        *nanos.select_nth_unstable((last as f64 * percent / 100.0) as usize).1 as f64 / 1e3
    }
}

impl fmt::Display for Delays {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>9}{:>9}", self.sent, self.sent - self.nanos.len())?;
        [50.0, 90.0, 99.0, 99.9, 100.0]
            .iter()
            .try_for_each(|&percent| write!(f, " {:>8.0}", self.percentile(percent)))
    }
}
