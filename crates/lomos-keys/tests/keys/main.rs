//! Keys, their signatures and their files.

mod files;
mod openssl;

use lomos_keys::{Algorithm, KeyId, PrivateKey, Signature};
use rand_chacha::ChaCha20Rng;
use rand_core::SeedableRng;
use signature::{SignatureEncoding, Signer, Verifier};

fn key(algorithm: Algorithm, seed: u64) -> PrivateKey {
    let Ok(key) = PrivateKey::generate(algorithm, &mut ChaCha20Rng::seed_from_u64(seed));
    key
}

#[test]
fn a_signature_holds_only_for_its_key_and_message() {
    for algorithm in Algorithm::ALL {
        let signer = key(algorithm, 1);
        let mut bytes = signer.sign(b"setup").to_vec();
        assert_eq!(bytes.len(), algorithm.signature_len());
        let signature = Signature::try_from(&bytes[..]).unwrap();
        signer.public_key().verify(b"setup", &signature).unwrap();
        assert!(signer.public_key().verify(b"setuq", &signature).is_err());
        for other in Algorithm::ALL {
            assert!(key(other, 2).public_key().verify(b"setup", &signature).is_err());
        }
        bytes[10] ^= 1;
        assert!(signer.public_key().verify(b"setup", &bytes[..].try_into().unwrap()).is_err());
        assert!(Signature::try_from(&bytes[1..]).is_err());
    }
}

#[test]
fn algorithms_have_their_wire_codes() {
    let names = [0, 1, 2, 3, 4].map(|code| Algorithm::from_code(code).map(Algorithm::name));
    assert_eq!(names, [None, Some("p256"), Some("ed25519"), Some("ml-dsa-65"), None]);
}

#[test]
fn a_key_id_reads_back_as_people_type_it() {
    let id = KeyId([0, 0x1a, 2, 3, 4, 5, 6, 0xff]);
    assert_eq!(id.to_string(), "001a0203040506ff");
    assert_eq!(KeyId::parse("00:1A:02:03:04:05:06:FF"), Some(id));
    assert_eq!(KeyId::parse("+01a0203040506ff"), None);
    assert_eq!(KeyId::parse("1a0203040506ff"), None);
}
