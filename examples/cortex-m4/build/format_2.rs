//! Samples of format 2, which the machine that builds the images signs from a fixed seed.

use std::error::Error;
use std::fs;
use std::path::Path;

use lomos_core::{Commitment, CompactKey, FastTree, Setup};
use p256::ecdsa::{Signature, SigningKey};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::SeedableRng;

/// That of a tree for Sampled Values.
const HEIGHT: u8 = 9;

pub fn write_samples(out: &Path) -> Result<(), Box<dyn Error>> {
    let mut rng = ChaCha20Rng::from_seed([1; 32]);
    let key = SigningKey::from_slice(&[2; 32]).map_err(|error| error.to_string())?;
    fs::write(out.join("FORMAT_2_KEY"), key.verifying_key().to_sec1_point(false))?;
    let write_setup = |name: &str, commitment: Commitment| -> Result<(), Box<dyn Error>> {
        let mut record = [0; 256];
        let record =
            Setup::new(b"a sample").with(commitment).sign::<Signature>(&key, &mut record)?;
        Ok(fs::write(out.join(name), record)?)
    };
    let mut proof = [0; 1024];

    let mut fast = FastTree::new(HEIGHT, &mut rng)?;
    write_setup("FAST_SETUP", fast.commitment())?;
    fs::write(out.join("FAST"), fast.prove(b"trip", &mut proof)?)?;

    let mut compact = CompactKey::new(HEIGHT, &mut rng)?;
    write_setup("COMPACT_SETUP", compact.commitment())?;
    fs::write(out.join("COMPACT"), compact.prove(b"trip", &mut proof)?)?;
    Ok(())
}
