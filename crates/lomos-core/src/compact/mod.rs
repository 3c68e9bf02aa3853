//! Ed25519 with both sides' slow work done ahead of time: the signer's tokens, and the verifier's
//! tables.
//!
//! ```text
//! slot (4) | R (32) | S (32) | R's x (32)
//! ```
//!
//! R and S are an RFC 8032 signature of `"LoMoS" | 2 | slot (4) | message`. Both verifiers accept
//! exactly the signatures that `ed25519-dalek`'s `verify_strict` does, each with one x only. With
//! x at hand, the tables' verifier needs no inversion and no square root.

mod curve;
mod field;
#[cfg(all(target_arch = "x86_64", target_pointer_width = "64"))]
mod four_fields;
#[cfg(all(target_arch = "x86_64", target_pointer_width = "64"))]
mod four_points;
mod key;
mod multiples;
mod proof;
mod root;
mod tables;

pub use key::CompactKey;
pub use multiples::TableEntry;
pub use root::CompactRoot;
pub use tables::{BaseTable, KeyTable};
