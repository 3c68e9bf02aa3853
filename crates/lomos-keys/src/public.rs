//! Public keys.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use ml_dsa::MlDsa65;
use pkcs8::der::Decode;
use pkcs8::{Document, EncodePublicKey, LineEnding, SubjectPublicKeyInfoRef};
use signature::Verifier;

use crate::file::{self, Container};
use crate::{Algorithm, Error, FileError, KeyId, Signature};

/// A verifying key. It is cheap to clone.
#[derive(Clone, PartialEq)]
pub enum PublicKey {
    /// ECDSA over P-256.
    P256(p256::ecdsa::VerifyingKey),
    /// Ed25519.
    Ed25519(ed25519_dalek::VerifyingKey),
    /// ML-DSA-65.
    MlDsa65(Arc<ml_dsa::VerifyingKey<MlDsa65>>),
}

impl Eq for PublicKey {}

impl PublicKey {
    /// Reads a key file.
    pub fn load(path: &Path) -> Result<Self, FileError> {
        file::load(path, Self::parse)
    }

    /// Reads SPKI, as PEM or DER.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let (Container::Spki, der) = file::find(bytes)? else { return Err(Error::NotPublic) };
        Self::from_spki(&der)
    }

    /// Reads SPKI as DER alone.
    pub fn from_spki(der: &[u8]) -> Result<Self, Error> {
        let info =
            SubjectPublicKeyInfoRef::from_der(der).map_err(|_| Error::Damaged("not SPKI"))?;
        let key = match Algorithm::identify(&info.algorithm)? {
            Algorithm::P256 => info.try_into().map(Self::P256),
            Algorithm::Ed25519 => info.try_into().map(Self::Ed25519),
            Algorithm::MlDsa65 => info.try_into().map(|key| Self::MlDsa65(Arc::new(key))),
        };
        match key.map_err(|_| Error::Damaged("its value is invalid"))? {
            Self::Ed25519(key) if key.is_weak() => Err(Error::Weak),
            key => Ok(key),
        }
    }

    /// The key as SPKI PEM.
    pub fn to_pem(&self) -> String {
        self.document().to_pem("PUBLIC KEY", LineEnding::LF).expect("the label is valid")
    }

    /// The canonical SPKI: a P-256 point is uncompressed, however its file had it.
    pub fn spki_der(&self) -> Vec<u8> {
        self.document().into_vec()
    }

    /// The key's id. It is computed on each call.
    pub fn id(&self) -> KeyId {
        KeyId::of_spki(self.document().as_bytes())
    }

    /// The algorithm.
    pub fn algorithm(&self) -> Algorithm {
        match self {
            Self::P256(_) => Algorithm::P256,
            Self::Ed25519(_) => Algorithm::Ed25519,
            Self::MlDsa65(_) => Algorithm::MlDsa65,
        }
    }

    fn document(&self) -> Document {
        let document = match self {
            Self::P256(key) => key.to_public_key_der(),
            Self::Ed25519(key) => key.to_public_key_der(),
            Self::MlDsa65(key) => key.to_public_key_der(),
        };
        document.expect("a valid key has an encoding")
    }
}

impl Verifier<Signature> for PublicKey {
    fn verify(&self, message: &[u8], signature: &Signature) -> signature::Result<()> {
        let bytes = signature.as_ref();
        match self {
            Self::P256(key) => key.verify(message, &p256::ecdsa::Signature::from_slice(bytes)?),
            Self::Ed25519(key) => key.verify_strict(message, &bytes.try_into()?),
            Self::MlDsa65(key) => key.verify(message, &bytes.try_into()?),
        }
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({} {})", self.algorithm(), self.id())
    }
}
