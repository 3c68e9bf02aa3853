//! The verifier's side.

use core::fmt;
use core::ops::Range;

use lomos_hash::{Addresses, Kernel};

use super::Span;
use crate::hashing::{Public, Role};
use crate::{Bits, Error};

/// Leaves are hashed this many at a time, which bounds the stack.
const BATCH: usize = 48;

/// The signed root of a Tri-leaf tree, from [`VerifiedSetup::tri_leaf`](crate::VerifiedSetup::tri_leaf).
#[derive(Clone, Copy)]
pub struct TriLeafRoot<const N: usize>(Public<N>);

impl<const N: usize> TriLeafRoot<N> {
    pub(crate) fn new(public: Public<N>) -> Self {
        Self(public)
    }

    /// Checks that the tree's owner proved `message`. It allocates nothing.
    ///
    /// The result runs from the proof's first leaf to the leaf at which the next proof starts.
    ///
    /// # Errors
    /// [`Error::OutOfRange`], [`Error::ProofLength`] or [`Error::BadProof`].
    pub fn verify<'m>(
        &self,
        message: impl Into<Bits<'m>>,
        proof: &[u8],
    ) -> Result<Range<u32>, Error> {
        let message = message.into();
        let (offset, rest) = proof.split_first_chunk().ok_or(Error::ProofLength)?;
        let first = u32::from_be_bytes(*offset) as usize;
        // The sender chooses the offset, so the leaves that it names may lie outside the tree.
        let span = Span::new(first, message.len(), self.0.height).ok_or(Error::OutOfRange)?;
        // Everything below indexes by this length, and spare bytes would let anyone vary a proof.
        if proof.len() != span.proof_len(self.0.height) {
            return Err(Error::ProofLength);
        }

        let mut values = rest.as_chunks().0;
        let mut bits = message;
        let digest;
        if span.by_digest {
            digest = self.0.digest(&values[0], first, message);
            values = &values[1..];
            bits = (&digest).into();
        }
        // Room for the leaves and a sibling on each side. Short messages clear less stack.
        let root = match span.leaves {
            ..=BATCH => self.climb::<{ BATCH + 2 }>(span, bits, values),
            _ if N == 16 => self.climb::<{ 131 + 2 }>(span, bits, values),
            _ => self.climb::<{ 259 + 2 }>(span, bits, values),
        };
        // Only the owner knows the nonces that lead to the signed root, until it opens them.
        if root != self.0.root {
            return Err(Error::BadProof);
        }
        Ok(first as u32..span.last() as u32)
    }

    /// The root that the proof leads to. `values` has the length that `span` calls for.
    #[inline(never)]
    fn climb<const ROOM: usize>(
        &self,
        span: Span<N>,
        bits: Bits<'_>,
        values: &[[u8; N]],
    ) -> [u8; N] {
        let (triples, siblings) = values.split_at(3 * span.leaves);
        let mut symbols = [0; ROOM];
        span.symbols(bits, |leaf, symbol| symbols[leaf] = symbol as u8);

        // A level's nodes start at index 1, which leaves room for a left sibling.
        let mut level_nodes = &mut [[0; N]; ROOM];
        let mut next_nodes = &mut [[0; N]; ROOM];
        let batches = triples.as_chunks().0.chunks(BATCH).zip(symbols.chunks(BATCH));
        for (done, (triples, symbols)) in (0..).step_by(BATCH).zip(batches) {
            let out = &mut level_nodes[1 + done..][..triples.len()];
            self.leaves(span.first + done, triples, symbols, out, &mut next_nodes[..triples.len()]);
        }

        let mut left = span.first;
        let mut right = span.last();
        let mut used = 0;
        for level in 1..=self.0.height {
            let count = right - left + 1;
            // Both are written, to spare a branch; `children` takes in only the real ones.
            let sibling = |i: usize| siblings.get(i).copied().unwrap_or([0; N]);
            level_nodes[0] = sibling(used);
            used += left & 1;
            level_nodes[1 + count] = sibling(used);
            used += !right & 1;
            let children = &level_nodes[!left & 1..];
            left /= 2;
            right /= 2;
            parents(&self.0, level, left, children, &mut next_nodes[1..=1 + right - left]);
            core::mem::swap(&mut level_nodes, &mut next_nodes);
        }
        level_nodes[1]
    }

    /// Hashes the opened nonce of each triple, then the triples. `nonces` is scratch space.
    fn leaves(
        &self,
        first: usize,
        triples: &[[[u8; N]; 3]],
        symbols: &[u8],
        out: &mut [[u8; N]],
        nonces: &mut [[u8; N]],
    ) {
        let kernel = Kernel::current();
        let seeded = &self.0.seeded;
        let mut addresses = [0; BATCH];
        for (i, (triple, &symbol)) in triples.iter().zip(symbols).enumerate() {
            nonces[i] = triple[usize::from(symbol)];
            addresses[i] = Role::Nonce.at(0, 3 * (first + i) + usize::from(symbol));
        }
        kernel.rows(seeded, nonces, Addresses::Each(&addresses), out);

        let digests = &mut [[[0; N]; 3]; BATCH][..triples.len()];
        digests.copy_from_slice(triples);
        for ((triple, &symbol), digest) in digests.iter_mut().zip(symbols).zip(&*out) {
            triple[usize::from(symbol)] = *digest;
        }
        let input = digests.as_flattened().as_flattened();
        let addresses = Role::Leaf.at(0, first);
        kernel.rows_of(seeded, input, 3 * N, Addresses::From(addresses), out.as_flattened_mut(), N);
    }
}

/// Hashes pairs of `children` into the nodes of `level` from `first` on.
#[inline]
pub(super) fn parents<const N: usize>(
    tree: &Public<N>,
    level: u8,
    first: usize,
    children: &[[u8; N]],
    out: &mut [[u8; N]],
) {
    let addresses = Addresses::From(Role::Node.at(level, first));
    let input = children.as_flattened();
    let out = out.as_flattened_mut();
    Kernel::current().rows_of(&tree.seeded, input, 2 * N, addresses, out, N);
}

impl<const N: usize> fmt::Debug for TriLeafRoot<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TriLeafRoot")
            .field("height", &self.0.height)
            .field("root", &self.0.root)
            .finish()
    }
}
