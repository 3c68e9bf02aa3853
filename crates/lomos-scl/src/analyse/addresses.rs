//! Joins the Communication section to the control blocks, and checks that streams can be told apart.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use lomos_goose::{Destination, StreamId};

use super::analysis::Analysis;
use crate::address::Fault;
use crate::{Address, FileType, FindingKind, Group, Protocol, Severity};

/// What the Communication section has for a block.
#[derive(Clone, Copy)]
pub(super) enum Addressed {
    No,
    /// An address at this line, without this part.
    Partly(u32, &'static str),
    /// An address that is whole, or has been reported as invalid.
    Yes,
}

impl Analysis<'_> {
    pub(super) fn attach_addresses(&mut self) -> Vec<Addressed> {
        let mut addressed = vec![Addressed::No; self.groups.len()];
        let mut other_blocks = HashSet::default();
        let mut points = HashSet::default();
        for device in &self.file.devices {
            let ied = &device.ied.name;
            let others = device.other_blocks.iter();
            other_blocks
                .extend(others.map(|other| (ied, &other.place.logical_device, &other.name)));
            points.extend(device.ied.access_points.iter().map(|point| (ied, &point.name)));
        }
        for connection in &self.file.connections {
            let ied = &connection.ied;
            let point = &connection.access_point;
            for entry in &connection.block_addresses {
                let device = &entry.logical_device;
                let name = &entry.block;
                let line = entry.line;
                let Some(&index) = self.by_name.get(&(ied, device, name, entry.protocol)) else {
                    if !other_blocks.contains(&(ied, device, name)) {
                        let kind = if entry.protocol == Protocol::Goose { "GOOSE" } else { "SV" };
                        self.findings.add(
                            self.absence(FindingKind::OrphanAddress, Severity::Warning),
                            line,
                            &[ied],
                            format!("this address is for {ied}/{device}/{name}, but there is no such {kind} control block"),
                            self.remedy("correct ldInst and cbName, or remove the address".into()),
                        );
                    }
                    continue;
                };
                let block = self.blocks[index];
                let group = &mut self.groups[index];
                let is_known = points.contains(&(ied, point));
                let sender = if is_known { point } else { &block.place.access_point };
                if !is_known {
                    self.findings.add(
                        (FindingKind::InvalidAddress, Severity::Warning),
                        line,
                        &[ied],
                        format!("the address of {group} is under the access point {point}, which {ied} does not have"),
                        format!("correct apName; {sender} is assumed"),
                    );
                }
                addressed[index] = Addressed::Yes;
                match entry.parameters.address(block.routed, line, sender, &connection.subnetwork) {
                    Ok(address) => group.addresses.push(address),
                    Err(Fault::Missing(part)) => addressed[index] = Addressed::Partly(line, part),
                    Err(Fault::Invalid { kind, value, expected }) => self.findings.add(
                        // A template's addresses are placeholders.
                        (FindingKind::InvalidAddress, unless_template(self.file_type)),
                        line,
                        &[ied],
                        format!("the {kind} of {group} is \"{value}\""),
                        format!("write {expected}"),
                    ),
                }
            }
        }
        addressed
    }

    pub(super) fn check_missing_addresses(&mut self, addressed: &[Addressed]) {
        for (group, addressed) in self.groups.iter().zip(addressed) {
            let element = if group.protocol == Protocol::Goose { "GSE" } else { "SMV" };
            let (line, message, remedy) = match *addressed {
                Addressed::Yes => continue,
                _ if group.is_spare() && group.subscribers.is_empty() => continue,
                Addressed::Partly(line, part) => (
                    line,
                    format!("the address of {group} has no {part}"),
                    format!("add <P type=\"{part}\"> to it"),
                ),
                Addressed::No => (
                    group.line,
                    format!("{group} has no address"),
                    format!(
                        "add <{element} ldInst=\"{}\" cbName=\"{}\"> to the ConnectedAP of {}",
                        group.logical_device, group.control_block, group.publisher
                    ),
                ),
            };
            let severity =
                if group.subscribers.is_empty() { Severity::Warning } else { Severity::Error };
            let class = self.absence(FindingKind::MissingAddress, severity);
            let remedy = self.remedy(remedy);
            self.findings.add(class, line, &[&group.publisher], message, remedy);
        }
    }

    pub(super) fn check_identities(&mut self) {
        let mut anywhere: HashMap<StreamId, (&Group, &Address)> = HashMap::default();
        let mut on_subnetwork = HashMap::default();
        let mut sharing: BTreeMap<_, Vec<(&Group, &Address)>> = BTreeMap::new();
        for group in self.groups.iter().filter(|group| !group.is_spare()) {
            let mut is_named = true;
            for address in &group.addresses {
                let is_routed = matches!(address.destination, Destination::Ip(_));
                let reach = (!is_routed).then_some(&address.subnetwork);
                let place = (reach, group.stream_kind(address), address.destination, address.appid);
                let sharers = sharing.entry(place).or_default();
                if sharers.last().is_none_or(|(last, _)| !std::ptr::eq(*last, group)) {
                    sharers.push((group, address));
                }
                let Some(stream) = group.stream(address) else {
                    is_named = false;
                    continue;
                };
                let near = *on_subnetwork.entry((reach, stream)).or_insert((group, address));
                let far = *anywhere.entry(stream).or_insert((group, address));
                let (severity, (other, at)) = match (near, far) {
                    (near, _) if !std::ptr::eq(near.0, group) => (Severity::Error, near),
                    (_, far) if !std::ptr::eq(far.0, group) => (Severity::Warning, far),
                    _ => continue,
                };
                self.findings.add(
                    (FindingKind::DuplicateStream, severity.max(unless_template(self.file_type))),
                    address.line,
                    &[&group.publisher, &other.publisher],
                    format!(
                        "{group} sends {stream}, and so does {other} (line {}, subnetwork {})",
                        at.line, at.subnetwork
                    ),
                    "give one of them another APPID, destination or name",
                );
            }
            if !is_named {
                let (message, remedy) = match group.stream_name() {
                    None => (
                        format!("{group} has no smvID"),
                        "set smvID to the svID that the device sends",
                    ),
                    Some(_) => (
                        format!(
                            "the stream name of {group} is longer than {} bytes",
                            StreamId::MAX_NAME
                        ),
                        "shorten it",
                    ),
                };
                let class = (FindingKind::StreamName, Severity::Warning);
                self.findings.add(class, group.line, &[&group.publisher], message, remedy);
            }
        }
        for ((_, _, destination, appid), sharers) in sharing {
            if let [(first, _), (second, address), rest @ ..] = &sharers[..] {
                let more = match rest.len() {
                    0 => String::new(),
                    count => format!(" and {count} more"),
                };
                self.findings.add(
                    (FindingKind::SharedAddress, Severity::Note),
                    address.line,
                    &[&second.publisher, &first.publisher],
                    format!("{second} shares {destination} and APPID {appid:04X} with {first}{more}"),
                    "give each its own if a switch or subscriber filters on them; LoMoS also goes by name",
                );
            }
        }
    }
}

fn unless_template(file_type: FileType) -> Severity {
    if file_type == FileType::Icd { Severity::Warning } else { Severity::Error }
}
