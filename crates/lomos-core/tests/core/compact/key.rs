//! The signer: its proofs, its tokens and its storage.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::rc::Rc;

use curve25519_dalek::{EdwardsPoint, Scalar};
use ed25519_dalek::SigningKey;
use lomos_core::{CompactKey, Error, WinternitzTree};
use rand_core::Rng;
use sha2::{Digest, Sha512};

use super::oracle::{HEIGHT, Verifiers, signed_bytes};
use super::{prove, public_key};
use crate::{Finite, rng, through_setup};

/// The 32 bytes that a key draws from `rng(seed)`.
fn secret(seed: u64) -> [u8; 32] {
    let mut secret = [0; 32];
    rng(seed).fill_bytes(&mut secret);
    secret
}

/// The token's r, as the specification derives it.
fn token(secret: &[u8; 32], slot: u32) -> Scalar {
    let digest = Sha512::digest([&Sha512::digest(secret)[32..], &slot.to_be_bytes()].concat());
    Scalar::from_bytes_mod_order_wide(&digest.into())
}

fn all_proofs<S: AsMut<[u8]>>(mut key: CompactKey<S>) -> Vec<Vec<u8>> {
    (0..key.remaining()).map(|_| prove(&mut key, b"trip")).collect()
}

#[test]
fn every_slot_proves_once_and_verifies_strictly() {
    let mut key = CompactKey::new(HEIGHT, &mut rng(1)).unwrap();
    let verifiers = Verifiers::new(public_key(&key), 8).unwrap();
    for slot in 0..16 {
        let message = vec![slot as u8; slot as usize * 18];
        assert_eq!((key.position(), key.remaining()), (slot, 16 - slot));
        let proof = prove(&mut key, &message);
        assert_eq!(proof.len(), CompactKey::PROOF_LEN);
        assert_eq!(verifiers.agree(&message, &proof), Ok(slot));
    }
    assert_eq!(key.prove(b"one more", &mut [0; 100]), Err(Error::Exhausted));
    assert_eq!((key.position(), key.remaining()), (16, 0));
}

#[test]
fn the_key_and_its_tokens_follow_from_the_secret_as_specified() {
    let key = CompactKey::new(5, &mut rng(2)).unwrap();
    assert_eq!(public_key(&key), SigningKey::from_bytes(&secret(2)).verifying_key().to_bytes());
    for (slot, proof) in (0..).zip(all_proofs(key)) {
        assert_eq!(proof[4..36], EdwardsPoint::mul_base(&token(&secret(2), slot)).compress().0);
    }
}

#[test]
fn openssl_verifies_a_proof_for_its_message_only() {
    // A SubjectPublicKeyInfo of RFC 8410, up to the key.
    const DER: [u8; 12] = [0x30, 0x2A, 0x30, 5, 6, 3, 0x2B, 0x65, 0x70, 3, 0x21, 0];
    let mut key = CompactKey::new(2, &mut rng(3)).unwrap();
    let dir = tempfile::TempDir::new().unwrap();
    fs::write(dir.path().join("key"), [&DER[..], &public_key(&key)].concat()).unwrap();
    for (slot, claimed) in (0..).zip([[7; 36], [7; 36], [8; 36], [7; 36]]) {
        let Some(mut openssl) = lomos_testkit::tool("openssl") else { return };
        fs::write(dir.path().join("sig"), &prove(&mut key, &[7; 36])[4..68]).unwrap();
        fs::write(dir.path().join("in"), signed_bytes(slot, &claimed)).unwrap();
        let args = "pkeyutl -verify -pubin -keyform DER -inkey key -rawin -in in -sigfile sig";
        let output = openssl.args(args.split(' ')).current_dir(&dir).output().unwrap();
        assert_eq!(output.status.success(), claimed == [7; 36], "{output:?}");
    }
}

#[test]
fn a_setup_gives_the_root_of_its_own_construction_only() {
    let key = CompactKey::new(3, &mut rng(4)).unwrap();
    through_setup(key.commitment(), |setup| {
        assert_eq!(setup.version(), 2);
        assert_eq!(setup.compact().unwrap().height(), 3);
        assert_eq!(setup.winternitz().unwrap_err(), Error::NoSuchTree);
    });
    let tree = WinternitzTree::new(1, &mut rng(4)).unwrap();
    let error = through_setup(tree.commitment(), |setup| setup.compact().unwrap_err());
    assert_eq!(error, Error::NoSuchTree);
}

#[test]
fn no_token_repeats_within_a_key_or_across_a_renewal() {
    let source = &mut rng(5);
    let mut key = CompactKey::new(7, source).unwrap();
    let mut seen = BTreeSet::new();
    for used in [128, 5, 128] {
        assert!(seen.insert(public_key(&key).to_vec()));
        for _ in 0..used {
            assert!(seen.insert(prove(&mut key, b"the same")[4..36].to_vec()));
        }
        key = key.renew(source).unwrap().finish();
    }
}

#[test]
fn a_short_buffer_spends_no_token() {
    let mut key = CompactKey::new(1, &mut rng(6)).unwrap();
    assert_eq!(key.prove(b"x", &mut [0; 99]), Err(Error::ShortBuffer { needed: 100 }));
    assert_eq!(all_proofs(key), all_proofs(CompactKey::new(1, &mut rng(6)).unwrap()));
}

#[test]
fn a_renewed_key_built_in_steps_is_a_fresh_key() {
    let fresh = all_proofs(CompactKey::new(6, &mut rng(7)).unwrap());
    for blocks in [0, 1800, 4800, 7000] {
        let mut used = CompactKey::new(6, &mut rng(8)).unwrap();
        prove(&mut used, b"x");
        let mut building = used.renew(&mut rng(7)).unwrap();
        assert!(!building.step(blocks));
        while !building.step(blocks) {}
        assert_eq!(all_proofs(building.finish()), fresh, "{blocks} blocks a step");
    }
}

#[test]
fn a_key_needs_a_height_in_range_enough_storage_and_entropy() {
    for height in [0, 17, 255] {
        assert_eq!(CompactKey::storage_len(height), 0);
        assert_eq!(CompactKey::new(height, &mut rng(9)).unwrap_err(), Error::Height);
    }
    let needed = CompactKey::storage_len(16);
    let error = CompactKey::start(16, vec![0; needed - 1], &mut rng(9)).unwrap_err();
    assert_eq!(error, Error::ShortBuffer { needed });
    assert_eq!(CompactKey::new(1, &mut Finite(&[9; 31])).unwrap_err(), Error::Entropy);
    let enough_for_one = &mut Finite(&[9; 32]);
    let key = CompactKey::new(1, enough_for_one).unwrap();
    assert_eq!(key.renew(enough_for_one).unwrap_err(), Error::Entropy);
}

/// Storage that shows what it held when the key last reached for it, or let go of it.
struct Watched {
    bytes: Vec<u8>,
    seen: Rc<RefCell<Vec<u8>>>,
}

impl AsMut<[u8]> for Watched {
    fn as_mut(&mut self) -> &mut [u8] {
        self.seen.replace(self.bytes.clone());
        &mut self.bytes
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.as_mut();
    }
}

#[test]
fn each_secret_is_wiped_when_it_has_served() {
    let seen = Rc::new(RefCell::new(Vec::new()));
    let holds = |secret: &[u8]| seen.borrow().chunks(32).any(|held| held == secret);
    let is_blank = || seen.borrow().iter().all(|&byte| byte == 0);
    let storage = Watched { bytes: vec![0; CompactKey::storage_len(2)], seen: seen.clone() };
    let mut key = CompactKey::start(2, storage, &mut rng(10)).unwrap().finish();
    prove(&mut key, b"first");
    prove(&mut key, b"second");
    assert!(!holds(token(&secret(10), 0).as_bytes()));
    assert!(holds(token(&secret(10), 1).as_bytes()));
    assert!(!holds(&Sha512::digest(secret(10))[32..]));

    let building = key.renew(&mut rng(11)).unwrap();
    assert!(is_blank());
    let mut key = building.finish();
    prove(&mut key, b"third");
    assert!(!is_blank());
    assert_eq!(format!("{key:?}"), "CompactKey { height: 2, position: 1, .. }");
    drop(key);
    assert!(is_blank());
}
