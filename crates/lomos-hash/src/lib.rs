//! SHA-256 and BLAKE3 over many short inputs at once.
//!
//! This crate is an internal part of LoMoS. Its interface changes without notice.
//!
//! Every function computes plain SHA-256 or keyed BLAKE3, so any other implementation can check
//! its results. A [`Kernel`] is a way to run them that this CPU supports.
//!
//! ```
//! use lomos_hash::{Addresses, Kernel};
//!
//! let kernel = Kernel::current();
//! let seeded = kernel.midstate(b"a public seed");
//! let mut digests = [[0; 16]; 100];
//! kernel.rows(&seeded, &[[7; 32]; 100], Addresses::From(0), &mut digests);
//! assert_eq!(digests[5], kernel.hash_after(&seeded, &[&[7; 32], &[0, 0, 0, 0, 0, 0, 5]])[..16]);
//! ```
#![no_std]

mod blake3;
mod kernel;
mod lanes;
mod prefetch;
mod sha256;
#[cfg(target_arch = "x86_64")]
mod wide;

pub use blake3::{Blake3, TreeKey};
pub use kernel::{Kernel, Path};
pub use prefetch::prefetch;
pub use sha256::{Addresses, Midstate};
#[cfg(target_arch = "x86_64")]
pub use wide::{Avx2, Wide};

/// The chains of one Winternitz key pair.
pub const CHAINS: usize = 35;
/// The values of one chain, from its secret start to its public end.
pub const CHAIN_LEN: usize = 16;

/// Every chain value of consecutive key pairs.
pub type KeyPairs = [[[[u8; 16]; CHAIN_LEN]; CHAINS]];
