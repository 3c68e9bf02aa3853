//! The verifier's side.

use core::fmt;

use lomos_hash::{CHAINS, Kernel};

use super::FastPublic;
use crate::winternitz::{HEIGHTS, Hash, Hashes, Proof};
use crate::{Commitment, Error};

const MAX_HEIGHT: usize = *HEIGHTS.end() as usize;

/// The signed root of a fast tree, from [`VerifiedSetup::fast`](crate::VerifiedSetup::fast).
#[derive(Clone, Copy)]
pub struct FastRoot(FastPublic);

/// The path of the last proof that [`FastRoot::verify_with`] accepted. Keep one for each stream.
///
/// It holds nothing secret, and takes about 550 bytes.
#[derive(Clone, Default)]
pub struct KnownNodes {
    /// The height, seed and root of the path's tree. No tree has the default height, 0.
    tree: (u8, Hash, Hash),
    slot: u32,
    /// The node on the path and its sibling, the left one first, from the bottom level up.
    pairs: [[Hash; 2]; MAX_HEIGHT],
}

impl FastRoot {
    pub(crate) fn of(commitment: &Commitment) -> Result<Self, Error> {
        let seed = commitment.seed().try_into().map_err(|_| Error::NoSuchTree)?;
        let root = commitment.root().try_into().map_err(|_| Error::NoSuchTree)?;
        Ok(Self(FastPublic::new(commitment.height(), seed, root)))
    }

    /// Checks that the tree's owner proved `message`, and returns the slot. It allocates nothing.
    ///
    /// # Errors
    /// [`Error::OutOfRange`], [`Error::ProofLength`] or [`Error::BadProof`].
    pub fn verify(&self, message: &[u8], proof: &[u8]) -> Result<u32, Error> {
        let proof = Proof::read(self.0.height, proof)?;
        let mut node = self.leaf(message, &proof);
        for (level, sibling) in (0..).zip(proof.siblings) {
            node = self.parent(proof.slot, level, &pair(proof.slot, level, node, *sibling));
        }
        self.check(node).map(|()| proof.slot)
    }

    /// As [`verify`](Self::verify), but stops hashing where the proof's path joins the one in
    /// `known`. For slots in order, that is after one node on average.
    ///
    /// The result is always that of `verify`, whatever the order of the slots and whichever tree
    /// `known` last served. `known` changes only if the proof is accepted.
    ///
    /// # Errors
    /// Those of [`verify`](Self::verify).
    pub fn verify_with(
        &self,
        known: &mut KnownNodes,
        message: &[u8],
        proof: &[u8],
    ) -> Result<u32, Error> {
        let proof = Proof::read(self.0.height, proof)?;
        let tree = (self.0.height, self.0.seed, self.0.root);
        // Nodes of another tree lead to another root.
        let is_same_tree = known.tree == tree;
        let mut pairs = [[[0; 16]; 2]; MAX_HEIGHT];
        let mut hashed = 0;
        let mut node = self.leaf(message, &proof);
        for ((level, sibling), new) in (0..).zip(proof.siblings).zip(&mut pairs) {
            *new = pair(proof.slot, level, node, *sibling);
            if is_same_tree && known.joins(&proof, level, new) {
                // The rest of the climb would repeat hashes that have led to the root before.
                node = self.0.root;
                break;
            }
            node = self.parent(proof.slot, level, new);
            hashed += 1;
        }
        self.check(node)?;

        known.tree = tree;
        known.slot = proof.slot;
        known.pairs[..hashed].copy_from_slice(&pairs[..hashed]);
        Ok(proof.slot)
    }

    /// The leaf that the proof's chains lead to, if they were revealed for `message`.
    fn leaf(&self, message: &[u8], proof: &Proof<'_>) -> Hash {
        let blake3 = Kernel::current().blake3();
        let mut digits = [0; CHAINS];
        let found = self.0.digits(proof.randomizer, proof.slot as usize, message);
        digits.iter_mut().zip(found).for_each(|(digit, found)| *digit = found);
        let mut values = *proof.values;
        blake3.finish_chains(&self.0.key, proof.slot, &digits, &mut values);
        blake3.leaf(&self.0.key, proof.slot, &values)
    }

    /// The node above the pair at `level` of a slot's path.
    fn parent(&self, slot: u32, level: u8, pair: &[Hash; 2]) -> Hash {
        Kernel::current().blake3().parent(&self.0.key, level + 1, slot >> (level + 1), pair)
    }

    fn check(&self, top: Hash) -> Result<(), Error> {
        // Chains that were revealed for another digest end elsewhere, and so miss the signed root.
        if top == self.0.root { Ok(()) } else { Err(Error::BadProof) }
    }
}

/// The node at `level` of a slot's path and its sibling, the left one first.
fn pair(slot: u32, level: u8, node: Hash, sibling: Hash) -> [Hash; 2] {
    if slot >> level & 1 == 0 { [node, sibling] } else { [sibling, node] }
}

impl KnownNodes {
    /// Whether a proof of the same tree, which has come to `pair` at `level`, goes on as the known
    /// one did.
    fn joins(&self, proof: &Proof<'_>, level: u8, pair: &[Hash; 2]) -> bool {
        let mut above = (0..).zip(proof.siblings).zip(&self.pairs).skip(usize::from(level) + 1);
        // A hash is bound to its place, so equal nodes at another place prove nothing.
        (proof.slot ^ self.slot) >> (level + 1) == 0
            && self.pairs.get(usize::from(level)) == Some(pair)
            // Unchecked siblings would let anyone alter a proof and have it accepted.
            && above.all(|((level, sibling), known)| {
                *sibling == known[usize::from(proof.slot >> level & 1 == 0)]
            })
    }
}

impl fmt::Debug for FastRoot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let FastPublic { height, root, .. } = &self.0;
        f.debug_struct("FastRoot").field("height", height).field("root", root).finish()
    }
}

impl fmt::Debug for KnownNodes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KnownNodes").field("slot", &self.slot).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    // It would take a collision to come upon equal nodes at two places, so no proof can show this.
    #[test]
    fn equal_nodes_at_another_place_do_not_join() {
        let known = KnownNodes::default();
        let joins = |slot| {
            let values = &[[0; 16]; CHAINS];
            let proof = Proof { slot, randomizer: &[0; 16], values, siblings: &[[0; 16]; 3] };
            known.joins(&proof, 0, &[[0; 16]; 2])
        };
        assert_eq!([0, 1, 2, 4].map(joins), [true, true, false, false]);
    }
}
