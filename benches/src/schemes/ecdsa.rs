//! OpenSSL's ECDSA with SHA-256, signing as usual or from precomputed tokens.

use anyhow::Result;
use openssl::bn::{BigNum, BigNumContext};
use openssl::ec::{EcGroup, EcKey, EcPoint, PointConversionForm};
use openssl::ecdsa::EcdsaSig;
use openssl::nid::Nid;
use openssl::pkey::{Private, Public};

use super::common::{SESSION, byte_len, fixed, sha256};
use super::tokens::{Tokens, halves};
use crate::Job;
use crate::scheme::*;

#[derive(Clone, Copy)]
pub enum Curve {
    P256,
    Secp112r2,
    Secp160r2,
    Secp256k1,
    Brainpool,
}

impl Curve {
    fn group(self) -> Result<EcGroup> {
        Ok(EcGroup::from_curve_name(match self {
            Self::P256 => Nid::X9_62_PRIME256V1,
            Self::Secp112r2 => Nid::SECP112R2,
            Self::Secp160r2 => Nid::SECP160R2,
            Self::Secp256k1 => Nid::SECP256K1,
            Self::Brainpool => Nid::BRAINPOOL_P256R1,
        })?)
    }
}

pub struct Ecdsa {
    pub curve: Curve,
    pub tokens: bool,
}

impl Scheme for Ecdsa {
    fn about(&self) -> About {
        let (id, name, security_bits) = match (self.curve, self.tokens) {
            (Curve::P256, false) => ("ecdsa-p256", "ECDSA P-256", 128),
            (Curve::P256, true) => ("ecdsa-p256-tokens", "ECDSA P-256, tokens", 128),
            (Curve::Secp112r2, false) => ("ecdsa-secp112r2", "ECDSA secp112r2", 56),
            (Curve::Secp112r2, true) => ("ecdsa-secp112r2-tokens", "ECDSA secp112r2, tokens", 56),
            (Curve::Secp160r2, false) => ("ecdsa-secp160r2", "ECDSA secp160r2", 80),
            (Curve::Secp160r2, true) => ("ecdsa-secp160r2-tokens", "ECDSA secp160r2, tokens", 80),
            (Curve::Secp256k1, _) => ("ecdsa-secp256k1", "ECDSA secp256k1", 128),
            (Curve::Brainpool, _) => ("ecdsa-brainpool", "ECDSA brainpoolP256r1", 128),
        };
        About {
            id,
            name,
            family: Family::Signature,
            security_bits,
            quantum: Quantum::No,
            forgery: Forgery::No,
            drawback: if self.tokens {
                "verifying is no quicker; a token used twice gives the key away"
            } else {
                "public-key work on the path of every message"
            },
        }
    }

    fn signer(&self, _: &Job) -> Result<Box<dyn Signer>> {
        let key = PrivateKey::generate(self.curve)?;
        if !self.tokens {
            return Ok(Box::new(key));
        }
        Ok(Box::new(WithTokens { tokens: Tokens::new(&key.order, key.key.private_key())?, key }))
    }

    fn verifier(&self, _: &Job, key: &[u8]) -> Result<Box<dyn Verifier>> {
        Ok(Box::new(PublicKey::parse(self.curve, key)?))
    }
}

pub struct PrivateKey {
    key: EcKey<Private>,
    order: BigNum,
    /// The uncompressed point.
    pub public: Vec<u8>,
}

impl PrivateKey {
    pub fn generate(curve: Curve) -> Result<Self> {
        let group = curve.group()?;
        let mut order = BigNum::new()?;
        let mut context = BigNumContext::new()?;
        group.order(&mut order, &mut context)?;
        let key = EcKey::generate(&group)?;
        let public =
            key.public_key().to_bytes(&group, PointConversionForm::UNCOMPRESSED, &mut context)?;
        Ok(Self { key, order, public })
    }

    /// `r` and `s`, each as long as the group's order.
    pub fn sign(&self, message: &[u8]) -> Result<Vec<u8>> {
        let signature = EcdsaSig::sign(&sha256(&[message]), &self.key)?;
        Ok([fixed(signature.r(), &self.order)?, fixed(signature.s(), &self.order)?].concat())
    }

    pub fn len(&self) -> usize {
        byte_len(&self.order)
    }
}

impl Signer for PrivateKey {
    fn receiver_key(&self) -> Vec<u8> {
        self.public.clone()
    }

    fn sign(&mut self, message: Message<'_>, tag: &mut Vec<u8>) -> Result<()> {
        tag.extend(PrivateKey::sign(self, message.bytes)?);
        Ok(())
    }

    fn stored(&self) -> usize {
        self.len()
    }
}

struct WithTokens {
    key: PrivateKey,
    tokens: Tokens,
}

impl Signer for WithTokens {
    fn receiver_key(&self) -> Vec<u8> {
        self.key.public.clone()
    }

    fn prepare(&mut self) -> Result<Session> {
        let group = self.key.key.group();
        let mut point = EcPoint::new(group)?;
        let mut y = BigNum::new()?;
        self.tokens.refill(SESSION, |k, context| {
            let mut x = BigNum::new()?;
            point.mul_generator2(group, k, context)?;
            point.affine_coordinates(group, &mut x, &mut y, context)?;
            Ok(x)
        })?;
        Ok(Session::silent(SESSION))
    }

    fn sign(&mut self, message: Message<'_>, tag: &mut Vec<u8>) -> Result<()> {
        self.tokens.sign(message.bytes, tag)
    }

    fn stored(&self) -> usize {
        self.tokens.stored()
    }
}

pub struct PublicKey {
    key: EcKey<Public>,
    /// The length of the point as it came.
    pub len: usize,
}

impl PublicKey {
    pub fn parse(curve: Curve, bytes: &[u8]) -> Result<Self> {
        let group = curve.group()?;
        let point = EcPoint::from_bytes(&group, bytes, &mut *BigNumContext::new()?)?;
        Ok(Self { key: EcKey::from_public_key(&group, &point)?, len: bytes.len() })
    }

    pub fn verify(&self, message: &[u8], tag: &[u8]) -> bool {
        let check = || -> Result<bool> {
            let (r, s) = halves(tag, self.key.group().order_bits().div_ceil(8) as usize)?;
            Ok(EcdsaSig::from_private_components(r, s)?.verify(&sha256(&[message]), &self.key)?)
        };
        check().unwrap_or(false)
    }
}

impl Verifier for PublicKey {
    fn verify(&mut self, message: Message<'_>, tag: &[u8]) -> bool {
        PublicKey::verify(self, message.bytes, tag)
    }

    fn stored(&self) -> usize {
        self.len
    }
}
