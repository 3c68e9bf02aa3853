//! What the streams of one subscriber have in common.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use super::checks::Checks;
use super::judge::Timing;
use super::run::AcceptedSetup;
use super::table_builds::TableBuilds;
use crate::construction::TableMemory;
use crate::held::HeldBytes;
use crate::random::Random;
use crate::table::StreamIndex;
use crate::{Counts, Instant, Mode, SubscriberConfig};

pub(super) type Context<'a, 's> = crate::context::Context<'a, 's, Shared>;

pub(super) struct Shared {
    pub(super) config: SubscriberConfig,
    /// The strictest mode of any stream, which applies to a frame whose stream cannot be told.
    pub(super) strictest_mode: Mode,
    /// Since when the configuration has held. A key that is met later starts with this as its
    /// mark's time, so trusting a key again does not let its old frames in.
    pub(super) configured_at: Instant,
    pub(super) random: Random,
    pub(super) checks: Checks,
    pub(super) tables: TableMemory,
    pub(super) table_builds: TableBuilds,
    /// Setups of no more use, for the next job to free.
    pub(super) spent_setups: Vec<AcceptedSetup>,
    /// The streams whose held samples are being judged again, in the order of their turns.
    pub(super) catching_up: VecDeque<StreamIndex>,
    pub(super) held_bytes: HeldBytes,
    pub(super) counts: Counts,
    /// How many peers there have been, which gives each a number of its own.
    pub(super) peers_made: u64,
}

impl Shared {
    /// `config` must have been checked.
    pub(super) fn new(config: SubscriberConfig, random: Random, now: Instant) -> Self {
        Self {
            strictest_mode: strictest_mode(&config),
            config,
            configured_at: now,
            random,
            checks: Checks::default(),
            tables: TableMemory::default(),
            table_builds: TableBuilds::default(),
            spent_setups: Vec::new(),
            catching_up: VecDeque::new(),
            held_bytes: HeldBytes::default(),
            counts: Counts::default(),
            peers_made: 0,
        }
    }

    pub(super) fn set_config(&mut self, config: SubscriberConfig) {
        self.strictest_mode = strictest_mode(&config);
        self.config = config;
    }

    pub(super) fn timing(&self) -> Timing {
        Timing::of(&self.config)
    }
}

fn strictest_mode(config: &SubscriberConfig) -> Mode {
    config.streams.values().map(|trust| trust.mode).fold(config.unlisted.mode, Mode::max)
}

impl AsMut<Counts> for Shared {
    fn as_mut(&mut self) -> &mut Counts {
        &mut self.counts
    }
}
