//! The long-term keys that sign setups and answers, and the files that hold them.
//!
//! Private keys are written as PKCS#8 PEM and public keys as SPKI PEM. Both are also read as DER,
//! and a P-256 private key as SEC1. The keys implement [`signature::Signer`] and
//! [`signature::Verifier`] for one fixed-width [`Signature`] type.
#![forbid(unsafe_code)]

mod algorithm;
mod error;
mod file;
pub mod pem;
mod private;
mod public;
mod stream;

pub use algorithm::{Algorithm, Signature};
pub use error::{Error, FileError};
pub use lomos_stream::KeyId;
pub use private::PrivateKey;
pub use public::PublicKey;
