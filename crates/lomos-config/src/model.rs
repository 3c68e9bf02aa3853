//! A configuration as the bridge uses it.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use lomos_goose::StreamId;
use lomos_keys::{KeyId, PrivateKey, PublicKey};
use lomos_stream::{Construction, Mode, Placement, Queueing, Signing, SubscriberConfig};

use crate::trust::Trust;

/// A whole configuration. Paths have been resolved against the file's directory.
#[derive(Clone, Debug)]
pub struct Config {
    /// The two interfaces.
    pub ports: Ports,
    /// The box's key. A loaded file has one if it publishes anything.
    pub key: Option<Arc<PrivateKey>>,
    /// The file of that key, if it was named and not read.
    pub key_file: Option<PathBuf>,
    /// The streams to sign, each once.
    pub publish: Vec<Published>,
    /// The streams to verify, each once.
    pub subscribe: Vec<Subscribed>,
    /// The mode of streams that are not in `subscribe`.
    pub default_mode: Mode,
    /// Keys that are no longer trusted. They are already left out of `subscribe`.
    pub revoked: BTreeSet<KeyId>,
    /// Certificates, CRLs and the shared file of revoked keys.
    pub trust: Trust,
    /// How late a frame may be.
    pub max_delay: Duration,
    /// How long a sample may wait in the box.
    pub shed_after: Duration,
    /// How long an anchor lasts without a refresh.
    pub anchor_life: Duration,
    /// Whether to verify without challenges.
    pub one_way: bool,
    /// The most bytes of the tables that verify compact streams.
    pub table_memory: usize,
    /// Routed streams.
    pub udp: Udp,
    /// The Unix socket for `lomos status`.
    pub control_socket: PathBuf,
    /// Where to serve metrics, if at all.
    pub metrics: Option<SocketAddr>,
    /// The journal of state changes, if one is kept.
    pub journal: Option<Journal>,
    /// Where events go beside the log, if anywhere.
    pub syslog: Option<Syslog>,
    /// Scheduling and memory.
    pub realtime: Realtime,
}

impl Config {
    /// The defaults, with no key and no streams.
    pub fn new(ports: Ports) -> Self {
        let path_mtu = ports.mtu.min(1500);
        Self {
            ports,
            key: None,
            key_file: None,
            publish: Vec::new(),
            subscribe: Vec::new(),
            default_mode: Mode::Enforce,
            revoked: BTreeSet::new(),
            trust: Trust::default(),
            max_delay: Duration::from_secs(1),
            shed_after: Queueing::default().shed_after,
            anchor_life: Duration::from_hours(24),
            one_way: false,
            table_memory: SubscriberConfig::default().table_memory,
            udp: Udp { ports: Vec::new(), record_port: 48850, path_mtu, source_address: None },
            control_socket: crate::DEFAULT_CONTROL_SOCKET.into(),
            metrics: None,
            journal: None,
            syslog: None,
            realtime: Realtime::default(),
        }
    }
}

/// The two interfaces of the box.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ports {
    /// The interface toward the relay or merging unit.
    pub device: String,
    /// The interface toward the switch.
    pub network: String,
    /// The MTU of the network.
    pub mtu: u16,
    /// The speed of the network link in bits a second, for the load estimate.
    pub speed: u64,
    /// Whether a lost link on one port takes the other down.
    pub propagate_link_loss: bool,
    /// Whether the ports' MTU, offloads, queue discipline and IP settings must stay as they are.
    pub leave_alone: bool,
    /// Whether `ptp4l` carries PTP frames between the ports, so that the bridge must not.
    pub transparent_clock: bool,
}

impl Ports {
    /// These interfaces with the default settings.
    pub fn new(device: impl Into<String>, network: impl Into<String>) -> Self {
        Self {
            device: device.into(),
            network: network.into(),
            mtu: 1500,
            speed: 100_000_000,
            propagate_link_loss: true,
            leave_alone: false,
            transparent_clock: false,
        }
    }
}

/// What is said about any stream.
#[derive(Clone, Debug, PartialEq)]
pub struct Stream {
    /// Its identity.
    pub id: StreamId,
    /// The further streams that its messages name, such as a second svID.
    pub other_names: Vec<StreamId>,
    /// A name for people and metrics. No two streams in a file share one.
    pub label: Option<String>,
    /// The VLAN for its records, until a frame of the stream shows one.
    pub vlan: Option<u16>,
    /// The priority that goes with `vlan`.
    pub priority: Option<u8>,
    /// Frames a second.
    pub rate: Option<f64>,
    /// The bytes in an unsigned frame.
    pub frame_size: Option<u16>,
    /// Whether it may be silent with no alarm.
    pub is_idle: bool,
}

impl From<StreamId> for Stream {
    fn from(id: StreamId) -> Self {
        Self {
            id,
            other_names: Vec::new(),
            label: None,
            vlan: None,
            priority: None,
            rate: None,
            frame_size: None,
            is_idle: false,
        }
    }
}

/// A stream that the device publishes and the bridge signs.
#[derive(Clone, Debug, PartialEq)]
pub struct Published {
    /// Which stream.
    pub stream: Stream,
    /// Which trees prove its frames.
    pub construction: Construction,
    /// Where its proofs go; always detached for a routed stream.
    pub placement: Placement,
}

impl Published {
    /// How a publisher is to sign it, but for its VLAN.
    pub fn signing(&self) -> Signing {
        let mut signing = Signing::default();
        signing.construction = self.construction;
        signing.placement = self.placement;
        signing
    }
}

impl From<Stream> for Published {
    fn from(stream: Stream) -> Self {
        let routed = stream.id.kind().is_routed();
        let placement = if routed { Placement::Detached } else { Placement::Inline };
        Self { stream, construction: Construction::Auto, placement }
    }
}

/// A stream that the device subscribes to. In a [`Draft`](crate::Draft) its keys are paths.
#[derive(Clone, Debug, PartialEq)]
pub struct Subscribed<K = TrustedKey> {
    /// Which stream.
    pub stream: Stream,
    /// What happens to frames that do not verify.
    pub mode: Mode,
    /// The keys that may speak for it: those that are listed, and then those of `signers`.
    pub keys: Vec<K>,
    /// The names whose certified keys may speak for it.
    pub signers: Vec<String>,
    /// What its publisher signs with, for the estimates. Every construction is accepted.
    pub construction: Construction,
}

/// A publisher's key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TrustedKey {
    /// The file that it came from.
    pub path: PathBuf,
    /// Its id.
    pub id: KeyId,
    /// The key.
    pub key: PublicKey,
    /// The signer whose certificate has it, unless it is listed itself.
    pub signer: Option<String>,
}

/// Settings for routed streams.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Udp {
    /// Ports that carry streams, beyond 102 and 4713.
    pub ports: Vec<u16>,
    /// The port that records are sent to.
    pub record_port: u16,
    /// The largest IP packet that a record may make.
    pub path_mtu: u16,
    /// The source address of challenges.
    pub source_address: Option<IpAddr>,
}

/// The journal of state changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Journal {
    /// The capture file.
    pub path: PathBuf,
    /// The most bytes that it may take.
    pub max_size: u64,
}

/// A syslog server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Syslog {
    /// Its name or IP address.
    pub host: String,
    /// Its port.
    pub port: u16,
    /// Whether it is reached by TCP, and not by UDP.
    pub is_tcp: bool,
    /// The number of the facility, as in RFC 5424.
    pub facility: u8,
}

/// Scheduling and memory for the frame path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Realtime {
    /// The `SCHED_FIFO` priority, from 1 to 99.
    pub priority: Option<u8>,
    /// The CPU to stay on.
    pub cpu: Option<usize>,
    /// Whether to keep all memory resident.
    pub lock_memory: bool,
    /// Whether to watch for frames without ever sleeping.
    pub poll: bool,
}
