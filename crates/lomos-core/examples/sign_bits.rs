//! Signs and verifies a string of 11 bits.

use getrandom::SysRng;
use lomos_core::{Bits, Setup, TriLeafTree, VerifiedSetup};
use p256::ecdsa::{Signature, SigningKey};
use p256::elliptic_curve::Generate;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let key = SigningKey::try_generate_from_rng(&mut SysRng)?;
    let mut tree = TriLeafTree::<16>::new(10, &mut SysRng)?;
    let mut record = [0; 256];
    let mut proof = [0; TriLeafTree::<16>::max_proof_len(10, 11)];
    let record =
        Setup::new(b"bay 1").with(tree.commitment()).sign::<Signature>(&key, &mut record)?;
    let root = VerifiedSetup::check::<Signature>(record, key.verifying_key())?.tri_leaf::<16>()?;

    let message = Bits::new(&[0b1011_0010, 0b1110_0000], 11).ok_or("too few bytes")?;
    let proof = tree.prove(message, &mut proof)?;
    let leaves = root.verify(message, proof)?;
    assert!(root.verify(&[0b1011_0010], proof).is_err());
    println!("verified 11 bits on leaves {leaves:?}, with a proof of {} bytes", proof.len());
    Ok(())
}
