//! From a digest to 35 digits that always have the same sum.
//!
//! Anyone can move along a chain and so raise a digit. With a constant sum another digit must then
//! fall, and nobody can move back. So no checksum is needed, and every proof takes the same number
//! of steps to verify (Zhang, Cui and Yu, "Revisiting the Constant-Sum Winternitz One-Time
//! Signature with Applications to SPHINCS+ and XMSS").
//!
//! A chain's *distance* is the number of steps from its digit to its end. List all vectors of 35
//! distances that sum to 185 in lexicographic order: the digest, as a number, is an index into that
//! list. Different digests therefore have different digits.

use lomos_hash::{CHAIN_LEN, CHAINS};

use crate::winternitz::Hash;

/// The least sum for which the list has at least 2^128 vectors.
const STEPS: usize = 185;
const LAST: usize = CHAIN_LEN - 1;

/// `WAYS[n][sum]` is the number of vectors of `n` distances with that sum. The greatest is just over
/// 2^125, and an overflow would stop the compiler.
static WAYS: [[u128; STEPS + 1]; CHAINS] = {
    let mut ways = [[0; STEPS + 1]; CHAINS];
    ways[0][0] = 1;
    let mut at = STEPS + 1;
    while at < CHAINS * (STEPS + 1) {
        let chains = at / (STEPS + 1);
        let sum = at % (STEPS + 1);
        let mut distance = 0;
        while distance <= LAST && distance <= sum {
            ways[chains][sum] += ways[chains - 1][sum - distance];
            distance += 1;
        }
        at += 1;
    }
    ways
};

/// How far along each chain the proof of `digest` lies. Its time depends on the digest, which the
/// proof makes public.
pub(super) fn of(digest: &Hash) -> [u8; CHAINS] {
    let mut index = u128::from_be_bytes(*digest);
    let mut steps = STEPS;
    let mut digits = [0; CHAINS];
    for (digit, ways) in digits.iter_mut().zip(WAYS.iter().rev()) {
        let mut distance = 0;
        for &count in ways[..=steps].iter().rev() {
            let Some(rest) = index.checked_sub(count) else { break };
            index = rest;
            distance += 1;
        }
        steps -= distance;
        *digit = (LAST - distance) as u8;
    }
    digits
}
