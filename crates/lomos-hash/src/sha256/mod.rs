//! SHA-256 (FIPS 180-4), as methods of [`Kernel`](crate::Kernel).

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod chains;
mod dispatch;
mod lanes;
mod midstate;
mod portable;
mod rounds;
mod rows;
mod serial;
#[cfg(target_arch = "x86_64")]
mod sha_ni;
#[cfg(target_arch = "x86_64")]
mod vector;

pub use midstate::Midstate;
pub(crate) use rounds::INITIAL;
pub use rows::Addresses;
