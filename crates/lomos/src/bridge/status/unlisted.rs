//! The streams that the configuration does not list, and what enforcing would block.

use std::cmp::Reverse;

use lomos_stream::{Mode, Reason, SubscribedStream};
use lomos_supervision::{Likeness, Role, Sighting};

use super::gather::Context;
use super::{Unlisted, WouldBlock};
use crate::bridge::snapshot::Snapshot;

/// Those that point to a mistake come first, and then the busiest.
pub(super) fn streams(snapshot: &Snapshot, context: &Context<'_>) -> Vec<Unlisted> {
    let describe = |seen: &Sighting| {
        let listed =
            context.listed.keys().filter(|(role, _)| *role == seen.role && !seen.is_on_wrong_port);
        let alike =
            listed.filter_map(|(_, it)| Some((Likeness::between(it, &seen.stream)?, it))).min();
        Unlisted {
            stream: seen.stream.to_string(),
            port: seen.role.port().into(),
            source: seen.source.to_string(),
            count: seen.count,
            last: context.moment(seen.last),
            wrong_port: seen.is_on_wrong_port,
            resembles: alike.map(|(_, listed)| listed.to_string()),
            differs_in: alike.map(|(likeness, _)| likeness.difference.into()),
        }
    };
    let mut all: Vec<_> = snapshot.sightings.iter().map(describe).collect();
    all.sort_by_key(|it| Reverse((it.wrong_port, it.resembles.is_some(), it.count)));
    all
}

pub(super) fn would_block(snapshot: &Snapshot, context: &Context<'_>) -> Vec<WouldBlock> {
    let monitored = snapshot.subscribed.iter().filter_map(|stream| of_monitored(stream, context));
    let is_admitted = |seen: &&Sighting| {
        seen.role == Role::Subscribe && context.config.default_mode != Mode::Enforce
    };
    let unlisted = snapshot.sightings.iter().filter(is_admitted).map(|seen| WouldBlock {
        stream: seen.stream.to_string(),
        label: None,
        count: seen.count,
        reason: Reason::Unlisted.name().into(),
        last: context.moment(seen.last),
        verified_since: false,
    });
    let unreadable = snapshot.unreadable[Role::Subscribe as usize].filter(|it| it.forwarded > 0);
    let unreadable = unreadable.map(|seen| WouldBlock {
        stream: format!("any stream, from {}", seen.source),
        label: None,
        count: seen.forwarded,
        reason: seen.reason.name().into(),
        last: context.moment(seen.last),
        verified_since: false,
    });
    monitored.chain(unreadable).chain(unlisted).collect()
}

fn of_monitored(stream: &SubscribedStream, context: &Context<'_>) -> Option<WouldBlock> {
    // A PRP or HSR twin would be dropped too, and is no loss.
    let twins = stream.counts.refused().find(|&(reason, _)| reason == Reason::Duplicate);
    let count = stream.counts.monitored.saturating_sub(twins.map_or(0, |(_, count)| count));
    let (reason, at) = stream.last_refusal.filter(|_| stream.mode == Mode::Monitor && count > 0)?;
    let listed = context.listed.get(&(Role::Subscribe, stream.stream));
    Some(WouldBlock {
        stream: stream.stream.to_string(),
        label: listed.and_then(|listed| listed.label.clone()),
        count,
        reason: reason.name().into(),
        last: context.moment(at),
        verified_since: stream.last_verified > Some(at),
    })
}
