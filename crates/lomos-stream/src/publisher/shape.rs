//! How large a stream's trees are, and how many it keeps.

use core::time::Duration;

use lomos_core::{TriLeafTree, WinternitzTree};
use lomos_goose::Kind;

use crate::time::{micros, ms};
use crate::{Construction, Instant, Placement, Signing};

/// About 40 retransmissions, which is a setup's working life at one a second.
const SHORT_MESSAGE_HEIGHT: u8 = 9;

/// The heights of a setup's trees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    pub(super) tri_leaf: Option<u8>,
    pub(super) winternitz: Option<u8>,
}

impl Shape {
    pub(super) fn bytes(self) -> usize {
        self.tri_leaf.map_or(0, TriLeafTree::<16>::storage_len)
            + self.winternitz.map_or(0, WinternitzTree::storage_len)
    }
}

/// Whether the stream's retransmissions can be short messages.
pub(super) fn has_short_messages(kind: Kind, signing: Signing) -> bool {
    kind == Kind::Goose
        && signing.placement == Placement::Inline
        && signing.construction != Construction::Winternitz
}

/// Sizes trees from the rate at which a stream spends them.
pub(super) struct Sizer {
    kind: Kind,
    /// The least and greatest height of a Winternitz tree.
    heights: (u8, u8),
    /// How long one tree should last.
    span: Duration,
    /// How many setups to keep ready, the one in use included.
    pub(super) depth: usize,
    pub(super) max_bytes: usize,
    height: u8,
    /// The start of a measurement, and the digests signed since.
    window: Option<(Instant, u64)>,
}

impl Sizer {
    pub(super) fn new(kind: Kind) -> Self {
        // Every new GOOSE baseline replaces all trees, so they are small. Other streams are steady,
        // and larger trees save their verifiers signature checks.
        let (heights, span, depth, max_bytes) = match kind {
            Kind::Goose | Kind::RoutedGoose => ((5, 6), ms(50), 4, 2_850_000),
            Kind::Sv | Kind::RoutedSv => ((7, 9), ms(4000), 5, 28_000_000),
            _ => ((5, 9), ms(4000), 3, 19_000_000),
        };
        Self { kind, heights, span, depth, max_bytes, height: heights.0, window: None }
    }

    pub(super) fn count(&mut self, now: Instant) {
        self.window.get_or_insert((now, 0)).1 += 1;
    }

    /// Takes the rate since the last measurement into account, if it has been long enough.
    pub(super) fn measure(&mut self, now: Instant) {
        if let Some((start, count)) = self.window.filter(|&(start, _)| now - start >= ms(20)) {
            let needed = count.saturating_mul(micros(self.span)) / micros(now - start);
            let height = (u64::BITS - needed.saturating_sub(1).leading_zeros()) as u8;
            self.height = height.clamp(self.heights.0, self.heights.1);
            self.window = Some((now, 0));
        }
    }

    pub(super) fn shape(&self, signing: Signing) -> Shape {
        match signing.construction {
            // A digest spends 130 leaves, which is nearly twice a slot's memory.
            Construction::TriLeaf => Shape {
                tri_leaf: Some((self.height + 7).min(self.heights.1 + 6)),
                winternitz: None,
            },
            _ => Shape {
                tri_leaf: has_short_messages(self.kind, signing).then_some(SHORT_MESSAGE_HEIGHT),
                winternitz: Some(self.height),
            },
        }
    }
}
