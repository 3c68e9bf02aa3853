//! The long-term key of the hash-based schemes: OpenSSL's ECDSA P-256, the same for all of them.

use anyhow::{Context, Result, ensure};

use super::ecdsa::{Curve, PrivateKey, PublicKey};

/// The length of a signature.
const SIGNATURE: usize = 64;

/// Signs announcements.
pub struct Announcer(pub PrivateKey);

impl Announcer {
    pub fn new() -> Result<Self> {
        PrivateKey::generate(Curve::P256).map(Self)
    }

    /// `body`, then its signature.
    pub fn announce(&self, mut body: Vec<u8>) -> Result<Vec<u8>> {
        let signature = self.0.sign(&body)?;
        body.extend(signature);
        Ok(body)
    }
}

/// Checks announcements.
pub struct Listener(pub PublicKey);

impl Listener {
    pub fn new(key: &[u8]) -> Result<Self> {
        PublicKey::parse(Curve::P256, key).map(Self)
    }

    /// The body of an announcement that the key signed.
    pub fn open<'a>(&self, announcement: &'a [u8]) -> Result<&'a [u8]> {
        let (body, signature) = announcement
            .split_last_chunk::<SIGNATURE>()
            .context("the announcement is cut short")?;
        ensure!(self.0.verify(body, signature), "the announcement's signature does not verify");
        Ok(body)
    }
}

/// A signature, as `lomos-core` takes one.
#[derive(Clone)]
pub struct Signature(pub [u8; SIGNATURE]);

impl TryFrom<&[u8]> for Signature {
    type Error = std::array::TryFromSliceError;

    fn try_from(bytes: &[u8]) -> Result<Self, Self::Error> {
        bytes.try_into().map(Self)
    }
}

impl From<Signature> for [u8; SIGNATURE] {
    fn from(signature: Signature) -> Self {
        signature.0
    }
}

impl signature::SignatureEncoding for Signature {
    type Repr = [u8; SIGNATURE];
}

impl signature::Signer<Signature> for Announcer {
    fn try_sign(&self, message: &[u8]) -> signature::Result<Signature> {
        let bytes = self.0.sign(message).ok();
        bytes.and_then(|bytes| bytes[..].try_into().ok()).ok_or_else(signature::Error::new)
    }
}

impl signature::Verifier<Signature> for Listener {
    fn verify(&self, message: &[u8], signature: &Signature) -> signature::Result<()> {
        self.0.verify(message, &signature.0).then_some(()).ok_or_else(signature::Error::new)
    }
}
