//! The frame thread: which frame is next, and when to sleep.
//!
//! Each round does one small thing and then looks again, so a trip never waits for more than a
//! frame, a batch of sends and one call from another thread.

use std::os::fd::AsFd;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result};
use lomos_config::Realtime;
use lomos_link::process::{self, Schedule};
use lomos_link::{Clock, Poller, Queue, Receiver};
use lomos_stream::{Class, Instant, Sorter, Turns};

use super::courtesy::Courtesy;
use super::gathering::{Gathering, PAUSE};
use super::inbox::Inbox;
use super::log::Log;
use super::outputs::Side;
use super::ports::Ports;
use super::protocol::Protocol;
use super::remote::{Mail, Remote};
use super::state::State;
use super::threads::{now, spawn};

/// How much more of a busy CPU the frame thread gets than other programs, as a change of nice value.
/// A polling thread is always busy, so with this it would starve the workers.
const NICENESS: i32 = -20;

pub(super) struct Engine {
    protocol: Protocol,
    /// The ways in, by [`Side`].
    receivers: [Receiver; 2],
    sorters: [Sorter; 2],
    turns: Turns,
    /// For each class, the side that goes first next time.
    next_side: [Side; Class::ALL.len()],
    gathering: Gathering,
    inbox: Arc<Inbox<Mail>>,
}

impl Engine {
    /// The thread ends with [`Protocol::stop`], and gives the protocol back for a last status.
    pub(super) fn start(
        state: Arc<State>,
        receivers: [Receiver; 2],
        log: Log,
    ) -> Result<(Remote, JoinHandle<Result<Protocol>>)> {
        let inbox = Arc::new(Inbox::new()?);
        let realtime = state.settings().config.realtime.clone();
        let post_finished = {
            let inbox = inbox.clone();
            move |job| inbox.post(Mail::Finished(job))
        };
        let engine = Self {
            protocol: Protocol::new(&state, post_finished, log)?,
            receivers,
            sorters: Default::default(),
            turns: Turns::default(),
            next_side: [Side::Device; _],
            gathering: Gathering::new(now()),
            inbox: inbox.clone(),
        };
        // Last of all, so that no frame grows old while the bridge is still starting.
        for port in state.ports.both() {
            port.follow().with_context(|| format!("cannot open {}", port.interface().name()))?;
        }
        let ports = state.ports.clone();
        let thread = spawn("frames", move || engine.run(&ports, realtime.poll))?;
        let remote = Remote::new(inbox, state);
        remote.call(move |_| take_priority(&realtime))??;
        Ok((remote, thread))
    }

    fn run(mut self, ports: &Ports, polls: bool) -> Result<Protocol> {
        let inbox = self.inbox.clone();
        let poller_without = |unwatched: Option<Queue>| {
            let queues = Queue::ALL.into_iter().filter(|&queue| Some(queue) != unwatched);
            let sockets = queues.flat_map(|queue| ports.both().map(|port| port.fd(queue)));
            Poller::new([inbox.waker.as_fd()].into_iter().chain(sockets))
        };
        let mut for_all = poller_without(None);
        let mut for_all_but_samples = poller_without(Some(Queue::Of(Class::Sample)));
        let mut clock = Clock::default();
        let mut courtesy = Courtesy::new();
        while self.protocol.is_running() {
            courtesy.offer_cpu();
            if clock.has_slept() {
                self.protocol.restart()?;
            }
            let has_worked = self.round();
            if has_worked || !self.receivers.iter().all(Receiver::is_idle) {
                continue;
            }
            if polls {
                // It returns at once on a CPU of its own, and on any other lets the workers run.
                std::thread::yield_now();
                continue;
            }
            let (poller, longest) = if self.gathering.is_on(now()) {
                (&mut for_all_but_samples, PAUSE)
            } else {
                (&mut for_all, Duration::MAX)
            };
            poller.wait(self.time_to_sleep().min(longest));
            courtesy = Courtesy::new();
            if poller.is_ready(0) {
                inbox.waker.clear();
            }
            if poller.has_error() {
                ports.both().into_iter().for_each(|port| port.clear_errors());
            }
        }
        Ok(self.protocol)
    }

    /// Returns whether there was anything to do.
    fn round(&mut self) -> bool {
        let now = now();
        let udp_ports = self.protocol.udp_ports();
        for (receiver, sorter) in self.receivers.iter_mut().zip(&mut self.sorters) {
            receiver.look(now, &mut |frame| sorter.sort(frame, udp_ports));
        }
        let has_work = Class::ALL.map(|class| self.has_work(class, now));
        let turn = self.turns.next(|class| has_work[class as usize]);
        if let Some(class) = turn {
            self.serve(class, now);
        }
        let mail = self.inbox.take();
        let had_mail = mail.is_some();
        match mail {
            Some(Mail::Finished(job)) => self.protocol.finish(job),
            Some(Mail::Call(call)) => call(&mut self.protocol),
            None => {}
        }
        self.protocol.run_timers_and_start_jobs();
        turn.is_some() || had_mail
    }

    fn has_work(&self, class: Class, now: Instant) -> bool {
        let senders = &self.protocol.outputs.senders;
        self.has_input(class) || senders.iter().any(|sender| sender.is_ready(class, now))
    }

    fn has_input(&self, class: Class) -> bool {
        Side::BOTH.into_iter().any(|side| self.has_input_from(side, class))
    }

    fn has_input_from(&self, side: Side, class: Class) -> bool {
        self.receivers[side as usize].is_waiting(class) || self.protocol.is_behind(side, class)
    }

    /// Handles one frame of a class, sends one batch of it, or both.
    fn serve(&mut self, class: Class, now: Instant) {
        let senders = &self.protocol.outputs.senders;
        if !senders.iter().any(|sender| sender.has_batch(class, now)) {
            self.handle_one(class);
            if class == Class::Sample {
                self.gathering.count_sample(now);
            }
            // Sending several frames at once saves system calls, but no frame waits for one to come.
            if class != Class::Trip && self.has_input(class) {
                return;
            }
        }
        self.protocol.outputs.senders.iter_mut().for_each(|sender| sender.send(class));
    }

    /// The two sides take turns, so that a flood from the network cannot hold the device's frames up.
    fn handle_one(&mut self, class: Class) {
        let first = self.next_side[class as usize];
        let Some(side) =
            [first, first.other()].into_iter().find(|&it| self.has_input_from(it, class))
        else {
            return;
        };
        self.next_side[class as usize] = side.other();
        if self.protocol.is_behind(side, class) {
            return self.protocol.catch_up(side, now());
        }
        let receiver = &mut self.receivers[side as usize];
        // A full ring would drop setups and answers along with the samples, so shed samples sooner.
        let is_crowded = class == Class::Sample && receiver.is_crowded(class);
        receiver.take(class, |frame, arrived, now| {
            let latest = if is_crowded { self.protocol.limit_of_shedding(now) } else { now };
            self.protocol.handle(side, class, frame, arrived.min(latest), now)
        });
    }

    fn time_to_sleep(&self) -> Duration {
        let senders = self.protocol.outputs.senders.iter();
        let deadlines =
            senders.map(|sender| sender.next_deadline()).chain(self.protocol.deadlines());
        // If the wall clock is stepped, the next frame counts as having waited since the last round.
        let longest = self.protocol.least_patience() / 4;
        deadlines.flatten().min().map_or(longest, |deadline| (deadline - now()).min(longest))
    }
}

/// Call this on the frame thread.
fn take_priority(realtime: &Realtime) -> Result<()> {
    // Both only help, and an older kernel or a lack of rights may refuse them.
    if !realtime.poll {
        _ = process::add_niceness(NICENESS);
    }
    _ = process::schedule(Schedule::Prompt);
    if let Some(cpu) = realtime.cpu {
        process::pin(cpu).with_context(|| format!("cannot keep the frame path on CPU {cpu}"))?;
    }
    if let Some(priority) = realtime.priority {
        process::schedule(Schedule::RealTime(priority)).context(
            "cannot take real-time priority; it needs CAP_SYS_NICE or a higher rtprio limit",
        )?;
    }
    Ok(())
}
