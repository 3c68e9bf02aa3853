//! What a verifier must answer, worked out by `ed25519-dalek` and `crypto-bigint`, and a signer
//! that breaks the rules. The fuzz target `compact_proof` uses this file too.

use std::sync::LazyLock;

use crypto_bigint::modular::ConstMontyForm;
use crypto_bigint::{U256, const_monty_params};
use curve25519_dalek::constants::EIGHT_TORSION;
use curve25519_dalek::{EdwardsPoint, Scalar};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use lomos_core::{BaseTable, CompactRoot, Error, KeyTable, TableEntry, VerifiedSetup};
use sha2::{Digest, Sha512};

/// The height of every key that [`root_of`] signs.
pub const HEIGHT: u8 = 4;

const_monty_params!(
    Prime,
    U256,
    "7fffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffed"
);
type Field = ConstMontyForm<Prime, { U256::LIMBS }>;

/// The x of an encoded point, by RFC 8032, section 5.1.3, but with y taken modulo p.
pub fn x_of(mut encoded: [u8; 32]) -> Option<[u8; 32]> {
    let is_odd = encoded[31] >> 7 == 1;
    encoded[31] &= 0x7F;
    let small = |number| Field::new(&U256::from_u32(number));
    let yy = Field::new(&U256::from_le_slice(&encoded)).square();
    let above = small(121_666) * (yy - Field::ONE);
    let below = small(121_666) - small(121_665) * yy;
    let xx = above * below.invert().unwrap();
    let p = (-Field::ONE).retrieve() + U256::ONE;
    let mut x = xx.pow(&((p + U256::from_u8(3)) >> 3));
    if x.square() != xx {
        x *= small(2).pow(&(p >> 2));
    }
    if x.retrieve().bit_vartime(0) != is_odd {
        x = -x;
    }
    (x.square() == xx).then(|| x.retrieve().to_le_bytes().into())
}

/// The bytes that a proof's signature covers.
pub fn signed_bytes(slot: u32, message: &[u8]) -> Vec<u8> {
    [b"LoMoS\x02", &slot.to_be_bytes()[..], message].concat()
}

/// A signer that may claim any key, whatever its secret.
pub struct Rogue {
    secret: Scalar,
    pub key: [u8; 32],
}

impl Rogue {
    /// Works out S from `r`, but claims `point` and `x` for R.
    pub fn prove(&self, r: Scalar, point: [u8; 32], x: [u8; 32], message: &[u8]) -> Vec<u8> {
        let slot = 3;
        let digest = Sha512::digest([&point, &self.key, &signed_bytes(slot, message)[..]].concat());
        let s = r + Scalar::from_bytes_mod_order_wide(&digest.into()) * self.secret;
        [&slot.to_be_bytes()[..], &point, s.as_bytes(), &x].concat()
    }
}

/// A signer whose key has the point of small order number `torsion` added, and that key's verifiers.
pub fn rogue(secret: Scalar, torsion: usize) -> (Rogue, Verifiers) {
    let key = (EdwardsPoint::mul_base(&secret) + EIGHT_TORSION[torsion]).compress().0;
    (Rogue { secret, key }, Verifiers::new(key, 4 + torsion as u8 % 5).unwrap())
}

/// The root from a well-signed setup that has any 32 bytes as its key.
pub fn root_of(key: [u8; 32]) -> Result<CompactRoot, Error> {
    let signer = SigningKey::from_bytes(&[1; 32]);
    let body = [&b"LoMoS\x02\x01"[..], &[0; 8 + 2], &[5, HEIGHT], &key].concat();
    let record = [&body[..], &signer.sign(&body).to_bytes()].concat();
    VerifiedSetup::check::<Signature>(&record, &signer.verifying_key())?.compact()
}

pub fn storage(window: u8) -> Vec<TableEntry> {
    vec![TableEntry::default(); TableEntry::count(window)]
}

pub static BASE: LazyLock<BaseTable<Vec<TableEntry>>> =
    LazyLock::new(|| BaseTable::new(7, storage(7)).unwrap());

/// Every way to verify under one key.
pub struct Verifiers {
    library: VerifyingKey,
    root: CompactRoot,
    table: KeyTable<Vec<TableEntry>>,
}

impl Verifiers {
    pub fn new(key: [u8; 32], window: u8) -> Result<Self, Error> {
        let root = root_of(key)?;
        let table = KeyTable::new(&root, window, storage(window))?;
        Ok(Self { library: VerifyingKey::from_bytes(&key).unwrap(), root, table })
    }

    /// Panics unless both of our verifiers give the answer that `verify_strict` leads to.
    pub fn agree(&self, message: &[u8], proof: &[u8]) -> Result<u32, Error> {
        let expected = self.expected(message, proof);
        assert_eq!(self.root.verify(message, proof), expected, "with no table: {proof:02x?}");
        assert_eq!(self.table.verify(&BASE, message, proof), expected, "by table: {proof:02x?}");
        expected
    }

    fn expected(&self, message: &[u8], proof: &[u8]) -> Result<u32, Error> {
        let slot = u32::from_be_bytes(*proof.first_chunk().ok_or(Error::ProofLength)?);
        if slot >= 1 << HEIGHT {
            return Err(Error::OutOfRange);
        }
        if proof.len() != 100 {
            return Err(Error::ProofLength);
        }
        let signature = Signature::from_slice(&proof[4..68]).unwrap();
        let is_signed =
            self.library.verify_strict(&signed_bytes(slot, message), &signature).is_ok();
        if is_signed && x_of(*signature.r_bytes()).unwrap() == proof[68..] {
            Ok(slot)
        } else {
            Err(Error::BadProof)
        }
    }
}
