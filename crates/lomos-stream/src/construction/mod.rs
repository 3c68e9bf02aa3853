//! The ways of proving a frame. Outside this module, only the counters in
//! [`Counts`](crate::Counts) tell one from another.
//!
//! | File | What it owns |
//! |---|---|
//! | this one | the names: what a user chooses, and what reports count |
//! | `shape` | which trees a setup has and how tall, their memory, and the length of their proofs |
//! | `trees` | building them, and proving with them |
//! | `roots` | verifying |
//! | `tables` | the tables that make `compact` quick to verify, and the limit on their memory |
//! | `statement` | what a proof signs |
//! | `stamp` | the wire codes, and the fields of a proof's header that depend on them |
//! | `position` | the order of proofs |
//! | `tally` | how many proofs a gap between two positions stands for |
//!
//! A compact key with its tokens counts as a tree here: it is built ahead, and a proof spends a slot.
//!
//! Every `match` on one of these enums names each variant, so the compiler asks for a new one's
//! arms. Tests go through each construction in turn, and so catch the few places that are no
//! `match`: which roots a setup has, how proofs are ordered, and the longest stamp and record.
#![warn(clippy::wildcard_enum_match_arm)]

/// Declares an enum with a constant `ALL`, so that no variant can be missing from that list.
macro_rules! listed_enum {
    (
        $(#[$attribute:meta])*
        pub enum $name:ident { $($(#[$own:meta])* $variant:ident $(= $code:literal)?,)* }
        $visibility:vis const ALL;
    ) => {
        $(#[$attribute])*
        pub enum $name { $($(#[$own])* $variant $(= $code)?,)* }

        impl $name {
            /// Every value.
            $visibility const ALL: &[Self] = &[$(Self::$variant),*];
        }
    };
}

mod position;
mod roots;
mod shape;
mod stamp;
mod statement;
mod tables;
mod tally;
mod trees;

use core::fmt;

pub(crate) use self::position::{Position, Span};
pub(crate) use self::roots::{Memo, Roots};
pub(crate) use self::shape::{Profile, Shape};
pub use self::stamp::Form;
pub(crate) use self::stamp::{Stamp, StampedTime};
pub(crate) use self::statement::{ShortMessage, Statement};
pub(crate) use self::tables::{
    Base, BuiltTables, TableMemory, TableOrder, Tables, widest_table_bytes,
};
pub(crate) use self::tally::Tally;
pub(crate) use self::trees::{GrowingTrees, Trees};

/// The width of a Tri-leaf tree's hashes on the wire, in bytes.
const HASH_LEN: usize = 16;

listed_enum! {
    /// Which tree proves a stream's frames.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    #[non_exhaustive]
    pub enum Construction {
        /// Tri-leaf for GOOSE retransmissions whose proof fits in the frame, Winternitz for the rest.
        #[default]
        Auto,
        /// The paper's scheme alone. A proof of a digest takes five or six frames.
        TriLeaf,
        /// Winternitz for every frame.
        Winternitz,
        /// A Winternitz tree over BLAKE3: the least CPU. Verifiers must know format 2.
        Fast,
        /// Ed25519 from precomputed tokens: the fewest bytes, but not post-quantum. Verifiers must
        /// know format 2.
        Compact,
    }
    pub const ALL;
}

impl Construction {
    /// The word in configurations and reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::TriLeaf => "tri-leaf",
            Self::Winternitz => "winternitz",
            Self::Fast => "fast",
            Self::Compact => "compact",
        }
    }

    /// The memory of one tree under a [budget](crate::PublisherBudget::tree_bytes), if it is to
    /// prove `2^height` frames. It is 0 unless the height is 1 to 16, or 1 to 8 for Tri-leaf.
    pub fn tree_bytes(self, height: u8) -> usize {
        Shape::budgeted(self, height).map_or(0, Shape::storage_len)
    }

    /// Whether it can prove a GOOSE retransmission as a [`ShortMessage`].
    pub(crate) fn has_short_messages(self) -> bool {
        match self {
            Self::Auto | Self::TriLeaf => true,
            Self::Winternitz | Self::Fast | Self::Compact => false,
        }
    }
}

impl fmt::Display for Construction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

listed_enum! {
    /// The kinds of proof that counters and reports tell apart.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    #[non_exhaustive]
    pub enum ProofKind {
        /// From a Tri-leaf tree, of a short message or a digest.
        TriLeaf,
        /// From a Winternitz tree over SHA-256.
        Winternitz,
        /// From a Winternitz tree over BLAKE3.
        Fast,
        /// An Ed25519 signature from a token.
        Compact,
    }
    pub const ALL;
}

impl ProofKind {
    /// The name of its counter in [`Counts`](crate::Counts) and in JSON, such as `tri_leaf`.
    pub const fn counter_name(self) -> &'static str {
        match self {
            Self::TriLeaf => "tri_leaf",
            Self::Winternitz => "winternitz",
            Self::Fast => "fast",
            Self::Compact => "compact",
        }
    }
}

impl fmt::Display for ProofKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::TriLeaf => "Tri-leaf",
            Self::Winternitz => "Winternitz",
            Self::Fast => "fast",
            Self::Compact => "compact",
        })
    }
}
