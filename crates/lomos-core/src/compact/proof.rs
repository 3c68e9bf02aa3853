//! A proof's layout, its challenge, and the checks that both verifiers make.

use curve25519_dalek::Scalar;
use sha2::{Digest, Sha512};

use super::curve::Affine;
use super::field::{Element, number};
use crate::Error;

pub(super) const PROOF_LEN: usize = 4 + 3 * 32;

/// The name and the format version, with which every signed message starts.
const DOMAIN: &[u8; 6] = b"LoMoS\x02";

/// The y of every point whose order divides 8: orders 1, 2, 4, 8 and 8.
const SMALL_ORDER_Y: [[u8; 32]; 5] = [
    number(0, 1),
    number(u128::MAX >> 1, u128::MAX - 19),
    number(0, 0),
    number(0x05fc536d880238b13933c6d305acdfd5, 0xf098eff289f4c345b027b2c28f95e826),
    number(0x7a03ac9277fdc74ec6cc392cfa53202a, 0x0f67100d760b3cba4fd84d3d706a17c7),
];

/// RFC 8032's hash of R, the public key and the signed bytes, modulo the order of B.
pub(super) fn challenge(r: &[u8; 32], key: &[u8; 32], slot: u32, message: &[u8]) -> Scalar {
    let mut hash = Sha512::new();
    // The slot is signed, so a proof cannot be moved to a later one and replayed.
    for part in [&r[..], key, DOMAIN, &slot.to_be_bytes(), message] {
        hash.update(part);
    }
    Scalar::from_bytes_mod_order_wide(&hash.finalize().into())
}

/// A proof whose every field has its one encoding. The signature's equation is yet to be checked.
pub(super) struct Proof<'a> {
    pub(super) slot: u32,
    pub(super) encoded_r: &'a [u8; 32],
    pub(super) r: Affine,
    pub(super) s: Scalar,
}

impl<'a> Proof<'a> {
    pub(super) fn read(height: u8, proof: &'a [u8]) -> Result<Self, Error> {
        let (slot, rest) = proof.split_first_chunk().ok_or(Error::ProofLength)?;
        let slot = u32::from_be_bytes(*slot);
        // The sender chooses the slot, and the setup has signed how many there are.
        if slot >> height != 0 {
            return Err(Error::OutOfRange);
        }
        let ([encoded_r, s, x], []) = rest.as_chunks() else { return Err(Error::ProofLength) };
        // Anyone could add the group's order to S, and so make a second proof.
        let s = Scalar::from_canonical_bytes(*s).into_option().ok_or(Error::BadProof)?;
        let r = read_r(encoded_r, x).ok_or(Error::BadProof)?;
        Ok(Self { slot, encoded_r, r, s })
    }
}

fn read_r(encoded: &[u8; 32], x: &[u8; 32]) -> Option<Affine> {
    let mut y = *encoded;
    y[31] &= 0x7F;
    // The hash covers R's sign bit but not x, so the two must name the same point.
    if encoded[31] >> 7 != x[0] & 1 {
        return None;
    }
    // Strict verification refuses such an R, even where the equation holds.
    if SMALL_ORDER_Y.contains(&y) {
        return None;
    }
    // With p added, x would make a second proof, and y an R that other verifiers refuse.
    Some(Affine { x: Element::from_canonical(x)?, y: Element::from_canonical(&y)? })
}

#[cfg(test)]
mod tests {
    use super::*;

    // Nobody knows the r of a point with so small a coordinate, so no signature can show this.
    #[test]
    fn a_coordinate_with_p_added_is_refused() {
        let four = number(0, 4);
        let p_plus_three = number(u128::MAX >> 1, u128::MAX - 15);
        assert!(read_r(&number(0, 3), &four).is_some());
        assert!(read_r(&p_plus_three, &four).is_none());
        assert!(read_r(&number(0, 3), &p_plus_three).is_none());
    }
}
