//! The verifier's side, with no tables.

use core::fmt;

use curve25519_dalek::EdwardsPoint;
use curve25519_dalek::edwards::CompressedEdwardsY;

use super::proof::{Proof, challenge};
use crate::setup::Construction;
use crate::{Error, VerifiedSetup};

/// The signed public key of a [`CompactKey`](crate::CompactKey), from [`VerifiedSetup::compact`].
///
/// It verifies with no memory of its own. A [`KeyTable`](crate::KeyTable) is several times as fast.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CompactRoot {
    height: u8,
    pub(super) key: [u8; 32],
    /// -A, because a signature holds if S·B + h·(-A) is R.
    pub(super) negated: EdwardsPoint,
}

impl VerifiedSetup<'_> {
    /// The setup's compact key. It needs the `compact` feature.
    ///
    /// # Errors
    /// [`Error::NoSuchTree`] if it has none. [`Error::MalformedSetup`] if the key is not the
    /// canonical encoding of a point, or has small order.
    pub fn compact(&self) -> Result<CompactRoot, Error> {
        let commitment = self.commitment(Construction::Compact)?;
        let key = commitment.root().try_into().map_err(|_| Error::MalformedSetup)?;
        // Libraries disagree about other encodings, and a proof must mean the same to all.
        let point = CompressedEdwardsY(key).decompress_rfc8032().ok_or(Error::MalformedSetup)?;
        // Under such a key, anyone can sign.
        if point.is_small_order() {
            return Err(Error::MalformedSetup);
        }
        Ok(CompactRoot { height: commitment.height(), key, negated: -point })
    }
}

impl CompactRoot {
    /// The key has `2^height` slots.
    pub fn height(&self) -> u8 {
        self.height
    }

    /// Checks that the key's owner proved `message`, and returns the slot. It allocates nothing.
    ///
    /// # Errors
    /// [`Error::OutOfRange`], [`Error::ProofLength`] or [`Error::BadProof`].
    pub fn verify(&self, message: &[u8], proof: &[u8]) -> Result<u32, Error> {
        let proof = Proof::read(self.height, proof)?;
        // The curve has one x for R's y and sign. This verifier has no use for it, but must refuse
        // what a table refuses.
        if !proof.r.is_on_curve() {
            return Err(Error::BadProof);
        }
        let h = challenge(proof.encoded_r, &self.key, proof.slot, message);
        let sum = EdwardsPoint::vartime_double_scalar_mul_basepoint(&h, &self.negated, &proof.s);
        // Only the key's owner can find an S for the h that R itself decides.
        if sum.compress().as_bytes() != proof.encoded_r {
            return Err(Error::BadProof);
        }
        Ok(proof.slot)
    }
}

impl fmt::Debug for CompactRoot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompactRoot").field("height", &self.height).field("key", &self.key).finish()
    }
}
