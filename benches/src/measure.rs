//! Timing one scheme.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use lomos_meter::{Samples, time};
use rand_chacha::ChaCha8Rng;
use rand_core::{Rng, SeedableRng};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use crate::scheme::{Message, Session, Signer, Verifier};
use crate::{Job, Scheme};

/// The fewest and the most messages in one measurement.
pub(crate) const MESSAGES: std::ops::Range<usize> = 3..20_000;

/// A sender of random messages.
pub struct Source {
    /// Its keys.
    pub signer: Box<dyn Signer>,
    /// The current session.
    pub session: Session,
    /// The tag of the last message.
    pub tag: Vec<u8>,
    bytes: Vec<u8>,
    /// The bits of the last byte that belong to the message.
    mask: u8,
    sent: usize,
    rng: ChaCha8Rng,
}

impl Source {
    /// Generates keys. The first session is then [due](Self::is_due).
    pub fn new(scheme: &dyn Scheme, job: &Job) -> Result<Self> {
        Ok(Self {
            signer: scheme.signer(job)?,
            session: Session::silent(0),
            tag: Vec::new(),
            bytes: vec![0; job.message_bytes()],
            mask: 0xFF << (8 * job.message_bytes() - job.message_bits),
            sent: 0,
            rng: ChaCha8Rng::seed_from_u64(job.message_bits as u64),
        })
    }

    /// Whether the next message needs a new session.
    pub fn is_due(&self) -> bool {
        self.session.messages == Some(self.sent)
    }

    /// Starts a session, and returns the nanoseconds that took.
    pub fn prepare(&mut self) -> Result<f64> {
        let (session, ns) = time(|| self.signer.prepare());
        self.session = session?;
        self.sent = 0;
        Ok(ns)
    }

    /// Signs a new message, and returns the nanoseconds that took.
    pub fn sign(&mut self) -> Result<f64> {
        self.rng.fill_bytes(&mut self.bytes);
        self.bytes.last_mut().into_iter().for_each(|last| *last &= self.mask);
        self.tag.clear();
        let message = Message { bytes: &self.bytes, tick: self.sent };
        let (signed, ns) = time(|| self.signer.sign(message, &mut self.tag));
        self.sent += 1;
        signed.map(|()| ns)
    }

    /// The last message.
    pub fn message(&self) -> Message<'_> {
        Message { bytes: &self.bytes, tick: self.sent.saturating_sub(1) }
    }
}

/// Nanoseconds at the two ends.
#[derive(Clone, Copy)]
pub struct Times {
    /// At the sender.
    pub sign: f64,
    /// At the receiver.
    pub verify: f64,
}

/// A sender and one receiver in one process.
pub struct Pair {
    /// The sender.
    pub source: Source,
    /// The receiver.
    pub verifier: Box<dyn Verifier>,
}

impl Pair {
    /// Generates keys and hands them out.
    pub fn new(scheme: &dyn Scheme, job: &Job) -> Result<Self> {
        let source = Source::new(scheme, job)?;
        Ok(Self { verifier: scheme.verifier(job, &source.signer.receiver_key())?, source })
    }

    /// The offline work at both ends.
    pub fn session(&mut self) -> Result<Times> {
        let sign = self.source.prepare()?;
        let (accepted, verify) = time(|| self.verifier.accept(&self.source.session.announcement));
        accepted.map(|()| Times { sign, verify })
    }

    /// The online work at both ends, after a new session if one is due.
    pub fn message(&mut self) -> Result<Times> {
        if self.source.is_due() {
            self.session()?;
        }
        let sign = self.source.sign()?;
        let (good, verify) = time(|| self.verifier.verify(self.source.message(), &self.source.tag));
        ensure!(good, "a genuine message was refused");
        Ok(Times { sign, verify })
    }
}

/// A distribution of nanoseconds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Spread {
    pub median: f64,
    pub p99: f64,
    pub mean: f64,
    pub samples: usize,
}

impl From<&Samples> for Spread {
    fn from(all: &Samples) -> Self {
        Self {
            median: all.median(),
            p99: all.quantile(0.99),
            mean: all.mean(),
            samples: all.0.len(),
        }
    }
}

/// What one scheme costs. Times are in nanoseconds and sizes in bytes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measurement {
    /// Generating the long-term keys: the median of a few, or a single time if it is slow.
    pub keygen: f64,
    /// The messages of a session, or 0 if the scheme has no offline work.
    pub session_messages: usize,
    /// The sender's offline work for one session.
    pub offline_sign: Spread,
    /// The receiver's offline work for one session.
    pub offline_verify: Spread,
    /// Signing a message.
    pub sign: Spread,
    /// Verifying a message.
    pub verify: Spread,
    /// The mean tag, rounded.
    pub tag_bytes: usize,
    /// The longest tag.
    pub max_tag_bytes: usize,
    /// One session's announcement.
    pub announcement_bytes: usize,
    /// Keys that go to or from the sender.
    pub sender_distributed: usize,
    /// Keys that one receiver is given at the start.
    pub receiver_distributed: usize,
    /// Keys at the sender at the start of a session.
    pub sender_stored: usize,
    /// Keys at one receiver.
    pub receiver_stored: usize,
    /// CPU time for one message at both ends, with its share of the offline work.
    pub cpu_per_message: f64,
    /// Whether other work had the core for more than a fifth of the online time.
    pub was_interrupted: bool,
    /// The most memory that the measuring process held, or 0 if the system does not say.
    pub peak_memory: usize,
    /// Round trips at the 0th to 100th percentile, if they were measured.
    pub round_trip: Vec<f64>,
}

impl Measurement {
    fn share(&self, of_session: f64) -> f64 {
        of_session / self.session_messages.max(1) as f64
    }

    /// Median signing plus median verifying.
    pub fn online(&self) -> f64 {
        self.sign.median + self.verify.median
    }

    /// Messages a second that the sender's offline work allows on one core, if there is any.
    pub fn setup_rate(&self) -> Option<f64> {
        (self.session_messages > 0).then(|| 1e9 / self.share(self.offline_sign.median))
    }

    /// Messages a second that one core at each end keeps up, offline work included.
    pub fn sustained_rate(&self) -> f64 {
        let sender = self.sign.mean + self.share(self.offline_sign.median);
        1e9 / sender.max(self.verify.mean + self.share(self.offline_verify.median))
    }

    /// The tag and a message's share of the announcement.
    pub fn bytes_per_message(&self) -> f64 {
        self.tag_bytes as f64 + self.share(self.announcement_bytes as f64)
    }

    /// Putting a message and the longest tag on the link.
    pub fn transmission(&self, job: &Job) -> f64 {
        job.transmission_ns((job.message_bytes() + self.max_tag_bytes) as f64)
    }

    /// Signing and verifying, each at its 99th percentile, and transmission.
    pub fn delay(&self, job: &Job) -> f64 {
        self.sign.p99 + self.transmission(job) + self.verify.p99
    }

    /// The load on the link in Mbit/s.
    pub fn mbit(&self, job: &Job) -> f64 {
        8e-6 * job.rate * (job.message_bytes() as f64 + self.bytes_per_message())
    }

    /// Which of the job's limits the scheme breaks.
    pub fn misses(&self, job: &Job) -> Vec<&'static str> {
        let checks = [
            ("delay", self.delay(job) > 1e3 * job.budget_us),
            ("rate", self.sustained_rate() < job.rate),
            ("bandwidth", self.mbit(job) > job.link_mbit),
        ];
        checks.into_iter().filter_map(|(name, missed)| missed.then_some(name)).collect()
    }
}

/// Signs and verifies for about `time_allowed`. The sender is returned for further use.
pub fn measure(
    scheme: &dyn Scheme,
    job: &Job,
    time_allowed: Duration,
) -> Result<(Measurement, Source)> {
    let start = Instant::now();
    let mut keygen = Samples::default();
    let mut source;
    loop {
        let (made, ns) = time(|| Source::new(scheme, job));
        source = made?;
        keygen.push(ns);
        if keygen.0.len() == 25 || start.elapsed() > time_allowed / 4 {
            break;
        }
    }
    let key = source.signer.receiver_key();
    let mut pair = Pair { verifier: scheme.verifier(job, &key)?, source };

    let clock = Samples((0..1000).map(|_| time(|| ()).1).collect()).median();
    let [mut offline_sign, mut offline_verify, mut sign, mut verify, mut tags] =
        std::array::from_fn(|_| Samples::default());
    let mut sender_stored = 0;
    let mut offline_cpu = 0.0;
    let mut spent = 0.0;
    let cpu_before = cpu_ns();
    while sign.0.len() < MESSAGES.start
        || (sign.0.len() < MESSAGES.end && spent < time_allowed.as_nanos() as f64)
    {
        if pair.source.is_due() {
            let before = cpu_ns();
            let times = pair.session()?;
            offline_cpu += cpu_ns() - before;
            sender_stored = pair.source.signer.stored();
            if pair.source.session.messages.is_some() {
                // The first session is free, so that a slow one leaves time for messages.
                spent += if offline_sign.0.is_empty() { 0.0 } else { times.sign };
                offline_sign.push(times.sign);
            }
            if !pair.source.session.announcement.is_empty() {
                offline_verify.push(times.verify);
            }
        }
        let times = pair.message()?;
        spent += times.sign + times.verify;
        sign.push((times.sign - clock).max(1.0));
        verify.push((times.verify - clock).max(1.0));
        tags.push(pair.source.tag.len() as f64);
    }
    let online_cpu = cpu_ns() - cpu_before - offline_cpu;

    let waited = sign.mean() + verify.mean() - online_cpu / sign.0.len() as f64;

    let session_messages = pair.source.session.messages.unwrap_or(0);
    let prepared = (session_messages * offline_sign.0.len()).max(1) as f64;
    let offline_share = if session_messages == 0 { 0.0 } else { offline_cpu / prepared };
    let measurement = Measurement {
        keygen: keygen.median(),
        session_messages,
        offline_sign: (&offline_sign).into(),
        offline_verify: (&offline_verify).into(),
        sign: (&sign).into(),
        verify: (&verify).into(),
        tag_bytes: tags.mean().round() as usize,
        max_tag_bytes: tags.quantile(1.0) as usize,
        announcement_bytes: pair.source.session.announcement.len(),
        sender_distributed: pair.source.signer.distributed(),
        receiver_distributed: key.len(),
        sender_stored,
        receiver_stored: pair.verifier.stored(),
        cpu_per_message: online_cpu / sign.0.len() as f64 + offline_share,
        was_interrupted: waited > 0.2 * (sign.mean() + verify.mean()),
        peak_memory: peak_memory().unwrap_or(0),
        round_trip: Vec::new(),
    };
    Ok((measurement, pair.source))
}

/// The CPU time that this thread has used.
pub fn cpu_ns() -> f64 {
    let now = clock_gettime(ClockId::ThreadCPUTime);
    now.tv_sec as f64 * 1e9 + now.tv_nsec as f64
}

fn peak_memory() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(1024 * line.split_whitespace().next()?.parse::<usize>().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Preset;

    #[test]
    fn each_limit_is_judged_on_its_own() {
        let spread = |ns| Spread { median: ns, p99: 2.0 * ns, mean: ns, samples: 1 };
        let cost = Measurement {
            session_messages: 10,
            offline_sign: spread(900e3),
            sign: spread(10e3),
            verify: spread(20e3),
            tag_bytes: 80,
            max_tag_bytes: 90,
            announcement_bytes: 100,
            ..Measurement::default()
        };
        // 60 µs of work and 20 µs on the link; 100 µs a message at the sender; 250 bytes a message.
        let job = Job { rate: 10_000.0, budget_us: 80.0, ..Preset::Goose.into() };
        assert_eq!(cost.misses(&job), [""; 0]);
        assert_eq!(cost.misses(&Job { budget_us: 79.0, ..job }), ["delay"]);
        assert_eq!(cost.misses(&Job { rate: 10_001.0, ..job }), ["rate"]);
        assert_eq!(cost.misses(&Job { link_mbit: 19.9, budget_us: 1e3, ..job }), ["bandwidth"]);
    }
}
