//! What a control block is called on the wire, where the SCL file cannot tell.
//!
//! Relays name R-GOOSE with `$RG$`, and some stacks with `$GO$`. The site file decides, else a
//! capture, else the folders of the last run: a run with no capture must not undo one with it.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use lomos_config::{Stream, quoted};
use lomos_goose::{Kind, StreamId};

use super::advice::{Warning, WarningKind};
use super::capture::Captured;
use super::home::GENERATED;
use super::plan::{Flow, Plan};

/// The same R-GOOSE stream with `$GO$` for `$RG$`.
pub fn with_go(id: &StreamId) -> Option<StreamId> {
    let name = str::from_utf8(id.name()).ok().filter(|_| id.kind() == Kind::RoutedGoose)?;
    let (before, after) = name.split_once("$RG$")?;
    let respelled = format!("{before}$GO${after}");
    StreamId::new(id.kind(), id.destination(), id.appid(), respelled.as_bytes())
}

/// The streams that `plan` spells with `$RG$` for want of better knowledge, as they are really sent.
pub fn learn(plan: &Plan<'_>, captured: Option<&Captured>, output: &Path) -> HashSet<StreamId> {
    let is_captured = |id: &StreamId| captured.is_some_and(|captured| captured.has(id));
    let was_provisioned = |flow: &Flow<'_>, id: &StreamId| {
        let folder = flow.signer.map(|place| output.join(&plan.places[place].stem));
        let text = folder.and_then(|folder| fs::read_to_string(folder.join(GENERATED)).ok());
        let identity = Stream::from(*id).to_toml().to_string();
        text.is_some_and(|text| text.contains(&identity))
    };
    let guessed = plan.flows.iter().filter(|flow| flow.group.is_some() && !flow.is_named_by_site);
    let learnt = guessed.filter_map(|flow| {
        let other = with_go(flow.id())?;
        let is_sent = match (is_captured(flow.id()), is_captured(&other)) {
            (true, false) => false,
            (false, true) => true,
            _ => was_provisioned(flow, &other),
        };
        is_sent.then_some(other)
    });
    learnt.collect()
}

/// The site file's entry that says what a flow's control block is called on the wire.
pub fn entry(flow: &Flow<'_>, sent_as: &StreamId) -> String {
    let setting = match sent_as.is_encrypted() {
        true => "encrypted = true".into(),
        false => format!("name = {}", quoted(&String::from_utf8_lossy(sent_as.name()))),
    };
    format!("\n# As captured.\n[[stream]]\nblock = {}\n{setting}\n", quoted(&flow.source()))
}

/// The flows that are spelt as was `learnt`, and of which the site file does not say so.
pub fn unrecorded<'p, 'a>(
    plan: &'p Plan<'a>,
    learnt: &HashSet<StreamId>,
) -> impl Iterator<Item = &'p Flow<'a>> {
    plan.flows.iter().filter(|flow| !flow.is_named_by_site && learnt.contains(flow.id()))
}

pub fn warning(flow: &Flow<'_>) -> Warning {
    WarningKind::AssumedName.with(format!(
        "{} is provisioned as {}, as a capture has shown; --adopt-captured puts that in the site file",
        flow.source(),
        flow.id(),
    ))
}
