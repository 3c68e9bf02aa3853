//! What the passes over a file share. Each pass adds its own methods in its own module.

use foldhash::HashMap;

use crate::read::{Block, File};
use crate::{FileType, FindingKind, Findings, Group, Protocol, Severity};

/// The state that the passes share. A group and its block have the same index.
pub(super) struct Analysis<'f> {
    pub file: &'f File,
    pub file_type: FileType,
    /// The index of each device, by name.
    pub devices: HashMap<&'f str, usize>,
    pub blocks: Vec<&'f Block>,
    /// The index of each block, by IED, logical device, name and protocol.
    pub by_name: HashMap<(&'f str, &'f str, &'f str, Protocol), usize>,
    pub groups: Vec<Group>,
    pub findings: Findings,
}

impl Analysis<'_> {
    /// A finding about something absent, which is only a note in a file that is partial by design.
    pub fn absence(&self, kind: FindingKind, in_whole_system: Severity) -> (FindingKind, Severity) {
        (kind, if self.file_type.is_partial() { Severity::Note } else { in_whole_system })
    }

    /// The remedy for an [`absence`](Self::absence).
    pub fn remedy(&self, in_whole_system: String) -> String {
        match self.file_type {
            FileType::Scd => in_whole_system,
            partial => format!("nothing if this {partial} file leaves it out; check the whole SCD"),
        }
    }
}
