//! The signature algorithms, and their signatures as records carry them.

use std::fmt;

use pkcs8::{AlgorithmIdentifierRef, ObjectIdentifier};

use crate::Error;

/// A signature algorithm. Its value is its code in records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Algorithm {
    /// ECDSA over P-256 with SHA-256.
    #[default]
    P256 = 1,
    /// Ed25519, verified strictly.
    Ed25519 = 2,
    /// ML-DSA-65 with an empty context.
    MlDsa65 = 3,
}

impl Algorithm {
    /// Every algorithm.
    pub const ALL: [Self; 3] = [Self::P256, Self::Ed25519, Self::MlDsa65];

    /// The code in records.
    pub const fn code(self) -> u8 {
        self as u8
    }

    /// The algorithm with this code.
    pub fn from_code(code: u8) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.code() == code)
    }

    /// The word on the command line and in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::P256 => "p256",
            Self::Ed25519 => "ed25519",
            Self::MlDsa65 => "ml-dsa-65",
        }
    }

    /// The algorithm with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(name))
    }

    /// The length of every signature, in bytes.
    pub const fn signature_len(self) -> usize {
        match self {
            Self::P256 | Self::Ed25519 => 64,
            Self::MlDsa65 => 3309,
        }
    }

    pub(crate) fn identify(identifier: &AlgorithmIdentifierRef<'_>) -> Result<Self, Error> {
        let other = match identifier.oid.to_string().as_str() {
            "1.2.840.10045.2.1" => return Self::of_curve(identifier.parameters_oid().ok()),
            "1.3.101.112" => return Ok(Self::Ed25519),
            "2.16.840.1.101.3.4.3.18" => return Ok(Self::MlDsa65),
            "1.2.840.113549.1.1.1" | "1.2.840.113549.1.1.10" => "RSA",
            "1.2.840.10040.4.1" => "DSA",
            "1.3.101.110" => "X25519",
            "1.3.101.111" => "X448",
            "1.3.101.113" => "Ed448",
            "2.16.840.1.101.3.4.3.17" => "ML-DSA-44",
            "2.16.840.1.101.3.4.3.19" => "ML-DSA-87",
            oid => return Err(Error::Unsupported(format!("the algorithm {oid}"))),
        };
        Err(Error::Unsupported(other.to_owned()))
    }

    pub(crate) fn of_curve(curve: Option<ObjectIdentifier>) -> Result<Self, Error> {
        let oid = curve.ok_or(Error::UnnamedCurve)?.to_string();
        let other = match oid.as_str() {
            "1.2.840.10045.3.1.7" => return Ok(Self::P256),
            "1.3.132.0.10" => "secp256k1",
            "1.3.132.0.33" => "P-224",
            "1.3.132.0.34" => "P-384",
            "1.3.132.0.35" => "P-521",
            "1.3.36.3.3.2.8.1.1.7" => "brainpoolP256r1",
            oid => oid,
        };
        Err(Error::Unsupported(format!("the curve {other}")))
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A raw signature of [`Algorithm::signature_len`] bytes. For ECDSA it is `r ‖ s`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature(pub(crate) Box<[u8]>);

impl AsRef<[u8]> for Signature {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl TryFrom<&[u8]> for Signature {
    type Error = signature::Error;

    fn try_from(bytes: &[u8]) -> signature::Result<Self> {
        let known = Algorithm::ALL.iter().any(|known| known.signature_len() == bytes.len());
        known.then(|| Self(bytes.into())).ok_or_else(signature::Error::new)
    }
}

impl signature::SignatureEncoding for Signature {
    type Repr = Self;
}
