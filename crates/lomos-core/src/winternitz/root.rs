//! The verifier's side of the tree over SHA-256.

use core::fmt;

use lomos_hash::Kernel;

use super::Proof;
use super::sha256::{digits, leaf};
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
        let Proof { slot, randomizer, values, siblings } = Proof::read(self.0.height, proof)?;
        let index = slot as usize;
        let mut values = *values;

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
