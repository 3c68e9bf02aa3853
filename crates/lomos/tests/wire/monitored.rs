//! A box as a station's operators see it: by status, by metrics and at a syslog server.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use lomos_lab::{Bridge, Lab, Rsyslog, Station, eventually};
use serde_json::Value;

use crate::Site;

pub const METRICS: &str = "127.0.0.1:9850";

/// A site that has rsyslog.
pub fn site() -> Option<Site> {
    crate::site().filter(|_| lomos_testkit::tool("rsyslogd").is_some())
}

pub struct Monitored<'a> {
    pub bridge: Bridge,
    pub syslog: Rsyslog,
    lab: &'a Lab,
    station: &'a Station,
}

/// Writes a configuration that has metrics and syslog.
pub fn configure(lab: &Lab, station: &Station, top: &str, sections: &str) {
    lab.configure(station, top, &format!("[metrics]\n[log]\nsyslog = '127.0.0.1'\n{sections}"));
}

impl<'a> Monitored<'a> {
    /// Starts a station's bridge from its configuration.
    pub fn start(lab: &'a Lab, station: &'a Station) -> Self {
        let syslog = Rsyslog::start(lab, &station.bump, &station.name);
        Self { bridge: lab.start(station), syslog, lab, station }
    }

    pub fn metrics(&self) -> String {
        self.station.bump.metrics(METRICS).unwrap()
    }

    /// The status of its one stream.
    pub fn stream(&self) -> Value {
        let mut status = self.bridge.status();
        let half = if status["published"][0].is_null() { "subscribed" } else { "published" };
        status[half][0].take()
    }

    fn exit_status(&self) -> i32 {
        self.lab.lomos(&["status", "--socket", &format!("{}.sock", self.station.name)]).0
    }

    /// Checks that the next alarm of its stream, which is labelled `trip`, is this one and names
    /// this cause, in all three places. Nobody asks for a status until syslog has it.
    #[track_caller]
    pub fn raises(&mut self, alarm: &str, cause: &str) {
        let event = self.next_of_stream("alarm-raised");
        assert_eq!([&event["alarm"], &event["label"]], [alarm, "trip"], "{event}");
        assert_eq!(event["severity"], if alarm == "lossy" { "warning" } else { "crit" });
        let notice = &self.stream()["alarms"][0];
        assert_eq!(notice["alarm"], alarm);
        for message in [&event["message"], &notice["message"]] {
            assert!(message.as_str().unwrap().contains(cause), "{message}");
        }
        assert_eq!(self.exit_status(), 1);
        let page = self.metrics();
        assert!(page.contains(&format!("lomos_alarm{{alarm=\"{alarm}\"}} 1\n")), "{page}");
        assert!(page.contains(&format!("stream=\"trip\",alarm=\"{alarm}\"}} 1\n")), "{page}");
    }

    /// Checks that the alarm clears in all three places, and leaves the stream with none.
    #[track_caller]
    pub fn clears(&mut self, alarm: &str) {
        // Loss must stay away for longer than one wait lasts.
        let is_clear = || {
            thread::sleep(Duration::from_millis(100));
            self.stream()["alarms"][0].is_null()
        };
        assert!((0..3).any(|_| eventually(is_clear)), "{}", self.stream());
        assert_eq!(self.next_of_stream("alarm-cleared")["alarm"], alarm);
        let page = self.metrics();
        assert!(page.contains(&format!("lomos_alarm{{alarm=\"{alarm}\"}} 0\n")), "{page}");
        assert!(!page.contains("lomos_stream_alarm{"), "{page}");
    }

    #[track_caller]
    fn next_of_stream(&mut self, event: &str) -> Value {
        loop {
            let message = self.syslog.next(event);
            if message["stream"].is_string() {
                return message;
            }
        }
    }
}

/// Calls `beat` at this interval while `act` runs, for at most two minutes.
pub fn while_beating(interval: Duration, mut beat: impl FnMut() + Send, act: impl FnOnce()) {
    /// Stops the beats after a failure too.
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            let beats = Duration::from_secs(120).div_duration_f64(interval) as u32;
            for _ in (0..beats).take_while(|_| !is_done.load(Relaxed)) {
                beat();
                thread::sleep(interval);
            }
        });
        let _stop = Stop(&is_done);
        act();
    });
}
