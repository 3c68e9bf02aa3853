//! Holds the file against captures. A stream that only the wire has would be blocked by enforcing.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use lomos_capture::{LinkType, Reader, Record};
use lomos_goose::{Frame, Ports, StreamId};
use serde::Serialize;

use super::plan::Plan;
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

#[derive(Default)]
struct Seen {
    frames: BTreeMap<StreamId, u64>,
    unreadable: u64,
}

pub fn compare(captures: &[PathBuf], plan: &Plan<'_>) -> Result<Option<Comparison>> {
    if captures.is_empty() {
        return Ok(None);
    }
    let named_ports = plan.flows.iter().filter_map(|flow| flow.address.port);
    let ports =
        named_ports.fold(Ports::default(), |ports, port| ports.protect(port).unwrap_or(ports));
    let mut seen = Seen::default();
    for path in captures {
        seen.add(path, &ports).with_context(|| format!("cannot read {}", path.display()))?;
    }
    let mut unseen: BTreeMap<_, _> = plan.flows.iter().map(|it| (it.stream.id, it.group)).collect();
    let listed = unseen.len();
    seen.frames.retain(|id, _| unseen.remove(id).is_none());

    let address = |id: &StreamId| (id.destination(), id.appid());
    let by_name: HashMap<_, _> = unseen.iter().map(|(id, group)| (id.name(), group)).collect();
    let by_address: HashMap<_, _> = unseen.iter().map(|(id, group)| (address(id), group)).collect();
    let only_in_capture = seen.frames.iter().map(|(id, &frames)| {
        let like = by_name.get(id.name()).or_else(|| by_address.get(&address(id)));
        Unlisted { stream: id.to_string(), frames, resembles: like.map(ToString::to_string) }
    });
    let only_in_file = (unseen.iter())
        .map(|(id, group)| Unseen { stream: id.to_string(), control_block: group.to_string() });
    Ok(Some(Comparison {
        in_both: listed - unseen.len(),
        only_in_file: only_in_file.collect(),
        only_in_capture: only_in_capture.collect(),
        unreadable_frames: seen.unreadable,
    }))
}

impl Seen {
    fn add(&mut self, path: &Path, ports: &Ports) -> Result<()> {
        let mut reader = Reader::new(File::open(path)?)?;
        while let Some(record) = reader.next_record()? {
            let Record::Packet(packet) = record else { continue };
            let is_ethernet = packet.link_type() == LinkType::ETHERNET;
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
