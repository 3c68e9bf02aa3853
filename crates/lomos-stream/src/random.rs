//! Unpredictable values on the frame path, which cannot wait for the operating system.

use rand_core::TryCryptoRng;
use zeroize::Zeroizing;

use crate::Error;
use crate::codec::short_hash;

/// SHA-256 in counter mode under a fresh seed.
pub(crate) struct Random {
    seed: Zeroizing<[u8; 32]>,
    counter: u64,
}

impl Random {
    pub(crate) fn new(rng: &mut (impl TryCryptoRng + ?Sized)) -> Result<Self, Error> {
        let mut seed = Zeroizing::new([0; 32]);
        rng.try_fill_bytes(&mut *seed).map_err(|_| Error::Entropy)?;
        Ok(Self { seed, counter: 0 })
    }

    pub(crate) fn bytes<const N: usize>(&mut self) -> [u8; N] {
        self.counter += 1;
        short_hash(&[&*self.seed, &self.counter.to_be_bytes()])
    }

    /// A number below `bound`, which must not be zero.
    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        u64::from_be_bytes(self.bytes()) % bound
    }
}
