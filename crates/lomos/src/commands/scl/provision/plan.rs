//! Which bridge signs and which verifies each stream.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use lomos_config::{Construction, Ports, Published, Stream};
use lomos_goose::StreamId;
use lomos_scl::{AccessPoint, Address, Group, Ied, Protocol, Substation};

use crate::commands::scl::folder::Stems;
use crate::text::safe;

/// The limits of a configuration file.
const MAX_LABEL: usize = 200;
const MAX_RATE: f64 = 100_000.0;
const MAX_VLAN: u16 = 4094;

pub struct Plan<'a> {
    /// One for each access point, in file order.
    pub bridges: Vec<Bridge<'a>>,
    /// One for each address of each group that sends.
    pub flows: Vec<Flow<'a>>,
    /// Of every flow.
    pub construction: Construction,
}

pub struct Bridge<'a> {
    pub ied: &'a Ied,
    pub point: &'a AccessPoint,
    /// The name of its folder and of its key files.
    pub stem: String,
    /// Of its link, in bits a second.
    pub speed: u64,
    /// The flow of each stream that it signs.
    pub publishes: BTreeMap<StreamId, usize>,
    /// The flows of each stream that it verifies: several if several access points send it.
    pub subscribes: BTreeMap<StreamId, BTreeSet<usize>>,
}

/// A stream as one access point sends it.
pub struct Flow<'a> {
    pub group: &'a Group,
    pub address: &'a Address,
    pub stream: Stream,
    /// The bridge that signs it.
    pub signer: usize,
}

impl Bridge<'_> {
    /// Its private and its public key file, under the output folder.
    pub fn key_paths(&self, output: &Path) -> [PathBuf; 2] {
        ["key", "pub"].map(|ending| output.join(&self.stem).join(format!("{}.{ending}", self.stem)))
    }
}

impl<'a> Plan<'a> {
    pub fn new(
        substation: &'a Substation,
        grid_hz: f64,
        speed: Option<u64>,
        construction: Construction,
    ) -> Result<Self> {
        let mut plan = Self { bridges: Vec::new(), flows: Vec::new(), construction };
        let mut stems = Stems::default();
        let mut by_name = HashMap::new();
        for ied in &substation.ieds {
            for point in &ied.access_points {
                let index = plan.bridges.len();
                if *by_name.entry((&ied.name, &point.name)).or_insert(index) != index {
                    continue;
                }
                let stated = point.link_mbit.filter(|mbit| (1.0..=1e5).contains(mbit));
                let speed = speed.or(stated.map(|mbit| (mbit * 1e6) as u64));
                plan.bridges.push(Bridge {
                    ied,
                    point,
                    stem: stems.of(&[&ied.name, &point.name])?,
                    speed: speed.unwrap_or(Ports::new("", "").speed),
                    publishes: BTreeMap::new(),
                    subscribes: BTreeMap::new(),
                });
            }
        }
        for group in substation.groups.iter().filter(|group| !group.is_spare()) {
            let first = plan.flows.len();
            for address in &group.addresses {
                let signer = by_name.get(&(&group.publisher, &address.access_point));
                if let (Some(&signer), Some(stream)) = (signer, stream(group, address, grid_hz)) {
                    plan.bridges[signer].publishes.entry(stream.id).or_insert(plan.flows.len());
                    plan.flows.push(Flow { group, address, stream, signer });
                }
            }
            for subscriber in &group.subscribers {
                let points = subscriber.access_points.iter();
                for &bridge in points.filter_map(|point| by_name.get(&(&subscriber.ied, point))) {
                    plan.subscribe(bridge, first);
                }
            }
        }
        Ok(plan)
    }

    /// Subscribes to the flows from `first` on that reach the bridge: those that are routed or on
    /// its subnetwork, or all of them if the file shows no way.
    fn subscribe(&mut self, bridge: usize, first: usize) {
        let Bridge { point, subscribes, .. } = &mut self.bridges[bridge];
        let reaches = |flow: &Flow<'_>| {
            flow.stream.id.kind().is_routed()
                || point.subnetwork.as_ref() == Some(&flow.address.subnetwork)
        };
        let any_reaches = self.flows[first..].iter().any(reaches);
        for (flow, index) in self.flows[first..].iter().zip(first..) {
            if !any_reaches || reaches(flow) {
                subscribes.entry(flow.stream.id).or_default().insert(index);
            }
        }
    }

    /// Bits a second toward the network, once signed.
    pub fn sent(&self, bridge: &Bridge<'_>, construction: Construction) -> f64 {
        bridge.publishes.values().map(|&flow| self.flows[flow].load(construction)).sum()
    }

    /// Bits a second of the streams that it subscribes to, once signed.
    pub fn received(&self, bridge: &Bridge<'_>, construction: Construction) -> f64 {
        bridge.subscribes.values().flatten().map(|&flow| self.flows[flow].load(construction)).sum()
    }
}

impl Flow<'_> {
    pub fn load(&self, construction: Construction) -> f64 {
        Published { construction, ..self.stream.clone().into() }.load()
    }
}

/// A block with no `smvID` is taken to send its own reference.
fn stream(group: &Group, address: &Address, grid_hz: f64) -> Option<Stream> {
    let kind = group.stream_kind(address);
    let reference = group.reference.as_bytes();
    let id = match group.stream_name() {
        Some(_) => group.stream(address)?,
        None => StreamId::new(kind, address.destination, address.appid, reference)?,
    };
    let sample_rate = group.sampling.map(|sampling| sampling.frame_rate(grid_hz));
    Some(Stream {
        id,
        label: Some(safe(group)).filter(|label| label.len() <= MAX_LABEL),
        vlan: address.vlan.filter(|&vlan| vlan <= MAX_VLAN),
        priority: address.priority,
        is_idle: false,
        rate: sample_rate.or(address.heartbeat_rate).map(|rate| rate.min(MAX_RATE)),
        frame_size: (group.protocol == Protocol::Sv).then(|| sv_frame_size(group, &id)),
    })
}

/// An estimate: a value takes four bytes, and a whole object is a value and its quality.
fn sv_frame_size(group: &Group, id: &StreamId) -> u16 {
    const ASDU_FIELDS: usize = 19;
    let headers = if id.kind().is_routed() { 90 } else { 33 };
    let asdu = ASDU_FIELDS + id.name().len() + 4 * (group.members + group.whole_objects);
    let asdus = group.sampling.map_or(1, |sampling| sampling.per_frame);
    asdu.saturating_mul(asdus.into()).saturating_add(headers).min(1518) as u16
}
