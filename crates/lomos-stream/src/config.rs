//! What a publisher signs and what a subscriber accepts.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::net::IpAddr;
use core::time::Duration;

use lomos_goose::{Kind, Ports, StreamId};

use crate::limits::{self, MAX_DELAY, MAX_STREAMS, MTU};
use crate::queueing::LONGEST_WAIT;
use crate::{Construction, Queueing, SigningKey, VerifyingKey};

/// Why a publisher or subscriber could not be started or reconfigured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The random number generator failed.
    #[error("no entropy is available")]
    Entropy,
    /// An MTU is outside [`limits::MTU`].
    #[error("the MTU must be {} to {}", MTU.start(), MTU.end())]
    Mtu,
    /// `max_delay` is outside [`limits::MAX_DELAY`], or `anchor_life` is under four times that.
    #[error(
        "max-delay must be {} ms to {} s, and anchor-life at least four times as long",
        MAX_DELAY.start().as_millis(),
        MAX_DELAY.end().as_secs()
    )]
    Delay,
    /// More than [`limits::MAX_STREAMS`] are listed.
    #[error("more than {MAX_STREAMS} streams are listed")]
    TooManyStreams,
    /// New settings ask for more than the budget that it was started with.
    #[error("the settings do not fit the budget")]
    OverBudget,
}

/// The network side of the box.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Network {
    /// The port's MTU: 1500 by default, 576 at least.
    pub mtu: usize,
    /// The MTU for records of routed streams, if lower than the port's.
    pub path_mtu: Option<usize>,
    /// The UDP ports of routed streams and of their records.
    pub ports: Ports,
    /// The source of challenges, and of records sent before their stream's first frame.
    pub mac: [u8; 6],
    /// Source addresses for challenges to routed multicast streams, one for each IP version.
    pub addresses: Vec<IpAddr>,
}

impl Default for Network {
    fn default() -> Self {
        Self {
            mtu: 1500,
            path_mtu: None,
            ports: Ports::default(),
            mac: [2, 0, 0, 0, 0, 0],
            addresses: Vec::new(),
        }
    }
}

impl Network {
    pub(crate) fn mtu_for(&self, stream: &StreamId) -> usize {
        self.path_mtu
            .filter(|_| stream.kind().is_routed())
            .map_or(self.mtu, |path| path.min(self.mtu))
    }

    fn check(&self, streams: usize) -> Result<(), Error> {
        if ![self.mtu].iter().chain(&self.path_mtu).all(|mtu| MTU.contains(mtu)) {
            return Err(Error::Mtu);
        }
        if streams > MAX_STREAMS { Err(Error::TooManyStreams) } else { Ok(()) }
    }
}

/// Where proofs travel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// In the frame, wherever they fit.
    #[default]
    Inline,
    /// In a record ahead of the unchanged frame. Routed streams always do this.
    Detached,
}

/// How one stream is signed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signing {
    /// Which tree proves its frames.
    pub construction: Construction,
    /// Where its proofs travel.
    pub placement: Placement,
    /// The 802.1Q tag (priority and VLAN id) of its records until its first frame shows it.
    pub vlan: Option<u16>,
}

impl Signing {
    /// Whether retransmissions of such a stream are proved as short messages. These cannot be
    /// detached, and only GOOSE on Ethernet has both retransmissions and room for an extension.
    pub(crate) fn has_short_messages(self, kind: Kind) -> bool {
        kind == Kind::Goose
            && self.placement == Placement::Inline
            && self.construction.has_short_messages()
    }
}

/// A publisher's settings.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PublisherConfig {
    /// The key that signs setups and answers.
    pub key: SigningKey,
    /// The network side.
    pub network: Network,
    /// The streams to sign. Their trees are built before their first frame.
    pub streams: BTreeMap<StreamId, Signing>,
    /// How to sign every other stream. With `None`, the default, they pass unsigned.
    pub unlisted: Option<Signing>,
    /// Whether to keep a reserve of trees for bursts (the default), or one spare a stream, which is
    /// enough where jobs run on the spot.
    pub reserve: bool,
    /// Whether to report each trip as [`Output::Signed`](crate::Output::Signed).
    pub keep_evidence: bool,
    /// For a caller with queues of its own. With `None`, the default, nothing is shed.
    pub queueing: Option<Queueing>,
}

impl PublisherConfig {
    /// Settings that sign nothing yet.
    pub fn new(key: SigningKey) -> Self {
        Self {
            key,
            network: Network::default(),
            streams: BTreeMap::new(),
            unlisted: None,
            reserve: true,
            keep_evidence: false,
            queueing: None,
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        self.network.check(self.streams.len())
    }

    pub(crate) fn wait_limits(&self) -> Queueing {
        let limits = self.queueing.unwrap_or(Queueing::without_shedding(LONGEST_WAIT));
        Queueing { max_wait: limits.max_wait.min(LONGEST_WAIT), ..limits }
    }
}

/// What happens to a stream's frames that do not verify. Later variants are stricter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Mode {
    /// Every frame is delivered unchecked, without its proof.
    Pass,
    /// Every frame is delivered at once, and those that would be refused are counted.
    Monitor,
    /// Only verified frames are delivered.
    #[default]
    Enforce,
}

/// Who may speak for one stream. By default nobody may, and that is enforced.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Trust {
    /// What happens to frames that do not verify.
    pub mode: Mode,
    /// The keys that may sign the stream.
    pub keys: Vec<VerifyingKey>,
    /// The 802.1Q tag (priority and VLAN id) of challenges until the stream's traffic shows it.
    pub vlan: Option<u16>,
    /// Whether this is only a further name in the messages of another stream, as a second svID is.
    /// Its keys may then use the name, and are not challenged for it ahead of its first record.
    pub is_other_name: bool,
}

/// How a subscriber tells a frame's age.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Freshness {
    /// By challenging the signer. Nothing recorded earlier can be replayed.
    #[default]
    Challenge,
    /// From the first verified frame of each run, for captures and one-way links. A recording of
    /// a whole run is accepted once by a subscriber that has not seen it. Time may step back.
    OneWay,
    /// Not at all, nor order: only who signed what. Never use this in front of a device.
    Forensic,
}

/// A subscriber's settings. The default refuses all protection traffic.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SubscriberConfig {
    /// The network side.
    pub network: Network,
    /// Who may speak for each listed stream.
    pub streams: BTreeMap<StreamId, Trust>,
    /// Who may speak for every other stream.
    pub unlisted: Trust,
    /// How a frame's age is told.
    pub freshness: Freshness,
    /// The greatest age of a delivered frame, and the longest that one is held: 1 s by default.
    pub max_delay: Duration,
    /// How long an anchor serves if its signer stops answering: 24 h by default.
    pub anchor_life: Duration,
    /// Whether to keep what [`Verified::evidence`](crate::Verified::evidence) needs.
    pub keep_evidence: bool,
    /// The most bytes of the tables that make [`Construction::Compact`] quick to verify: 100 MB by
    /// default. Trips, samples and synchrophasors have a third each. A setup that finds no room is
    /// verified with no table, several times more slowly.
    pub table_memory: usize,
    /// For a caller with queues of its own. With `None`, the default, nothing is shed.
    pub queueing: Option<Queueing>,
}

impl Default for SubscriberConfig {
    fn default() -> Self {
        Self {
            network: Network::default(),
            streams: BTreeMap::new(),
            unlisted: Trust::default(),
            freshness: Freshness::default(),
            max_delay: Duration::from_secs(1),
            anchor_life: Duration::from_secs(24 * 3600),
            keep_evidence: false,
            table_memory: 100_000_000,
            queueing: None,
        }
    }
}

impl SubscriberConfig {
    pub(crate) fn check(&self) -> Result<(), Error> {
        if !limits::is_valid_max_delay(self.max_delay) || self.anchor_life < 4 * self.max_delay {
            return Err(Error::Delay);
        }
        self.network.check(self.streams.len())
    }

    pub(crate) fn wait_limits(&self) -> Queueing {
        self.queueing.unwrap_or(Queueing::without_shedding(self.max_delay))
    }
}

macro_rules! words {
    ($($name:ident: $($variant:ident $word:literal),*;)*) => {$(
        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The word in configurations and reports.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.pad(self.name())
            }
        }
    )*};
}

words! {
    Placement: Inline "inline", Detached "detached";
    Mode: Pass "pass", Monitor "monitor", Enforce "enforce";
}
