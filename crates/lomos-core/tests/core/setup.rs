use lomos_core::{Error, FastTree, Setup, TriLeafTree, VerifiedSetup, WinternitzTree};
use signature::{Keypair, SignatureEncoding, Signer, Verifier};

use crate::{rng, through_setup};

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

/// The unsigned start of a setup with no context, up to its commitments.
fn head(domain: &[u8; 5], version: u8, record_type: u8) -> Vec<u8> {
    [&domain[..], &[version, record_type], &[0; 10]].concat()
}

fn parse_format_2(head: &[u8], construction: u8, height: u8) -> Result<u8, Error> {
    let record = [head, &[construction, height], &[7; 32]].concat();
    Setup::parse(&record).map(|(setup, _)| setup.version())
}

#[test]
fn nothing_but_a_setup_passes_for_one() {
    assert_eq!(parse_format_2(&head(b"LoMoS", 2, 1), 4, 9), Ok(2));
    assert_eq!(parse_format_2(&head(b"LoMoX", 2, 1), 4, 9), Err(Error::MalformedSetup));
    assert!(parse_format_2(&head(b"LoMoS", 2, 2), 4, 9).is_err());
}

#[test]
fn a_setup_of_format_2_has_a_known_construction_and_a_height_in_range() {
    let head = &head(b"LoMoS", 2, 1);
    for construction in 0..=255 {
        for height in [0, 1, 16, 17, 255] {
            let expected = match (construction, height) {
                (4 | 5, 1 | 16) => Ok(2),
                (4 | 5, _) => Err(Error::MalformedSetup),
                _ => Err(Error::Version(2)),
            };
            assert_eq!(parse_format_2(head, construction, height), expected);
        }
    }
}

#[test]
fn a_setup_of_format_1_has_only_its_own_hash_widths() {
    // The codes of format 2, 4 and 5, are no widths.
    for width in 1..=32 {
        let hashes = vec![7; 2 * usize::from(width)];
        let record = [&head(b"LoMoS", 1, 1), &[width, 9][..], &hashes, &[0]].concat();
        let expected = (width % 16 != 0).then_some(Error::MalformedSetup);
        assert_eq!(Setup::parse(&record).err(), expected, "{width}");
    }
}

#[test]
fn a_fast_tree_and_a_winternitz_tree_cannot_be_taken_for_each_other() {
    let fast = FastTree::new(1, &mut rng(2)).unwrap().commitment();
    let winternitz = WinternitzTree::new(1, &mut rng(2)).unwrap().commitment();
    through_setup(fast, |setup| {
        assert_eq!(setup.winternitz().err(), Some(Error::NoSuchTree));
        assert_eq!(setup.tri_leaf::<16>().err(), Some(Error::NoSuchTree));
    });
    assert_eq!(through_setup(winternitz, |setup| setup.fast().err()), Some(Error::NoSuchTree));
    // One setup has one format, so the later tree takes the place of the earlier.
    let empty = Setup::new(b"");
    assert_eq!(empty.with(winternitz).with(fast), empty.with(fast));
    assert_eq!(empty.with(fast).with(winternitz), empty.with(winternitz));
}

#[test]
fn every_byte_of_a_setup_of_format_2_is_signed() {
    let key = ed25519_dalek::SigningKey::from_bytes(&[1; 32]);
    let setup = Setup::new(b"bay 1").with(FastTree::new(2, &mut rng(3)).unwrap().commitment());
    let record = setup.sign::<ed25519_dalek::Signature>(&key, &mut [0; 256]).unwrap().to_vec();
    let passes = |record: &[u8]| {
        VerifiedSetup::check::<ed25519_dalek::Signature>(record, &key.verifying_key()).is_ok()
    };
    assert!(passes(&record));
    assert!(!passes(&[&record[..], &[0]].concat()));
    for at in 0..record.len() {
        let mut altered = record.clone();
        // In the construction's byte, this turns fast into compact.
        altered[at] ^= 1;
        assert!(!passes(&altered), "byte {at}");
        assert!(!passes(&record[..at]), "cut at {at}");
    }
}
