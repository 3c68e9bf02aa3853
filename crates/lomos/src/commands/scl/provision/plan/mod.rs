//! Which bridge signs and which verifies each stream, by the SCL file and the site file.
//!
//! A *place* is a device's access point. It has one *bridge*, or under PRP one on each LAN.

mod block;
mod boxes;
mod entries;
mod names;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail};
use lomos_config::site::{Details, Rules, Site};
use lomos_config::{Construction, Error, Finding, Published, Severity, Stream};
use lomos_goose::StreamId;
use lomos_scl::{AccessPoint, Group, Name, Substation};
use serde::Serialize;

use self::boxes::Narrowness;
use self::names::Names;
use crate::text::safe;

#[derive(Default)]
pub struct Plan<'a> {
    /// Those of the SCL file in its order, and then those of the site file.
    pub places: Vec<Place<'a>>,
    /// In the order of their places.
    pub bridges: Vec<Bridge<'a>>,
    /// One for each address of each group that sends, and each stream that the site file adds.
    pub flows: Vec<Flow<'a>>,
    /// The place of each stem, and the places of each IED, by their names in lower case.
    by_stem: HashMap<String, usize>,
    by_ied: HashMap<String, Vec<usize>>,
    /// What the site file gets wrong about the station.
    errors: Vec<Finding>,
}

#[derive(Default)]
pub struct Place<'a> {
    pub ied: &'a str,
    /// `None` for a device that only the site file has.
    pub point: Option<&'a AccessPoint>,
    /// Whether its IED has no other.
    pub is_alone: bool,
    /// The name of its first bridge.
    pub stem: String,
    pub bridges: Range<usize>,
    /// The flow of each stream that it signs.
    pub publishes: BTreeMap<StreamId, usize>,
    /// The flows of each stream that it verifies: several if several access points send it.
    pub subscribes: BTreeMap<StreamId, BTreeSet<usize>>,
}

pub struct Bridge<'a> {
    pub place: usize,
    /// `None` without PRP.
    pub lan: Option<Lan>,
    /// The name of its folder, of its key files and in its certificates.
    pub stem: String,
    /// Of its link, in bits a second.
    pub speed: u64,
    pub rules: Rules,
    /// What the site file says of a stream at this bridge alone.
    details: HashMap<StreamId, Vec<(Narrowness, &'a Details)>>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Lan {
    A,
    B,
}

/// A stream as one place sends it.
pub struct Flow<'a> {
    /// `None` for a stream that only the site file has.
    pub group: Option<&'a Group>,
    /// Of its control block, or of its entry in the site file.
    pub line: usize,
    /// Whether the site file says what its control block is called on the wire.
    pub is_named_by_site: bool,
    pub subnetwork: Option<&'a Name>,
    pub udp_port: Option<u16>,
    pub published: Published,
    /// The place that signs it, if any does.
    pub signer: Option<usize>,
    details: Vec<&'a Details>,
}

/// What the command line and the site file say of the whole station.
pub struct Given<'a, 'p> {
    pub site: &'a Site,
    pub site_path: &'p Path,
    pub scl_name: String,
    /// The site file's, with the flags over them.
    pub rules: Rules,
    pub grid_hz: f64,
    /// The R-GOOSE streams that are known to be spelt with `$GO$`.
    pub learnt: &'p HashSet<StreamId>,
}

impl<'a> Plan<'a> {
    pub fn new(substation: &'a Substation, station: &Given<'a, '_>) -> Result<Self> {
        let mut plan = Self::default();
        let by_name =
            plan.add_boxes(substation, station).with_context(|| station.scl_name.clone())?;
        let names = Names::new(station);
        for group in substation.groups.iter().filter(|group| !group.is_spare()) {
            let place = |ied: &Name, point: &Name| by_name.get(&(&**ied, &**point)).copied();
            let first = plan.flows.len();
            for address in &group.addresses {
                let signer = place(&group.publisher, &address.access_point);
                let stream = signer.and(block::stream(group, address, station.grid_hz));
                let Some(stream) = stream else { continue };
                let (id, is_named_by_site) = names.on_wire(group, stream.id, &mut plan);
                let flow = plan.add_flow(Stream { id, ..stream }, signer, group.line as usize);
                flow.is_named_by_site = is_named_by_site;
                flow.group = Some(group);
                flow.subnetwork = Some(&address.subnetwork);
                flow.udp_port = address.port;
            }
            let flows = Vec::from_iter(first..plan.flows.len());
            for subscriber in &group.subscribers {
                let points = subscriber.access_points.iter();
                let places = points.filter_map(|point| place(&subscriber.ied, point));
                places.for_each(|place| plan.subscribe(place, &flows));
            }
        }
        plan.add_entries(&station.site.streams);
        if !plan.errors.is_empty() {
            plan.errors.sort_by_key(|error| error.line);
            bail!(Error::Invalid { path: station.site_path.into(), errors: plan.errors });
        }
        Ok(plan)
    }

    pub fn place(&self, bridge: &Bridge<'_>) -> &Place<'a> {
        &self.places[bridge.place]
    }

    /// A stream's entry at a bridge, and all that the site file says of it there, weakest first.
    pub fn entry<'f>(
        &self,
        bridge: &Bridge<'a>,
        id: &StreamId,
        flows: impl IntoIterator<Item = &'f usize>,
    ) -> (Published, Vec<&'a Details>) {
        let flows: Vec<_> = flows.into_iter().map(|&flow| &self.flows[flow]).collect();
        let first = flows.first().map(|flow| flow.published.clone());
        let mut published = first.unwrap_or_else(|| Stream::from(*id).into());
        let local = bridge.details.get(id).into_iter().flatten().map(|(_, details)| details);
        local.clone().for_each(|details| details.apply(&mut published));
        (published, flows.iter().flat_map(|flow| &flow.details).chain(local).copied().collect())
    }

    /// The bridges whose frames of some flows reach `receiver`. The two LANs of PRP never meet, so
    /// a key that is stolen from one is of no use on the other.
    pub fn signers(&self, receiver: &Bridge<'_>, flows: &BTreeSet<usize>) -> BTreeSet<usize> {
        let places = flows.iter().filter_map(|&flow| self.flows[flow].signer);
        let shares_lan = |&signer: &usize| {
            self.bridges[signer].lan.zip(receiver.lan).is_none_or(|(one, other)| one == other)
        };
        places.flat_map(|place| self.places[place].bridges.clone()).filter(shares_lan).collect()
    }

    /// Bits a second toward the network, once signed, under `instead` if that is given.
    pub fn sent(&self, bridge: &Bridge<'_>, instead: Option<Construction>) -> f64 {
        self.place(bridge).publishes.values().map(|&flow| self.flows[flow].load(instead)).sum()
    }

    /// The same for the streams that it subscribes to.
    pub fn received(&self, bridge: &Bridge<'_>, instead: Option<Construction>) -> f64 {
        let flows = self.place(bridge).subscribes.values().flatten();
        flows.map(|&flow| self.flows[flow].load(instead)).sum()
    }

    fn add_flow(&mut self, stream: Stream, signer: Option<usize>, line: usize) -> &mut Flow<'a> {
        let index = self.flows.len();
        let mut published = Published::from(stream);
        let mut subnetwork = None;
        if let Some(place) = signer.map(|signer| &mut self.places[signer]) {
            place.publishes.entry(published.stream.id).or_insert(index);
            let rules = &self.bridges[place.bridges.start].rules;
            published.construction = rules.construction.unwrap_or_default();
            subnetwork = place.point.and_then(|point| point.subnetwork.as_ref());
        }
        let details = Vec::new();
        let flow = Flow {
            group: None,
            line,
            is_named_by_site: false,
            subnetwork,
            udp_port: None,
            published,
            signer,
            details,
        };
        self.flows.push(flow);
        &mut self.flows[index]
    }

    /// Subscribes to those of `flows` that reach the place, or to all if the file shows no way.
    fn subscribe(&mut self, place: usize, flows: &[usize]) {
        let any_reaches = flows.iter().any(|&flow| self.reaches(flow, place));
        for &flow in flows {
            if !any_reaches || self.reaches(flow, place) {
                let id = self.flows[flow].published.stream.id;
                self.places[place].subscribes.entry(id).or_default().insert(flow);
            }
        }
    }

    fn reaches(&self, flow: usize, place: usize) -> bool {
        let flow = &self.flows[flow];
        let subnetwork = self.places[place].point.and_then(|point| point.subnetwork.as_ref());
        flow.id().kind().is_routed() || subnetwork.is_some() && subnetwork == flow.subnetwork
    }

    fn refuse(&mut self, line: usize, message: String) {
        self.errors.push(Finding { severity: Severity::Error, line, message: safe(message) });
    }
}

impl Bridge<'_> {
    /// The name that means this bridge and no other in a site file.
    pub fn own_name(&self) -> String {
        format!("{}{}", self.stem, if self.lan == Some(Lan::A) { "-A" } else { "" })
    }
}

impl Flow<'_> {
    pub fn id(&self) -> &StreamId {
        &self.published.stream.id
    }

    /// Its control block, or else its place in the site file.
    pub fn source(&self) -> String {
        self.group.map_or_else(|| format!("line {} of the site file", self.line), Group::to_string)
    }

    pub fn load(&self, instead: Option<Construction>) -> f64 {
        let construction = instead.unwrap_or(self.published.construction);
        Published { construction, ..self.published.clone() }.load()
    }
}
