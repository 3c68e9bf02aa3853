//! The signer's side: building and proving.

use core::fmt;
use core::ops::Range;

use lomos_hash::{CHAIN_LEN, CHAINS, Kernel, KeyPairs};
use rand_core::TryCryptoRng;

use super::{HEIGHTS, Hash, digits, leaf, parent, proof_len};
use crate::building::Grow;
use crate::hashing::{Public, Role, Secret};
use crate::setup::Construction;
use crate::storage::{Wiped, level_start};
use crate::{Bits, Building, Commitment, Error, Heap};

/// A secret tree of `2^height` Winternitz one-time keys. A message of any length spends one.
///
/// It holds every chain value, so a proof is one digest and 35 reads. The storage is wiped when
/// the tree is dropped.
pub struct WinternitzTree<S: AsMut<[u8]> = Heap> {
    public: Public<16>,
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

impl WinternitzTree {
    /// The bytes of storage for a tree of this height, or 0 if the height is not 1 to 16.
    pub const fn storage_len(height: u8) -> usize {
        let slot = 16 * (CHAINS * CHAIN_LEN + 3);
        if height < *HEIGHTS.start() || height > *HEIGHTS.end() { 0 } else { slot << height }
    }

    /// The length of every proof from a tree of this height.
    pub const fn proof_len(height: u8) -> usize {
        proof_len(height)
    }

    /// Builds a tree on the heap.
    ///
    /// # Errors
    /// [`Error::Height`] or [`Error::Entropy`].
    #[cfg(feature = "alloc")]
    pub fn new(height: u8, rng: &mut (impl TryCryptoRng + ?Sized)) -> Result<Self, Error> {
        Ok(Self::start(height, Heap::zeroed(Self::storage_len(height)), rng)?.finish())
    }
}

impl<S: AsMut<[u8]>> WinternitzTree<S> {
    /// Begins a tree in the first [`storage_len`](WinternitzTree::storage_len) bytes of `storage`.
    ///
    /// # Errors
    /// [`Error::Height`], [`Error::ShortBuffer`] or [`Error::Entropy`].
    pub fn start(
        height: u8,
        storage: S,
        rng: &mut (impl TryCryptoRng + ?Sized),
    ) -> Result<Building<Self>, Error> {
        if !HEIGHTS.contains(&height) {
            return Err(Error::Height);
        }
        let storage = Wiped::new(storage, WinternitzTree::storage_len(height))?;
        let (secret, public) = Secret::draw(height, rng)?;
        Ok(Building::new(Self { public, secret, storage, slot: 0 }))
    }

    /// Begins a new tree of the same height over this one, which saves wiping it.
    ///
    /// # Errors
    /// [`Error::Entropy`].
    pub fn renew(self, rng: &mut (impl TryCryptoRng + ?Sized)) -> Result<Building<Self>, Error> {
        let (secret, public) = Secret::draw(self.public.height, rng)?;
        Ok(Building::new(Self { public, secret, storage: self.storage, slot: 0 }))
    }

    /// What a [`Setup`](crate::Setup) signs for this tree.
    pub fn commitment(&self) -> Commitment {
        Commitment::of(Construction::Winternitz, &self.public)
    }

    /// The slot of the next proof.
    pub fn position(&self) -> u32 {
        self.slot as u32
    }

    /// How many more messages the tree can prove.
    pub fn remaining(&self) -> u32 {
        (self.public.size() - self.slot) as u32
    }

    /// Proves `message`, and returns the proof, which is the start of `out`. It allocates nothing.
    ///
    /// # Errors
    /// [`Error::Exhausted`] or [`Error::ShortBuffer`]. Neither spends a slot.
    pub fn prove<'m, 'o>(
        &mut self,
        message: impl Into<Bits<'m>>,
        out: &'o mut [u8],
    ) -> Result<&'o [u8], Error> {
        let slot = self.slot;
        let size = self.public.size();
        let needed = proof_len(self.public.height);
        if slot == size {
            return Err(Error::Exhausted);
        }
        let proof = out.get_mut(..needed).ok_or(Error::ShortBuffer { needed })?;
        // Spend the slot before any of it is revealed. A second digest in it would give away
        // earlier links of its chains, and with them forgeries.
        self.slot += 1;

        let tree = Parts::of(self.storage.bytes(), size);
        let (head, rest) = proof.split_at_mut(4 + 16);
        head[..4].copy_from_slice(&(slot as u32).to_be_bytes());
        head[4..].copy_from_slice(&tree.randomizers[slot]);
        let (values, siblings) = rest.as_chunks_mut().0.split_at_mut(CHAINS);
        for (level, sibling) in (0..).zip(siblings) {
            *sibling = tree.nodes[level_start(size, level) + ((slot >> level) ^ 1)];
        }
        let digits = digits(&self.public.digest(&tree.randomizers[slot], slot, message.into()));
        for ((value, chain), digit) in values.iter_mut().zip(&tree.chains[slot]).zip(digits) {
            *value = chain[usize::from(digit & 15)];
        }
        Ok(proof)
    }
}

impl<S: AsMut<[u8]>> Grow for WinternitzTree<S> {
    const LEAF_BLOCKS: usize = CHAINS * CHAIN_LEN + 11;
    const NODE_BLOCKS: usize = 1;
    // Sixteen slots have a whole number of batches of chains at every lane count.
    const LEAF_BATCH: usize = 16;

    fn height(&self) -> u8 {
        self.public.height
    }

    fn grow_leaves(&mut self, slots: Range<usize>) {
        let tree = Parts::of(self.storage.bytes(), self.public.size());
        let randomizers = tree.randomizers[slots.clone()].as_flattened_mut();
        self.secret.expand(Role::NewRandomizer, slots.start / 2, randomizers);
        let first = slots.start as u32;
        let chains = &mut tree.chains[slots.clone()];
        Kernel::current().grow_chains(&self.public.seeded, self.secret.half(), first, chains);
        for (slot, chains) in slots.zip(&*chains) {
            let ends = core::array::from_fn(|chain| chains[chain][CHAIN_LEN - 1]);
            tree.nodes[slot] = leaf(&self.public, slot, &ends);
        }
    }

    fn grow_nodes(&mut self, level: u8, nodes: Range<usize>) {
        let size = self.public.size();
        let tree = Parts::of(self.storage.bytes(), size);
        let (below, above) = tree.nodes.split_at_mut(level_start(size, level));
        let pairs = below[level_start(size, level - 1)..].as_chunks().0;
        for index in nodes {
            above[index] = parent(&self.public, level, index, &pairs[index]);
        }
    }

    fn crown(&mut self, at: usize) {
        self.public.root = Parts::of(self.storage.bytes(), self.public.size()).nodes[at];
    }
}

impl<S: AsMut<[u8]>> fmt::Debug for WinternitzTree<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WinternitzTree")
            .field("height", &self.public.height)
            .field("position", &self.slot)
            .finish_non_exhaustive()
    }
}
