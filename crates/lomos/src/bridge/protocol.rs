//! The publisher and the subscriber, as the frame thread drives them.

use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use getrandom::SysRng;
use lomos_goose::{Frame, StreamId};
use lomos_stream::{Class, Instant, Network, Publisher, Sink, Subscriber};
use lomos_supervision::Sightings;

use super::jobs::{Job, Workers};
use super::journal::Journal;
use super::log::{Kind, Log};
use super::outputs::{Outputs, Side};
use super::settings::Halves;
use super::state::State;
use super::threads::now;

/// How often the wall clock is read for setups' evidence.
const WALL_CLOCK_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Protocol {
    /// `None` until the box has a key.
    pub(super) publisher: Option<Publisher>,
    pub(super) subscriber: Subscriber,
    pub(super) outputs: Outputs,
    workers: Workers,
    network: Network,
    /// The device's own addresses, as the source of challenges to routed streams.
    learnt_addresses: Vec<IpAddr>,
    /// When the bridge started, or last woke from suspend. No earlier frame is signed.
    started: Instant,
    wall_clock_read: Instant,
    is_running: bool,
}

impl Protocol {
    /// The workers call `finished`, on their own threads, with each job that they have done.
    pub(super) fn new(
        state: &State,
        finished: impl Fn(Job) + Clone + Send + 'static,
        log: Log,
    ) -> Result<Self> {
        let settings = state.settings();
        let journal = settings.config.journal.as_ref().map(|_| Journal::new(state.journal.clone()));
        let halves = settings.halves(state.ports.network.interface().mac());
        let started = state.started;
        let publisher = halves.publisher.map(|config| Publisher::new(config, started, &mut SysRng));
        let udp_ports = halves.subscriber.network.ports;
        let sightings = Sightings::new(halves.listed);
        Ok(Self {
            network: halves.subscriber.network.clone(),
            publisher: publisher.transpose()?,
            subscriber: Subscriber::new(halves.subscriber, started, &mut SysRng)?,
            outputs: Outputs::new(
                state.ports.clone(),
                halves.limits,
                udp_ports,
                sightings,
                log,
                journal,
            ),
            workers: Workers::start(finished)?,
            learnt_addresses: Vec::new(),
            started,
            wall_clock_read: Instant::from_nanos(0),
            is_running: true,
        })
    }

    pub(super) fn is_running(&self) -> bool {
        self.is_running
    }

    pub(super) fn udp_ports(&self) -> &lomos_goose::Ports {
        &self.network.ports
    }

    /// The shortest time that any frame may wait.
    pub(super) fn least_patience(&self) -> Duration {
        self.outputs.limits_towards(Side::Network).patience(Class::Sample)
    }

    /// The latest arrival for which a sample is shed at `now`.
    pub(super) fn limit_of_shedding(&self, now: Instant) -> Instant {
        let patience = self.outputs.limits_towards(Side::Device).patience(Class::Sample);
        Instant::from_nanos(now.as_nanos() - patience.as_nanos() as i64)
    }

    /// Handles a frame that has come from `side`. Only the device's frames are ever signed.
    pub(super) fn handle(
        &mut self,
        side: Side,
        class: Class,
        frame: &[u8],
        arrived: Instant,
        now: Instant,
    ) {
        let tag = Outputs::tag(class);
        if side == Side::Network {
            return self.with_subscriber(now, |subscriber, sink| {
                subscriber.handle_arrived(frame, tag, arrived, now, sink)
            });
        }
        self.with_publisher(now, |publisher, sink| {
            publisher.handle_arrived(frame, tag, arrived, now, sink)
        })
        .unwrap_or_else(|| self.outputs.pass_to_network(frame, class, arrived, now));
        self.learn_address(frame);
    }

    /// Whether frames from `side` that have waited for a tree or a setup are due before any new one.
    pub(super) fn is_behind(&self, side: Side, class: Class) -> bool {
        class == Class::Sample
            && match side {
                Side::Device => self.publisher.as_ref().is_some_and(Publisher::is_behind),
                Side::Network => self.subscriber.is_behind(),
            }
    }

    pub(super) fn catch_up(&mut self, side: Side, now: Instant) {
        match side {
            Side::Device => _ = self.with_publisher(now, |half, sink| half.catch_up(now, sink)),
            Side::Network => self.with_subscriber(now, |half, sink| half.catch_up(now, sink)),
        }
    }

    pub(super) fn run_timers_and_start_jobs(&mut self) {
        let now = now();
        self.with_subscriber(now, |subscriber, sink| subscriber.tick(now, sink));
        while let Some(job) = self.subscriber.next_job() {
            self.workers.offer(Job::Subscriber(job));
        }
        self.with_publisher(now, |publisher, sink| publisher.tick(now, sink));
        let Some(publisher) = &mut self.publisher else { return };
        if now - self.wall_clock_read >= WALL_CLOCK_INTERVAL {
            publisher.set_wall_time(now, SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
            self.wall_clock_read = now;
        }
        while let Some(job) = publisher.next_job(now) {
            self.workers.offer(Job::Publisher(job));
        }
    }

    pub(super) fn deadlines(&self) -> [Option<Instant>; 2] {
        [
            self.publisher.as_ref().and_then(Publisher::next_deadline),
            self.subscriber.next_deadline(),
        ]
    }

    pub(super) fn finish(&mut self, job: Job) {
        let now = now();
        match job {
            Job::Publisher(job) => {
                _ = self.with_publisher(now, |it, sink| it.finish(job, now, sink))
            }
            Job::Subscriber(job) => self.with_subscriber(now, |it, sink| it.finish(job, now, sink)),
        }
    }

    /// The clock stood still in suspend, so every anchor and run time is void.
    pub(super) fn restart(&mut self) -> Result<()> {
        let now = now();
        self.outputs.log.say(Kind::Resumed, "the box was suspended; starting afresh");
        self.outputs.senders.iter_mut().for_each(|sender| sender.discard());
        self.with_subscriber(now, |subscriber, sink| subscriber.restart(now, &mut SysRng, sink))?;
        self.with_publisher(now, |publisher, sink| publisher.restart(now, &mut SysRng, sink))
            .transpose()?;
        self.started = now;
        self.wall_clock_read = Instant::from_nanos(0);
        Ok(())
    }

    /// Takes on new settings.
    pub(super) fn reconfigure(&mut self, halves: Halves) -> Result<()> {
        let now = now();
        let network = halves.subscriber.network.clone();
        self.with_subscriber(now, |half, sink| half.reconfigure(halves.subscriber, now, sink))?;
        match halves.publisher {
            Some(config) if self.publisher.is_some() => {
                self.with_publisher(now, |half, sink| half.reconfigure(config, now, sink))
                    .transpose()?;
            }
            // Its run starts with the bridge's, so that it signs the frames that are queued already.
            Some(config) => {
                self.publisher = Some(Publisher::new(config, self.started, &mut SysRng)?)
            }
            None => {}
        }
        self.outputs.udp_ports = network.ports;
        self.network = network;
        self.outputs.sightings.set_listed(halves.listed);
        self.outputs.limits = halves.limits;
        self.wall_clock_read = Instant::from_nanos(0);
        self.share_addresses();
        Ok(())
    }

    pub(super) fn test_mode(&mut self, stream: &StreamId, duration: Duration) -> bool {
        let now = now();
        self.with_subscriber(now, |subscriber, sink| {
            subscriber.test_mode(stream, duration, now, sink)
        })
    }

    pub(super) fn stop(&mut self) {
        let now = now();
        self.with_subscriber(now, |subscriber, sink| subscriber.flush(now, sink));
        self.with_publisher(now, |publisher, sink| publisher.flush(now, sink));
        self.outputs.senders.iter_mut().for_each(|sender| sender.flush());
        self.outputs.journal.iter().for_each(Journal::flush);
        self.is_running = false;
    }

    fn with_subscriber<T>(
        &mut self,
        now: Instant,
        act: impl FnOnce(&mut Subscriber, &mut Sink<'_>) -> T,
    ) -> T {
        act(&mut self.subscriber, &mut |output| {
            self.outputs.of_subscriber(output, self.publisher.as_mut(), now)
        })
    }

    fn with_publisher<T>(
        &mut self,
        now: Instant,
        act: impl FnOnce(&mut Publisher, &mut Sink<'_>) -> T,
    ) -> Option<T> {
        Some(act(self.publisher.as_mut()?, &mut |output| self.outputs.of_publisher(output, now)))
    }

    /// A challenge to a multicast stream must cross routers from some address, and the bridge has none.
    fn learn_address(&mut self, frame: &[u8]) {
        let is_routable = |address: &IpAddr| match address {
            IpAddr::V4(address) => !address.is_unspecified() && !address.is_link_local(),
            IpAddr::V6(address) => !address.is_unspecified() && !address.is_unicast_link_local(),
        };
        let Some(address) = Frame::ip_source(frame).filter(is_routable) else { return };
        if !self.learnt_addresses.iter().any(|known| known.is_ipv6() == address.is_ipv6()) {
            self.learnt_addresses.push(address);
            self.share_addresses();
        }
    }

    /// A configured address goes before a learnt one.
    fn share_addresses(&mut self) {
        self.subscriber
            .set_addresses(&[&self.network.addresses[..], &self.learnt_addresses].concat());
    }
}
