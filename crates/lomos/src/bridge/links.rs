//! Watching the links: a lost link on one port takes the other down, until it comes back.
//!
//! Asking a port for its link can wait for seconds on the kernel's network lock. So this has a
//! thread of its own, and everything else reads its last answer.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use lomos_link::Port;

use super::cable;
use super::log::{Event, Kind, Log};
use super::outputs::Side;
use super::ports::Ports;
use super::threads::spawn;

/// How often the links are looked at.
const WATCH: Duration = Duration::from_millis(20);
/// How long a port that has just been switched on may take to negotiate. Some boards take 8 s.
const GRACE: Duration = Duration::from_secs(15);

/// The thread that watches.
pub(super) struct Watcher {
    stop: mpsc::Sender<()>,
    thread: JoinHandle<()>,
}

impl Watcher {
    /// Ends the thread, which switches on a port that is being held off.
    pub(super) fn stop(self) {
        drop(self.stop);
        _ = self.thread.join();
    }
}

pub(super) struct Links {
    ports: Ports,
    settings: lomos_config::Ports,
    log: Log,
    /// What has last been logged of each port.
    had_link: [bool; 2],
    /// Until when each port's lack of a link is no loss.
    grace: [Instant; 2],
    /// The port that has been switched off because the other has lost its link.
    held: Option<Side>,
}

impl Links {
    /// Prepares both ports and switches them on, since a bridge that was killed may have left one off.
    pub(super) fn prepare(ports: Ports, settings: lomos_config::Ports, log: Log) -> Self {
        let grace = [Instant::now(); 2];
        let mut links = Self { ports, settings, log, had_link: [true; 2], grace, held: None };
        Side::BOTH.into_iter().for_each(|side| links.set_up(side));
        links
    }

    /// Call this once the ports are bound.
    pub(super) fn watch(mut self) -> Result<Watcher> {
        let (stop, stopped) = mpsc::channel();
        let thread = spawn("links", move || {
            while stopped.recv_timeout(WATCH) == Err(RecvTimeoutError::Timeout) {
                Side::BOTH.into_iter().for_each(|side| self.look_at(side));
            }
            self.release();
        })?;
        Ok(Watcher { stop, thread })
    }

    fn port(&self, side: Side) -> &Port {
        self.ports.both()[side as usize]
    }

    fn set_up(&mut self, side: Side) {
        if !self.settings.leave_alone {
            cable::prepare(self.port(side).interface(), side, self.settings.mtu, &self.log);
        }
        self.switch(side, true);
        cable::prepare_queue(self.port(side).interface(), !self.settings.leave_alone, &self.log);
        if self.held == Some(side) {
            self.switch(side, false);
        }
        self.port(side).look_for_link();
    }

    fn look_at(&mut self, side: Side) {
        let name = self.port(side).interface().name().to_owned();
        if self.port(side).follow().unwrap_or(false) {
            self.set_up(side);
            self.log.say(Kind::PortChanged, format!("{name} is a new interface; using it"));
        }
        let has_link = self.port(side).look_for_link();
        let is_negotiating = !has_link && Instant::now() < self.grace[side as usize];
        if self.held == Some(side) || is_negotiating {
            return;
        }
        self.grace[side as usize] = Instant::now();
        if std::mem::replace(&mut self.had_link[side as usize], has_link) != has_link {
            let event = match has_link {
                true => Event::new(Kind::LinkRestored, format!("{name} has its link again")),
                false => Event::new(Kind::LinkLost, format!("{name} has lost its link")),
            };
            self.log.report(event.with("port", name));
        }
        if has_link && self.held == Some(side.other()) {
            self.release();
        } else if !has_link && self.settings.propagate_link_loss && self.held.is_none() {
            self.held = Some(side.other());
            self.switch(side.other(), false);
        }
    }

    fn release(&mut self) {
        if let Some(side) = self.held.take() {
            self.switch(side, true);
        }
    }

    fn switch(&mut self, side: Side, up: bool) {
        let interface = self.port(side).interface();
        if let Err(error) = interface.set_up(up) {
            let state = if up { "on" } else { "off" };
            self.log.say(
                Kind::PortWarning,
                format!("warning: cannot switch {} {state}: {error}", interface.name()),
            );
        }
        self.grace[side as usize] = Instant::now() + GRACE;
    }
}
