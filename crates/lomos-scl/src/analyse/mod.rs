//! Follows the references of a file, giving groups and findings.
//!
//! Every look-up goes through a hash table, so the work grows with the file and no faster.

mod addresses;
mod carried;
mod publications;
mod reception;
mod subscriptions;

use foldhash::HashMap;

use crate::read::{Block, Device, File};
use crate::{FileType, FindingKind, Findings, Group, Name, Protocol, Severity, Substation};

/// The state that the passes share. A group and its block have the same index.
struct Analysis<'f> {
    file: &'f File,
    file_type: FileType,
    /// The index of each device, by name.
    devices: HashMap<&'f str, usize>,
    blocks: Vec<&'f Block>,
    /// The index of each block, by IED, logical device, name and protocol.
    by_name: HashMap<(&'f str, &'f str, &'f str, Protocol), usize>,
    groups: Vec<Group>,
    findings: Findings,
}

pub(crate) fn substation(mut file: File, file_type: Option<FileType>) -> Substation {
    let file_type = file_type.unwrap_or_else(|| guess_type(&file.devices));
    connect(&mut file);
    let mut analysis = Analysis {
        file: &file,
        file_type,
        devices: HashMap::default(),
        blocks: Vec::new(),
        by_name: HashMap::default(),
        groups: Vec::new(),
        findings: Findings::default(),
    };
    let publications = analysis.find_publications();
    let addressed = analysis.attach_addresses();
    let subscriptions = analysis.find_subscriptions(&publications);
    analysis.attach_subscribers(subscriptions);
    analysis.check_redundancy();
    analysis.check_missing_addresses(&addressed);
    analysis.check_identities();
    let Analysis { groups, mut findings, .. } = analysis;
    findings.sort();
    let ieds = file.devices.into_iter().map(|device| device.ied).collect();
    Substation { file_type, edition: file.edition, ieds, groups, findings }
}

/// A file that describes the data of only one device is not a whole system.
fn guess_type(devices: &[Device]) -> FileType {
    let mut servers = devices.iter().filter(|device| !device.logical_devices.is_empty());
    match (servers.next(), servers.next()) {
        (Some(only), None) if &*only.ied.name == "TEMPLATE" => FileType::Icd,
        (Some(_), None) => FileType::Cid,
        _ => FileType::Scd,
    }
}

/// Tells each access point what the Communication section says about it.
fn connect(file: &mut File) {
    let connections: HashMap<(Name, Name), _> = (file.connections.iter().rev())
        .map(|connection| ((connection.ied.clone(), connection.access_point.clone()), connection))
        .collect();
    for Device { ied, .. } in &mut file.devices {
        for point in &mut ied.access_points {
            if let Some(connection) = connections.get(&(ied.name.clone(), point.name.clone())) {
                point.subnetwork = Some(connection.subnetwork.clone());
                point.link_mbit = connection.link_mbit;
            }
        }
    }
}

impl Analysis<'_> {
    /// A finding about something absent, which is only a note in a file that is partial by design.
    fn absence(&self, kind: FindingKind, in_whole_system: Severity) -> (FindingKind, Severity) {
        (kind, if self.file_type.is_partial() { Severity::Note } else { in_whole_system })
    }

    /// The remedy for an [`absence`](Self::absence).
    fn remedy(&self, in_whole_system: String) -> String {
        match self.file_type {
            FileType::Scd => in_whole_system,
            partial => format!("nothing if this {partial} file leaves it out; check the whole SCD"),
        }
    }
}
