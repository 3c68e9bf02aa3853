//! The verifier's side, with its doublings done ahead of time.

use core::fmt;

use curve25519_dalek::constants::ED25519_BASEPOINT_POINT;

use super::CompactRoot;
use super::multiples::{Multiples, TableEntry};
use super::proof::{Proof, challenge};
use crate::Error;

/// Multiples of Ed25519's base point. One serves every [`KeyTable`], whatever their windows.
pub struct BaseTable<S>(Multiples<S>);

impl<S: AsRef<[TableEntry]> + AsMut<[TableEntry]>> BaseTable<S> {
    /// Builds the table in the first [`TableEntry::count`] entries of `storage`.
    ///
    /// # Errors
    /// [`Error::Window`], or [`Error::ShortBuffer`], which counts in bytes.
    pub fn new(window: u8, storage: S) -> Result<Self, Error> {
        Multiples::new(&ED25519_BASEPOINT_POINT, window, storage).map(Self)
    }
}

/// Multiples of one [`CompactRoot`]'s key, with which a proof is verified by additions alone.
///
/// Building an entry costs a little more than two additions, so a wider window pays only for a key
/// with more slots. [`TableEntry`] lists the sizes, and [`CompactKey`](crate::CompactKey) has an
/// example.
pub struct KeyTable<S> {
    root: CompactRoot,
    multiples: Multiples<S>,
}

impl<S: AsRef<[TableEntry]> + AsMut<[TableEntry]>> KeyTable<S> {
    /// Builds the table in the first [`TableEntry::count`] entries of `storage`.
    ///
    /// # Errors
    /// [`Error::Window`], or [`Error::ShortBuffer`], which counts in bytes.
    pub fn new(root: &CompactRoot, window: u8, storage: S) -> Result<Self, Error> {
        Ok(Self { root: *root, multiples: Multiples::new(&root.negated, window, storage)? })
    }

    /// Gives the same answer as [`CompactRoot::verify`], to every input. It allocates nothing.
    ///
    /// # Errors
    /// [`Error::OutOfRange`], [`Error::ProofLength`] or [`Error::BadProof`].
    pub fn verify(
        &self,
        base: &BaseTable<impl AsRef<[TableEntry]> + AsMut<[TableEntry]>>,
        message: &[u8],
        proof: &[u8],
    ) -> Result<u32, Error> {
        let proof = Proof::read(self.root.height(), proof)?;
        let of_base = base.0.terms(&proof.s);
        let h = challenge(proof.encoded_r, &self.root.key, proof.slot, message);
        let of_key = self.multiples.terms(&h);
        // S·B - h·A must be R in both coordinates. With y alone, -R would pass, and any x.
        if !of_base.sum_with(&of_key).is(&proof.r) {
            return Err(Error::BadProof);
        }
        Ok(proof.slot)
    }
}

impl<S> fmt::Debug for BaseTable<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BaseTable").field("window", &self.0.window).finish_non_exhaustive()
    }
}

impl<S> fmt::Debug for KeyTable<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyTable")
            .field("root", &self.root)
            .field("window", &self.multiples.window)
            .finish_non_exhaustive()
    }
}
