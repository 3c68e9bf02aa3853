//! Lines on standard error. A slow reader or a flood costs lines, never frames.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use lomos_goose::StreamId;
use lomos_stream::{Alarm, Instant, Reason};

use super::threads::now;
use super::worker::Worker;
use crate::report;

/// Lines about traffic come in a burst of this many, and then one an interval.
const BURST: u32 = 10;
const INTERVAL: Duration = Duration::from_secs(5);

/// What the frame thread has to say. It is put into words elsewhere.
pub(super) enum Event {
    Refused { stream: Option<StreamId>, reason: Reason, forwarded: bool },
    Alarm { stream: StreamId, alarm: Alarm },
}

enum Entry {
    Line(String),
    Event { event: Event, left_out: u64 },
    Flush(mpsc::Sender<()>),
}

#[derive(Clone)]
pub(super) struct Log {
    worker: Worker<Entry>,
    /// For refusals and for alarms: when the burst allowance is whole again, and the lines left out.
    limits: [(Instant, u64); 2],
}

impl Log {
    pub(super) fn start() -> Result<Self> {
        Ok(Self { worker: Worker::start("log", 256, write)?, limits: [(now(), 0); 2] })
    }

    /// A line that no traffic can cause.
    pub(super) fn line(&self, line: String) {
        self.worker.offer(Entry::Line(line));
    }

    pub(super) fn event(&mut self, event: Event) {
        let now = now();
        let (whole_at, left_out) =
            &mut self.limits[usize::from(matches!(event, Event::Alarm { .. }))];
        if *whole_at - now < INTERVAL * (BURST - 1)
            && self.worker.offer(Entry::Event { event, left_out: *left_out })
        {
            *whole_at = now.max(*whole_at) + INTERVAL;
            *left_out = 0;
        } else {
            *left_out += 1;
        }
    }

    /// Waits a moment for the lines so far to be written.
    pub(super) fn flush(&self) {
        let (done, written) = mpsc::channel();
        self.worker.offer(Entry::Flush(done));
        _ = written.recv_timeout(Duration::from_secs(1));
    }
}

fn write(entry: Entry) {
    let (event, left_out) = match entry {
        Entry::Line(line) => return report::note(line),
        Entry::Flush(done) => return done.send(()).unwrap_or_default(),
        Entry::Event { event, left_out } => (event, left_out),
    };
    let line = match event {
        Event::Alarm { stream, alarm } => format!("alarm {}: {stream}: {alarm}", alarm.name()),
        Event::Refused { stream, reason, forwarded } => {
            let stream = stream.map_or("an unreadable frame".into(), |stream| stream.to_string());
            format!(
                "{} {}: {stream}: {reason}",
                if forwarded { "would refuse" } else { "refused" },
                reason.name()
            )
        }
    };
    report::note(if left_out == 0 {
        line
    } else {
        format!("{line} (after {left_out} lines left out)")
    });
}
