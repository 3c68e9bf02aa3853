//! Timing frames from one device to another: from the call that sends one, to the kernel's stamp of
//! its arrival at the other device's interface. Each carries its time of sending as its last data.

use std::fmt;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use lomos_lab::{Host, Tap};
use lomos_link::Clock;
use lomos_meter::Samples;

/// Writes the time into the frames, and sends them.
pub fn send_stamped(tap: &Tap, frames: &mut [Vec<u8>]) {
    let now = Clock::wall().to_be_bytes();
    frames.iter_mut().for_each(|frame| *frame.last_chunk_mut().unwrap() = now);
    tap.send_all(frames);
}

/// When a frame was sent, on the wall clock.
pub fn stamp_of(frame: &[u8]) -> i64 {
    i64::from_be_bytes(*frame.last_chunk().unwrap())
}

/// A message that has reached a device. Times are in nanoseconds.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub is_goose: bool,
    /// On the wall clock.
    pub sent: i64,
    pub delay: i64,
}

/// Notes the delay of every message that reaches a host.
pub struct Meter {
    pub tap: Tap,
    arrivals: Receiver<Arrival>,
}

impl Meter {
    pub fn on(host: &Host) -> Self {
        let (sender, arrivals) = channel();
        let tap = Tap::stamping(host, move |frame, arrived| {
            if frame[..3] == [0x01, 0x0C, 0xCD]
                || frame[..3] == [0x01, 0x00, 0x5E] && frame[23] == 17
            {
                let sent = stamp_of(frame);
                let is_goose = frame[12..14] == [0x88, 0xB8];
                _ = sender.send(Arrival { is_goose, sent, delay: arrived - sent });
            }
        });
        Self { tap, arrivals }
    }

    /// Gives messages until the rest must have been refused.
    pub fn arrivals(&self) -> impl Iterator<Item = Arrival> {
        std::iter::from_fn(|| self.arrivals.recv_timeout(Duration::from_millis(2200)).ok())
    }

    /// Waits for `sent` messages, or until the rest must have been refused.
    pub fn read(&self, sent: usize) -> Delays {
        Delays::of(self.arrivals().take(sent), sent)
    }
}

#[derive(Default)]
pub struct Delays {
    micros: Samples,
    sent: usize,
}

impl Delays {
    pub const HEADINGS: &str =
        "     sent     lost   median      p90      p99    p99.9      max (µs)";

    pub fn of(arrivals: impl Iterator<Item = Arrival>, sent: usize) -> Self {
        Self { micros: Samples(arrivals.map(|arrival| arrival.delay as f64 / 1e3).collect()), sent }
    }

    pub fn lost(&self) -> usize {
        self.sent - self.micros.0.len()
    }

    pub fn add(&mut self, more: Self) {
        self.micros.0.extend(more.micros.0);
        self.sent += more.sent;
    }

    /// In microseconds. If nothing arrived it is NaN, which passes for no good figure.
    pub fn percentile(&self, percent: f64) -> f64 {
        if self.micros.0.is_empty() { f64::NAN } else { self.micros.quantile(percent / 100.0) }
    }
}

impl fmt::Display for Delays {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>9}{:>9}", self.sent, self.lost())?;
        [50.0, 90.0, 99.0, 99.9, 100.0]
            .iter()
            .try_for_each(|&percent| write!(f, " {:>8.0}", self.percentile(percent)))
    }
}
