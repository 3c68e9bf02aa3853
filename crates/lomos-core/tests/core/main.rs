//! The crate as its users see it.

#[cfg(feature = "compact")]
mod compact;
mod fast;
mod reference;
mod setup;
mod tri_leaf;
mod vectors;
mod winternitz;

use std::io;

use lomos_core::{Commitment, Setup, TriLeafRoot, VerifiedSetup, WinternitzRoot};
use proptest::test_runner::{Config, RngSeed};
use rand_chacha::ChaCha8Rng;
use rand_core::utils::next_word_via_fill;
use rand_core::{SeedableRng, TryCryptoRng, TryRng};

fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// A generator that fails once it has given out its bytes.
struct Finite<'a>(&'a [u8]);

impl TryRng for Finite<'_> {
    type Error = io::Error;

    fn try_fill_bytes(&mut self, out: &mut [u8]) -> io::Result<()> {
        io::Read::read_exact(&mut self.0, out)
    }

    fn try_next_u32(&mut self) -> io::Result<u32> {
        next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> io::Result<u64> {
        next_word_via_fill(self)
    }
}

impl TryCryptoRng for Finite<'_> {}

fn seeded_cases(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(61850),
        failure_persistence: None,
        ..Config::default()
    }
}

fn through_setup<T>(tree: Commitment, root: impl Fn(VerifiedSetup<'_>) -> T) -> T {
    use ed25519_dalek::{Signature, SigningKey};
    let key = SigningKey::from_bytes(&[1; 32]);
    let mut buffer = [0; 256];
    let record = Setup::new(b"").with(tree).sign::<Signature>(&key, &mut buffer).unwrap();
    root(VerifiedSetup::check::<Signature>(record, &key.verifying_key()).unwrap())
}

fn tri_leaf_root<const N: usize>(tree: Commitment) -> TriLeafRoot<N> {
    through_setup(tree, |setup| setup.tri_leaf().unwrap())
}

fn winternitz_root(tree: Commitment) -> WinternitzRoot {
    through_setup(tree, |setup| setup.winternitz().unwrap())
}
