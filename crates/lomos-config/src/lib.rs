//! The configuration file of a bridge.
//!
//! [`Config::load`] reads it into plain structs with its keys loaded, or fails with every error in
//! the file, each at its line. [`check`] gives the findings either way. A [`Draft`] writes a file.
//! `docs/configuration.md` describes the settings. [`site`] reads the file that a station's
//! configurations are derived from, and [`gdoi`] those of a key server and its members.
#![forbid(unsafe_code)]

mod advice;
pub mod changes;
mod draft;
mod estimate;
pub mod facts;
mod finding;
pub mod gdoi;
mod identity;
mod keys;
pub mod limits;
mod load;
mod model;
mod raw;
mod reporting;
mod settings;
pub mod site;
mod streams;
mod subscriber;
mod table;
mod text;
pub mod trust;
pub mod units;

pub use draft::{Draft, quoted, quoted_list};
pub use estimate::Estimate;
pub use finding::{Finding, Severity};
pub use keys::OwnKey;
pub use load::{Checked, Error, Planned, check, check_planned};
pub use lomos_stream::{Construction, Mode, Placement};
pub use model::{
    Config, Journal, Ports, Published, Realtime, Stream, Subscribed, Syslog, TrustedKey, Udp,
};
pub use raw::{Setting, Settings};
pub use settings::shed_after;

/// The version of the format.
pub const VERSION: u64 = 1;
/// Where the bridge listens for `lomos status` unless told otherwise.
pub const DEFAULT_CONTROL_SOCKET: &str = "/run/lomos/control.sock";
/// The most `other-names` of one stream.
pub const MAX_OTHER_NAMES: usize = 64;
/// The largest file, in bytes.
pub const MAX_FILE: u64 = 8 << 20;
