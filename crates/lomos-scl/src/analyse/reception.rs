//! Through which of its access points a subscriber receives a group.
//!
//! An input sits in a server, and the server may be reached through several access points. The one
//! that counts is on the subnetwork to which the group is sent.

use std::collections::BTreeSet;

use foldhash::HashMap;
use lomos_goose::Destination;

use super::analysis::Analysis;
use super::subscriptions::{Hints, Subscriptions};
use crate::{AccessPoint, Evidence, FindingKind, Group, Ied, Name, Severity, Subscriber};

impl<'f> Analysis<'f> {
    pub(super) fn attach_subscribers(&mut self, subscriptions: Subscriptions<'f>) {
        let mut attached: HashMap<(&Name, &Name), Vec<&AccessPoint>> = HashMap::default();
        for ied in self.file.devices.iter().map(|device| &device.ied) {
            for point in &ied.access_points {
                if let Some(subnetwork) = &point.subnetwork {
                    attached.entry((&ied.name, subnetwork)).or_default().push(point);
                }
            }
        }
        for ((index, name), hints) in subscriptions.0 {
            let group = &self.groups[index];
            let line = hints.values().copied().min().unwrap_or(group.line);
            let mut evidence: Vec<_> = hints.keys().map(|&(evidence, _)| evidence).collect();
            evidence.dedup();
            let mut access_points = Vec::new();
            if let Some(&device) = self.devices.get(&**name) {
                let ied = &self.file.devices[device].ied;
                let on_path: Vec<&AccessPoint> = (group.addresses.iter())
                    .filter_map(|address| attached.get(&(name, &address.subnetwork)))
                    .flatten()
                    .copied()
                    .collect();
                access_points = receiving_points(ied, &on_path, &hints);
                if on_path.is_empty()
                    && let Some(subnetwork) = unreached_subnetwork(group, ied)
                {
                    self.findings.add(
                        self.absence(FindingKind::Unreachable, Severity::Warning),
                        line,
                        &[name, &group.publisher],
                        format!("{name} subscribes to {group}, but has no access point on the subnetwork {subnetwork}"),
                        format!("connect {name} to {subnetwork}, unless a switch joins the subnetworks"),
                    );
                }
            }
            let subscriber = Subscriber { ied: name.clone(), line, evidence, access_points };
            self.groups[index].subscribers.push(subscriber);
        }
    }
}

/// Those of the points on the group's subnetwork that the file hints at, or else all of them. With
/// none on that subnetwork, the same choice among all of the device's.
fn receiving_points(ied: &Ied, on_path: &[&AccessPoint], hints: &Hints<'_>) -> Vec<Name> {
    let hinted: BTreeSet<&Name> = hints.keys().map(|&(_, point)| point).collect();
    let stated: BTreeSet<&Name> = (hints.keys())
        .filter_map(|&(evidence, point)| (evidence == Evidence::IedName).then_some(point))
        .collect();
    let all: Vec<&AccessPoint> = ied.access_points.iter().collect();
    let candidates = if on_path.is_empty() { &all[..] } else { on_path };
    let is_hinted = |point: &AccessPoint| {
        hinted.contains(&point.name)
            || point.server_at.as_ref().is_some_and(|server| hinted.contains(server))
    };
    let any_hinted = candidates.iter().any(|point| is_hinted(point));
    let chosen = candidates.iter().filter(|point| !any_hinted || is_hinted(point));
    // An apRef is the engineer's own word, so it counts on any subnetwork.
    let stated = all.iter().filter(|point| stated.contains(&point.name));
    let names: BTreeSet<Name> = chosen.chain(stated).map(|point| point.name.clone()).collect();
    names.into_iter().collect()
}

/// The subnetwork of an Ethernet group, if the file connects `ied` to others.
fn unreached_subnetwork<'g>(group: &'g Group, ied: &Ied) -> Option<&'g Name> {
    let is_local = group.addresses.iter().all(|to| matches!(to.destination, Destination::Mac(_)));
    let is_connected = ied.access_points.iter().any(|point| point.subnetwork.is_some());
    group.addresses.first().filter(|_| is_local && is_connected).map(|to| &to.subnetwork)
}
