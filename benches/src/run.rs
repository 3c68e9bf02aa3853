//! A whole comparison: every scheme in a process of its own, then the papers' figures.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::formulas::{self, Counts};
use crate::measure::{Measurement, measure};
use crate::round_trip::Client;
use crate::scheme::About;
use crate::units::duration;
use crate::{Job, Scheme, files, schemes, wide_area};

/// The schemes that are measured again at each message length of the LoMoS paper's figures.
const SWEPT: [&str; 8] = [
    "tri-leaf-16",
    "tri-leaf-32",
    "winternitz",
    "hash-list",
    "lamport-tree",
    "ecdsa-p256-tokens",
    "dsa-3072-tokens",
    "hmac-per-destination",
];

/// What a worker process is to measure.
#[derive(Serialize, Deserialize)]
pub struct Order {
    scheme: String,
    job: Job,
    time_allowed: Duration,
    server: SocketAddr,
}

impl Order {
    /// Measures in this process.
    pub fn carry_out(&self) -> Result<Measurement> {
        let scheme = schemes::find(&self.scheme)?;
        let (mut cost, mut source) = measure(scheme, &self.job, self.time_allowed)?;
        // A receiver that joins in mid-session can have catching up to do.
        if !source.session.announcement.is_empty() {
            source.prepare()?;
        }
        let mut client = Client::connect(self.server, &self.scheme, &self.job, &source)?;
        cost.round_trip = client.measure(&mut source, self.time_allowed / 2)?;
        Ok(cost)
    }

    /// Measures in a new process, whose peak memory is then the scheme's alone.
    fn delegate(&self) -> Result<Measurement> {
        let mut worker = Command::new(std::env::current_exe()?);
        let output = worker.arg("--worker").arg(serde_json::to_string(self)?).output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        let complaint = complaint.trim().trim_start_matches("error: ");
        ensure!(output.status.success(), "{complaint} ({})", output.status);
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

/// A server process on the loopback interface. It ends when its standard input closes.
struct LocalServer(Child);

impl LocalServer {
    fn start() -> Result<(Self, SocketAddr)> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["--serve", "127.0.0.1:0", "--attached"]);
        let mut server = Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        let mut line = String::new();
        BufReader::new(server.0.stdout.take().context("no pipe")?).read_line(&mut line)?;
        let address = line.split_whitespace().last().context("the server did not start")?;
        Ok((server, address.parse()?))
    }
}

impl Drop for LocalServer {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.0.wait();
    }
}

/// One scheme under one job.
pub struct Entry {
    /// The scheme.
    pub about: About,
    /// The job.
    pub job: Job,
    /// What was measured.
    pub cost: Measurement,
}

/// Everything that the report shows.
pub struct Results {
    /// The user's job.
    pub job: Job,
    /// Whether the run was a short one.
    pub quick: bool,
    /// The other box, if round trips did not stay on the loopback interface.
    pub server: Option<SocketAddr>,
    /// Each scheme under the user's job.
    pub schemes: Vec<Entry>,
    /// The schemes that could not be measured, and why.
    pub failures: Vec<(About, String)>,
    /// Some schemes at 1 to 512 bits.
    pub by_length: Vec<Entry>,
    /// The LoMoS trees at several heights.
    pub by_height: Vec<Entry>,
    /// The wide-area paper's schemes in its setting.
    pub wide_area: Vec<Entry>,
    /// Tri-leaf trees beside the paper's formulas.
    pub counts: Vec<Counts>,
}

/// Measures `chosen`, with progress on standard error.
pub fn compare(
    chosen: &[&dyn Scheme],
    job: Job,
    quick: bool,
    server: Option<SocketAddr>,
) -> Result<Results> {
    let start = Instant::now();
    let progress =
        |text: &str| files::note(&format!("{:5.1} s  {text}", start.elapsed().as_secs_f64()));
    let (_local, address) = match server {
        Some(address) => (None, address),
        None => LocalServer::start().map(|(local, address)| (Some(local), address))?,
    };
    let time_allowed = Duration::from_millis(if quick { 160 } else { 2000 });
    let mut measured = Vec::new();
    let mut failures = Vec::new();
    for (number, scheme) in (1..).zip(chosen) {
        let about = scheme.about();
        let order = Order { scheme: about.id.into(), job, time_allowed, server: address };
        let outcome = match order.delegate() {
            Ok(cost) => {
                let sign = duration(cost.sign.median);
                let verify = duration(cost.verify.median);
                measured.push(Entry { about, job, cost });
                format!("sign {sign}, verify {verify}")
            }
            Err(error) => {
                failures.push((about, format!("{error:#}")));
                format!("failed: {error:#}")
            }
        };
        progress(&format!("[{number}/{}] {}: {outcome}", chosen.len(), about.name));
    }

    // Only what has already worked is measured again.
    let again = |title: &str, jobs: Vec<(&str, Job)>| -> Result<Vec<Entry>> {
        progress(title);
        let wanted = |(id, _): &(&str, Job)| measured.iter().any(|entry| entry.about.id == *id);
        let each = jobs.into_iter().filter(wanted).map(|(id, job)| {
            let scheme = schemes::find(id)?;
            let (cost, _) = measure(scheme, &job, time_allowed / 8)?;
            Ok(Entry { about: scheme.about(), job, cost })
        });
        each.collect()
    };
    let lengths = |id| (0..=9).map(move |log| (id, Job { message_bits: 1 << log, ..job }));
    let by_length = again("message lengths", SWEPT.into_iter().flat_map(lengths).collect())?;
    let trees = [("tri-leaf-16", 16), ("tri-leaf-32", 16), ("winternitz", 12)];
    let heights = trees.into_iter().flat_map(|(id, most)| {
        let at = move |height| (id, Job { message_bits: 8, height: Some(height), ..job });
        (4..=most).step_by(2).map(at)
    });
    let by_height = again("tree heights", heights.collect())?;
    let tables = wide_area::PAPER.map(|(id, _)| (id, Job::wide_area()));
    let wide_area = again("the wide-area paper's setting", tables.into())?;
    let counts = [1, 8, 32, 128, 256].into_iter().map(formulas::count).collect::<Result<_>>()?;
    progress("done");
    Ok(Results {
        job,
        quick,
        server,
        schemes: measured,
        failures,
        by_length,
        by_height,
        wide_area,
        counts,
    })
}
