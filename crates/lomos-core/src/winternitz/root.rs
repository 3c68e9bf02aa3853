//! The verifier's side.

use core::fmt;

use lomos_hash::Kernel;

use super::{digits, leaf, proof_len};
use crate::hashing::Public;
use crate::{Bits, Error};

/// The signed root of a Winternitz tree, from [`VerifiedSetup::winternitz`](crate::VerifiedSetup::winternitz).
#[derive(Clone, Copy)]
pub struct WinternitzRoot(Public<16>);

impl WinternitzRoot {
    pub(crate) fn new(public: Public<16>) -> Self {
        Self(public)
    }

    /// Checks that the tree's owner proved `message`, and returns the slot. It allocates nothing.
    ///
    /// # Errors
    /// [`Error::OutOfRange`], [`Error::ProofLength`] or [`Error::BadProof`].
    pub fn verify<'m>(&self, message: impl Into<Bits<'m>>, proof: &[u8]) -> Result<u32, Error> {
        self.verify_bits(message.into(), proof)
    }

    fn verify_bits(&self, message: Bits<'_>, proof: &[u8]) -> Result<u32, Error> {
        let (slot, rest) = proof.split_first_chunk().ok_or(Error::ProofLength)?;
        let slot = u32::from_be_bytes(*slot);
        let index = slot as usize;
        // The sender chooses the slot, so it may lie outside the tree.
        if index >= self.0.size() {
            return Err(Error::OutOfRange);
        }
        // The signed height decides how far to climb, not the number of siblings sent.
        if proof.len() != proof_len(self.0.height) {
            return Err(Error::ProofLength);
        }
        let (randomizer, rest) = rest.as_chunks().0.split_first().ok_or(Error::ProofLength)?;
        let (&(mut values), siblings) = rest.split_first_chunk().ok_or(Error::ProofLength)?;

        let digits = digits(&self.0.digest(randomizer, index, message));
        Kernel::current().finish_chains(&self.0.seeded, slot, &digits, &mut values);
        let leaf = leaf(&self.0, index, &values);
        // Chains that were revealed for another digest end elsewhere, and so miss the signed root.
        if Kernel::current().climb(&self.0.seeded, slot, leaf, siblings) != self.0.root {
            return Err(Error::BadProof);
        }
        Ok(slot)
    }
}

impl fmt::Debug for WinternitzRoot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WinternitzRoot")
            .field("height", &self.0.height)
            .field("root", &self.0.root)
            .finish()
    }
}
