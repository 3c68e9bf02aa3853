//! A running `lomos bridge`.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{fs, thread};

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};
use serde_json::Value;

/// Dropping it is `kill -9`.
pub struct Bridge {
    child: Child,
    lines: Receiver<String>,
    /// Its log up to `ready:`.
    pub start_log: String,
    program: PathBuf,
    socket: PathBuf,
}

impl Bridge {
    pub(crate) fn start(mut command: Command, program: PathBuf, socket: PathBuf) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let log = BufReader::new(child.stderr.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            log.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let mut bridge = Self { child, lines, start_log: String::new(), program, socket };
        bridge.start_log = bridge.await_line("ready:");
        bridge
    }

    /// Waits for a line of its log that has `text`, and returns the lines up to there.
    pub fn await_line(&self, text: &str) -> String {
        let mut seen = String::new();
        while !seen.contains(text) {
            let line = self.lines.recv_timeout(Duration::from_secs(20));
            seen += &(line
                .unwrap_or_else(|_| panic!("the bridge never said {text:?}, only:\n{seen}"))
                + "\n");
        }
        seen
    }

    /// The lines of its log that have not been read yet.
    pub fn log(&self) -> Vec<String> {
        self.lines.try_iter().collect()
    }

    /// What `lomos status --json` says.
    pub fn status(&self) -> Value {
        let output = Command::new(&self.program)
            .args(["status", "--json", "--socket"])
            .arg(&self.socket)
            .output()
            .unwrap();
        serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
    }

    /// The names of the alarms in force for the bridge as a whole.
    pub fn alarms(&self) -> Vec<String> {
        let status = self.status();
        let alarms = status["alarms"].as_array().unwrap().iter();
        alarms.map(|notice| notice["alarm"].as_str().unwrap().into()).collect()
    }

    /// Sends SIGHUP, and waits for the log to say `outcome`.
    pub fn reload(&self, outcome: &str) -> String {
        kill_process(Pid::from_child(&self.child), Signal::HUP).unwrap();
        self.await_line(outcome)
    }

    /// Stops it with SIGSTOP while `act` runs, so that frames queue up.
    pub fn paused(&self, act: impl FnOnce()) {
        kill_process(Pid::from_child(&self.child), Signal::STOP).unwrap();
        assert!(crate::eventually(|| self.about("status").contains("(stopped)")));
        act();
        kill_process(Pid::from_child(&self.child), Signal::CONT).unwrap();
    }

    /// Sends SIGTERM, checks that it ends cleanly, and returns its closing counts.
    pub fn stop(mut self) -> Value {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        let counts =
            serde_json::from_reader(BufReader::new(self.child.stdout.take().unwrap())).unwrap();
        assert!(self.child.wait().unwrap().success());
        counts
    }

    /// One of its files under `/proc`.
    pub fn about(&self, file: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{file}", self.child.id())).unwrap()
    }

    /// One of the files under `/proc` of its thread with this name.
    pub fn about_thread(&self, name: &str, file: &str) -> String {
        let mut threads = fs::read_dir(format!("/proc/{}/task", self.child.id()))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        let thread =
            threads.find(|thread| fs::read_to_string(thread.join("comm")).unwrap().trim() == name);
        fs::read_to_string(thread.unwrap().join(file)).unwrap()
    }

    /// Makes its writes past this size of file fail, as on a full disk.
    pub fn limit_files(&self, bytes: u64) {
        let limit = Rlimit { current: Some(bytes), maximum: Some(bytes) };
        prlimit(Some(Pid::from_child(&self.child)), Resource::Fsize, limit).unwrap();
    }

    /// The processor time that it has used.
    pub fn cpu_time(&self) -> Duration {
        let stat = self.about("stat");
        // After the name come 11 other fields, and then user and system time in ticks of 10 ms.
        let ticks = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(11).take(2);
        Duration::from_millis(ticks.map(|ticks| 10 * ticks.parse::<u64>().unwrap()).sum())
    }

    /// A size from `/proc/PID/status` in megabytes: `VmRSS` is now, and `VmHWM` the peak.
    pub fn megabytes(&self, field: &str) -> f64 {
        let status = self.about("status");
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
