//! Why a key cannot be used. Each message suggests the fix.

use std::io;
use std::path::PathBuf;

/// Why some bytes are not the key that was wanted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file cannot be read.
    #[error("{0}")]
    Io(io::Error),
    /// Neither PEM nor DER.
    #[error("this is not a key in PEM or DER form; `lomos keygen NAME` makes one")]
    NotAKey,
    /// Far longer than any key.
    #[error("this is too large to be a key")]
    TooLarge,
    /// A key that does not decode.
    #[error("the key is damaged: {0}")]
    Damaged(&'static str),
    /// A private key under a passphrase.
    #[error("the key is encrypted; remove the passphrase with `openssl pkey -in OLD -out NEW`")]
    Encrypted,
    /// Another algorithm, curve or container.
    #[error("the key uses {0}; LoMoS takes P-256, Ed25519 or ML-DSA-65 keys in PKCS#8 or SPKI")]
    Unsupported(String),
    /// An elliptic-curve key with explicit parameters or none.
    #[error("the key does not name its curve; convert it with `openssl ec -param_enc named_curve`")]
    UnnamedCurve,
    /// An X.509 certificate.
    #[error(
        "this is a certificate; take its public key out with `openssl x509 -pubkey -noout`, or \
         trust its authority"
    )]
    Certificate,
    /// A public key where the private one is needed.
    #[error("this is a public key, and signing needs the private one (NAME.key)")]
    NotPrivate,
    /// A private key where the public one is needed.
    #[error("this is a private key, which should stay on its box; give the public one (NAME.pub)")]
    NotPublic,
    /// More than one key.
    #[error("there are {0} keys here; put each in a file of its own")]
    Several(usize),
    /// An Ed25519 point of small order, for which anyone can sign.
    #[error("this is a weak Ed25519 key, for which anyone can sign")]
    Weak,
}

/// An [`Error`] and the file that it is about.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct FileError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: Error,
}
