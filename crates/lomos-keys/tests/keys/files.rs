use lomos_keys::{Algorithm, Error, PrivateKey, PublicKey};
use pkcs8::der::asn1::{AnyRef, OctetStringRef};
use pkcs8::der::{Decode, Encode, Tag};
use pkcs8::{PrivateKeyInfoRef, SecretDocument};

use crate::key;

fn as_people_save_it(pem: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", pem.replace('\n', "\r\n"));
    vec![
        pem.into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into(),
        format!("0 is the bay of this Schlüssel\n\n  {}", pem.replace('\n', " \n  ")).into(),
        pem.replace('\n', "").into(),
    ]
}

#[test]
fn a_key_reads_the_same_however_it_was_saved() {
    for algorithm in Algorithm::ALL {
        let private = key(algorithm, 1);
        let public = private.public_key();
        for file in as_people_save_it(&private.to_pem()) {
            assert_eq!(PrivateKey::parse(&file).unwrap().public_key(), public);
        }
        for file in as_people_save_it(&public.to_pem()).into_iter().chain([public.spki_der()]) {
            assert_eq!(PublicKey::parse(&file).unwrap(), public);
        }
    }
}

#[test]
fn an_ml_dsa_key_may_carry_its_expanded_form_too() {
    let private = key(Algorithm::MlDsa65, 1);
    let (_, document) = SecretDocument::from_pem(&private.to_pem()).unwrap();
    let info = PrivateKeyInfoRef::from_der(document.as_bytes()).unwrap();
    let parts = [&info.private_key.as_bytes()[2..], &[0; 4032]];
    let both =
        parts.map(|part| AnyRef::new(Tag::OctetString, part).unwrap()).to_vec().to_der().unwrap();
    let file = PrivateKeyInfoRef::new(info.algorithm, OctetStringRef::new(&both).unwrap());
    assert_eq!(PrivateKey::parse(&file.to_der().unwrap()).unwrap().id(), private.id());
}

#[test]
fn the_wrong_half_or_several_keys_are_refused() {
    let private = key(Algorithm::P256, 1);
    let public = private.public_key().to_pem();
    let pair = format!("{public}{}", *private.to_pem());
    assert!(matches!(PrivateKey::parse(public.as_bytes()), Err(Error::NotPrivate)));
    assert!(matches!(PublicKey::parse(pair.as_bytes()), Err(Error::NotPublic)));
    assert_eq!(PrivateKey::parse(pair.as_bytes()).unwrap().id(), private.id());
    assert!(matches!(PublicKey::parse(public.repeat(2).as_bytes()), Err(Error::Several(2))));
}

#[test]
fn a_weak_ed25519_key_is_refused() {
    let mut der = key(Algorithm::Ed25519, 1).public_key().spki_der();
    der[12..].fill(0);
    der[12] = 1;
    assert!(matches!(PublicKey::parse(&der), Err(Error::Weak)));
}

#[test]
fn a_cut_off_or_huge_file_is_refused() {
    let pem = key(Algorithm::P256, 1).to_pem();
    for len in 0..pem.find("-----END").unwrap() {
        assert!(PrivateKey::parse(&pem.as_bytes()[..len]).is_err());
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 32).unwrap();
    assert!(matches!(PublicKey::load(file.path()).unwrap_err().cause, Error::TooLarge));
}
