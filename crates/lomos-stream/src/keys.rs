//! Long-term keys of any signature scheme, in a form that jobs can take to another thread.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;
use core::marker::PhantomData;

use signature::{SignatureEncoding, Signer, Verifier};

/// The name of a key on the wire, shown as 16 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyId(pub [u8; 8]);

impl KeyId {
    /// The id that the `lomos` program gives a key: the start of the SHA-256 of its
    /// SubjectPublicKeyInfo in DER, with any curve point uncompressed.
    pub fn of_spki(der: &[u8]) -> Self {
        Self(crate::codec::short_hash(&[der]))
    }

    /// Reads 16 hexadecimal digits in either case. Colons, hyphens and spaces may group them.
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.replace([':', '-', ' '], "");
        if digits.len() != 16 || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return None;
        }
        u64::from_str_radix(&digits, 16).ok().map(|id| Self(id.to_be_bytes()))
    }
}

impl fmt::Display for KeyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", u64::from_be_bytes(self.0))
    }
}

impl fmt::Debug for KeyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A publisher's private key. Clones share the one signer.
#[derive(Clone)]
pub struct SigningKey {
    id: KeyId,
    pub(crate) algorithm: u8,
    pub(crate) signer: Arc<dyn Signer<Raw> + Send + Sync>,
}

impl SigningKey {
    /// Wraps any signer of `S` signatures of at most 3,400 bytes.
    ///
    /// `algorithm` is 1 for ECDSA P-256 with SHA-256, 2 for Ed25519 and 3 for ML-DSA-65. Codes from
    /// 128 up are for your own schemes.
    pub fn new<S: SignatureEncoding + 'static>(
        signer: impl Signer<S> + Send + Sync + 'static,
        algorithm: u8,
        id: KeyId,
    ) -> Self {
        Self { id, algorithm, signer: Arc::new(Erased(signer, PhantomData)) }
    }

    /// The key's id.
    pub fn id(&self) -> KeyId {
        self.id
    }
}

/// A public key that a subscriber trusts.
#[derive(Clone)]
pub struct VerifyingKey {
    id: KeyId,
    pub(crate) algorithm: u8,
    pub(crate) verifier: Arc<dyn Verifier<Raw> + Send + Sync>,
}

impl VerifyingKey {
    /// Wraps any verifier of `S` signatures. `algorithm` and `id` must be the signer's, and no
    /// other key may have that id.
    pub fn new<S: SignatureEncoding + 'static>(
        verifier: impl Verifier<S> + Send + Sync + 'static,
        algorithm: u8,
        id: KeyId,
    ) -> Self {
        Self { id, algorithm, verifier: Arc::new(Erased(verifier, PhantomData)) }
    }

    /// The key's id.
    pub fn id(&self) -> KeyId {
        self.id
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SigningKey({})", self.id)
    }
}

impl fmt::Debug for VerifyingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "VerifyingKey({})", self.id)
    }
}

pub(crate) const MAX_SIGNATURE: usize = 3400;

/// A signature of any scheme.
#[derive(Clone)]
pub(crate) struct Raw(pub(crate) Vec<u8>);

impl From<&[u8]> for Raw {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl AsRef<[u8]> for Raw {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl SignatureEncoding for Raw {
    type Repr = Self;
}

struct Erased<K, S>(K, PhantomData<fn() -> S>);

impl<K: Signer<S>, S: SignatureEncoding> Signer<Raw> for Erased<K, S> {
    fn try_sign(&self, message: &[u8]) -> Result<Raw, signature::Error> {
        let signature = Raw::from(self.0.try_sign(message)?.to_bytes().as_ref());
        if signature.0.len() > MAX_SIGNATURE { Err(signature::Error::new()) } else { Ok(signature) }
    }
}

impl<K: Verifier<S>, S: SignatureEncoding> Verifier<Raw> for Erased<K, S> {
    fn verify(&self, message: &[u8], raw: &Raw) -> Result<(), signature::Error> {
        self.0.verify(message, &S::try_from(&raw.0).map_err(|_| signature::Error::new())?)
    }
}
