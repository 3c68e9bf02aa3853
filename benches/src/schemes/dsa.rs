//! DSA with a 3,072-bit modulus, signing from precomputed tokens and verified by OpenSSL.

use anyhow::Result;
use openssl::bn::{BigNum, BigNumContextRef, BigNumRef};
use openssl::dsa::{Dsa, DsaSig};
use openssl::pkey::{PKey, Private, Public};
use openssl::pkey_ctx::PkeyCtx;

use super::common::{byte_len, sha256};
use super::tokens::{Tokens, halves};
use crate::Job;
use crate::scheme::*;

/// Few, since each takes about a millisecond.
const TOKENS: usize = 32;

/// A public key whose only use is its group. Groups are shared among users, and making one takes
/// seconds. It came from `openssl genpkey` with a 3,072-bit `p` and a 256-bit `q`.
pub fn group() -> Result<Dsa<Public>> {
    Ok(Dsa::public_key_from_pem(include_bytes!("dsa-3072.pem"))?)
}

/// `base` to the power `exponent` modulo `modulus`.
pub fn power(
    base: &BigNumRef,
    exponent: &BigNumRef,
    modulus: &BigNumRef,
    context: &mut BigNumContextRef,
) -> Result<BigNum> {
    let mut result = BigNum::new()?;
    result.mod_exp(base, exponent, modulus, context)?;
    Ok(result)
}

pub struct PrecomputedDsa;

impl Scheme for PrecomputedDsa {
    fn about(&self) -> About {
        About {
            id: "dsa-3072-tokens",
            name: "DSA-3072, tokens",
            family: Family::Signature,
            security_bits: 128,
            quantum: Quantum::No,
            forgery: Forgery::No,
            drawback: "slow to verify; a token used twice gives the key away",
        }
    }

    fn signer(&self, _: &Job) -> Result<Box<dyn Signer>> {
        let group = group()?;
        let p = group.p().to_owned()?;
        let q = group.q().to_owned()?;
        let g = group.g().to_owned()?;
        let key = Dsa::from_pqg(p, q, g)?.generate_key()?;
        let tokens = Tokens::new(key.q(), key.priv_key())?;
        let public = key.public_key_to_der()?;
        Ok(Box::new(Sender { key, tokens, public }))
    }

    fn verifier(&self, _: &Job, key: &[u8]) -> Result<Box<dyn Verifier>> {
        let dsa = Dsa::public_key_from_der(key)?;
        let order_len = byte_len(dsa.q());
        let mut context = PkeyCtx::new(&*PKey::from_dsa(dsa)?)?;
        context.verify_init()?;
        Ok(Box::new(Receiver { context, order_len, key_len: key.len() }))
    }
}

struct Sender {
    key: Dsa<Private>,
    tokens: Tokens,
    /// SubjectPublicKeyInfo, which includes the group.
    public: Vec<u8>,
}

impl Signer for Sender {
    fn receiver_key(&self) -> Vec<u8> {
        self.public.clone()
    }

    fn prepare(&mut self) -> Result<Session> {
        self.tokens.refill(TOKENS, |k, context| power(self.key.g(), k, self.key.p(), context))?;
        Ok(Session::silent(TOKENS))
    }

    fn sign(&mut self, message: Message<'_>, tag: &mut Vec<u8>) -> Result<()> {
        self.tokens.sign(message.bytes, tag)
    }

    fn stored(&self) -> usize {
        self.tokens.stored()
    }
}

struct Receiver {
    context: PkeyCtx<Public>,
    order_len: usize,
    key_len: usize,
}

impl Verifier for Receiver {
    fn verify(&mut self, message: Message<'_>, tag: &[u8]) -> bool {
        let mut check = || -> Result<bool> {
            let (r, s) = halves(tag, self.order_len)?;
            let signature = DsaSig::from_private_components(r, s)?.to_der()?;
            Ok(self.context.verify(&sha256(&[message.bytes]), &signature)?)
        };
        check().unwrap_or(false)
    }

    fn stored(&self) -> usize {
        self.key_len
    }
}
