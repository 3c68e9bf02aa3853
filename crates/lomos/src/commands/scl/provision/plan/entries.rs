//! The `[[stream]]` entries of the site file, held against the station.

use std::collections::HashMap;

use lomos_config::site::{Name, StreamEntry, Target};
use lomos_goose::StreamId;

use super::{Place, Plan, names};

/// The flows that each way of naming a stream stands for.
#[derive(Default)]
struct Index {
    by_block: HashMap<String, Vec<usize>>,
    by_id: HashMap<StreamId, Vec<usize>>,
}

impl<'a> Plan<'a> {
    pub(super) fn add_entries(&mut self, entries: &'a [StreamEntry]) {
        if entries.is_empty() {
            return;
        }
        let mut index = Index::default();
        for (at, flow) in self.flows.iter().enumerate() {
            index.by_id.entry(*flow.id()).or_default().push(at);
            for name in flow.group.iter().copied().flat_map(names::of_block) {
                index.by_block.entry(name).or_default().push(at);
            }
        }
        // Publishers go first, so that the order of the entries does not matter.
        let (signed, others): (Vec<_>, Vec<_>) =
            entries.iter().partition(|it| it.publisher.is_some());
        for entry in signed.into_iter().chain(others) {
            if let Target::Identity(id) = &entry.target {
                self.add_stream(id, entry, index.by_id.entry(**id).or_default());
            }
        }
        let mut resolved = Vec::new();
        for entry in entries {
            let flows = match &entry.target {
                Target::Identity(id) => &index.by_id[&**id],
                Target::Block(block) => match index.by_block.get(&block.text) {
                    Some(flows) => flows,
                    None => {
                        self.refuse_block(block);
                        continue;
                    }
                },
            };
            entry.subscribers.iter().for_each(|name| self.add_subscriber(name, flows));
            resolved.push((entry, flows));
        }
        resolved.into_iter().for_each(|(entry, flows)| self.add_details(entry, flows));
        let local = self.bridges.iter_mut().flat_map(|bridge| bridge.details.values_mut());
        local.for_each(|details| details.sort_by_key(|(narrowness, _)| *narrowness));
    }

    fn add_stream(&mut self, id: &StreamId, entry: &StreamEntry, flows: &mut Vec<usize>) {
        let signer = entry.publisher.as_ref().and_then(|name| {
            let places = self.places_of(name)?;
            self.only_one(name, &places)
        });
        if !flows.iter().any(|&flow| signer.is_none() || self.flows[flow].signer == signer) {
            flows.push(self.flows.len());
            self.add_flow((*id).into(), signer, entry.line);
        }
    }

    /// An IED subscribes at its access points on the publisher's subnetwork.
    fn add_subscriber(&mut self, name: &Name, flows: &[usize]) {
        let Some(named) = self.places_of(name) else { return };
        let mut places = named.clone();
        places.retain(|&place| flows.iter().any(|&flow| self.reaches(flow, place)));
        if places.is_empty() {
            places.extend(self.only_one(name, &named));
        }
        places.into_iter().for_each(|place| self.subscribe(place, flows));
    }

    fn add_details(&mut self, entry: &'a StreamEntry, flows: &[usize]) {
        let Some(names) = &entry.at else {
            for &flow in flows {
                entry.details.apply(&mut self.flows[flow].published);
                self.flows[flow].details.push(&entry.details);
            }
            return;
        };
        for name in names {
            let Some(named) = self.find(name) else { continue };
            let is_prp = |&place: &usize| self.places[place].bridges.len() > 1;
            if named.lan.is_some() && !named.places.iter().any(is_prp) {
                self.refuse(name.line, format!("{} is of a device with one LAN", name.text));
            }
            let has_stream = |&place: &usize| {
                let Place { publishes, subscribes, .. } = &self.places[place];
                let counts = |id| {
                    subscribes.contains_key(id)
                        || publishes.contains_key(id) && !entry.details.is_for_subscriber()
                };
                flows.iter().map(|&flow| self.flows[flow].id()).any(counts)
            };
            if !named.places.iter().any(has_stream) {
                let cause = "does not subscribe to this stream, so this would change nothing";
                self.refuse(name.line, format!("{} {cause}; add it to `subscribers`", name.text));
            }
            for at in named.places.iter().flat_map(|&place| self.places[place].bridges.clone()) {
                let bridge = &mut self.bridges[at];
                let is_named = named.lan.is_none() || named.lan == bridge.lan;
                for &flow in flows.iter().filter(|_| is_named) {
                    let local = bridge.details.entry(*self.flows[flow].id()).or_default();
                    local.push((named.narrowness, &entry.details));
                }
            }
        }
    }

    /// A device sends and receives the same on both of its LANs.
    fn places_of(&mut self, name: &Name) -> Option<Vec<usize>> {
        let named = self.find(name)?;
        if named.lan.is_some() {
            let message = format!("{} is one LAN; name the device or its access point", name.text);
            self.refuse(name.line, message);
        }
        Some(named.places)
    }

    fn only_one(&mut self, name: &Name, places: &[usize]) -> Option<usize> {
        if let [place] = places {
            return Some(*place);
        }
        let stems =
            Vec::from_iter(places.iter().map(|&place| &*self.places[place].stem)).join(", ");
        self.refuse(name.line, format!("{} has several boxes; name one of {stems}", name.text));
        None
    }

    fn refuse_block(&mut self, block: &Name) {
        let message = format!(
            "the SCL file has no control block {} that sends to a usable address; write it as \
             IED/DEVICE/BLOCK, from the first two columns of `lomos scl groups`, or give kind, \
             destination, appid and name",
            block.text
        );
        self.refuse(block.line, message);
    }
}
