//! The signer's side, for either hash: building and proving.

use core::ops::Range;

use lomos_hash::{CHAIN_LEN, CHAINS, KeyPairs, prefetch};
use rand_core::TryCryptoRng;

use super::{HEIGHTS, Hash, proof_len, storage_len};
use crate::hashing::{Public, Secret};
use crate::storage::{Wiped, level_start};
use crate::{Commitment, Error};

/// The public part of a tree, and the hashes that it keys.
pub(crate) trait Hashes {
    type Message<'m>;
    /// The blocks that are hashed for one slot and its leaf.
    const LEAF_BLOCKS: usize;

    /// Takes the height and the seed of a tree whose root is yet to be computed.
    fn of(drawn: Public<16>) -> Self;
    fn height(&self) -> u8;
    fn crown(&mut self, root: Hash);
    fn commitment(&self) -> Commitment;
    fn grow_slots(&self, secret: &Secret, slots: Slots<'_>);
    /// Computes the nodes of `level` from number `first` on.
    fn grow_nodes(&self, level: u8, first: usize, children: &[[Hash; 2]], nodes: &mut [Hash]);
    /// How far along each chain the proof of `message` lies. For two messages, each must have a
    /// digit that is lower than the other's: anyone can move along a chain, but nobody back.
    fn digits(
        &self,
        randomizer: &Hash,
        slot: usize,
        message: Self::Message<'_>,
    ) -> impl Iterator<Item = u8>;
}

/// Room for an even number of slots, from the even slot `first` on.
pub(crate) struct Slots<'a> {
    pub(crate) first: usize,
    pub(crate) chains: &'a mut KeyPairs,
    pub(crate) randomizers: &'a mut [Hash],
    pub(crate) leaves: &'a mut [Hash],
}

/// A tree's secrets, and how many of its slots are spent.
pub(crate) struct Tree<H, S: AsMut<[u8]>> {
    public: H,
    secret: Secret,
    storage: Wiped<S>,
    slot: usize,
}

/// The storage, by what it holds.
struct Parts<'a> {
    chains: &'a mut KeyPairs,
    randomizers: &'a mut [Hash],
    nodes: &'a mut [Hash],
}

impl<'a> Parts<'a> {
    #[inline]
    fn of(bytes: &'a mut [u8], size: usize) -> Self {
        let (chains, rest) = bytes.as_chunks_mut().0.split_at_mut(size * CHAINS * CHAIN_LEN);
        let (randomizers, nodes) = rest.split_at_mut(size);
        Self { chains: chains.as_chunks_mut().0.as_chunks_mut().0, randomizers, nodes }
    }
}

impl<H: Hashes, S: AsMut<[u8]>> Tree<H, S> {
    pub(crate) fn start(
        height: u8,
        storage: S,
        rng: &mut (impl TryCryptoRng + ?Sized),
    ) -> Result<Self, Error> {
        if !HEIGHTS.contains(&height) {
            return Err(Error::Height);
        }
        Self::draw(height, Wiped::new(storage, storage_len(height))?, rng)
    }

    pub(crate) fn renew(self, rng: &mut (impl TryCryptoRng + ?Sized)) -> Result<Self, Error> {
        Self::draw(self.height(), self.storage, rng)
    }

    fn draw(
        height: u8,
        storage: Wiped<S>,
        rng: &mut (impl TryCryptoRng + ?Sized),
    ) -> Result<Self, Error> {
        let (secret, drawn) = Secret::draw(height, rng)?;
        Ok(Self { public: H::of(drawn), secret, storage, slot: 0 })
    }

    pub(crate) fn height(&self) -> u8 {
        self.public.height()
    }

    fn size(&self) -> usize {
        1 << self.height()
    }

    pub(crate) fn commitment(&self) -> Commitment {
        self.public.commitment()
    }

    pub(crate) fn position(&self) -> u32 {
        self.slot as u32
    }

    pub(crate) fn remaining(&self) -> u32 {
        (self.size() - self.slot) as u32
    }

    pub(crate) fn prove<'o>(
        &mut self,
        message: H::Message<'_>,
        out: &'o mut [u8],
    ) -> Result<&'o [u8], Error> {
        let slot = self.slot;
        let size = self.size();
        let needed = proof_len(self.public.height());
        if slot == size {
            return Err(Error::Exhausted);
        }
        let proof = out.get_mut(..needed).ok_or(Error::ShortBuffer { needed })?;
        // Spend the slot before any of it is revealed. A second digest in it would give away
        // earlier links of its chains, and with them forgeries.
        self.slot += 1;

        let tree = Parts::of(self.storage.bytes(), size);
        let chains = &tree.chains[slot];
        // A slot has left the caches since it was built. Its pages are looked up during the digest.
        chains.iter().step_by(CHAINS / 3).for_each(prefetch);
        let (head, rest) = proof.split_at_mut(4 + 16);
        head[..4].copy_from_slice(&(slot as u32).to_be_bytes());
        head[4..].copy_from_slice(&tree.randomizers[slot]);
        let (values, siblings) = rest.as_chunks_mut().0.split_at_mut(CHAINS);
        for (level, sibling) in (0..).zip(siblings) {
            *sibling = tree.nodes[level_start(size, level) + ((slot >> level) ^ 1)];
        }
        let digits = self.public.digits(&tree.randomizers[slot], slot, message);
        // Each value is fetched while the next digit is worked out, and only then copied.
        let mut revealed = [&chains[0][0]; CHAINS];
        for ((value, chain), digit) in revealed.iter_mut().zip(chains).zip(digits) {
            *value = &chain[usize::from(digit & 15)];
            prefetch(*value);
        }
        values.iter_mut().zip(revealed).for_each(|(to, from)| *to = *from);
        Ok(proof)
    }

    pub(crate) fn grow_leaves(&mut self, range: Range<usize>) {
        let size = self.size();
        let tree = Parts::of(self.storage.bytes(), size);
        let slots = Slots {
            first: range.start,
            chains: &mut tree.chains[range.clone()],
            randomizers: &mut tree.randomizers[range.clone()],
            leaves: &mut tree.nodes[range],
        };
        self.public.grow_slots(&self.secret, slots);
    }

    pub(crate) fn grow_nodes(&mut self, level: u8, range: Range<usize>) {
        let size = self.size();
        let tree = Parts::of(self.storage.bytes(), size);
        let (below, above) = tree.nodes.split_at_mut(level_start(size, level));
        let pairs = below[level_start(size, level - 1)..].as_chunks().0;
        self.public.grow_nodes(level, range.start, &pairs[range.clone()], &mut above[range]);
    }

    pub(crate) fn crown(&mut self, at: usize) {
        let size = self.size();
        self.public.crown(Parts::of(self.storage.bytes(), size).nodes[at]);
    }
}

/// Implements `Grow` and `Debug` for a public type whose one field is a [`Tree`].
macro_rules! wrap_tree {
    ($name:ident, $hashes:ty) => {
        impl<S: AsMut<[u8]>> $crate::building::Grow for $name<S> {
            const LEAF_BLOCKS: usize = <$hashes>::LEAF_BLOCKS;
            const NODE_BLOCKS: usize = 1;
            // Sixteen slots have a whole number of batches of chains at every lane count.
            const LEAF_BATCH: usize = 16;

            fn height(&self) -> u8 {
                self.tree.height()
            }

            fn grow_leaves(&mut self, slots: core::ops::Range<usize>) {
                self.tree.grow_leaves(slots);
            }

            fn grow_nodes(&mut self, level: u8, nodes: core::ops::Range<usize>) {
                self.tree.grow_nodes(level, nodes);
            }

            fn crown(&mut self, at: usize) {
                self.tree.crown(at);
            }
        }

        impl<S: AsMut<[u8]>> core::fmt::Debug for $name<S> {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($name))
                    .field("height", &self.tree.height())
                    .field("position", &self.tree.position())
                    .finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use wrap_tree;
