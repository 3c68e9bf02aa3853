//! Both verifiers against `verify_strict`, on what only a dishonest signer or a forger would send.

use crypto_bigint::U256;
use curve25519_dalek::constants::EIGHT_TORSION;
use curve25519_dalek::edwards::CompressedEdwardsY;
use curve25519_dalek::{EdwardsPoint, Scalar};
use ed25519_dalek::{Signature, Verifier, VerifyingKey};
use lomos_core::{CompactKey, Error};
use rand_core::Rng;

use super::oracle::{HEIGHT, Verifiers, rogue, root_of, signed_bytes, x_of};
use super::{prove, public_key};
use crate::rng;

const P: U256 = U256::MAX.shr_vartime(1).wrapping_sub(&U256::from_u8(18));

fn bytes(number: U256) -> [u8; 32] {
    number.to_le_bytes().into()
}

fn other_sign(mut point: [u8; 32]) -> [u8; 32] {
    point[31] ^= 0x80;
    point
}

fn scalar(source: &mut impl Rng) -> Scalar {
    let mut wide = [0; 64];
    source.fill_bytes(&mut wide);
    Scalar::from_bytes_mod_order_wide(&wide)
}

/// Every encoding with a y of p or more, and those with a sign on an x of zero.
fn non_canonical_points() -> Vec<[u8; 32]> {
    let high = (0..19).map(|y| bytes(P + U256::from_u8(y)));
    let signed_zero = [0, 4].map(|at| other_sign(EIGHT_TORSION[at].compress().0));
    high.flat_map(|point| [point, other_sign(point)]).chain(signed_zero).collect()
}

#[test]
fn any_change_to_a_proof_or_message_is_refused() {
    let mut key = CompactKey::new(HEIGHT, &mut rng(30)).unwrap();
    let verifiers = Verifiers::new(public_key(&key), 6).unwrap();
    let genuine = [&[7; 36][..], &prove(&mut key, &[7; 36])].concat();
    let (message, proof) = genuine.split_at(36);
    assert_eq!(verifiers.agree(message, proof), Ok(0));
    for bit in 0..8 * genuine.len() {
        let mut altered = genuine.clone();
        altered[bit / 8] ^= 1 << (bit % 8);
        assert!(verifiers.agree(&altered[..36], &altered[36..]).is_err(), "bit {bit}");
    }
    let padded = [proof, &[0; 40]].concat();
    for len in (0..padded.len()).filter(|&len| len != 100) {
        assert_eq!(verifiers.agree(message, &padded[..len]), Err(Error::ProofLength));
    }
    assert_eq!(verifiers.agree(message, &[0, 0, 0, 16, 0]), Err(Error::OutOfRange));
}

#[test]
fn a_key_of_small_order_off_the_curve_or_not_canonical_is_refused() {
    let small = EIGHT_TORSION.map(|point| point.compress().0);
    for key in small.into_iter().chain(non_canonical_points()) {
        assert_eq!(root_of(key).unwrap_err(), Error::MalformedSetup, "{key:02x?}");
    }
    let on_curve = (2..19).map(|y| bytes(U256::from_u8(y))).map(|key| {
        assert_eq!(root_of(key).err(), x_of(key).is_none().then_some(Error::MalformedSetup));
        x_of(key).is_some()
    });
    // These ten are sound keys, so it is only for its encoding that p + y is refused above.
    assert_eq!(on_curve.filter(|&is_on_curve| is_on_curve).count(), 10);
}

#[test]
fn a_key_or_an_r_of_mixed_order_passes_just_where_the_equation_holds_with_no_cofactor() {
    let source = &mut rng(31);
    for key_torsion in 0..8 {
        let (rogue, verifiers) = rogue(scalar(&mut rng(32)), key_torsion);
        for (r_torsion, torsion) in EIGHT_TORSION.iter().enumerate() {
            let r = scalar(source);
            let point = (EdwardsPoint::mul_base(&r) + torsion).compress().0;
            let x = x_of(point).unwrap();
            let passes = |n: u8| verifiers.agree(&[n], &rogue.prove(r, point, x, &[n])).is_ok();
            // The small parts cancel if R's is -h times the key's, so it must be a multiple of it.
            if (0..8).any(|h| h * key_torsion % 8 == r_torsion) {
                assert!((0..=255).any(passes), "{key_torsion}, {r_torsion}");
                assert_eq!((0..32).all(passes), key_torsion == 0);
            } else {
                assert!(!(0..16).any(passes), "{key_torsion}, {r_torsion}");
            }
        }
    }
}

#[test]
fn an_r_of_small_order_is_refused_even_where_the_equation_holds() {
    let (rogue, verifiers) = rogue(scalar(&mut rng(33)), 1);
    let lax = VerifyingKey::from_bytes(&rogue.key).unwrap();
    for point in EIGHT_TORSION.map(|point| point.compress().0) {
        let x = x_of(point).unwrap();
        let holds = |n: u8| {
            let proof = rogue.prove(Scalar::ZERO, point, x, &[n]);
            assert_eq!(verifiers.agree(&[n], &proof), Err(Error::BadProof));
            let signature = Signature::from_slice(&proof[4..68]).unwrap();
            lax.verify(&signed_bytes(3, &[n]), &signature).is_ok()
        };
        assert!((0..=255).any(holds), "{point:02x?}");
    }
}

#[test]
fn an_r_that_is_not_canonical_is_refused() {
    let (rogue, verifiers) = rogue(scalar(&mut rng(34)), 2);
    for point in non_canonical_points() {
        let x = x_of(point).unwrap_or_default();
        // Where the point has order 1 or 4, the equation holds for one message in four.
        let messages = match CompressedEdwardsY(point).decompress() {
            Some(point) if point.is_small_order() => 32,
            _ => 1,
        };
        for n in 0..messages {
            let proof = rogue.prove(Scalar::ZERO, point, x, &[n]);
            assert_eq!(verifiers.agree(&[n], &proof), Err(Error::BadProof));
        }
    }
}

#[test]
fn a_signature_has_one_s() {
    let mut key = CompactKey::new(HEIGHT, &mut rng(35)).unwrap();
    let verifiers = Verifiers::new(public_key(&key), 4).unwrap();
    let order = U256::from_le_slice((-Scalar::ONE).as_bytes()) + U256::ONE;
    let mut proof = prove(&mut key, b"trip");
    assert_eq!(verifiers.agree(b"trip", &proof), Ok(0));
    let s = U256::from_le_slice(&proof[36..68]);
    let congruent = (1..15).map(|times| s + order * U256::from_u8(times));
    for other in congruent.chain([U256::ZERO, order - U256::ONE, order, U256::MAX]) {
        proof[36..68].copy_from_slice(&bytes(other));
        assert_eq!(verifiers.agree(b"trip", &proof), Err(Error::BadProof));
    }
}

#[test]
fn even_the_signer_has_one_r_and_one_x_for_a_token() {
    let (rogue, verifiers) = rogue(scalar(&mut rng(36)), 0);
    let source = &mut rng(37);
    for _ in 0..8 {
        let r = scalar(source);
        let point = EdwardsPoint::mul_base(&r);
        let x = U256::from_le_slice(&x_of(point.compress().0).unwrap());
        // (x, y), (-x, y), (x, -y) and (-x, -y).
        let points = [point, -point, EIGHT_TORSION[4] - point, EIGHT_TORSION[4] + point];
        let xs = [x, P - x, x + P, P + P - x, x | U256::ONE << 255, x ^ U256::from_u8(2)];
        for (at, claimed) in points.iter().enumerate() {
            for claimed_x in xs {
                let proof = rogue.prove(r, claimed.compress().0, bytes(claimed_x), b"trip");
                assert_eq!(verifiers.agree(b"trip", &proof).is_ok(), at == 0 && claimed_x == x);
            }
        }
    }
}
