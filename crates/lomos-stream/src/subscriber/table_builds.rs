//! Whose table is built next, and taking it back.
//!
//! A compact setup verifies frames from the moment that it is accepted. Its table follows in a job of
//! its own, so that no signature check waits for one.

use alloc::collections::VecDeque;

use super::check::PeerId;
use super::shared::Shared;
use super::subscription::Subscription;
use crate::construction::{TableOrder, Tables};
use crate::table::{StreamIndex, Table};
use crate::wire::RunId;
use crate::{Class, Turns};

/// The streams that may have a setup with no table. They take turns, one table at a time.
#[derive(Default)]
pub(super) struct TableBuilds {
    /// For trips and for samples.
    queues: [VecDeque<StreamIndex>; 2],
    turns: Turns,
    is_running: bool,
}

/// Building the table of one setup.
pub(super) struct TableBuild {
    peer: PeerId,
    run: RunId,
    setup: u64,
    order: Option<TableOrder>,
    built: Option<Tables>,
}

impl TableBuilds {
    /// Gives a stream a turn, unless it waits for one already.
    pub(super) fn request(&mut self, index: StreamIndex, class: Class) {
        let queue = &mut self.queues[class as usize];
        if !queue.contains(&index) {
            queue.push_back(index);
        }
    }

    fn next_stream(&mut self) -> Option<StreamIndex> {
        let is_waiting = |class| self.queues.get(class as usize).is_some_and(|it| !it.is_empty());
        let class = self.turns.next(is_waiting)?;
        self.queues[class as usize].pop_front()
    }
}

impl TableBuild {
    pub(super) fn next(streams: &mut Table<Subscription>, shared: &mut Shared) -> Option<Self> {
        while !shared.table_builds.is_running {
            let index = shared.table_builds.next_stream()?;
            let Some(subscription) = streams.get_mut(index) else { continue };
            if let Some(build) = subscription.order_table(shared) {
                shared.table_builds.is_running = true;
                return Some(build);
            }
        }
        None
    }

    pub(super) fn run(&mut self) {
        if let Some(order) = self.order.take() {
            self.built = order.build();
        }
    }

    /// Gives the table to its setup, if that is still there, and the stream another turn.
    pub(super) fn finish(self, streams: &mut Table<Subscription>, shared: &mut Shared) {
        shared.table_builds.is_running = false;
        let Some(tables) = self.built else { return };
        shared.tables.keep_base_of(&tables);
        let Some(subscription) = streams.get_mut(self.peer.stream) else { return };
        shared.table_builds.request(self.peer.stream, subscription.class);
        if let Some(run) =
            subscription.peer_by_id(self.peer).and_then(|peer| peer.run_mut(self.run))
        {
            run.give_tables(self.setup, tables);
        }
    }
}

impl Subscription {
    /// Orders a table for the setup that will need one soonest. If the memory is short, the stream
    /// tries again with its next setup.
    fn order_table(&mut self, shared: &Shared) -> Option<TableBuild> {
        let config = &shared.config;
        let mut runs =
            self.peers.iter().flat_map(|peer| peer.runs.iter().map(|run| (peer.id, run)));
        let wanted =
            runs.find_map(|(peer, run)| Some((peer, run.id, run.lacks_table(config.freshness)?)));
        let (peer, run, (setup, root)) = wanted?;
        let order = shared.tables.order(root, self.stream.kind(), config.table_memory)?;
        Some(TableBuild { peer, run, setup, order: Some(order), built: None })
    }
}
