//! Multi-signer ElGamal: three signers, one signature, one key to verify with.
//!
//! The Sandia report gives the idea (each signer's key is added in the exponent) and no equations.
//! Here signer `i` has key `x_i` and nonce `k_i` in the DSA group. With `r = Π g^k_i` and
//! `h = SHA-256(r, m)`, it contributes `s_i = x_i h - k_i r`. The tag is `r` and `s = Σ s_i`, and it
//! verifies if `y^h = r^r g^s` for `y = Π g^x_i`. One process plays all the signers, so the two
//! rounds of messages among them cost nothing here.

use anyhow::{Result, ensure};
use openssl::bn::{BigNum, BigNumContext};
use openssl::dsa::Dsa;
use openssl::pkey::Public;

use super::common::{byte_len, fixed, sha256};
use super::dsa::{group, power};
use super::tokens::{nonzero_below, product};
use crate::Job;
use crate::scheme::*;

const SIGNERS: usize = 3;

pub struct MultiElGamal;

struct Group {
    dsa: Dsa<Public>,
    context: BigNumContext,
}

impl Group {
    fn new() -> Result<Self> {
        Ok(Self { dsa: group()?, context: BigNumContext::new()? })
    }

    /// A secret exponent for each signer, and the product of their powers of `g`.
    fn draw(&mut self) -> Result<(Vec<BigNum>, BigNum)> {
        let p = self.dsa.p();
        let context = &mut self.context;
        let mut secrets = Vec::new();
        let mut joint = BigNum::from_u32(1)?;
        for _ in 0..SIGNERS {
            let secret = nonzero_below(self.dsa.q())?;
            joint = product(&joint, &*power(self.dsa.g(), &secret, p, context)?, p, context)?;
            secrets.push(secret);
        }
        Ok((secrets, joint))
    }
}

impl Scheme for MultiElGamal {
    fn about(&self) -> About {
        About {
            id: "elgamal-multi",
            name: "Multi-signer ElGamal, 3 signers",
            family: Family::Signature,
            security_bits: 128,
            quantum: Quantum::No,
            forgery: Forgery::No,
            drawback: "slow at both ends; the signers must talk before each message",
        }
    }

    fn signer(&self, _: &Job) -> Result<Box<dyn Signer>> {
        let mut group = Group::new()?;
        let (keys, joint) = group.draw()?;
        Ok(Box::new(Signers { public: fixed(&joint, group.dsa.p())?, group, keys }))
    }

    fn verifier(&self, _: &Job, key: &[u8]) -> Result<Box<dyn Verifier>> {
        let group = Group::new()?;
        let joint = BigNum::from_slice(key)?;
        ensure!(key.len() == byte_len(group.dsa.p()), "the key has the wrong length");
        Ok(Box::new(Receiver { group, joint }))
    }
}

struct Signers {
    group: Group,
    keys: Vec<BigNum>,
    public: Vec<u8>,
}

impl Signer for Signers {
    fn receiver_key(&self) -> Vec<u8> {
        self.public.clone()
    }

    fn sign(&mut self, message: Message<'_>, tag: &mut Vec<u8>) -> Result<()> {
        let (nonces, r) = self.group.draw()?;
        let q = self.group.dsa.q();
        let context = &mut self.group.context;
        let r_bytes = fixed(&r, self.group.dsa.p())?;
        let h = BigNum::from_slice(&sha256(&[&r_bytes, message.bytes]))?;
        let mut sum = BigNum::new()?;
        let mut s = BigNum::new()?;
        for (x, k) in self.keys.iter().zip(&nonces) {
            sum = &sum + &(&product(x, &h, q, context)? - &product(k, &r, q, context)?);
        }
        s.nnmod(&sum, q, context)?;
        tag.extend(r_bytes);
        tag.extend(fixed(&s, q)?);
        Ok(())
    }

    fn stored(&self) -> usize {
        self.keys.len() * byte_len(self.group.dsa.q())
    }
}

struct Receiver {
    group: Group,
    joint: BigNum,
}

impl Receiver {
    fn check(&mut self, message: &[u8], tag: &[u8]) -> Result<bool> {
        let dsa = &self.group.dsa;
        let context = &mut self.group.context;
        let p = dsa.p();
        let q = dsa.q();
        ensure!(tag.len() == byte_len(p) + byte_len(q), "the tag has the wrong length");
        let (r_bytes, s) = tag.split_at(byte_len(p));
        let r = BigNum::from_slice(r_bytes)?;
        let s = BigNum::from_slice(s)?;
        ensure!(r < *p && s < *q, "the tag is out of range");
        let h = BigNum::from_slice(&sha256(&[r_bytes, message]))?;
        let of_r = power(&r, &(&r % q), p, context)?;
        let of_g = power(dsa.g(), &s, p, context)?;
        Ok(power(&self.joint, &h, p, context)? == product(&of_r, &of_g, p, context)?)
    }
}

impl Verifier for Receiver {
    fn verify(&mut self, message: Message<'_>, tag: &[u8]) -> bool {
        self.check(message.bytes, tag).unwrap_or(false)
    }

    fn stored(&self) -> usize {
        byte_len(self.group.dsa.p())
    }
}
