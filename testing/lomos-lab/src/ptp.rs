//! linuxptp's `ptp4l`. Every one runs free, so none touches the machine's clock.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{fs, thread};

use crate::{Host, Lab, Station};

/// The configuration that the package ships.
const TRANSPARENT_CLOCK: &str = include_str!("../../../packaging/ptp4l.conf");

/// A running `ptp4l`. Dropping it ends it.
pub struct Ptp4l {
    child: Child,
    offsets: Receiver<i64>,
}

impl Ptp4l {
    /// A transparent clock on a station's box, as the package sets one up.
    pub fn transparent(lab: &Lab, station: &Station) -> Self {
        let config = TRANSPARENT_CLOCK.replace("[eth0]", "[inner]").replace("[eth1]", "[outer]");
        Self::start(lab, &station.bump, &config)
    }

    /// A master or a slave on a host's `eth0`, with software stamps.
    pub fn ordinary(lab: &Lab, host: &Host, is_slave: bool) -> Self {
        let config = format!(
            "[global]\nnetwork_transport L2\ntime_stamping software\ndelay_mechanism P2P
            slaveOnly {}\nlogAnnounceInterval -2\nlogSyncInterval -3
            logMinPdelayReqInterval -3\nfreq_est_interval 0\nsummary_interval -3
            tx_timestamp_timeout 50\n[eth0]\n",
            u8::from(is_slave)
        );
        Self::start(lab, host, &config)
    }

    fn start(lab: &Lab, host: &Host, config: &str) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let file = lab.path(&format!("ptp4l-{}.conf", COUNT.fetch_add(1, Relaxed)));
        fs::write(&file, config).unwrap();
        let mut command = host.command("ptp4l");
        command.args(["-m", "-q", "--free_running=1", "-f"]).arg(&file);
        command.arg("--uds_address").arg(file.with_extension("sock"));
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        let offset = |line: String| {
            line.split_once("master offset")?.1.split_whitespace().next()?.parse().ok()
        };
        let (sender, offsets) = mpsc::channel();
        thread::spawn(move || lines.filter_map(offset).try_for_each(|it| sender.send(it)));
        Self { child, offsets }
    }

    /// The next `count` offsets from its master that a slave reports, one a second, in nanoseconds.
    pub fn offsets(&self, count: usize) -> Vec<i64> {
        let next =
            |_| self.offsets.recv_timeout(Duration::from_secs(30)).expect("no master is heard");
        (0..count).map(next).collect()
    }
}

impl Drop for Ptp4l {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
