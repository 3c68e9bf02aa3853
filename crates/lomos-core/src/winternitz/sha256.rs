//! The tree over SHA-256: the XMSS tree of FIPS 205 SLH-DSA-SHA2-128s on layer 6, tree 0.

use lomos_hash::{CHAIN_LEN, CHAINS, Kernel};
use rand_core::TryCryptoRng;

use super::{Hash, Hashes, Slots, Tree, proof_len, storage_len, wrap_tree};
use crate::hashing::{Public, Role, Secret, truncate};
use crate::setup::Construction;
use crate::{Bits, Building, Commitment, Error, Heap};

/// A secret tree of `2^height` Winternitz one-time keys. A message of any length spends one.
///
/// It holds every chain value, so a proof is one digest and 35 reads. The storage is wiped when
/// the tree is dropped.
pub struct WinternitzTree<S: AsMut<[u8]> = Heap> {
    tree: Tree<Public<16>, S>,
}

wrap_tree!(WinternitzTree, Public<16>);

impl WinternitzTree {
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
    pub fn prove<'m, 'o>(
        &mut self,
        message: impl Into<Bits<'m>>,
        out: &'o mut [u8],
    ) -> Result<&'o [u8], Error> {
        self.tree.prove(message.into(), out)
    }
}

impl Hashes for Public<16> {
    type Message<'m> = Bits<'m>;
    const LEAF_BLOCKS: usize = CHAINS * CHAIN_LEN + 11;

    fn of(drawn: Public<16>) -> Self {
        drawn
    }

    fn height(&self) -> u8 {
        self.height
    }

    fn crown(&mut self, root: Hash) {
        self.root = root;
    }

    fn commitment(&self) -> Commitment {
        Commitment::of(Construction::Winternitz, self)
    }

    fn grow_slots(&self, secret: &Secret, slots: Slots<'_>) {
        let Slots { first, chains, randomizers, leaves } = slots;
        secret.expand(Role::NewRandomizer, first / 2, randomizers.as_flattened_mut());
        Kernel::current().grow_chains(&self.seeded, secret.half(), first as u32, chains);
        for ((slot, chains), out) in (first..).zip(&*chains).zip(leaves) {
            let ends = core::array::from_fn(|chain| chains[chain][CHAIN_LEN - 1]);
            *out = leaf(self, slot, &ends);
        }
    }

    fn grow_nodes(&self, level: u8, first: usize, children: &[[Hash; 2]], nodes: &mut [Hash]) {
        for ((index, children), out) in (first..).zip(children).zip(nodes) {
            *out = parent(self, level, index, children);
        }
    }

    #[inline]
    fn digits(
        &self,
        randomizer: &Hash,
        slot: usize,
        message: Self::Message<'_>,
    ) -> impl Iterator<Item = u8> {
        digits(&self.digest(randomizer, slot, message)).into_iter()
    }
}

/// How far along each chain a digest's signature lies: its nibbles, then those of its checksum.
pub(super) fn digits(digest: &Hash) -> [u8; CHAINS] {
    let mut digits = [0; CHAINS];
    for (pair, byte) in digits.as_chunks_mut().0.iter_mut().zip(digest) {
        *pair = [byte >> 4, byte & 15];
    }
    // Anyone can move along a chain and so raise a digit. That lowers the checksum, and nobody can
    // move back along its chains.
    let checksum: u16 = digits[..32].iter().map(|&digit| u16::from(15 - digit)).sum();
    digits[32..].copy_from_slice(&[8, 4, 0].map(|shift| (checksum >> shift & 15) as u8));
    digits
}

/// FIPS 205's compressed address: layer, tree, type and three words.
fn address(kind: u8, words: [u32; 3]) -> [u8; 22] {
    let mut address = [0; 22];
    address[0] = 6;
    address[9] = kind;
    address[10..].copy_from_slice(words.map(u32::to_be_bytes).as_flattened());
    address
}

/// The leaf of a slot: the hash of its chains' ends.
pub(super) fn leaf(tree: &Public<16>, slot: usize, ends: &[Hash; CHAINS]) -> Hash {
    let address = address(1, [slot as u32, 0, 0]);
    truncate(Kernel::current().hash_after(&tree.seeded, &[&address, ends.as_flattened()]))
}

fn parent(tree: &Public<16>, level: u8, index: usize, children: &[Hash; 2]) -> Hash {
    let address = address(2, [0, level.into(), index as u32]);
    truncate(Kernel::current().hash_after(&tree.seeded, &[&address, children.as_flattened()]))
}
