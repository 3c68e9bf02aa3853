//! Compact proofs: with tables or without, the answer is that of `verify_strict`, with one x.
//!
//! A mutated signature all but never verifies, so an input can also have its proof signed for it.
#![no_main]

#[path = "../../crates/lomos-core/tests/core/compact/oracle.rs"]
mod oracle;

use std::sync::LazyLock;

use curve25519_dalek::constants::EIGHT_TORSION;
use curve25519_dalek::edwards::CompressedEdwardsY;
use curve25519_dalek::{EdwardsPoint, Scalar};
use lomos_fuzz::{chunk, with_length};
use oracle::{Rogue, Verifiers, x_of};

/// An input's first byte. The rest is a key, a message after its length, and a proof.
const AS_IT_IS: u8 = 0;
/// The rest is a [`Recipe`].
const SIGNED: u8 = 1;

/// One signer for each point of small order that its key can have added.
static SIGNERS: LazyLock<[(Rogue, Verifiers); 8]> =
    LazyLock::new(|| std::array::from_fn(|torsion| oracle::rogue(Scalar::from(7_u8), torsion)));

/// How to sign a message, and what to get wrong.
struct Recipe<'a> {
    /// Which point of small order is added to the key, and which to R.
    key_torsion: usize,
    r_torsion: usize,
    r: Scalar,
    /// The bits to flip in R's encoding and then in x, before they are signed.
    flips: &'a [u8],
    message: &'a [u8],
}

impl<'a> Recipe<'a> {
    fn read(input: &'a [u8]) -> Option<Self> {
        let (torsions, rest) = input.split_first()?;
        let (r, mut rest) = rest.split_first_chunk()?;
        Some(Self {
            key_torsion: usize::from(torsions >> 3 & 7),
            r_torsion: usize::from(torsions & 7),
            r: Scalar::from_bytes_mod_order(*r),
            flips: chunk(&mut rest)?,
            message: rest,
        })
    }

    fn prove(&self) -> Vec<u8> {
        let point = (EdwardsPoint::mul_base(&self.r) + EIGHT_TORSION[self.r_torsion]).compress().0;
        let mut claimed = [point, x_of(point).unwrap()];
        for (byte, flip) in claimed.as_flattened_mut().iter_mut().zip(self.flips) {
            *byte ^= flip;
        }
        SIGNERS[self.key_torsion].0.prove(self.r, claimed[0], claimed[1], self.message)
    }

    fn is_honest(&self) -> bool {
        let is_flipped = self.flips.iter().take(64).any(|&flip| flip != 0);
        self.key_torsion == 0 && self.r_torsion == 0 && self.r != Scalar::ZERO && !is_flipped
    }
}

fn check_signed(input: &[u8]) -> Option<()> {
    let recipe = Recipe::read(input)?;
    let answer = SIGNERS[recipe.key_torsion].1.agree(recipe.message, &recipe.prove());
    assert!(answer.is_ok() || !recipe.is_honest());
    Some(())
}

fn check_as_it_is(input: &[u8]) -> Option<()> {
    let (&key, mut proof) = input.split_first_chunk()?;
    let message = chunk(&mut proof)?;
    if let Some((_, verifiers)) = SIGNERS.iter().find(|(signer, _)| signer.key == key) {
        return verifiers.agree(message, proof).ok().map(drop);
    }
    let verifiers = Verifiers::new(key, 4);
    let point = CompressedEdwardsY(key).decompress();
    let is_sound = point.is_some_and(|point| point.compress().0 == key && !point.is_small_order());
    assert_eq!(verifiers.is_ok(), is_sound);
    verifiers.ok()?.agree(message, proof).ok().map(drop)
}

fn check(input: &[u8]) {
    match input {
        [AS_IT_IS, rest @ ..] => check_as_it_is(rest),
        [SIGNED, rest @ ..] => check_signed(rest),
        _ => None,
    };
}

fn seeds() -> Vec<Vec<u8>> {
    // Honest, with an R of small order, and with mixed orders.
    let seeds = [(0, 9), (0o11, 0), (0o44, 9), (0o12, 9)].map(|(torsions, r)| {
        let signed = [&[SIGNED, torsions][..], &[r; 32], &with_length(&[0; 64]), &[7; 36]].concat();
        let recipe = Recipe::read(&signed[1..]).unwrap();
        let key = &SIGNERS[recipe.key_torsion].0.key;
        [[&[AS_IT_IS][..], key, &with_length(recipe.message), &recipe.prove()].concat(), signed]
    });
    seeds.concat()
}

lomos_fuzz::target!(seeds(), check);
