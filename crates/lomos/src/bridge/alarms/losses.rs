//! Alarms for frames and journal entries that the box itself has lost. They follow counters, so
//! raising one costs the frame thread nothing.

use std::collections::HashMap;
use std::time::Duration;

use lomos_link::{Loss, Port, Queue};
use lomos_stream::Instant;

use super::Found;
use crate::bridge::journal::JournalCounts;
use crate::bridge::ports::Ports;
use crate::text::count;

/// How long an alarm stays after its last loss, as long as a stream's does.
const SHOWN: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct Losses {
    /// By port name, cause and class.
    frames: HashMap<String, Counter>,
    journal: Counter,
}

#[derive(Default)]
struct Counter {
    value: u64,
    rose_at: Option<Instant>,
    /// Its value before the alarm in force was raised.
    before_alarm: u64,
}

impl Losses {
    /// Each class has its own alarm, so that a lost trip shows among thousands of lost samples.
    pub(super) fn of_frames(&mut self, ports: &Ports, now: Instant) -> Vec<Found> {
        ports.both().into_iter().for_each(Port::count_drops);
        let mut found = Vec::new();
        for queue in Queue::ALL {
            for loss in Loss::ALL {
                found.extend(
                    ports.both().into_iter().filter_map(|port| self.check(port, loss, queue, now)),
                );
            }
        }
        found
    }

    pub(super) fn of_journal(&mut self, journal: JournalCounts, now: Instant) -> Option<Found> {
        let message = match self.journal.advance(journal.lost, now) {
            Some(lost) => format!("the journal has lost {}", count(lost, "state change")),
            None if journal.is_failing => "the journal cannot be written".into(),
            None => return None,
        };
        Some(Found::new("journal-lost", message))
    }

    fn check(&mut self, port: &Port, loss: Loss, queue: Queue, now: Instant) -> Option<Found> {
        let value = Some(port.losses().get(loss, queue)).filter(|&value| value > 0)?;
        let name = port.interface().name();
        let place = format!("{name} {} {}", loss.name(), queue.name());
        let frames = self.frames.entry(place.clone()).or_default().advance(value, now)?;
        Some(Found { name: loss.name(), place, message: describe(name, loss, queue, frames) })
    }
}

impl Counter {
    /// How much it has risen under the alarm in force, if one is.
    fn advance(&mut self, value: u64, now: Instant) -> Option<u64> {
        if self.rose_at.take_if(|rose_at| now - *rose_at >= SHOWN).is_some() {
            self.before_alarm = self.value;
        }
        if value > self.value {
            self.value = value;
            self.rose_at = Some(now);
        }
        self.rose_at.map(|_| self.value - self.before_alarm)
    }
}

fn describe(port: &str, loss: Loss, queue: Queue, frames: u64) -> String {
    let frames = count(frames, &format!("{} frame", queue.name()));
    match loss {
        Loss::TooOld => {
            format!("{frames} from {port} dropped as too old: a box or the network stood still")
        }
        Loss::Shed => {
            format!("{frames} from {port} dropped to end a backlog: this box is overloaded")
        }
        Loss::KernelDrop => format!(
            "{frames} from {port} dropped on arrival: this box is overloaded or stood still, or merged frames are not plain TCP"
        ),
        Loss::NotSent => {
            format!("{frames} not sent on {port}: its link is full or down, or its MTU too small")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_alarm_lasts_ten_minutes_and_counts_from_its_start() {
        let at = |seconds| Instant::from_nanos(0) + Duration::from_secs(seconds);
        let mut counter = Counter::default();
        let steps = [(0, 0), (2, 1), (5, 2), (5, 601), (5, 602), (6, 700)];
        let seen = steps.map(|(value, time)| counter.advance(value, at(time)));
        assert_eq!(seen, [None, Some(2), Some(5), Some(5), None, Some(1)]);
    }
}
