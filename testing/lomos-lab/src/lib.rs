//! A substation in network namespaces, for the live tests and the wire benchmark.
//!
//! It needs root and iproute2. Nothing leaves the namespaces, and dropping a value removes what it
//! made. Failures panic, as suits a test.
#![cfg(target_os = "linux")]

mod bridge;
mod flood;
mod host;
mod ptp;
mod rsyslog;
mod tap;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

pub use bridge::Bridge;
pub use flood::Forger;
pub use host::{Host, Switch};
use lomos_goose::StreamId;
pub use ptp::Ptp4l;
pub use rsyslog::Rsyslog;
pub use tap::{Tap, pace};
use tempfile::TempDir;

/// A working directory, and the `lomos` program under test.
pub struct Lab {
    dir: TempDir,
    program: PathBuf,
    /// Every bridge's `shed-after`, if not the default.
    pub shed_after: Option<&'static str>,
}

/// A device, and the box in its cable. The device's interface is `eth0`; the box has `inner` and `outer`.
pub struct Station {
    /// Names its key, configuration and control socket.
    pub name: String,
    /// The relay or merging unit.
    pub device: Host,
    /// Where the bridge runs.
    pub bump: Host,
}

impl Station {
    /// A station whose network port is yet to be made.
    pub fn new(name: &str) -> Self {
        let device = Host::new();
        let bump = Host::new();
        device.cable("eth0", &bump, "inner");
        Self { name: name.into(), device, bump }
    }

    /// A station on a switch.
    pub fn on(switch: &Switch, name: &str) -> Self {
        let station = Self::new(name);
        switch.plug(&station.bump, "outer");
        station
    }

    /// Stations `a` and `b` with one cable between their boxes.
    pub fn pair() -> [Self; 2] {
        let [a, b] = ["a", "b"].map(Self::new);
        a.bump.cable("outer", &b.bump, "outer");
        [a, b]
    }
}

impl Lab {
    /// A lab for the program at this path.
    pub fn new(program: impl AsRef<Path>) -> Self {
        Self {
            dir: tempfile::tempdir().unwrap(),
            program: program.as_ref().canonicalize().unwrap(),
            shed_after: None,
        }
    }

    /// The path of a file in the working directory.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// Runs `lomos` in the working directory. Returns its exit status and all that it printed.
    pub fn lomos(&self, args: &[&str]) -> (i32, String) {
        let output =
            Command::new(&self.program).args(args).current_dir(&self.dir).output().unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into(),
        )
    }

    /// Runs `lomos` with `--json`, and returns its report.
    pub fn json(&self, args: &[&str]) -> serde_json::Value {
        let output =
            Command::new(&self.program).args(args).arg("--json").current_dir(&self.dir).output();
        serde_json::from_slice(&output.unwrap().stdout).unwrap()
    }

    /// Makes `NAME.key` and `NAME.pub` for each name.
    pub fn keygen(&self, names: &[&str]) {
        for name in names {
            let (status, text) = self.lomos(&["keygen", name]);
            assert_eq!(status, 0, "{text}");
        }
    }

    /// Writes a station's configuration: `top` at its top, and `sections` at the end of `[ports]`.
    pub fn configure(&self, station: &Station, top: &str, sections: &str) {
        let fixed = format!(
            "[control]\nsocket = '{}.sock'\n[ports]\ndevice = 'inner'\nnetwork = 'outer'\nspeed = '10G'",
            station.name
        );
        let shed_after =
            self.shed_after.map_or(String::new(), |time| format!("shed-after = '{time}'"));
        fs::write(
            self.path(&format!("{}.toml", station.name)),
            format!("version = 1\n{shed_after}\n{top}\n{fixed}\n{sections}"),
        )
        .unwrap();
    }

    /// Starts a station's bridge from its configuration, and waits until it is ready.
    pub fn start(&self, station: &Station) -> Bridge {
        self.start_with(station, &["--config", &format!("{}.toml", station.name)])
    }

    /// Starts a station's bridge in its flag form, with these further arguments.
    pub fn bench(&self, station: &Station, args: &[&str]) -> Bridge {
        let socket = format!("{}.sock", station.name);
        let mut all =
            vec!["--device-port", "inner", "--network-port", "outer", "--socket", &socket];
        all.extend(self.shed_after.into_iter().flat_map(|time| ["--shed-after", time]));
        self.start_with(station, &[&all, args].concat())
    }

    /// Starts a station's bridge with just these arguments.
    pub fn start_with(&self, station: &Station, args: &[&str]) -> Bridge {
        let mut command = station.bump.command(&self.program);
        command.arg("bridge").arg("--json").args(args).current_dir(&self.dir);
        command
            .env("NOTIFY_SOCKET", self.path(&format!("{}.notify", station.name)))
            .env("WATCHDOG_USEC", "400000");
        Bridge::start(command, self.program.clone(), self.path(&format!("{}.sock", station.name)))
    }
}

/// A stream's `[[publish]]` or `[[subscribe]]` section, with further settings.
pub fn section(header: &str, stream: &StreamId, settings: &str) -> String {
    let identity = match stream.name() {
        [] => format!("idcode = {}", stream.appid()),
        name => {
            format!("appid = {:#06x}\nname = '{}'", stream.appid(), String::from_utf8_lossy(name))
        }
    };
    format!(
        "[[{header}]]\nkind = '{}'\ndestination = '{}'\n{identity}\n{settings}\n",
        stream.kind(),
        stream.destination()
    )
}

/// Whether this process can make network namespaces.
pub fn is_possible() -> bool {
    let name = format!("lomos-{}-{:?}", std::process::id(), std::thread::current().id());
    ["add", "delete"].iter().all(|verb| {
        Command::new("ip")
            .args(["netns", verb, &name])
            .output()
            .is_ok_and(|run| run.status.success())
    })
}

/// Waits until `is_so`, for at most 10 seconds. Returns whether it came about.
#[must_use]
pub fn eventually(mut is_so: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !is_so() {
        if started.elapsed() > Duration::from_secs(10) {
            return false;
        }
        sleep(Duration::from_millis(2));
    }
    true
}
