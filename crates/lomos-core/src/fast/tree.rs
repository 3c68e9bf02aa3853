//! The signer's side.

use lomos_hash::{CHAIN_LEN, CHAINS, Kernel};
use rand_core::TryCryptoRng;

use super::FastPublic;
use crate::hashing::{Public, Secret};
use crate::setup::Construction;
use crate::winternitz::{Hash, Hashes, Slots, Tree, proof_len, storage_len, wrap_tree};
use crate::{Building, Commitment, Error, Heap};

/// A secret tree of `2^height` Winternitz one-time keys over BLAKE3. A message of any length spends
/// one.
///
/// Its storage and proofs are as long as those of a [`WinternitzTree`](crate::WinternitzTree), and
/// it takes less work to build and to verify. Its setup is of format 2. The storage is wiped when
/// the tree is dropped.
pub struct FastTree<S: AsMut<[u8]> = Heap> {
    tree: Tree<FastPublic, S>,
}

wrap_tree!(FastTree, FastPublic);

impl FastTree {
    /// The bytes of storage for a tree of this height, or 0 if the height is not 1 to 16.
    pub const fn storage_len(height: u8) -> usize {
        storage_len(height)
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

impl<S: AsMut<[u8]>> FastTree<S> {
    /// Begins a tree in the first [`storage_len`](FastTree::storage_len) bytes of `storage`.
    ///
    /// # Errors
    /// [`Error::Height`], [`Error::ShortBuffer`] or [`Error::Entropy`].
    pub fn start(
        height: u8,
        storage: S,
        rng: &mut (impl TryCryptoRng + ?Sized),
    ) -> Result<Building<Self>, Error> {
        Tree::start(height, storage, rng).map(|tree| Building::new(Self { tree }))
    }

    /// Begins a new tree of the same height over this one, which saves wiping it.
    ///
    /// # Errors
    /// [`Error::Entropy`].
    pub fn renew(self, rng: &mut (impl TryCryptoRng + ?Sized)) -> Result<Building<Self>, Error> {
        self.tree.renew(rng).map(|tree| Building::new(Self { tree }))
    }

    /// What a [`Setup`](crate::Setup) signs for this tree.
    pub fn commitment(&self) -> Commitment {
        self.tree.commitment()
    }

    /// The slot of the next proof.
    pub fn position(&self) -> u32 {
        self.tree.position()
    }

    /// How many more messages the tree can prove.
    pub fn remaining(&self) -> u32 {
        self.tree.remaining()
    }

    /// Proves `message`, and returns the proof, which is the start of `out`. It allocates nothing.
    ///
    /// # Errors
    /// [`Error::Exhausted`] or [`Error::ShortBuffer`]. Neither spends a slot.
    pub fn prove<'o>(&mut self, message: &[u8], out: &'o mut [u8]) -> Result<&'o [u8], Error> {
        self.tree.prove(message, out)
    }
}

impl Hashes for FastPublic {
    type Message<'m> = &'m [u8];
    /// The steps, 9 blocks for the secrets, and 12 for the leaf.
    const LEAF_BLOCKS: usize = CHAINS * (CHAIN_LEN - 1) + 9 + 12;

    fn of(drawn: Public<16>) -> Self {
        Self::new(drawn.height, drawn.seed, drawn.root)
    }

    fn height(&self) -> u8 {
        self.height
    }

    fn crown(&mut self, root: Hash) {
        self.root = root;
    }

    fn commitment(&self) -> Commitment {
        Commitment::new(Construction::Fast, self.height, &self.seed, &self.root)
    }

    fn grow_slots(&self, secret: &Secret, slots: Slots<'_>) {
        let blake3 = Kernel::current().blake3();
        let first = slots.first as u32;
        blake3.grow_chains(&self.key, secret.whole(), first, slots.chains, slots.randomizers);
        blake3.leaves(&self.key, first, slots.chains, slots.leaves);
    }

    fn grow_nodes(&self, level: u8, first: usize, children: &[[Hash; 2]], nodes: &mut [Hash]) {
        Kernel::current().blake3().parents(&self.key, level, first as u32, children, nodes);
    }

    #[inline]
    fn digits(
        &self,
        randomizer: &Hash,
        slot: usize,
        message: Self::Message<'_>,
    ) -> impl Iterator<Item = u8> {
        let blake3 = Kernel::current().blake3();
        super::digits::of(blake3.digest(&self.seed, &self.root, slot as u32, randomizer, message))
    }
}
