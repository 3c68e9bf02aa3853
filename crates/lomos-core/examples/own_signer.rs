//! Setups signed by a key that never leaves a secure element.
//!
//! The element is slow, but signs only once a tree, and never while a message waits.

use getrandom::SysRng;
use lomos_core::{Error, Setup, VerifiedSetup, WinternitzTree};
use p256::ecdsa::signature::hazmat::PrehashSigner;
use p256::ecdsa::{Signature, SigningKey};
use sha2::{Digest, Sha256};

/// Stands in for a chip's driver. Like most, it signs a digest, gives raw bytes and can fail.
struct SecureElement {
    slot: SigningKey,
    is_locked: bool,
}

impl SecureElement {
    fn sign_digest(&self, digest: &[u8]) -> Option<[u8; 64]> {
        let signature: Signature = self.slot.sign_prehash(digest).ok()?;
        (!self.is_locked).then(|| signature.to_bytes().into())
    }
}

// This is all that LoMoS needs. `lomos_stream::SigningKey::new` takes the same.
impl signature::Signer<Signature> for SecureElement {
    fn try_sign(&self, message: &[u8]) -> signature::Result<Signature> {
        let bytes = self.sign_digest(&Sha256::digest(message)).ok_or_else(signature::Error::new)?;
        Signature::from_slice(&bytes)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut element = SecureElement { slot: SigningKey::from_slice(&[7; 32])?, is_locked: true };
    let mut tree = WinternitzTree::new(4, &mut SysRng)?;
    let setup = Setup::new(b"bay 1").with(tree.commitment());
    let mut record = [0; 256];
    assert_eq!(setup.sign(&element, &mut record), Err(Error::Signer));
    element.is_locked = false;
    let record = setup.sign(&element, &mut record)?;

    let root =
        VerifiedSetup::check::<Signature>(record, element.slot.verifying_key())?.winternitz()?;
    let frame = [0x55; 126];
    let mut proof = [0; WinternitzTree::proof_len(4)];
    let slot = root.verify(&frame, tree.prove(&frame, &mut proof)?)?;
    println!("verified a whole frame in slot {slot}; {} slots are left", tree.remaining());
    Ok(())
}
