//! Alarms for frames that the box itself has lost. They follow the ports' counters, so raising one
//! costs the frame thread nothing.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use lomos_link::{Loss, Port, Queue};
use lomos_stream::Instant;

use super::log::Log;
use super::notice::Notice;
use super::ports::Ports;
use super::threads::{lock, now};
use crate::text::count;

/// How long an alarm stays after its last loss, as long as a stream's does.
const SHOWN: Duration = Duration::from_secs(600);

pub(super) struct LossAlarms {
    /// By port name, cause and class.
    counters: Mutex<HashMap<(String, &'static str, &'static str), Counter>>,
    log: Log,
}

/// A counter that has left zero.
struct Counter {
    value: u64,
    rose_at: Instant,
    /// Its value before the alarm in force was raised.
    before_alarm: u64,
}

impl LossAlarms {
    pub(super) fn new(log: Log) -> Self {
        Self { counters: Mutex::default(), log }
    }

    /// Logs each alarm that is new, and returns all that are in force. Each class has its own, so
    /// that a lost trip shows among thousands of lost samples.
    pub(super) fn update(&self, ports: &Ports) -> Vec<Notice> {
        ports.both().into_iter().for_each(Port::count_drops);
        let mut notices = Vec::new();
        for queue in Queue::ALL {
            for loss in Loss::ALL {
                notices.extend(
                    ports.both().into_iter().filter_map(|port| self.check(port, loss, queue)),
                );
            }
        }
        notices
    }

    fn check(&self, port: &Port, loss: Loss, queue: Queue) -> Option<Notice> {
        let mut counters = lock(&self.counters);
        let value = Some(port.losses().get(loss, queue)).filter(|&value| value > 0)?;
        let name = port.interface().name();
        let now = now();
        let key = (name.into(), loss.name(), queue.name());
        let counter = counters.entry(key).or_insert(Counter {
            value: 0,
            rose_at: Instant::from_nanos(i64::MIN),
            before_alarm: 0,
        });
        let is_new = counter.advance(value, now)?;
        let notice = describe(name, loss, queue, value - counter.before_alarm);
        if is_new {
            self.log.line(format!("alarm {}: {}", notice.alarm, notice.message));
        }
        Some(notice)
    }
}

impl Counter {
    /// Returns `None` if no alarm is in force, and else whether it is new.
    fn advance(&mut self, value: u64, now: Instant) -> Option<bool> {
        let was_in_force = now - self.rose_at < SHOWN;
        if !was_in_force {
            self.before_alarm = self.value;
        }
        if value == self.value {
            return was_in_force.then_some(false);
        }
        self.value = value;
        self.rose_at = now;
        Some(!was_in_force)
    }
}

fn describe(port: &str, loss: Loss, queue: Queue, frames: u64) -> Notice {
    let frames = count(frames, &format!("{} frame", queue.name()));
    let message = match loss {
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
    };
    Notice { alarm: loss.name().into(), message }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_alarm_is_new_once_lasts_ten_minutes_and_counts_from_its_start() {
        let at = |seconds| Instant::from_nanos(0) + Duration::from_secs(seconds);
        let mut counter =
            Counter { value: 0, rose_at: Instant::from_nanos(i64::MIN), before_alarm: 0 };
        let steps = [(2, 1), (5, 2), (5, 601), (5, 602), (6, 700)];
        let seen = steps.map(|(value, time)| counter.advance(value, at(time)));
        assert_eq!(seen, [Some(true), Some(false), Some(false), None, Some(true)]);
        assert_eq!(counter.before_alarm, 5);
    }
}
