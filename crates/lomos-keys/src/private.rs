//! Private keys. They are not `Clone`, do not appear in `Debug`, and are wiped when dropped.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use ml_dsa::MlDsa65;
use pkcs8::der::Decode;
use pkcs8::der::asn1::{AnyRef, OctetStringRef};
use pkcs8::{EncodePrivateKey, LineEnding, PrivateKeyInfoRef};
use rand_core::TryCryptoRng;
use signature::{Keypair, Signer};
use zeroize::Zeroizing;

use crate::file::{self, Container};
use crate::{Algorithm, Error, FileError, KeyId, PublicKey, Signature};

/// A signing key.
pub enum PrivateKey {
    /// ECDSA over P-256.
    P256(Box<p256::ecdsa::SigningKey>),
    /// Ed25519.
    Ed25519(Box<ed25519_dalek::SigningKey>),
    /// ML-DSA-65.
    MlDsa65(Box<ml_dsa::SigningKey<MlDsa65>>),
}

impl PrivateKey {
    /// Makes a new key. It fails only if `rng` does.
    pub fn generate<R: TryCryptoRng + ?Sized>(
        algorithm: Algorithm,
        rng: &mut R,
    ) -> Result<Self, R::Error> {
        let mut seed = Zeroizing::new([0; 32]);
        loop {
            rng.try_fill_bytes(&mut *seed)?;
            if let Some(key) = Self::from_seed(algorithm, &seed) {
                return Ok(key);
            }
        }
    }

    /// Reads a key file.
    pub fn load(path: &Path) -> Result<Self, FileError> {
        file::load(path, Self::parse)
    }

    /// Reads PKCS#8 or SEC1, as PEM or DER.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        match file::find(bytes)? {
            (Container::Pkcs8, der) => Self::from_pkcs8(&der),
            (Container::Sec1, der) => Self::from_sec1(&der),
            (Container::Spki, _) => Err(Error::NotPrivate),
        }
    }

    /// The key as PKCS#8 PEM.
    pub fn to_pem(&self) -> Zeroizing<String> {
        let pem = match self {
            Self::P256(key) => key.to_pkcs8_pem(LineEnding::LF),
            // OpenSSL 3.0 refuses the form that includes the public key.
            Self::Ed25519(key) => {
                ed25519_dalek::pkcs8::KeypairBytes { secret_key: key.to_bytes(), public_key: None }
                    .to_pkcs8_pem(LineEnding::LF)
            }
            Self::MlDsa65(key) => key.to_pkcs8_pem(LineEnding::LF),
        };
        pem.expect("a valid key has an encoding")
    }

    /// The algorithm.
    pub fn algorithm(&self) -> Algorithm {
        match self {
            Self::P256(_) => Algorithm::P256,
            Self::Ed25519(_) => Algorithm::Ed25519,
            Self::MlDsa65(_) => Algorithm::MlDsa65,
        }
    }

    /// The public half.
    pub fn public_key(&self) -> PublicKey {
        match self {
            Self::P256(key) => PublicKey::P256(*p256::ecdsa::SigningKey::verifying_key(key)),
            Self::Ed25519(key) => PublicKey::Ed25519(key.verifying_key()),
            Self::MlDsa65(key) => PublicKey::MlDsa65(Arc::new(key.verifying_key())),
        }
    }

    /// The id of the public half. It is computed on each call.
    pub fn id(&self) -> KeyId {
        self.public_key().id()
    }

    /// `None` for the one seed in 2^32 that is no P-256 scalar.
    fn from_seed(algorithm: Algorithm, seed: &[u8; 32]) -> Option<Self> {
        Some(match algorithm {
            Algorithm::P256 => Self::P256(p256::ecdsa::SigningKey::from_slice(seed).ok()?.into()),
            Algorithm::Ed25519 => Self::Ed25519(ed25519_dalek::SigningKey::from_bytes(seed).into()),
            Algorithm::MlDsa65 => Self::MlDsa65(ml_dsa::SigningKey::from_seed(seed.into()).into()),
        })
    }

    fn from_pkcs8(der: &[u8]) -> Result<Self, Error> {
        let info = PrivateKeyInfoRef::from_der(der).map_err(|_| Error::Damaged("not PKCS#8"))?;
        let inner = info.private_key.as_bytes();
        let key = match Algorithm::identify(&info.algorithm)? {
            Algorithm::P256 => info.try_into().ok().map(|key| Self::P256(Box::new(key))),
            Algorithm::Ed25519 => info.try_into().ok().map(|key| Self::Ed25519(Box::new(key))),
            Algorithm::MlDsa65 => match seed_beside_expanded_key(inner) {
                Some(seed) => Self::from_seed(Algorithm::MlDsa65, seed),
                None if <&OctetStringRef>::from_der(inner).is_ok() => {
                    return Err(Error::Unsupported("the ML-DSA form that has no seed".into()));
                }
                None => info.try_into().ok().map(|key| Self::MlDsa65(Box::new(key))),
            },
        };
        key.ok_or(INVALID)
    }

    fn from_sec1(der: &[u8]) -> Result<Self, Error> {
        let fields = Vec::<AnyRef<'_>>::from_der(der).map_err(|_| Error::Damaged("not SEC1"))?;
        let parameters = fields.get(2).map(|tagged| tagged.value());
        Algorithm::of_curve(parameters.and_then(|der| Decode::from_der(der).ok()))?;
        let key = p256::SecretKey::from_sec1_der(der).map_err(|_| INVALID)?;
        Ok(Self::P256(Box::new(key.into())))
    }
}

const INVALID: Error = Error::Damaged("its value is invalid, or does not match its public half");

/// OpenSSL 3.5 writes an ML-DSA key as a sequence of both.
fn seed_beside_expanded_key(der: &[u8]) -> Option<&[u8; 32]> {
    let [seed, _] = Vec::<AnyRef<'_>>::from_der(der).ok()?[..] else { return None };
    seed.value().try_into().ok()
}

impl Signer<Signature> for PrivateKey {
    fn try_sign(&self, message: &[u8]) -> signature::Result<Signature> {
        Ok(Signature(match self {
            Self::P256(key) => {
                let signature: p256::ecdsa::Signature = key.try_sign(message)?;
                signature.to_bytes()[..].into()
            }
            Self::Ed25519(key) => key.try_sign(message)?.to_bytes().into(),
            Self::MlDsa65(key) => key.try_sign(message)?.encode()[..].into(),
        }))
    }
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PrivateKey({} {})", self.algorithm(), self.id())
    }
}
