//! Less-online/more-offline signatures (LoMoS).
//!
//! Ahead of time, the signer builds a hash tree over secret values and signs its root, and the
//! verifier checks that signature. Proving a message is then memory reads, and verifying it is
//! hashing. The scheme is from Esiner et al., "LoMoS: Less-Online/More-Offline Signatures for
//! Extremely Time-Critical Systems". This code has not been audited.
//!
//! ```
//! use getrandom::SysRng;
//! use lomos_core::{Setup, TriLeafTree, VerifiedSetup};
//! use p256::ecdsa::{Signature, SigningKey};
//! use p256::elliptic_curve::Generate;
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // Ahead of time: KeyGen, Setup and VerifySetup.
//! let key = SigningKey::try_generate_from_rng(&mut SysRng)?;
//! let mut tree = TriLeafTree::<16>::new(10, &mut SysRng)?;
//! let mut record = [0; 256];
//! let record = Setup::new(b"bay 1").with(tree.commitment()).sign::<Signature>(&key, &mut record)?;
//! let root = VerifiedSetup::check::<Signature>(record, key.verifying_key())?.tri_leaf::<16>()?;
//!
//! // When the message comes: Prove and Verify.
//! let mut proof = [0; 2048];
//! let proof = tree.prove(b"trip", &mut proof)?;
//! root.verify(b"trip", proof)?;
//! assert!(root.verify(b"stay", proof).is_err());
//! # Ok(()) }
//! ```
//!
//! # Which tree
//!
//! | | [`TriLeafTree<16>`] | [`TriLeafTree<32>`] | [`WinternitzTree`] |
//! |---|---|---|---|
//! | Suits | a few bits | the paper's parameters | whole frames |
//! | A message spends | a leaf a bit, plus one | the same | one slot |
//! | Proof | 48 bytes a bit, plus a path | 96 bytes a bit, plus a path | 580 bytes, plus 16 a level |
//! | Storage | 128 bytes a leaf | 256 bytes a leaf | 9,008 bytes a slot |
//!
//! The `compact` feature adds `CompactKey`, whose proofs are Ed25519 signatures from precomputed
//! tokens. They have 100 bytes, and a slot takes 96 bytes of storage.
//!
//! # What the caller must do
//!
//! - **Never let a tree's state go back.** Two messages on one leaf or slot allow forgeries. A tree
//!   cannot be cloned or saved; after a restart, build a new one from fresh entropy.
//! - **Refuse replays.** A proof stays valid. `verify` returns its position, which rises from each
//!   message to the next. `lomos-stream` builds order and freshness on that.
//! - **Check the context** of a verified setup, if one key signs for several purposes.
//!
//! # Without a heap
//!
//! The crate is `no_std`, and only the `new` constructors need the `alloc` feature. Give
//! [`TriLeafTree::start`] or [`WinternitzTree::start`] your own storage, and run the [`Building`]
//! that they return at once or in bounded steps. Any [`signature::Signer`] can sign a setup, a
//! hardware key included.
#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_debug_implementations, clippy::missing_errors_doc)]

#[cfg(feature = "alloc")]
extern crate alloc;

mod bits;
mod building;
#[cfg(feature = "compact")]
mod compact;
mod error;
mod fast;
mod hashing;
mod setup;
mod storage;
mod tri_leaf;
mod winternitz;

pub use bits::Bits;
pub use building::Building;
#[cfg(feature = "compact")]
pub use compact::{BaseTable, CompactKey, CompactRoot, KeyTable, TableEntry};
pub use error::Error;
pub use fast::{FastRoot, FastTree, KnownNodes};
pub use setup::{Commitment, Setup, VerifiedSetup};
pub use storage::Heap;
pub use tri_leaf::{TriLeafRoot, TriLeafTree};
pub use winternitz::{WinternitzRoot, WinternitzTree};
/// The versions of these crates whose traits this one takes.
#[doc(no_inline)]
pub use {rand_core, signature};
