//! Holds the plan against captures. A stream that only the wire has would be blocked by enforcing.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use lomos_capture::{Packet, Record};
use lomos_config::{Stream, quoted};
use lomos_goose::{Destination, Frame, Ports, StreamId};
use serde::Serialize;

use super::plan::{Flow, Plan};
use super::spelling;
use crate::capture::{Capture, Usable};
use crate::commands::inspect::survey::Survey;
use crate::text::{also_named, count, safe};

/// Bounds the memory that a capture can take. It may show a whole substation, and so far more
/// streams than one bridge takes.
const MAX_CAPTURED_STREAMS: usize = 100_000;

#[derive(Serialize)]
pub struct Comparison {
    in_both: usize,
    only_in_file: Vec<Unseen>,
    only_in_capture: Vec<Unlisted>,
    /// Frames that look like a stream's, and are cut short, not Ethernet or cannot be understood.
    unreadable_frames: u64,
}

#[derive(Serialize)]
struct Unseen {
    stream: String,
    control_block: String,
}

#[derive(Serialize)]
struct Unlisted {
    stream: String,
    /// The further names in its messages that the files lack.
    other_names: Vec<String>,
    frames: u64,
    /// An unseen control block with the same name, or else the same destination and APPID.
    resembles: Option<String>,
}

/// What the captures show.
pub struct Captured {
    frames: BTreeMap<StreamId, u64>,
    unreadable: u64,
    /// Sources, tags, rates and further names.
    survey: Survey,
}

impl Captured {
    pub fn read(captures: &[PathBuf], plan: &Plan<'_>) -> Result<Option<Self>> {
        if captures.is_empty() {
            return Ok(None);
        }
        let of_site = plan.bridges.iter().flat_map(|bridge| bridge.rules.udp_ports.iter().copied());
        let named_ports = plan.flows.iter().filter_map(|flow| flow.udp_port).chain(of_site);
        let ports =
            named_ports.fold(Ports::default(), |ports, port| ports.protect(port).unwrap_or(ports));
        let survey = Survey::new(ports);
        let mut captured = Self { frames: BTreeMap::new(), unreadable: 0, survey };
        for path in captures {
            Capture::open(path, ports)?.read(|record, usable| {
                match (record, usable) {
                    (Record::Packet(packet), Usable::Whole) => captured.add(packet, &ports),
                    (_, usable) => captured.unreadable += u64::from(usable != Usable::Other),
                }
                ensure!(
                    captured.frames.len() <= MAX_CAPTURED_STREAMS,
                    "{} has more than {MAX_CAPTURED_STREAMS} streams",
                    path.display()
                );
                Ok(())
            })?;
        }
        Ok(Some(captured))
    }

    pub fn has(&self, stream: &StreamId) -> bool {
        self.frames.contains_key(stream) || self.survey.streams.contains_key(stream)
    }

    pub fn compare(self, plan: &Plan<'_>) -> Comparison {
        let planned = planned_names(plan);
        let mut unseen: BTreeMap<_, _> = plan.flows.iter().map(|it| (*it.id(), it)).collect();
        let listed = unseen.len();
        for id in self.frames.keys() {
            unseen.remove(id);
            self.survey.other_names.of(id).iter().for_each(|other| _ = unseen.remove(other));
        }

        let address = |id: &StreamId| (id.destination(), id.appid());
        let by_name: HashMap<_, _> = unseen.iter().map(|(id, flow)| (id.name(), flow)).collect();
        let by_address: HashMap<_, _> =
            unseen.iter().map(|(id, flow)| (address(id), flow)).collect();
        let by_destination: HashMap<_, _> =
            unseen.iter().map(|(id, flow)| ((id.kind(), id.destination()), flow)).collect();
        let only_in_capture = self.frames.iter().filter_map(|(id, &frames)| {
            let other_names = self.unplanned_names(id, &planned);
            let is_planned = planned.contains(id);
            let like = match id.is_encrypted() {
                true => by_destination.get(&(id.kind(), id.destination())),
                false => by_name.get(id.name()).or_else(|| by_address.get(&address(id))),
            };
            (!is_planned || !other_names.is_empty()).then(|| Unlisted {
                stream: id.to_string(),
                other_names: other_names.iter().map(StreamId::to_string).collect(),
                frames,
                resembles: like.filter(|_| !is_planned).map(|flow| flow.source()),
            })
        });
        let only_in_file = (unseen.iter())
            .map(|(id, flow)| Unseen { stream: id.to_string(), control_block: flow.source() });
        Comparison {
            in_both: listed - unseen.len(),
            only_in_file: only_in_file.collect(),
            only_in_capture: only_in_capture.collect(),
            unreadable_frames: self.unreadable,
        }
    }

    /// The site file's entries for the streams that the plan lacks. A stream's publisher is the
    /// device that sends its other streams from the same MAC address. No capture shows a subscriber.
    pub fn entries(&self, plan: &Plan<'_>) -> String {
        let streams = &self.survey.streams;
        let mut devices: HashMap<_, BTreeSet<_>> = HashMap::new();
        for flow in &plan.flows {
            for source in streams.get(flow.id()).into_iter().flat_map(|seen| &seen.sources) {
                devices.entry(source).or_default().extend(flow.signer);
            }
        }
        let planned = planned_names(plan);
        let entries = streams.iter().filter(|(_, seen)| seen.messages > 0).map(|(id, seen)| {
            if planned.contains(id) {
                let other_names = self.unplanned_names(id, &planned);
                let stream = Stream { other_names, ..Stream::from(*id) };
                return match stream.other_names.is_empty() {
                    true => String::new(),
                    false => format!("\n# As captured.\n[[stream]]\n{}", stream.to_toml()),
                };
            }
            // Control blocks that are not seen at the address of an encrypted stream are inside it.
            let is_inside = |flow: &&Flow<'_>| {
                let block = flow.id();
                flow.group.is_some()
                    && block.kind() == id.kind()
                    && block.overlaps(id)
                    && !self.has(block)
            };
            let blocks = plan.flows.iter().take_while(|_| id.is_encrypted()).filter(is_inside);
            let of_blocks: String = blocks.map(|flow| spelling::entry(flow, id)).collect();
            if !of_blocks.is_empty() {
                return of_blocks;
            }
            let places = seen.sources.iter().filter_map(|source| devices.get(source)).flatten();
            let publisher = match Vec::from_iter(BTreeSet::from_iter(places))[..] {
                [&place] => format!("publisher = {}", quoted(&plan.places[place].stem)),
                _ => "# publisher = \"\" # the box in front of that device".to_owned(),
            };
            let sources = seen.sources.iter().map(|&mac| Destination::Mac(mac).to_string());
            format!(
                "\n# Captured from {}.\n[[stream]]\n{}{publisher}\nsubscribers = []\n",
                Vec::from_iter(sources).join(", "),
                self.survey.stream(id, seen).to_toml()
            )
        });
        entries.collect()
    }

    fn unplanned_names(&self, stream: &StreamId, planned: &HashSet<&StreamId>) -> Vec<StreamId> {
        let mut names = self.survey.other_names.of(stream);
        names.retain(|name| !planned.contains(name));
        names
    }

    fn add(&mut self, packet: &Packet<'_>, ports: &Ports) {
        self.survey.add(packet);
        match Frame::parse(packet.frame(), ports) {
            Ok(Frame::Message(message)) => *self.frames.entry(*message.stream()).or_default() += 1,
            Ok(_) => {}
            Err(_) => self.unreadable += 1,
        }
    }
}

fn planned_names<'p>(plan: &'p Plan<'_>) -> HashSet<&'p StreamId> {
    let streams = plan.flows.iter().map(|flow| &flow.published.stream);
    streams.flat_map(|stream| stream.other_names.iter().chain([&stream.id])).collect()
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "In both the file and the capture: {}", count(self.in_both as u64, "stream"))?;
        if !self.only_in_capture.is_empty() {
            writeln!(f, "Only in the capture, so enforcing would block them:")?;
        }
        for Unlisted { stream, other_names, frames, resembles } in &self.only_in_capture {
            let like = resembles.iter().map(|block| format!("; resembles {}", safe(block)));
            let also = also_named(stream, other_names);
            writeln!(
                f,
                "  {stream}{also} ({}{})",
                count(*frames, "frame"),
                like.collect::<String>()
            )?;
        }
        if !self.only_in_file.is_empty() {
            writeln!(f, "Only in the file:")?;
        }
        for Unseen { stream, control_block } in &self.only_in_file {
            writeln!(f, "  {stream} ({})", safe(control_block))?;
        }
        if self.unreadable_frames > 0 {
            writeln!(
                f,
                "Not understood: {}; `lomos inspect` says why",
                count(self.unreadable_frames, "frame")
            )?;
        }
        Ok(())
    }
}
