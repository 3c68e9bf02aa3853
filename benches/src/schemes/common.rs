//! What several schemes use.

use anyhow::Result;
use lomos_hash::Kernel;
use openssl::bn::BigNumRef;

/// The messages of one session in the wide-area paper: 50 a second for 20 seconds.
pub(super) const SESSION: usize = 1000;

/// SHA-256 on the kernel that LoMoS uses.
pub(super) fn sha256(parts: &[&[u8]]) -> [u8; 32] {
    Kernel::current().hash(parts)
}

/// Bytes from the operating system's entropy.
pub(super) fn random(len: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; len];
    getrandom::fill(&mut bytes)?;
    Ok(bytes)
}

/// `value` in as many bytes as `modulus` has.
pub(super) fn fixed(value: &BigNumRef, modulus: &BigNumRef) -> Result<Vec<u8>> {
    Ok(value.to_vec_padded(modulus.num_bytes())?)
}

pub(super) fn byte_len(value: &BigNumRef) -> usize {
    value.num_bytes() as usize
}
