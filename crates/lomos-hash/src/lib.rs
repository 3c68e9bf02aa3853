//! SHA-256 over many short inputs at once.
//!
//! This crate is an internal part of LoMoS. Its interface changes without notice.
//!
//! Every function computes plain SHA-256, so any other implementation can check its results.
//! A [`Kernel`] is a way to run them that this CPU supports.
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

mod chains;
mod kernel;
mod lanes;
mod midstate;
mod rows;
mod serial;

pub use chains::{CHAIN_LEN, CHAINS, KeyPairs};
pub use kernel::{Kernel, Path};
pub use midstate::Midstate;
pub use rows::Addresses;
