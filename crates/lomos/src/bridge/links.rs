//! Behaving as a cable: a lost link on one port takes the other down, until it comes back.

use std::time::{Duration, Instant};

use lomos_link::Port;

use super::Ports;
use super::log::Log;

/// How long a port that has just been switched on may take to negotiate.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Links<'a> {
    ports: [&'a Port; 2],
    log: &'a Log,
    propagates: bool,
    had_link: [bool; 2],
    /// Until when each port's lack of a link is no loss.
    grace: [Instant; 2],
    /// The port that has been switched off because the other has lost its link.
    held: Option<usize>,
}

impl<'a> Links<'a> {
    /// Switches both ports on, since a bridge that was killed may have left one off.
    pub(super) fn start(ports: &'a Ports, propagates: bool, log: &'a Log) -> Self {
        let ports = [&ports.device, &ports.network];
        let mut links = Self {
            ports,
            log,
            propagates,
            had_link: [true; 2],
            grace: [Instant::now(); 2],
            held: None,
        };
        (0..2).for_each(|side| links.switch(side, true));
        links
    }

    pub(super) fn watch(&mut self) {
        for side in 0..2 {
            let (port, other) = (self.ports[side], 1 - side);
            if port.follow().unwrap_or(false) {
                self.log.line(format!("{} is a new interface; using it", port.interface().name()));
                self.switch(side, self.held != Some(side));
            }
            let has_link = port.interface().has_link();
            if self.held == Some(side) || !has_link && Instant::now() < self.grace[side] {
                continue;
            }
            self.grace[side] = Instant::now();
            if std::mem::replace(&mut self.had_link[side], has_link) != has_link {
                let change = if has_link { "has its link again" } else { "has lost its link" };
                self.log.line(format!("{} {change}", port.interface().name()));
            }
            if has_link && self.held == Some(other) {
                self.release();
            } else if !has_link && self.propagates && self.held.is_none() {
                self.held = Some(other);
                self.switch(other, false);
            }
        }
    }

    pub(super) fn release(&mut self) {
        if let Some(side) = self.held.take() {
            self.switch(side, true);
        }
    }

    fn switch(&mut self, side: usize, up: bool) {
        let interface = self.ports[side].interface();
        self.grace[side] = Instant::now() + GRACE;
        if let Err(error) = interface.set_up(up) {
            self.log.line(format!(
                "warning: cannot switch {} {}: {error}",
                interface.name(),
                if up { "on" } else { "off" }
            ));
        }
    }
}
