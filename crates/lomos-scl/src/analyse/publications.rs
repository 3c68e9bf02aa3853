//! The publication relation, and the ownership and redundancy anomalies.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};

use super::analysis::Analysis;
use crate::read::{Block, DataRef, DataSet, Device};
use crate::{FileType, FindingKind, Group, Name, Protocol, Severity};

/// One data set that a device sends.
pub(super) struct Publication<'f> {
    pub data_set: &'f DataSet,
    /// The groups that carry it; none if only reports do.
    pub groups: Vec<usize>,
}

impl<'f> Analysis<'f> {
    /// Makes a group of each control block, and returns each device's publications.
    pub(super) fn find_publications(&mut self) -> Vec<Vec<Publication<'f>>> {
        let devices = self.file.devices.iter().enumerate();
        devices.map(|(index, device)| self.add_device(index, device)).collect()
    }

    fn add_device(&mut self, index: usize, device: &'f Device) -> Vec<Publication<'f>> {
        let ied = &device.ied.name;
        if *self.devices.entry(ied).or_insert(index) != index {
            self.duplicate_name(device.ied.line, ied, format!("IED {ied}"));
            return Vec::new();
        }
        let mut seen = HashSet::default();
        for point in device.ied.access_points.iter().filter(|point| !seen.insert(&point.name)) {
            self.duplicate_name(point.line, ied, format!("access point {ied}/{}", point.name));
        }

        let by_name: HashMap<_, _> = (device.data_sets.iter().enumerate().rev())
            .map(|(at, set)| ((&set.logical_device, &set.node, &set.name), at))
            .collect();
        let set_of = |block: &Block| {
            by_name.get(&(&block.place.logical_device, &block.place.node, &block.data_set)).copied()
        };
        let mut carriers: Vec<Option<Vec<usize>>> = vec![None; device.data_sets.len()];
        for at in device.other_blocks.iter().filter_map(set_of) {
            carriers[at].get_or_insert_default();
        }
        for block in &device.blocks {
            let set = set_of(block);
            let group = self.add_group(ied, block, set.map(|at| &device.data_sets[at]));
            if let (Some(at), Some(group)) = (set, group) {
                carriers[at].get_or_insert_default().push(group);
            }
        }
        let publications: Vec<_> = (device.data_sets.iter().zip(carriers))
            .filter_map(|(data_set, groups)| Some(Publication { data_set, groups: groups? }))
            .collect();
        publications.iter().for_each(|publication| self.check_ownership(device, publication));
        publications
    }

    fn add_group(
        &mut self,
        ied: &'f Name,
        block: &'f Block,
        set: Option<&DataSet>,
    ) -> Option<usize> {
        let index = self.groups.len();
        let place = &block.place;
        let class = if block.protocol == Protocol::Goose { "GO" } else { "MS" };
        let group = Group {
            publisher: ied.clone(),
            logical_device: place.logical_device.clone(),
            control_block: block.name.clone(),
            line: block.line,
            protocol: block.protocol,
            reference: format!("{}/{}${class}${}", place.wire_name, place.node, block.name),
            id: block.id.clone(),
            data_set: block.data_set.clone(),
            members: set.map_or(0, |set| set.members.len()),
            whole_objects: set.map_or(0, |set| set.whole_objects),
            conf_rev: block.conf_rev.clone(),
            sampling: block.sampling,
            addresses: Vec::new(),
            subscribers: Vec::new(),
        };
        match self.by_name.entry((ied, &place.logical_device, &block.name, block.protocol)) {
            Entry::Vacant(entry) => entry.insert(index),
            Entry::Occupied(_) => {
                self.duplicate_name(block.line, ied, format!("control block {group}"));
                return None;
            }
        };
        if set.is_none() && !group.is_spare() {
            self.findings.add(
                self.ownership(),
                block.line,
                &[ied],
                format!("{group} publishes the data set {}, which does not exist", block.data_set),
                format!(
                    "define the data set in {}/{}, or correct datSet",
                    place.logical_device, place.node
                ),
            );
        }
        self.blocks.push(block);
        self.groups.push(group);
        Some(index)
    }

    fn duplicate_name(&mut self, line: u32, ied: &Name, what: String) {
        self.findings.add(
            (FindingKind::DuplicateName, Severity::Error),
            line,
            &[ied],
            format!("{what} is defined again; only the first definition counts"),
            "rename or remove one of them",
        );
    }

    /// An SED holds only an excerpt of each device, so what it lacks may exist.
    fn ownership(&self) -> (FindingKind, Severity) {
        let is_excerpt = self.file_type == FileType::Sed;
        (FindingKind::Ownership, if is_excerpt { Severity::Warning } else { Severity::Error })
    }

    fn check_ownership(&mut self, device: &Device, publication: &Publication<'_>) {
        let Some(&first) = publication.groups.first() else { return };
        let ied = &device.ied.name;
        let set = &publication.data_set.name;
        for (data, line) in &publication.data_set.members {
            if let Some(lack) = self.lack(device, data) {
                self.findings.add(
                    self.ownership(),
                    *line,
                    &[ied],
                    format!("{} publishes {data}, but {ied} has no {lack}", self.groups[first]),
                    format!("correct this FCDA, or remove it from the data set {set}"),
                );
            }
        }
    }

    /// What `device` would need in order to own `data`.
    pub(super) fn lack(&self, device: &Device, data: &DataRef) -> Option<String> {
        let DataRef { logical_device, node, path } = data;
        match device.nodes.get(&(logical_device.clone(), node.clone())) {
            Some(node_type) => (self.file.templates.missing_step(node_type, path))
                .map(|step| format!("{step} there (node type {node_type})")),
            None if !device.logical_devices.contains(logical_device) => {
                Some(format!("logical device {logical_device}"))
            }
            None if node.is_empty() => None,
            None => Some(format!("logical node {node} in {logical_device}")),
        }
    }

    pub(super) fn check_redundancy(&mut self) {
        // The subscribers of a partial file are elsewhere by design.
        if self.file_type.is_partial() {
            return;
        }
        for group in self.groups.iter().filter(|g| g.subscribers.is_empty() && !g.is_spare()) {
            self.findings.add(
                (FindingKind::Redundancy, Severity::Note),
                group.line,
                &[&group.publisher],
                format!("{group} publishes {}, and nothing in the file subscribes", group.data_set),
                "add each device that receives it as an IEDName, or remove the block",
            );
        }
    }
}
