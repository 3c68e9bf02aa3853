//! What supervision finds.

use lomos_stream::{Gap, Reason};

/// An alarm of one stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// One of [`NAMES`](Self::NAMES).
    pub name: &'static str,
    /// Its cause, as far as the box can know it.
    pub message: String,
}

impl Fault {
    /// No frame comes, and the signer is not known to be at fault.
    pub const SILENT: &str = "silent";
    /// Neither frames nor the signer's setups come.
    pub const SIGNER_SILENT: &str = "signer-silent";
    /// Frames come, and none is sent on.
    pub const REFUSED: &str = "refused";
    /// No frame has ever come, but a stream with nearly its identity does.
    pub const MISNAMED: &str = "misnamed";
    /// Frames come from the wrong side.
    pub const WRONG_PORT: &str = "wrong-port";
    /// Frames keep going missing.
    pub const LOSSY: &str = "lossy";
    /// The stable names of all these.
    pub const NAMES: [&str; 6] = [
        Self::SILENT,
        Self::SIGNER_SILENT,
        Self::REFUSED,
        Self::MISNAMED,
        Self::WRONG_PORT,
        Self::LOSSY,
    ];
}

/// Something about a stream that is worth an event, and is no alarm.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remark {
    /// Frames failed their checks while the genuine stream went on.
    Forgeries {
        /// How many since the last such remark.
        count: u64,
        /// Why the last was refused.
        reason: Reason,
    },
    /// Frames went missing.
    Missed {
        /// How many since the last such remark.
        count: u64,
        /// Where the last of them were.
        gap: Gap,
    },
}

/// "0.2 s", "14 min", "3.1 h".
pub fn span(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}
