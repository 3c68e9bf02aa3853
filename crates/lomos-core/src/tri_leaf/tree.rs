//! The signer's side: building and proving.

use core::fmt;
use core::ops::Range;

use lomos_hash::{Addresses, Kernel};
use rand_core::TryCryptoRng;

use super::{BREAK, HEIGHTS, Span};
use crate::building::Grow;
use crate::hashing::{Public, Role, Secret, truncate};
use crate::setup::Construction;
use crate::storage::{Wiped, level_start};
use crate::{Bits, Building, Commitment, Error, Heap};

/// A secret Tri-leaf tree with `N`-byte hashes (16 or 32) and `2^height` leaves.
///
/// A message of 1 to `8 N` bits spends one leaf a bit, plus one. Any other is proved by its
/// digest and spends `8 N + 2`. The storage is wiped when the tree is dropped.
pub struct TriLeafTree<const N: usize, S: AsMut<[u8]> = Heap> {
    public: Public<N>,
    secret: Secret,
    storage: Wiped<S>,
    offset: usize,
}

/// A leaf's values for `0`, `1` and `BREAK`.
type Triple<const N: usize> = [[u8; N]; 3];

/// The storage, by what it holds.
struct Parts<'a, const N: usize> {
    nonces: &'a mut [Triple<N>],
    digests: &'a mut [Triple<N>],
    nodes: &'a mut [[u8; N]],
}

impl<'a, const N: usize> Parts<'a, N> {
    #[inline]
    fn of(bytes: &'a mut [u8], size: usize) -> Self {
        let (triples, nodes) = bytes.as_chunks_mut().0.split_at_mut(6 * size);
        let (nonces, digests) = triples.as_chunks_mut().0.split_at_mut(size);
        Self { nonces, digests, nodes }
    }
}

impl<const N: usize> TriLeafTree<N> {
    /// The bytes of storage for a tree of this height, or 0 if the height is not 2 to 22.
    pub const fn storage_len(height: u8) -> usize {
        if height < *HEIGHTS.start() || height > *HEIGHTS.end() { 0 } else { (8 * N) << height }
    }

    /// A buffer length that holds the proof of any message of this many bits.
    pub const fn max_proof_len(height: u8, message_bits: usize) -> usize {
        let opened =
            if message_bits == 0 || message_bits > 8 * N { 8 * N + 1 } else { message_bits };
        4 + N * (1 + 3 * (opened + 2) + 2 * height as usize)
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

impl<const N: usize, S: AsMut<[u8]>> TriLeafTree<N, S> {
    /// Begins a tree in the first [`storage_len`](TriLeafTree::storage_len) bytes of `storage`.
    ///
    /// # Errors
    /// [`Error::Height`], [`Error::ShortBuffer`] or [`Error::Entropy`].
    pub fn start(
        height: u8,
        storage: S,
        rng: &mut (impl TryCryptoRng + ?Sized),
    ) -> Result<Building<Self>, Error> {
        const { assert!(N == 16 || N == 32, "hashes have 16 or 32 bytes") };
        if !HEIGHTS.contains(&height) {
            return Err(Error::Height);
        }
        let storage = Wiped::new(storage, TriLeafTree::<N>::storage_len(height))?;
        let (secret, public) = Secret::draw(height, rng)?;
        Ok(Building::new(Self { public, secret, storage, offset: 0 }))
    }

    /// Begins a new tree of the same height over this one, which saves wiping it.
    ///
    /// # Errors
    /// [`Error::Entropy`].
    pub fn renew(self, rng: &mut (impl TryCryptoRng + ?Sized)) -> Result<Building<Self>, Error> {
        let (secret, public) = Secret::draw(self.public.height, rng)?;
        Ok(Building::new(Self { public, secret, storage: self.storage, offset: 0 }))
    }

    /// What a [`Setup`](crate::Setup) signs for this tree.
    pub fn commitment(&self) -> Commitment {
        Commitment::of(Construction::TriLeaf, &self.public)
    }

    /// The leaf at which the next proof starts.
    pub fn position(&self) -> u32 {
        self.offset as u32
    }

    /// The exact length of the next proof, if its message has this many bits.
    ///
    /// # Errors
    /// [`Error::Exhausted`].
    pub fn proof_len(&self, message_bits: usize) -> Result<usize, Error> {
        Ok(self.span(message_bits)?.proof_len(self.public.height))
    }

    /// Proves `message`, and returns the proof, which is the start of `out`.
    ///
    /// It allocates nothing, and for a message of 1 to `8 N` bits it hashes nothing.
    ///
    /// # Errors
    /// [`Error::Exhausted`] or [`Error::ShortBuffer`]. Neither spends a leaf.
    pub fn prove<'m, 'o>(
        &mut self,
        message: impl Into<Bits<'m>>,
        out: &'o mut [u8],
    ) -> Result<&'o [u8], Error> {
        let message = message.into();
        let span = self.span(message.len())?;
        let needed = span.proof_len(self.public.height);
        let proof = out.get_mut(..needed).ok_or(Error::ShortBuffer { needed })?;
        // Spend the leaves before any is opened. Two messages on the same leaves would reveal
        // nonces from which anyone could prove a mix of them.
        self.offset = span.last();

        let (offset, rest) = proof.split_at_mut(4);
        offset.copy_from_slice(&(span.first as u32).to_be_bytes());
        let values = rest.as_chunks_mut().0;
        if span.by_digest {
            let mut randomizer = [0; 32];
            self.secret.expand(Role::NewRandomizer, span.first, &mut randomizer);
            values[0] = truncate(randomizer);
            let digest = self.public.digest(&values[0], span.first, message);
            self.open(span, (&digest).into(), &mut values[1..]);
        } else {
            self.open(span, message, values);
        }
        Ok(proof)
    }

    fn span(&self, message_bits: usize) -> Result<Span<N>, Error> {
        Span::new(self.offset, message_bits, self.public.height).ok_or(Error::Exhausted)
    }

    fn open(&mut self, span: Span<N>, bits: Bits<'_>, out: &mut [[u8; N]]) {
        let size = self.public.size();
        let tree = Parts::<N>::of(self.storage.bytes(), size);
        let (triples, siblings) = out.split_at_mut(3 * span.leaves);
        let triples = triples.as_chunks_mut().0;
        let nonces = &tree.nonces[span.first..];
        let digests = &tree.digests[span.first..];
        open_leaves(span, bits, &nonces[..span.leaves], &digests[..span.leaves], triples);

        // Bit 2 l is set if level l has a left sibling, and bit 2 l + 1 if it has a right one.
        // Walking the set bits avoids two unpredictable branches a level.
        let mut wanted = interleave(span.first, !span.last());
        for sibling in siblings {
            let bit = wanted.trailing_zeros();
            wanted &= wanted - 1;
            let level = bit / 2;
            let edge = [span.first, span.last()][bit as usize % 2];
            *sibling = tree.nodes[level_start(size, level as u8) + ((edge >> level) ^ 1)];
        }
    }
}

/// Copies each leaf's digests to `out`, with the nonce in place of the opened one.
#[inline]
fn open_leaves<const N: usize>(
    span: Span<N>,
    bits: Bits<'_>,
    nonces: &[Triple<N>],
    digests: &[Triple<N>],
    out: &mut [Triple<N>],
) {
    let open = |out: &mut Triple<N>, nonces: &Triple<N>, digests: &Triple<N>, symbol: usize| {
        // Three writes and no branch, whatever the symbol.
        let closed = if symbol == BREAK { [0, 1] } else { [1 - symbol, BREAK] };
        out[closed[0]] = digests[closed[0]];
        out[closed[1]] = digests[closed[1]];
        out[symbol] = nonces[symbol];
    };
    open(&mut out[0], &nonces[0], &digests[0], BREAK);
    // Eight leaves a byte make straight-line code with no bounds checks.
    let leaves = nonces[1..].as_chunks::<8>().0.iter().zip(digests[1..].as_chunks::<8>().0);
    let bytes = bits.whole_bytes().iter().zip(out[1..].as_chunks_mut::<8>().0);
    for ((byte, out), (nonces, digests)) in bytes.zip(leaves) {
        for bit in 0..8 {
            open(&mut out[bit], &nonces[bit], &digests[bit], usize::from(byte >> (7 - bit) & 1));
        }
    }
    // What is left is part of a byte, or the flag of a digest, which is a zero.
    let last = span.leaves - 1;
    let byte = bits.last_byte().0.first().copied().unwrap_or(0);
    for (bit, leaf) in (1 + 8 * bits.whole_bytes().len()..last).enumerate() {
        open(&mut out[leaf], &nonces[leaf], &digests[leaf], usize::from(byte << bit >> 7));
    }
    open(&mut out[last], &nonces[last], &digests[last], BREAK);
}

/// The low 32 bits of `even` and of `odd`, in alternate bits.
fn interleave(even: usize, odd: usize) -> u64 {
    let spread = |value: usize| {
        let mut bits = u64::from(value as u32);
        for shift in [16, 8, 4, 2, 1] {
            bits = (bits | bits << shift) & (u64::MAX / ((1 << shift) + 1));
        }
        bits
    };
    spread(even) | spread(odd) << 1
}

impl<const N: usize, S: AsMut<[u8]>> Grow for TriLeafTree<N, S> {
    const LEAF_BLOCKS: usize = if N == 16 { 6 } else { 8 };
    const NODE_BLOCKS: usize = N / 16;
    const LEAF_BATCH: usize = 64;

    fn height(&self) -> u8 {
        self.public.height
    }

    fn grow_leaves(&mut self, leaves: Range<usize>) {
        let kernel = Kernel::current();
        let seeded = &self.public.seeded;
        let first = leaves.start;
        let tree = Parts::<N>::of(self.storage.bytes(), self.public.size());
        let nonces = tree.nonces[leaves.clone()].as_flattened_mut();
        let digests = tree.digests[leaves.clone()].as_flattened_mut();
        self.secret.expand(Role::NewNonces, first * 3 * N / 32, nonces.as_flattened_mut());
        kernel.rows(seeded, nonces, Addresses::From(Role::Nonce.at(0, 3 * first)), digests);
        let addresses = Addresses::From(Role::Leaf.at(0, first));
        let out = &mut tree.nodes[leaves];
        kernel.rows_of(seeded, digests.as_flattened(), 3 * N, addresses, out.as_flattened_mut(), N);
    }

    fn grow_nodes(&mut self, level: u8, nodes: Range<usize>) {
        let size = self.public.size();
        let tree = Parts::<N>::of(self.storage.bytes(), size);
        let (below, above) = tree.nodes.split_at_mut(level_start(size, level));
        let children = &below[level_start(size, level - 1) + 2 * nodes.start..];
        super::root::parents(&self.public, level, nodes.start, children, &mut above[nodes]);
    }

    fn crown(&mut self, at: usize) {
        self.public.root = Parts::<N>::of(self.storage.bytes(), self.public.size()).nodes[at];
    }
}

impl<const N: usize, S: AsMut<[u8]>> fmt::Debug for TriLeafTree<N, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TriLeafTree")
            .field("height", &self.public.height)
            .field("position", &self.offset)
            .finish_non_exhaustive()
    }
}
