//! The state of a bridge, as `lomos status`, the metrics and the closing report give it.
//!
//! A field with a default is one that a bridge of release 0.1 does not give.

mod gather;
mod hints;
mod text;
mod unlisted;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::alarms::Notice;
use super::journal::JournalCounts;
use crate::signer::Signer;

#[derive(Serialize, Deserialize)]
pub struct Status {
    pub version: String,
    pub uptime_seconds: f64,
    pub key_id: Option<String>,
    pub ports: Vec<Port>,
    /// Messages from the device.
    pub signed: Counts,
    /// Messages from the network.
    pub verified: Counts,
    pub published: Vec<Stream>,
    pub subscribed: Vec<Stream>,
    pub journal: Option<JournalCounts>,
    /// Those of the bridge as a whole.
    pub alarms: Vec<Notice>,
    /// The settings whose change waits for a restart.
    #[serde(default)]
    pub restart_pending: Vec<String>,
    #[serde(default)]
    pub events_lost: u64,
    #[serde(default)]
    pub table_bytes: usize,
    #[serde(default)]
    pub unlisted: Vec<Unlisted>,
    #[serde(default)]
    pub would_block: Vec<WouldBlock>,
}

#[derive(Serialize, Deserialize)]
pub struct Port {
    pub role: String,
    pub name: String,
    pub link: bool,
    pub kernel_drops: u64,
    pub send_drops: u64,
    /// Frames lost in the box, by cause and then by class.
    #[serde(default)]
    pub lost: BTreeMap<String, BTreeMap<String, u64>>,
}

#[derive(Serialize, Deserialize)]
pub struct Counts {
    pub proved: u64,
    pub tri_leaf: u64,
    pub winternitz: u64,
    #[serde(default)]
    pub fast: u64,
    #[serde(default)]
    pub compact: u64,
    pub passed: u64,
    pub monitored: u64,
    pub refused: BTreeMap<String, u64>,
    pub setups: u64,
    pub bad_records: u64,
    #[serde(default)]
    pub missed: u64,
    /// The time that all proved messages together have waited in the box.
    #[serde(default)]
    pub delay_seconds: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Stream {
    pub stream: String,
    #[serde(default)]
    pub other_names: Vec<String>,
    pub label: Option<String>,
    /// Whether the configuration has it.
    pub listed: bool,
    /// `sign`, or a subscribed stream's mode.
    pub mode: String,
    pub key_id: Option<String>,
    /// The holder of that key, if it has a certificate.
    #[serde(default)]
    pub signer: Option<Signer>,
    pub counts: Counts,
    pub last_message: Option<Moment>,
    pub last_st_num: Option<u64>,
    pub last_refusal: Option<Refusal>,
    #[serde(default)]
    pub last_gap: Option<Gap>,
    #[serde(default)]
    pub untrusted_key: Option<UntrustedKey>,
    /// Whether it may be silent with no alarm.
    #[serde(default)]
    pub idle: bool,
    pub spares: usize,
    /// Frames that are held, or that wait for a tree.
    pub waiting: usize,
    pub anchor_age_seconds: Option<f64>,
    pub test_mode_seconds_left: Option<f64>,
    pub alarms: Vec<Notice>,
    pub hint: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Moment {
    pub age_seconds: f64,
    /// By the box's wall clock as it is now.
    pub time: String,
}

#[derive(Serialize, Deserialize)]
pub struct Refusal {
    pub reason: String,
    pub message: String,
    #[serde(flatten)]
    pub at: Moment,
}

/// Where frames are missing: before the message with these counters.
#[derive(Serialize, Deserialize)]
pub struct Gap {
    pub missed: u64,
    pub st_num: Option<u64>,
    pub sq_num: Option<u64>,
    pub smp_cnt: Option<u16>,
    #[serde(flatten)]
    pub at: Moment,
}

/// The last key that was named for a stream and may not sign it.
#[derive(Serialize, Deserialize)]
pub struct UntrustedKey {
    pub key_id: String,
    pub revoked: bool,
    #[serde(default)]
    pub signer: Option<Signer>,
    #[serde(flatten)]
    pub at: Moment,
}

/// A stream that has come by a port for which it is not listed.
#[derive(Serialize, Deserialize)]
pub struct Unlisted {
    pub stream: String,
    pub port: String,
    pub source: String,
    pub count: u64,
    pub last: Moment,
    /// Whether it is listed for the other port.
    pub wrong_port: bool,
    /// A listed stream that it nearly matches, and how it differs.
    pub resembles: Option<String>,
    pub differs_in: Option<String>,
}

/// A stream whose frames reach the device only because it is not enforced.
#[derive(Serialize, Deserialize)]
pub struct WouldBlock {
    pub stream: String,
    pub label: Option<String>,
    pub count: u64,
    /// Why the last would have been refused.
    pub reason: String,
    pub last: Moment,
    /// Whether a frame of it has been verified since.
    pub verified_since: bool,
}

impl Status {
    /// The alarms of the bridge and of every stream.
    pub fn all_alarms(&self) -> impl Iterator<Item = &Notice> {
        let streams = self.published.iter().chain(&self.subscribed);
        self.alarms.iter().chain(streams.flat_map(|stream| &stream.alarms))
    }

    pub fn alarm_count(&self) -> usize {
        self.all_alarms().count()
    }
}
