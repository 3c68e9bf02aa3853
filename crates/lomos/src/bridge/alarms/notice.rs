//! The alarms that there are, and one as a status gives it.

use serde::{Deserialize, Serialize};

use crate::bridge::log::Severity::{self, Critical, Warning};

/// Every alarm. A critical one means that trips may be lost, or pass unchecked.
pub(in crate::bridge) const ALARMS: [(&str, Severity); 22] = [
    ("silent", Critical),
    ("signer-silent", Critical),
    ("refused", Critical),
    ("misnamed", Critical),
    ("wrong-port", Critical),
    ("no-certificate", Critical),
    ("lossy", Warning),
    ("two-signers", Critical),
    ("anchor-overdue", Warning),
    ("test-mode", Warning),
    ("overflow", Critical),
    ("signing-failed", Critical),
    ("too-old", Critical),
    ("shed", Warning),
    ("kernel-drop", Critical),
    ("not-sent", Critical),
    ("link-down", Critical),
    ("reload-failed", Warning),
    ("journal-lost", Warning),
    ("syslog-down", Warning),
    ("certificate-expiry", Warning),
    ("trust-file", Warning),
];

pub(super) fn severity(alarm: &str) -> Severity {
    ALARMS.iter().find(|(name, _)| *name == alarm).map_or(Critical, |&(_, severity)| severity)
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Notice {
    pub alarm: String,
    pub message: String,
    /// A bridge of release 0.1 gives neither this nor the next.
    #[serde(default)]
    pub severity: String,
    /// When it was raised.
    #[serde(default)]
    pub since: String,
}

#[cfg(test)]
mod tests {
    use lomos_link::Loss;
    use lomos_supervision::Fault;

    use super::*;

    #[test]
    fn the_manual_lists_each_alarm_with_its_severity() {
        let manual = lomos_testkit::manual("operation.md");
        for (name, severity) in ALARMS {
            assert!(manual.contains(&format!("| `{name}` | {} |", severity.name())), "{name}");
        }
        for name in Fault::NAMES.into_iter().chain(Loss::ALL.map(Loss::name)) {
            assert!(ALARMS.iter().any(|alarm| alarm.0 == name), "{name}");
        }
    }
}
