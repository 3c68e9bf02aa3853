//! Faults and remarks about a file that could be read.

use std::fmt;

use foldhash::HashMap;
use serde::{Serialize, Serializer};

use crate::Name;

/// One fault or remark.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// What sort of thing was found.
    pub kind: FindingKind,
    /// How much it matters.
    pub severity: Severity,
    /// Where it is.
    pub line: u32,
    /// The IEDs involved; the one at `line` comes first.
    pub ieds: Vec<Name>,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub remedy: String,
}

/// What sort of thing was found. The first four are the paper's anomalies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FindingKind {
    /// A device publishes data that it does not have.
    Ownership,
    /// A publication has no subscriber.
    Redundancy,
    /// A subscription names a device or control block that does not exist.
    Source,
    /// A subscription asks for data that is not published.
    Dissatisfaction,
    /// A control block has no address, or only part of one.
    MissingAddress,
    /// An address cannot be understood.
    InvalidAddress,
    /// An address belongs to no control block.
    OrphanAddress,
    /// Two control blocks cannot be told apart on the wire.
    DuplicateStream,
    /// Control blocks share a destination and an APPID.
    SharedAddress,
    /// The file does not give a usable name for a stream.
    StreamName,
    /// Two devices, access points or control blocks have one name.
    DuplicateName,
    /// A control block names a subscriber that does not exist.
    AbsentSubscriber,
    /// A subscriber is not on the publisher's subnetwork.
    Unreachable,
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ownership => "ownership",
            Self::Redundancy => "redundancy",
            Self::Source => "source",
            Self::Dissatisfaction => "dissatisfaction",
            Self::MissingAddress => "missing-address",
            Self::InvalidAddress => "invalid-address",
            Self::OrphanAddress => "orphan-address",
            Self::DuplicateStream => "duplicate-stream",
            Self::SharedAddress => "shared-address",
            Self::StreamName => "stream-name",
            Self::DuplicateName => "duplicate-name",
            Self::AbsentSubscriber => "absent-subscriber",
            Self::Unreachable => "unreachable",
        })
    }
}

impl Serialize for FindingKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// How much a finding matters, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The system cannot work as described.
    Error,
    /// Probably a mistake.
    Warning,
    /// Legal, and worth knowing.
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        })
    }
}

/// The findings of a file. All are counted; a file that is wrong throughout has only some listed.
#[derive(Debug, Default)]
pub struct Findings {
    listed: Vec<Finding>,
    counts: HashMap<(FindingKind, Severity), usize>,
}

impl Findings {
    /// How many findings of one kind and severity are listed.
    pub const MAX_LISTED: usize = 5000;

    /// The findings, the gravest first and then by line.
    pub fn listed(&self) -> &[Finding] {
        &self.listed
    }

    /// How many have this severity, listed or not.
    pub fn count(&self, severity: Severity) -> usize {
        self.counts.iter().filter(|((_, of), _)| *of == severity).map(|(_, count)| count).sum()
    }

    /// How many are not listed.
    pub fn omitted(&self) -> usize {
        self.counts.values().sum::<usize>() - self.listed.len()
    }

    pub(crate) fn add(
        &mut self,
        (kind, severity): (FindingKind, Severity),
        line: u32,
        ieds: &[&Name],
        message: String,
        remedy: impl Into<String>,
    ) {
        let count = self.counts.entry((kind, severity)).or_default();
        *count += 1;
        if *count <= Self::MAX_LISTED {
            let mut ieds: Vec<Name> = ieds.iter().map(|&name| name.clone()).collect();
            ieds.dedup();
            self.listed.push(Finding {
                kind,
                severity,
                line,
                ieds,
                message,
                remedy: remedy.into(),
            });
        }
    }

    pub(crate) fn sort(&mut self) {
        self.listed.sort_by_key(|finding| (finding.severity, finding.line));
    }
}
