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
//! # Whole frames
//!
//! Two constructions are made for whole frames. Their setups are of format 2, and are signed and
//! checked in the same way. A [`FastTree`] takes the least time, and a `CompactKey` the fewest
//! bytes.
//!
//! ```
//! # use getrandom::SysRng;
//! # use p256::ecdsa::{Signature, SigningKey};
//! # use p256::elliptic_curve::Generate;
//! use lomos_core::{FastTree, KnownNodes, Setup, VerifiedSetup};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let key = SigningKey::try_generate_from_rng(&mut SysRng)?;
//! # let mut record = [0; 256];
//! let mut tree = FastTree::new(6, &mut SysRng)?;
//! let record = Setup::new(b"bay 1").with(tree.commitment()).sign::<Signature>(&key, &mut record)?;
//! let root = VerifiedSetup::check::<Signature>(record, key.verifying_key())?.fast()?;
//!
//! // Nodes that are remembered from one proof save hashing in the next, and change no verdict.
//! let mut known = KnownNodes::default();
//! let mut proof = [0; FastTree::proof_len(6)];
//! for (slot, frame) in (0..).zip([[1; 126], [2; 126]]) {
//!     let proof = tree.prove(&frame, &mut proof)?;
//!     assert_eq!(root.verify_with(&mut known, &frame, proof), Ok(slot));
//! }
//! # Ok(()) }
//! ```
//!
//! `CompactKey` needs the `compact` feature. Its proofs are Ed25519 signatures from precomputed
//! tokens, and its own page shows the tables that make them several times as quick to verify.
//!
//! ```
//! # #[cfg(not(feature = "compact"))] fn main() {}
//! # #[cfg(feature = "compact")]
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # use getrandom::SysRng;
//! # use p256::ecdsa::{Signature, SigningKey};
//! # use p256::elliptic_curve::Generate;
//! use lomos_core::{CompactKey, Setup, VerifiedSetup};
//!
//! # let key = SigningKey::try_generate_from_rng(&mut SysRng)?;
//! # let mut record = [0; 256];
//! let mut tokens = CompactKey::new(6, &mut SysRng)?;
//! let setup = Setup::new(b"bay 1").with(tokens.commitment());
//! let record = setup.sign::<Signature>(&key, &mut record)?;
//! let root = VerifiedSetup::check::<Signature>(record, key.verifying_key())?.compact()?;
//!
//! let mut proof = [0; CompactKey::PROOF_LEN];
//! let proof = tokens.prove(&[1; 126], &mut proof)?;
//! assert_eq!(root.verify(&[1; 126], proof), Ok(0));
//! # Ok(()) }
//! ```
//!
//! # Which construction
//!
//! | | Format | Suits | A message spends | Proof | Storage |
//! |---|---|---|---|---|---|
//! | [`TriLeafTree<16>`] | 1 | a few bits | a leaf a bit, plus one | 48 bytes a bit, plus a path | 128 bytes a leaf |
//! | [`TriLeafTree<32>`] | 1 | the paper's parameters | the same | 96 bytes a bit, plus a path | 256 bytes a leaf |
//! | [`WinternitzTree`] | 1 | whole frames, on SHA-256 alone | one slot | 580 bytes, plus 16 a level | 9,008 bytes a slot |
//! | [`FastTree`] | 2 | whole frames, with the least work | one slot | the same | the same |
//! | `CompactKey` | 2 | whole frames, on a slow link | one slot | 100 bytes | 96 bytes a slot |
//!
//! A tree withstands a quantum computer if its setup's signature does. A compact key never does.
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
//! [`FastTree::start`], or the `start` of another construction, your own storage, and run the
//! [`Building`] that it returns at once or in bounded steps. Any [`signature::Signer`] can sign a
//! setup, a hardware key included.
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
