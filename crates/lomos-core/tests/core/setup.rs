use lomos_core::{Error, Setup, TriLeafTree, VerifiedSetup, WinternitzTree};
use signature::{Keypair, SignatureEncoding, Signer, Verifier};

use crate::rng;

fn signs_both_trees<S: SignatureEncoding, K: Signer<S> + Keypair<VerifyingKey: Verifier<S>>>(
    key: K,
    other: K,
) {
    let mut tri_leaf = TriLeafTree::<32>::new(6, &mut rng(0)).unwrap();
    let mut winternitz = WinternitzTree::new(1, &mut rng(1)).unwrap();
    let setup = Setup::new(b"bay 1")
        .with_key_id([3; 8])
        .with(tri_leaf.commitment())
        .with(winternitz.commitment());
    let record = setup.sign(&key, &mut [0; 4096]).unwrap().to_vec();
    let (parsed, body) = Setup::parse(&record).unwrap();
    assert_eq!((parsed, body.len()), (setup, Setup::OVERHEAD + 5));

    let verified = VerifiedSetup::check(&record, &key.verifying_key()).unwrap();
    let buffer = &mut [0; 2048];
    assert_eq!(verified.context(), b"bay 1");
    assert_eq!(
        verified.tri_leaf::<32>().unwrap().verify(b"a", tri_leaf.prove(b"a", buffer).unwrap()),
        Ok(0..9)
    );
    assert_eq!(
        verified.winternitz().unwrap().verify(b"b", winternitz.prove(b"b", buffer).unwrap()),
        Ok(0)
    );
    assert_eq!(verified.tri_leaf::<16>().err(), Some(Error::NoSuchTree));

    assert_eq!(
        VerifiedSetup::check(&record, &other.verifying_key()).err(),
        Some(Error::BadSignature)
    );
    for at in (0..body.len() + 8).step_by(11) {
        let mut altered = record.clone();
        altered[at] ^= 1;
        assert!(VerifiedSetup::check(&altered, &key.verifying_key()).is_err(), "byte {at}");
        assert!(VerifiedSetup::check(&record[..at], &key.verifying_key()).is_err(), "cut at {at}");
    }
    let needed = record.len();
    assert_eq!(setup.sign(&key, &mut vec![0; needed - 1]), Err(Error::ShortBuffer { needed }));
}

#[test]
fn p256_signs_setups() {
    let key = |byte| p256::ecdsa::SigningKey::from_slice(&[byte; 32]).unwrap();
    signs_both_trees::<p256::ecdsa::Signature, _>(key(1), key(2));
}

#[test]
fn ed25519_signs_setups() {
    let key = |byte| ed25519_dalek::SigningKey::from_bytes(&[byte; 32]);
    signs_both_trees(key(1), key(2));
}

#[test]
fn ml_dsa_65_signs_setups() {
    let key = |byte| ml_dsa::SigningKey::<ml_dsa::MlDsa65>::from_seed(&[byte; 32].into());
    signs_both_trees(key(1), key(2));
}

#[test]
fn a_later_format_version_is_named() {
    assert_eq!(Setup::parse(b"LoMoS\x03\x01").err(), Some(Error::Version(3)));
}
