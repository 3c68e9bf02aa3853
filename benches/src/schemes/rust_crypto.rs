//! Signatures from the `ed25519-dalek`, `ml-dsa` and `slh-dsa` crates.

use std::marker::PhantomData;

use anyhow::Result;
use ml_dsa::MlDsa44;
use signature::{Keypair, SignatureEncoding};
use slh_dsa::Sha2_128f;

use super::common::random;
use crate::Job;
use crate::scheme::*;

/// Each at the lowest security category, and SLH-DSA in the variant that signs quickest.
pub enum Crate {
    Ed25519,
    MlDsa,
    SlhDsa,
}

impl Scheme for Crate {
    fn about(&self) -> About {
        let (id, name, quantum, drawback) = match self {
            Self::Ed25519 => {
                ("ed25519", "Ed25519", Quantum::No, "public-key work on the path of every message")
            }
            Self::MlDsa => {
                ("ml-dsa-44", "ML-DSA-44", Quantum::Yes, "a long tag; signing time varies widely")
            }
            Self::SlhDsa => {
                ("slh-dsa-128f", "SLH-DSA-SHA2-128f", Quantum::Yes, "a very long tag; slow to sign")
            }
        };
        let family = Family::Signature;
        let forgery = Forgery::No;
        About { id, name, family, security_bits: 128, quantum, forgery, drawback }
    }

    fn signer(&self, _: &Job) -> Result<Box<dyn Signer>> {
        let seed = random(48)?;
        let short: [u8; 32] = seed[..32].try_into()?;
        Ok(match self {
            Self::Ed25519 => {
                let key = ed25519_dalek::SigningKey::from_bytes(&short);
                let public = key.verifying_key().to_bytes().to_vec();
                End::<_, ed25519_dalek::Signature>::new(key, public, short.len())
            }
            Self::MlDsa => {
                let key = ml_dsa::SigningKey::<MlDsa44>::from_seed(&short.into());
                let public = key.verifying_key().encode().to_vec();
                End::<_, ml_dsa::Signature<MlDsa44>>::new(key, public, short.len())
            }
            Self::SlhDsa => {
                let key = slh_dsa::SigningKey::<Sha2_128f>::slh_keygen_internal(
                    &seed[..16],
                    &seed[16..32],
                    &seed[32..],
                );
                let public = key.verifying_key().to_bytes().to_vec();
                let len = key.to_bytes().len();
                End::<_, slh_dsa::Signature<Sha2_128f>>::new(key, public, len)
            }
        })
    }

    fn verifier(&self, _: &Job, key: &[u8]) -> Result<Box<dyn Verifier>> {
        let public = Vec::new();
        let len = key.len();
        let malformed = |_| anyhow::anyhow!("the key is malformed");
        Ok(match self {
            Self::Ed25519 => {
                let key = ed25519_dalek::VerifyingKey::try_from(key).map_err(malformed)?;
                End::<_, ed25519_dalek::Signature>::new(key, public, len)
            }
            Self::MlDsa => {
                let key = ml_dsa::VerifyingKey::<MlDsa44>::decode(key.try_into()?);
                End::<_, ml_dsa::Signature<MlDsa44>>::new(key, public, len)
            }
            Self::SlhDsa => {
                let key = slh_dsa::VerifyingKey::<Sha2_128f>::try_from(key).map_err(malformed)?;
                End::<_, slh_dsa::Signature<Sha2_128f>>::new(key, public, len)
            }
        })
    }
}

/// Either end, with a key `K` of `len` bytes for signatures `S`.
struct End<K, S> {
    key: K,
    public: Vec<u8>,
    len: usize,
    signature: PhantomData<S>,
}

impl<K, S> End<K, S> {
    fn new(key: K, public: Vec<u8>, len: usize) -> Box<Self> {
        Box::new(Self { key, public, len, signature: PhantomData })
    }
}

impl<K: signature::Signer<S>, S: SignatureEncoding> Signer for End<K, S> {
    fn receiver_key(&self) -> Vec<u8> {
        self.public.clone()
    }

    fn sign(&mut self, message: Message<'_>, tag: &mut Vec<u8>) -> Result<()> {
        tag.extend_from_slice(self.key.try_sign(message.bytes)?.to_bytes().as_ref());
        Ok(())
    }

    fn stored(&self) -> usize {
        self.len
    }
}

impl<K: signature::Verifier<S>, S: SignatureEncoding> Verifier for End<K, S> {
    fn verify(&mut self, message: Message<'_>, tag: &[u8]) -> bool {
        S::try_from(tag).is_ok_and(|signature| self.key.verify(message.bytes, &signature).is_ok())
    }

    fn stored(&self) -> usize {
        self.len
    }
}
