//! A stand-in for a signature scheme, so that a run spends its time on the protocol.

use lomos_hash::Kernel;
use lomos_stream::{KeyId, SigningKey, VerifyingKey};
use signature::{Error, SignatureEncoding, Signer, Verifier};

const ALGORITHM: u8 = 200;

/// A key whose signature is a keyed hash. The simulated adversary never computes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    name: u8,
    signature_len: usize,
}

impl Key {
    /// A key with signatures as long as those of P-256 and Ed25519.
    pub const fn new(name: u8) -> Self {
        Self { name, signature_len: 64 }
    }

    /// A key with signatures as long as those of ML-DSA-65, whose records go in fragments.
    pub const fn long(name: u8) -> Self {
        Self { name, signature_len: 3309 }
    }

    /// Its name on the wire.
    pub fn id(self) -> KeyId {
        KeyId([self.name; 8])
    }

    /// The signature of a record's body.
    pub fn signature(self, body: &[u8]) -> Vec<u8> {
        let hash = Kernel::current().hash(&[body, &[self.name]]);
        let mut signature = hash.repeat(self.signature_len.div_ceil(hash.len()));
        signature.truncate(self.signature_len);
        signature
    }

    /// For a publisher.
    pub fn private(self) -> SigningKey {
        SigningKey::new(self, ALGORITHM, self.id())
    }

    /// For a subscriber.
    pub fn public(self) -> VerifyingKey {
        VerifyingKey::new(self, ALGORITHM, self.id())
    }
}

#[derive(Clone)]
pub struct Tag(Vec<u8>);

impl Signer<Tag> for Key {
    fn try_sign(&self, message: &[u8]) -> Result<Tag, Error> {
        Ok(Tag(self.signature(message)))
    }
}

impl Verifier<Tag> for Key {
    fn verify(&self, message: &[u8], tag: &Tag) -> Result<(), Error> {
        (self.signature(message) == tag.0).then_some(()).ok_or_else(Error::new)
    }
}

impl From<&[u8]> for Tag {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl AsRef<[u8]> for Tag {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl SignatureEncoding for Tag {
    type Repr = Self;
}
