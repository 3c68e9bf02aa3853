//! Holds the plan against captures. A stream that only the wire has would be blocked by enforcing.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use lomos_capture::{LinkType, Reader, Record};
use lomos_config::quoted;
use lomos_goose::{Destination, Frame, Ports, StreamId};
use serde::Serialize;

use super::plan::{Flow, Plan};
use crate::commands::inspect::survey::Survey;
use crate::text::{count, safe};

/// Bounds the memory that a capture can take. It may show a whole substation, and so far more
/// streams than one bridge takes.
const MAX_CAPTURED_STREAMS: usize = 100_000;

#[derive(Serialize)]
pub struct Comparison {
    in_both: usize,
    only_in_file: Vec<Unseen>,
    only_in_capture: Vec<Unlisted>,
    /// Frames that are not Ethernet, or that look like a stream's and cannot be understood.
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
    frames: u64,
    /// An unseen control block with the same name, or else the same destination and APPID.
    resembles: Option<String>,
}

/// What the captures show.
pub struct Captured {
    frames: BTreeMap<StreamId, u64>,
    unreadable: u64,
    /// Sources, tags and rates, if entries are to be written.
    survey: Option<Survey>,
}

impl Captured {
    pub fn read(captures: &[PathBuf], plan: &Plan<'_>, is_surveyed: bool) -> Result<Option<Self>> {
        if captures.is_empty() {
            return Ok(None);
        }
        let of_site = plan.bridges.iter().flat_map(|bridge| bridge.rules.udp_ports.iter().copied());
        let named_ports = plan.flows.iter().filter_map(|flow| flow.udp_port).chain(of_site);
        let ports =
            named_ports.fold(Ports::default(), |ports, port| ports.protect(port).unwrap_or(ports));
        let survey = is_surveyed.then(|| Survey::new(ports));
        let mut captured = Self { frames: BTreeMap::new(), unreadable: 0, survey };
        for path in captures {
            captured
                .add(path, &ports)
                .with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(Some(captured))
    }

    pub fn compare(mut self, plan: &Plan<'_>) -> Comparison {
        let mut unseen: BTreeMap<_, _> = plan.flows.iter().map(|it| (*it.id(), it)).collect();
        let listed = unseen.len();
        self.frames.retain(|id, _| unseen.remove(id).is_none());

        let address = |id: &StreamId| (id.destination(), id.appid());
        let by_name: HashMap<_, _> = unseen.iter().map(|(id, flow)| (id.name(), flow)).collect();
        let by_address: HashMap<_, _> =
            unseen.iter().map(|(id, flow)| (address(id), flow)).collect();
        let only_in_capture = self.frames.iter().map(|(id, &frames)| {
            let like = by_name.get(id.name()).or_else(|| by_address.get(&address(id)));
            Unlisted { stream: id.to_string(), frames, resembles: like.map(|flow| flow.source()) }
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
        let Some(Survey { streams, .. }) = &self.survey else { return String::new() };
        let mut devices: HashMap<_, BTreeSet<_>> = HashMap::new();
        for flow in &plan.flows {
            for source in streams.get(flow.id()).into_iter().flat_map(|seen| &seen.sources) {
                devices.entry(source).or_default().extend(flow.signer);
            }
        }
        let planned: HashSet<_> = plan.flows.iter().map(Flow::id).collect();
        let unlisted =
            streams.iter().filter(|(id, seen)| seen.messages > 0 && !planned.contains(id));
        let entries = unlisted.map(|(id, seen)| {
            let places = seen.sources.iter().filter_map(|source| devices.get(source)).flatten();
            let publisher = match Vec::from_iter(BTreeSet::from_iter(places))[..] {
                [&place] => format!("publisher = {}", quoted(&plan.places[place].stem)),
                _ => "# publisher = \"\" # the box in front of that device".to_owned(),
            };
            let sources = seen.sources.iter().map(|&mac| Destination::Mac(mac).to_string());
            format!(
                "\n# Captured from {}.\n[[stream]]\n{}{publisher}\nsubscribers = []\n",
                Vec::from_iter(sources).join(", "),
                seen.stream(id).to_toml()
            )
        });
        entries.collect()
    }

    fn add(&mut self, path: &Path, ports: &Ports) -> Result<()> {
        let mut reader = Reader::new(File::open(path)?)?;
        while let Some(record) = reader.next_record()? {
            let Record::Packet(packet) = record else { continue };
            let is_ethernet = packet.link_type() == LinkType::ETHERNET;
            self.survey.iter_mut().filter(|_| is_ethernet).for_each(|survey| survey.add(&packet));
            match is_ethernet.then(|| Frame::parse(packet.frame(), ports)) {
                Some(Ok(Frame::Message(message))) => {
                    let mut note = |id: &StreamId| *self.frames.entry(*id).or_default() += 1;
                    note(message.stream());
                    message.other_streams(note);
                }
                Some(Ok(_)) => {}
                _ => self.unreadable += 1,
            }
            ensure!(
                self.frames.len() <= MAX_CAPTURED_STREAMS,
                "it has more than {MAX_CAPTURED_STREAMS} streams"
            );
        }
        Ok(())
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "In both the file and the capture: {}", count(self.in_both as u64, "stream"))?;
        if !self.only_in_capture.is_empty() {
            writeln!(f, "Only in the capture, so enforcing would block them:")?;
        }
        for Unlisted { stream, frames, resembles } in &self.only_in_capture {
            let like = resembles.iter().map(|block| format!("; resembles {}", safe(block)));
            writeln!(f, "  {stream} ({}{})", count(*frames, "frame"), like.collect::<String>())?;
        }
        if !self.only_in_file.is_empty() {
            writeln!(f, "Only in the file:")?;
        }
        for Unseen { stream, control_block } in &self.only_in_file {
            writeln!(f, "  {stream} ({})", safe(control_block))?;
        }
        if self.unreadable_frames > 0 {
            writeln!(f, "Not understood: {}", count(self.unreadable_frames, "frame"))?;
        }
        Ok(())
    }
}
