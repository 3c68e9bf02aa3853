//! The identity of a control block's stream, where that is not what the SCL file implies.

use std::collections::{HashMap, HashSet};

use lomos_config::site::{SentAs, StreamEntry, Target};
use lomos_goose::{Kind, StreamId};
use lomos_scl::Group;

use super::{Given, Plan};
use crate::commands::scl::provision::spelling::with_go;

pub struct Names<'a, 'g> {
    /// The entries that say what a block is called on the wire, by their `block`.
    of_blocks: HashMap<&'a str, &'a StreamEntry>,
    /// The streams that entries give in full.
    in_site: HashSet<StreamId>,
    learnt: &'g HashSet<StreamId>,
}

/// Every way in which a site file may name a control block.
pub fn of_block(group: &Group) -> impl Iterator<Item = String> {
    let is_routed = group.addresses.iter().any(|it| group.stream_kind(it) == Kind::RoutedGoose);
    let routed = is_routed.then(|| group.reference.replacen("$GO$", "$RG$", 1));
    [group.to_string(), group.reference.clone()].into_iter().chain(routed)
}

impl<'a, 'g> Names<'a, 'g> {
    pub fn new(station: &Given<'a, 'g>) -> Self {
        let mut of_blocks = HashMap::new();
        let mut in_site = HashSet::new();
        for entry in &station.site.streams {
            match &entry.target {
                Target::Identity(id) => _ = in_site.insert(**id),
                Target::Block(block) if entry.sent_as.is_some() => {
                    of_blocks.insert(&*block.text, entry);
                }
                Target::Block(_) => {}
            }
        }
        Self { of_blocks, in_site, learnt: station.learnt }
    }

    /// The stream that `group` sends where the SCL file implies `id`, and whether the site file says so.
    pub fn on_wire(&self, group: &Group, id: StreamId, plan: &mut Plan<'_>) -> (StreamId, bool) {
        let entries = of_block(group).filter_map(|name| self.of_blocks.get(&*name));
        let entry = entries.max_by_key(|entry| entry.line);
        let stated = match entry.and_then(|entry| Some((entry.line, entry.sent_as.as_ref()?))) {
            Some((_, SentAs::Name(name))) => {
                StreamId::new(id.kind(), id.destination(), id.appid(), name)
            }
            Some((line, SentAs::Encrypted)) => {
                // A block may be sent on Ethernet too, where nothing is encrypted.
                if group.routed().next().is_none() {
                    plan.refuse(line, format!("{group} is not routed, so it cannot be encrypted"));
                }
                StreamId::encrypted(id.kind(), id.destination())
            }
            None => {
                [Some(id), with_go(&id)].into_iter().flatten().find(|it| self.in_site.contains(it))
            }
        };
        let learnt = with_go(&id).filter(|other| self.learnt.contains(other));
        (stated.or(learnt).unwrap_or(id), stated.is_some())
    }
}
