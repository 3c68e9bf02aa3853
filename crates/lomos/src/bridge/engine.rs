//! The frame thread.

use std::net::IpAddr;
use std::os::fd::AsFd;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use getrandom::SysRng;
use lomos_config::Config;
use lomos_goose::{Frame, StreamId};
use lomos_link::process::{self, Schedule};
use lomos_link::{Batch, Class, Clock, Poller};
use lomos_stream::{Instant, Publisher, PublisherJob, Subscriber, SubscriberJob};

use super::inbox::Inbox;
use super::journal::Journal;
use super::log::Log;
use super::outputs::Outputs;
use super::status::{Snapshot, Status};
use super::worker::Worker;
use super::{Ports, Settings, now, spawn};

/// More than the publisher and the subscriber ever have out at once.
const MAX_JOBS: usize = 16;
/// How many frames of each class are taken in one turn. A turn never waits to fill up.
const TURN: [usize; 3] = [32, 8, 1];
/// How often the wall clock is read for setups' evidence.
const WALL_CLOCK_INTERVAL: Duration = Duration::from_millis(100);

#[expect(clippy::large_enum_variant, reason = "boxing would allocate on the frame thread")]
enum Job {
    Publisher(PublisherJob),
    Subscriber(SubscriberJob),
}

#[expect(clippy::large_enum_variant, reason = "a box would be freed on the frame thread")]
enum Mail {
    Finished(Job),
    Call(Box<dyn FnOnce(&mut Engine) + Send>),
}

/// Lets other threads run something on the frame thread, between frames.
#[derive(Clone)]
pub(super) struct Remote(Arc<Inbox<Mail>>);

impl Remote {
    pub(super) fn call<T: Send + 'static>(
        &self,
        act: impl FnOnce(&mut Engine) -> T + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = mpsc::sync_channel(1);
        self.0.post(Mail::Call(Box::new(move |engine| _ = reply.try_send(act(engine)))));
        answer
            .recv_timeout(Duration::from_secs(5))
            .map_err(|_| anyhow!("the frame thread does not answer"))
    }

    pub(super) fn status(&self) -> Result<Status> {
        self.call(|engine| engine.snapshot()).map(Status::of)
    }
}

pub(super) struct Engine {
    settings: Arc<Settings>,
    publisher: Option<Publisher>,
    subscriber: Subscriber,
    outputs: Outputs,
    builds: Worker<Job>,
    /// Checks and answers, which must not queue behind builds.
    signatures: Worker<Job>,
    /// The device's own addresses, as the source of challenges to routed streams.
    addresses: Vec<IpAddr>,
    started: Instant,
    wall_clock_read: Instant,
    pub(super) reload_error: Option<String>,
    is_running: bool,
}

impl Engine {
    pub(super) fn start(
        settings: Settings,
        ports: Arc<Ports>,
        started: Instant,
        log: Log,
    ) -> Result<(Remote, JoinHandle<Result<Status>>)> {
        let (inbox, mac) = (Arc::new(Inbox::new()?), ports.network.interface().mac());
        let journal = settings
            .config
            .journal
            .as_ref()
            .map(|journal| Journal::open(journal, log.clone()))
            .transpose()?;
        let realtime = settings.config.realtime.clone();
        let mut engine = Self {
            publisher: settings
                .publisher(mac)
                .map(|config| Publisher::new(config, started, &mut SysRng))
                .transpose()?,
            subscriber: Subscriber::new(settings.subscriber(mac), started, &mut SysRng)?,
            outputs: Outputs::new(ports, log, journal),
            builds: worker("builds", inbox.clone())?,
            signatures: worker("signatures", inbox.clone())?,
            addresses: Vec::new(),
            settings: Arc::new(settings),
            started,
            wall_clock_read: Instant::from_nanos(0),
            reload_error: None,
            is_running: true,
        };
        let remote = Remote(inbox.clone());
        let thread = spawn("frames", move || engine.run(&inbox))?;
        remote.call(move |_| {
            _ = process::schedule(Schedule::Prompt);
            if let Some(cpu) = realtime.cpu {
                process::pin(cpu)
                    .with_context(|| format!("cannot keep the frame path on CPU {cpu}"))?;
            }
            let real_time =
                realtime.priority.map(|priority| process::schedule(Schedule::RealTime(priority)));
            real_time.transpose().context(
                "cannot take real-time priority; it needs CAP_SYS_NICE or a higher rtprio limit",
            )
        })??;
        Ok((remote, thread))
    }

    fn run(&mut self, inbox: &Inbox<Mail>) -> Result<Status> {
        let ports = self.outputs.ports.clone();
        let queues: Vec<_> =
            Class::ALL.into_iter().flat_map(|class| [(class, true), (class, false)]).collect();
        let port = |is_device| if is_device { &ports.device } else { &ports.network };
        let mut poller = Poller::new(
            queues
                .iter()
                .map(|&(class, is_device)| port(is_device).fd(class))
                .chain([inbox.waker.as_fd()]),
        );
        let (mut batch, mut clock) = (Batch::default(), Clock::default());

        while self.is_running {
            poller.wait(self.tend());
            if clock.has_slept() {
                self.restart()?;
            }
            for (_, &(class, is_device)) in
                queues.iter().enumerate().filter(|&(index, _)| poller.is_ready(index))
            {
                port(is_device).receive(class, TURN[class as usize], &mut batch);
                for (frame, offload) in batch.frames() {
                    let tag = self.outputs.take_in(class, offload);
                    if is_device {
                        self.on_device(frame, tag, class)
                    } else {
                        self.on_network(frame, tag)
                    }
                }
            }
            if poller.is_ready(queues.len()) {
                inbox.waker.clear();
                while let Some(mail) = inbox.take() {
                    match mail {
                        Mail::Finished(job) => self.finish(job),
                        Mail::Call(call) => call(self),
                    }
                }
            }
        }
        self.outputs.journal.iter().for_each(Journal::flush);
        Ok(Status::of(self.snapshot()))
    }

    /// Only these frames are ever signed.
    fn on_device(&mut self, frame: &[u8], tag: u64, class: Class) {
        match &mut self.publisher {
            Some(publisher) => publisher
                .handle_tagged(frame, tag, now(), &mut |output| self.outputs.of_publisher(output)),
            None => self.outputs.pass_to_network(frame, tag),
        }
        if class != Class::Protection {
            self.learn_address(frame);
        }
    }

    fn on_network(&mut self, frame: &[u8], tag: u64) {
        self.with_subscriber(|subscriber, sink| subscriber.handle_tagged(frame, tag, now(), sink));
    }

    fn with_subscriber<T>(
        &mut self,
        act: impl FnOnce(&mut Subscriber, &mut lomos_stream::Sink<'_>) -> T,
    ) -> T {
        act(&mut self.subscriber, &mut |output| {
            self.outputs.of_subscriber(output, self.publisher.as_mut())
        })
    }

    fn with_publisher<T>(
        &mut self,
        act: impl FnOnce(&mut Publisher, &mut lomos_stream::Sink<'_>) -> T,
    ) -> Option<T> {
        Some(act(self.publisher.as_mut()?, &mut |output| self.outputs.of_publisher(output)))
    }

    /// Runs timers and hands out jobs. Returns how long it can be until the next call.
    fn tend(&mut self) -> Duration {
        let now = now();
        self.with_subscriber(|subscriber, sink| subscriber.tick(now, sink));
        while let Some(job) = self.subscriber.next_job() {
            self.signatures.offer(Job::Subscriber(job));
        }
        if let Some(publisher) = &mut self.publisher {
            if now - self.wall_clock_read >= WALL_CLOCK_INTERVAL {
                publisher.set_wall_time(now, SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
                self.wall_clock_read = now;
            }
            publisher.tick(now, &mut |output| self.outputs.of_publisher(output));
            while let Some(job) = publisher.next_job(now) {
                if job.is_build() { &self.builds } else { &self.signatures }
                    .offer(Job::Publisher(job));
            }
        }
        let deadlines = self
            .publisher
            .as_ref()
            .and_then(Publisher::next_deadline)
            .into_iter()
            .chain(self.subscriber.next_deadline());
        deadlines.min().map_or(Duration::MAX, |deadline| deadline - now)
    }

    fn finish(&mut self, job: Job) {
        match job {
            Job::Publisher(job) => {
                _ = self.with_publisher(|publisher, sink| publisher.finish(job, now(), sink))
            }
            Job::Subscriber(job) => {
                self.with_subscriber(|subscriber, sink| subscriber.finish(job, now(), sink))
            }
        }
    }

    /// The clock stood still in suspend, so every anchor and run time is void.
    fn restart(&mut self) -> Result<()> {
        self.outputs.log.line("the box was suspended; starting afresh".into());
        self.with_subscriber(|subscriber, sink| subscriber.restart(now(), &mut SysRng, sink))?;
        self.with_publisher(|publisher, sink| publisher.restart(now(), &mut SysRng, sink))
            .transpose()?;
        self.wall_clock_read = Instant::from_nanos(0);
        Ok(())
    }

    /// A challenge to a multicast stream must cross routers from some address, and the bridge has none.
    fn learn_address(&mut self, frame: &[u8]) {
        let is_routable = |address: &IpAddr| match address {
            IpAddr::V4(address) => !address.is_unspecified() && !address.is_link_local(),
            IpAddr::V6(address) => !address.is_unspecified() && !address.is_unicast_link_local(),
        };
        let Some(address) = Frame::ip_source(frame).filter(is_routable) else { return };
        if !self.addresses.iter().any(|known| known.is_ipv6() == address.is_ipv6()) {
            self.addresses.push(address);
            self.share_addresses();
        }
    }

    fn share_addresses(&mut self) {
        let all: Vec<IpAddr> = self
            .settings
            .config
            .udp
            .source_address
            .into_iter()
            .chain(self.addresses.iter().copied())
            .collect();
        self.subscriber.set_addresses(&all);
    }

    /// Takes on a new configuration, and names the changes that need a restart.
    pub(super) fn reload(&mut self, mut config: Config) -> Result<Vec<&'static str>> {
        // As at the start, a port's own limit applies.
        let limit = self.outputs.ports.network.interface().mtu().unwrap_or(usize::MAX);
        config.ports.mtu = usize::from(config.ports.mtu).min(limit) as u16;
        let unchanged = self.settings.hold_fixed(&mut config);
        // A publisher that has lost its key stays, with nothing to sign, until its jobs are back.
        config.key = config.key.or_else(|| self.settings.config.key.clone());
        let (settings, mac) =
            (Settings { config, bench: None }, self.outputs.ports.network.interface().mac());
        self.with_subscriber(|subscriber, sink| {
            subscriber.reconfigure(settings.subscriber(mac), now(), sink)
        })?;
        match (settings.publisher(mac), &mut self.publisher) {
            (Some(config), Some(publisher)) => {
                publisher
                    .reconfigure(config, now(), &mut |output| self.outputs.of_publisher(output))?
            }
            (config, _) => {
                self.publisher =
                    config.map(|config| Publisher::new(config, now(), &mut SysRng)).transpose()?
            }
        }
        (self.settings, self.reload_error, self.wall_clock_read) =
            (Arc::new(settings), None, Instant::from_nanos(0));
        self.share_addresses();
        Ok(unchanged)
    }

    pub(super) fn test_mode(&mut self, stream: &StreamId, duration: Duration) -> bool {
        self.with_subscriber(|subscriber, sink| subscriber.test_mode(stream, duration, now(), sink))
    }

    pub(super) fn stop(&mut self) {
        self.with_subscriber(|subscriber, sink| subscriber.flush(now(), sink));
        self.with_publisher(|publisher, sink| publisher.flush(now(), sink));
        self.is_running = false;
    }

    /// Copies the counters only. Whoever asks puts them into words, on its own thread.
    pub(super) fn snapshot(&self) -> Snapshot {
        let now = now();
        Snapshot {
            now,
            started: self.started,
            settings: self.settings.clone(),
            ports: self.outputs.ports.clone(),
            signed: self
                .publisher
                .as_ref()
                .map(|publisher| publisher.counts().clone())
                .unwrap_or_default(),
            verified: self.subscriber.counts().clone(),
            published: self.publisher.iter().flat_map(|publisher| publisher.streams(now)).collect(),
            subscribed: self.subscriber.streams(now).collect(),
            journal: self.outputs.journal.as_ref().map(Journal::counts),
            reload_error: self.reload_error.clone(),
        }
    }
}

fn worker(name: &str, inbox: Arc<Inbox<Mail>>) -> Result<Worker<Job>> {
    Worker::start(name, MAX_JOBS, move |mut job| {
        match &mut job {
            Job::Publisher(job) => job.run(&mut SysRng),
            Job::Subscriber(job) => job.run(),
        }
        inbox.post(Mail::Finished(job));
    })
}
