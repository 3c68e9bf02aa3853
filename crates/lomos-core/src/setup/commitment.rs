//! The public part of a tree, and how each format lays it out in a setup.
//!
//! ```text
//! format 1: Tri-leaf | Winternitz, each: hash width | height | seed | root, or a 0 for no tree
//! format 2: construction | height | public key (32)
//! ```

use core::ops::RangeInclusive;

use super::take;
use crate::hashing::{Public, truncate};
use crate::{Error, tri_leaf, winternitz};

/// The heights of both constructions of format 2.
pub(crate) const FORMAT_2_HEIGHTS: RangeInclusive<u8> = 1..=16;
/// Their codes. None is 0, 16 or 32, with which the commitments of format 1 start.
const FAST: u8 = 4;
const COMPACT: u8 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Construction {
    TriLeaf,
    Winternitz,
    /// Its public key is a seed and a root of 16 bytes each.
    Fast,
    /// Its public key is an Ed25519 key, which stands as the root, with no seed.
    Compact,
}

/// The public part of a tree, to be signed in a [`Setup`](crate::Setup).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Commitment {
    construction: Construction,
    /// The length of the root, and of the seed if there is one.
    width: u8,
    height: u8,
    seed: [u8; 32],
    root: [u8; 32],
}

impl Commitment {
    pub(crate) fn of<const N: usize>(construction: Construction, public: &Public<N>) -> Self {
        Self::new(construction, public.height, &public.seed, &public.root)
    }

    pub(crate) fn new(construction: Construction, height: u8, seed: &[u8], root: &[u8]) -> Self {
        let mut this =
            Self { construction, width: root.len() as u8, height, seed: [0; 32], root: [0; 32] };
        this.seed[..seed.len()].copy_from_slice(seed);
        this.root[..root.len()].copy_from_slice(root);
        this
    }

    /// The hash at the top of the tree, or a compact key's Ed25519 public key.
    pub fn root(&self) -> &[u8] {
        &self.root[..self.width.into()]
    }

    pub(crate) fn seed(&self) -> &[u8] {
        match self.construction {
            Construction::Compact => &[],
            _ => &self.seed[..self.width.into()],
        }
    }

    pub(crate) fn height(&self) -> u8 {
        self.height
    }

    /// A tree of format 1, if its hashes have `N` bytes.
    pub(super) fn public<const N: usize>(&self) -> Result<Public<N>, Error> {
        if usize::from(self.width) != N {
            return Err(Error::NoSuchTree);
        }
        Ok(Public::new(self.height(), truncate(self.seed), truncate(self.root)))
    }

    fn parts(&self) -> [&[u8]; 4] {
        let first: &[u8] = match self.construction {
            Construction::TriLeaf | Construction::Winternitz => core::slice::from_ref(&self.width),
            Construction::Fast => &[FAST],
            Construction::Compact => &[COMPACT],
        };
        [first, core::slice::from_ref(&self.height), self.seed(), self.root()]
    }

    fn read_format_1(construction: Construction, bytes: &mut &[u8]) -> Result<Option<Self>, Error> {
        let [width] = take(bytes)?;
        let heights = match (construction, width) {
            (_, 0) => return Ok(None),
            (Construction::TriLeaf, 16 | 32) => tri_leaf::HEIGHTS,
            (Construction::Winternitz, 16) => winternitz::HEIGHTS,
            _ => return Err(Error::MalformedSetup),
        };
        let height = read_height(heights, bytes)?;
        let hashes = bytes.split_off(..2 * usize::from(width)).ok_or(Error::MalformedSetup)?;
        let (seed, root) = hashes.split_at(width.into());
        Ok(Some(Self::new(construction, height, seed, root)))
    }

    fn read_format_2(bytes: &mut &[u8]) -> Result<Self, Error> {
        let (construction, seed_len) = match take(bytes)? {
            [FAST] => (Construction::Fast, 16),
            [COMPACT] => (Construction::Compact, 0),
            // A later release may add a construction, and then the cure is to upgrade.
            _ => return Err(Error::Version(2)),
        };
        let height = read_height(FORMAT_2_HEIGHTS, bytes)?;
        let public_key: [u8; 32] = take(bytes)?;
        let (seed, root) = public_key.split_at(seed_len);
        Ok(Self::new(construction, height, seed, root))
    }
}

fn read_height(heights: RangeInclusive<u8>, bytes: &mut &[u8]) -> Result<u8, Error> {
    let [height] = take(bytes)?;
    // A verifier shifts by the height and sizes proofs by it, so even a signed one is bounded.
    if heights.contains(&height) { Ok(height) } else { Err(Error::MalformedSetup) }
}

/// All that one setup commits to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Commitments {
    Format1 { tri_leaf: Option<Commitment>, winternitz: Option<Commitment> },
    Format2(Commitment),
}

impl Commitments {
    pub(super) const NONE: Self = Self::Format1 { tri_leaf: None, winternitz: None };

    pub(super) fn version(&self) -> u8 {
        match self {
            Self::Format1 { .. } => 1,
            Self::Format2(_) => 2,
        }
    }

    pub(super) fn add(&mut self, new: Commitment) {
        let tri_leaf = self.find(Construction::TriLeaf).copied();
        let winternitz = self.find(Construction::Winternitz).copied();
        *self = match new.construction {
            Construction::TriLeaf => Self::Format1 { tri_leaf: Some(new), winternitz },
            Construction::Winternitz => Self::Format1 { tri_leaf, winternitz: Some(new) },
            Construction::Fast | Construction::Compact => Self::Format2(new),
        };
    }

    pub(super) fn find(&self, construction: Construction) -> Option<&Commitment> {
        let all = match self {
            Self::Format1 { tri_leaf, winternitz } => [tri_leaf.as_ref(), winternitz.as_ref()],
            Self::Format2(only) => [Some(only), None],
        };
        all.into_iter().flatten().find(|commitment| commitment.construction == construction)
    }

    /// Their bytes in a record.
    pub(super) fn parts(&self) -> [[&[u8]; 4]; 2] {
        const ABSENT: [&[u8]; 4] = [&[0], &[], &[], &[]];
        match self {
            Self::Format1 { tri_leaf, winternitz } => {
                [tri_leaf, winternitz].map(|tree| tree.as_ref().map_or(ABSENT, Commitment::parts))
            }
            Self::Format2(only) => [only.parts(), [&[]; 4]],
        }
    }

    /// `version` is 1 or 2.
    pub(super) fn read(version: u8, bytes: &mut &[u8]) -> Result<Self, Error> {
        if version == 2 {
            return Commitment::read_format_2(bytes).map(Self::Format2);
        }
        let tri_leaf = Commitment::read_format_1(Construction::TriLeaf, bytes)?;
        let winternitz = Commitment::read_format_1(Construction::Winternitz, bytes)?;
        Ok(Self::Format1 { tri_leaf, winternitz })
    }
}
