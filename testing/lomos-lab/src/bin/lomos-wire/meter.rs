//! Timing frames from one device to another: from the call that sends one, to the kernel's stamp of
//! its arrival at the other device's interface. Each carries its time of sending as its last data.

use std::fmt;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use lomos_lab::{Host, Tap};
use lomos_link::Clock;

/// Writes the time into the frames, and sends them.
pub fn send_stamped(tap: &Tap, frames: &mut [Vec<u8>]) {
    let now = Clock::wall().to_be_bytes();
    frames.iter_mut().for_each(|frame| *frame.last_chunk_mut().unwrap() = now);
    tap.send_all(frames);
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
                let sent = i64::from_be_bytes(*frame.last_chunk().unwrap());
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
    nanos: Vec<i64>,
    sent: usize,
}

impl Delays {
    pub const HEADINGS: &str =
        "     sent     lost   median      p90      p99    p99.9      max (µs)";

    pub fn of(arrivals: impl Iterator<Item = Arrival>, sent: usize) -> Self {
        Self { nanos: arrivals.map(|arrival| arrival.delay).collect(), sent }
    }

    pub fn lost(&self) -> usize {
        self.sent - self.nanos.len()
    }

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
        write!(f, "{:>9}{:>9}", self.sent, self.lost())?;
        [50.0, 90.0, 99.0, 99.9, 100.0]
            .iter()
            .try_for_each(|&percent| write!(f, " {:>8.0}", self.percentile(percent)))
    }
}
