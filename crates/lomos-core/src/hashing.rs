//! Position-bound hashing.
//!
//! Every hash starts from its tree's own public seed and takes an address, so no two hashes
//! anywhere are the same function. An attacker's guess then tests one target, not all at once,
//! which is what lets 16-byte hashes give 128-bit security (as in FIPS 205).

use lomos_hash::{Addresses, Kernel, Midstate};
use rand_core::TryCryptoRng;
use zeroize::Zeroizing;

use crate::{Bits, Error};

/// What a hash is for: the first byte of its address.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Nonce = 1,
    Leaf = 2,
    Node = 3,
    Digest = 4,
    /// Keyed with the secret, and never seen by a verifier.
    NewNonces = 5,
    /// Likewise.
    NewRandomizer = 6,
}

impl Role {
    /// Role (1 byte), level (1) and index (5).
    pub(crate) fn at(self, level: u8, index: usize) -> u64 {
        (self as u64) << 48 | u64::from(level) << 40 | index as u64
    }
}

/// What a verifier needs to know of a tree.
#[derive(Clone, Copy)]
pub(crate) struct Public<const N: usize> {
    pub(crate) height: u8,
    pub(crate) seed: [u8; N],
    pub(crate) seeded: Midstate,
    pub(crate) root: [u8; N],
}

impl<const N: usize> Public<N> {
    pub(crate) fn new(height: u8, seed: [u8; N], root: [u8; N]) -> Self {
        Self { height, seed, seeded: Kernel::current().midstate(&seed), root }
    }

    /// The number of leaves or slots.
    pub(crate) fn size(&self) -> usize {
        1 << self.height
    }

    /// The digest that stands for a long message at `position`. The randomizer is secret until
    /// the proof reveals it, so a collision found in advance is of no use.
    pub(crate) fn digest(
        &self,
        randomizer: &[u8; N],
        position: usize,
        message: Bits<'_>,
    ) -> [u8; N] {
        let (last, last_len) = message.last_byte();
        let address = Role::Digest.at(last_len, position).to_be_bytes();
        let parts = [randomizer, &self.root, message.whole_bytes(), last, &address[1..]];
        truncate(Kernel::current().hash_after(&self.seeded, &parts))
    }
}

/// The seed of a tree's secret values.
pub(crate) struct Secret(Zeroizing<[u8; 32]>);

impl Secret {
    /// Draws the secret, then the public seed, of a tree whose root is yet to be computed.
    pub(crate) fn draw<const N: usize>(
        height: u8,
        rng: &mut (impl TryCryptoRng + ?Sized),
    ) -> Result<(Self, Public<N>), Error> {
        let mut secret = Zeroizing::new([0; 32]);
        let mut seed = [0; N];
        rng.try_fill_bytes(&mut *secret).map_err(|_| Error::Entropy)?;
        rng.try_fill_bytes(&mut seed).map_err(|_| Error::Entropy)?;
        Ok((Self(secret), Public::new(height, seed, [0; N])))
    }

    /// The first half, which is SK.seed of FIPS 205 in a Winternitz tree.
    pub(crate) fn half(&self) -> &[u8; 16] {
        &self.0.as_chunks().0[0]
    }

    /// All of it, which keys the secret hashes of a fast tree.
    pub(crate) fn whole(&self) -> &[u8; 32] {
        &self.0
    }

    /// Fills `out`, a multiple of 32 bytes, from block `first` of the role's secret stream.
    pub(crate) fn expand(&self, role: Role, first: usize, out: &mut [u8]) {
        let kernel = Kernel::current();
        kernel.rows_of(
            &kernel.midstate(&self.0),
            &[],
            0,
            Addresses::From(role.at(0, first)),
            out,
            32,
        );
    }
}

pub(crate) fn truncate<const N: usize>(digest: [u8; 32]) -> [u8; N] {
    let mut short = [0; N];
    short.copy_from_slice(&digest[..N]);
    short
}
