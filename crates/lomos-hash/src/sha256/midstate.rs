//! Where hashes with a common first block start from.

/// The state of SHA-256 after a first block that many inputs share.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Midstate(pub(crate) [u32; 8]);
