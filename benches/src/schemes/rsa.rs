//! RSA-3072, as it is and made online/offline by a trapdoor hash.
//!
//! The hash is the factoring-based one of Shamir and Tauman, "Improved Online/Offline Signature
//! Schemes": `h(m, r) = g^(m ‖ r) mod n`. Offline, the signer signs the hash of a random exponent
//! `e`. Online, it finds the `r` with `m ‖ r ≡ e` modulo `λ(n)`, which takes one reduction. The
//! paper's `n` is a product of safe primes, which take minutes to find; this one is an ordinary RSA
//! modulus of the same size, so signing and verifying cost the same.

use anyhow::{Context, Result, ensure};
use openssl::bn::{BigNum, BigNumContext};
use openssl::md::Md;
use openssl::pkey::{PKey, Private, Public};
use openssl::pkey_ctx::PkeyCtx;
use openssl::rsa::Rsa;

use super::common::{fixed, sha256};
use super::dsa::power;
use super::tokens::{nonzero_below, product};
use crate::Job;
use crate::scheme::*;

/// The bytes of a modulus.
const LEN: usize = 384;
/// Few, since each takes about ten milliseconds.
const TOKENS: usize = 4;

pub struct PlainRsa;
pub struct OnlineOfflineRsa;

impl Scheme for PlainRsa {
    fn about(&self) -> About {
        About {
            id: "rsa-3072",
            name: "RSA-3072",
            family: Family::Signature,
            security_bits: 128,
            quantum: Quantum::No,
            forgery: Forgery::No,
            drawback: "milliseconds to sign",
        }
    }

    fn signer(&self, _: &Job) -> Result<Box<dyn Signer>> {
        Ok(Box::new(Sender::new()?))
    }

    fn verifier(&self, _: &Job, key: &[u8]) -> Result<Box<dyn Verifier>> {
        Ok(Box::new(Receiver::new(key)?))
    }
}

impl Scheme for OnlineOfflineRsa {
    fn about(&self) -> About {
        About {
            id: "rsa-3072-trapdoor",
            name: "RSA-3072, online/offline",
            drawback: "a full-size exponentiation to verify; a token used twice gives the trapdoor away",
            ..PlainRsa.about()
        }
    }

    fn signer(&self, _: &Job) -> Result<Box<dyn Signer>> {
        let trapdoor = Rsa::generate(8 * LEN as u32)?;
        let mut context = BigNumContext::new()?;
        let (p, q) = trapdoor.p().zip(trapdoor.q()).context("the key has no factors")?;
        let one = BigNum::from_u32(1)?;
        let orders = [p - &one, q - &one];
        let mut common = BigNum::new()?;
        common.gcd(&orders[0], &orders[1], &mut context)?;
        let rsa = Sender::new()?;
        let g = nonzero_below(trapdoor.n())?;
        let public = [rsa.receiver_key(), trapdoor.n().to_vec(), fixed(&g, trapdoor.n())?].concat();
        let lambda = &(&orders[0] * &orders[1]) / &common;
        let tokens = Vec::new();
        Ok(Box::new(Switcher { rsa, trapdoor, orders, lambda, g, public, tokens, context }))
    }

    fn verifier(&self, _: &Job, key: &[u8]) -> Result<Box<dyn Verifier>> {
        let ([modulus, n, g], []) = key.as_chunks::<LEN>() else {
            anyhow::bail!("the key has the wrong length");
        };
        let n = BigNum::from_slice(n)?;
        let g = BigNum::from_slice(g)?;
        Ok(Box::new(Rehasher {
            rsa: Receiver::new(modulus)?,
            n,
            g,
            context: BigNumContext::new()?,
        }))
    }
}

/// PKCS #1 v1.5 with SHA-256 and the exponent 65,537.
struct Sender {
    context: PkeyCtx<Private>,
    modulus: Vec<u8>,
    key_len: usize,
}

impl Sender {
    fn new() -> Result<Self> {
        let key = Rsa::generate(8 * LEN as u32)?;
        let modulus = key.n().to_vec();
        let key_len = key.private_key_to_der()?.len();
        let mut context = PkeyCtx::new(&*PKey::from_rsa(key)?)?;
        context.sign_init()?;
        context.set_signature_md(Md::sha256())?;
        Ok(Self { context, modulus, key_len })
    }

    fn signature(&mut self, message: &[u8]) -> Result<[u8; LEN]> {
        let mut signature = [0; LEN];
        self.context.sign(&sha256(&[message]), Some(&mut signature))?;
        Ok(signature)
    }
}

impl Signer for Sender {
    fn receiver_key(&self) -> Vec<u8> {
        self.modulus.clone()
    }

    fn sign(&mut self, message: Message<'_>, tag: &mut Vec<u8>) -> Result<()> {
        tag.extend(self.signature(message.bytes)?);
        Ok(())
    }

    fn stored(&self) -> usize {
        self.key_len
    }
}

struct Receiver(PkeyCtx<Public>);

impl Receiver {
    fn new(modulus: &[u8]) -> Result<Self> {
        ensure!(modulus.len() == LEN, "the key has the wrong length");
        let key =
            Rsa::from_public_components(BigNum::from_slice(modulus)?, BigNum::from_u32(65537)?)?;
        let mut context = PkeyCtx::new(&*PKey::from_rsa(key)?)?;
        context.verify_init()?;
        context.set_signature_md(Md::sha256())?;
        Ok(Self(context))
    }
}

impl Verifier for Receiver {
    fn verify(&mut self, message: Message<'_>, tag: &[u8]) -> bool {
        self.0.verify(&sha256(&[message.bytes]), tag).unwrap_or(false)
    }

    fn stored(&self) -> usize {
        LEN
    }
}

struct Switcher {
    rsa: Sender,
    trapdoor: Rsa<Private>,
    /// `p - 1` and `q - 1`.
    orders: [BigNum; 2],
    lambda: BigNum,
    g: BigNum,
    public: Vec<u8>,
    /// An exponent, and the signature of its hash.
    tokens: Vec<(BigNum, [u8; LEN])>,
    context: BigNumContext,
}

impl Switcher {
    /// `g^exponent mod n`, by the Chinese remainder theorem.
    fn hash(&mut self, exponent: &BigNum) -> Result<Vec<u8>> {
        let key = &self.trapdoor;
        let context = &mut self.context;
        let ((p, q), q_inverse) = key.p().zip(key.q()).zip(key.iqmp()).context("no factors")?;
        let at_p = power(&self.g, &(exponent % &self.orders[0]), p, context)?;
        let at_q = power(&self.g, &(exponent % &self.orders[1]), q, context)?;
        let lift = product(&(&at_p - &at_q), q_inverse, p, context)?;
        fixed(&(&at_q + &(&lift * q)), key.n())
    }
}

impl Signer for Switcher {
    fn receiver_key(&self) -> Vec<u8> {
        self.public.clone()
    }

    fn prepare(&mut self) -> Result<Session> {
        self.tokens.clear();
        for _ in 0..TOKENS {
            let exponent = nonzero_below(&self.lambda)?;
            let hash = self.hash(&exponent)?;
            self.tokens.push((exponent, self.rsa.signature(&hash)?));
        }
        Ok(Session::silent(TOKENS))
    }

    fn sign(&mut self, message: Message<'_>, tag: &mut Vec<u8>) -> Result<()> {
        let (exponent, signature) = self.tokens.pop().context("the tokens are used up")?;
        let shifted = &BigNum::from_slice(&sha256(&[message.bytes]))? << (8 * LEN as i32);
        let mut r = BigNum::new()?;
        r.mod_sub(&exponent, &shifted, &self.lambda, &mut self.context)?;
        tag.extend(fixed(&r, self.trapdoor.n())?);
        tag.extend(signature);
        Ok(())
    }

    fn stored(&self) -> usize {
        // The factors, `g`, and the two halves of each token.
        self.rsa.stored() + LEN * (2 + 2 * self.tokens.len())
    }
}

struct Rehasher {
    rsa: Receiver,
    n: BigNum,
    g: BigNum,
    context: BigNumContext,
}

impl Verifier for Rehasher {
    fn verify(&mut self, message: Message<'_>, tag: &[u8]) -> bool {
        let Some((r, signature)) = tag.split_at_checked(LEN) else { return false };
        let mut hash = || {
            let exponent = BigNum::from_slice(&[&sha256(&[message.bytes]), r].concat())?;
            fixed(&*power(&self.g, &exponent, &self.n, &mut self.context)?, &self.n)
        };
        hash().is_ok_and(|hash| self.rsa.verify(Message { bytes: &hash, ..message }, signature))
    }

    fn stored(&self) -> usize {
        3 * LEN
    }
}
