use std::collections::HashSet;

use lomos_compare::measure::{Pair, Source};
use lomos_compare::scheme::Message;
use lomos_compare::{Job, Preset, schemes};
use openssl::bn::{BigNum, BigNumContext};
use openssl::dsa::DsaSig;
use openssl::ec::{EcGroup, EcKey, EcPoint};
use openssl::ecdsa::EcdsaSig;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Public};

fn pair(id: &str, message_bits: usize) -> Pair {
    let job = Job { message_bits, ..Preset::Pmu.into() };
    let mut pair = Pair::new(schemes::find(id).unwrap(), &job).unwrap();
    pair.session().unwrap();
    pair
}

fn flipped(bytes: &[u8], bit: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[bit / 8] ^= 0x80 >> (bit % 8);
    bytes
}

fn refuses_changes(id: &str, bits: usize) {
    let Pair { mut source, mut verifier } = pair(id, bits);
    for _ in 0..2 {
        source.sign().unwrap();
        let message = source.message();
        let tag = &source.tag[..];
        for bit in [0, bits - 1] {
            let bytes = &flipped(message.bytes, bit);
            assert!(
                !verifier.verify(Message { bytes, ..message }, tag),
                "{id}: bit {bit} of {bits}"
            );
        }
        let inverted: Vec<u8> = tag.iter().map(|byte| !byte).collect();
        let longer = [tag, &[0]].concat();
        for forged in [&[], &tag[..tag.len() - 1], &longer, &inverted, &vec![0; tag.len()]] {
            assert!(!verifier.verify(message, forged), "{id}: a forged tag of {}", forged.len());
        }
        assert!(verifier.verify(message, tag), "{id}: a genuine message of {bits} bits");
    }
}

#[test]
fn every_scheme_accepts_a_genuine_message_and_refuses_an_altered_one() {
    schemes::ALL.iter().for_each(|scheme| refuses_changes(scheme.about().id, 8 * 74));
}

#[test]
fn the_bitwise_schemes_cover_every_length() {
    for id in ["tri-leaf-16", "tri-leaf-32", "winternitz", "hash-list", "lamport-tree"] {
        [1, 13, 256, 257].into_iter().for_each(|bits| refuses_changes(id, bits));
    }
}

#[test]
fn sessions_follow_one_another_and_a_changed_announcement_is_refused() {
    let ours = ["tri-leaf-16", "fast", "compact"];
    for id in ours.into_iter().chain(["hash-list", "lamport-tree", "tv-hors-56", "tv-hors-80"]) {
        let mut pair = pair(id, 100);
        let first = pair.source.session.announcement.clone();
        assert!(pair.verifier.accept(&flipped(&first, 8 * 25)).is_err(), "{id}");
        for _ in 0..pair.source.session.messages.unwrap() {
            pair.message().unwrap();
        }
        assert!(pair.source.sign().is_err(), "{id} signs past its session");
        pair.session().unwrap();
        pair.message().unwrap();
        assert_ne!(pair.source.session.announcement, first);
    }
}

#[test]
fn tv_hors_refuses_a_tag_outside_its_epoch_and_bears_losses() {
    let Pair { mut source, mut verifier } = pair("tv-hors-56", 64);
    for _ in 0..42 {
        source.sign().unwrap();
    }
    let message = source.message();
    for tick in [0, message.tick - 4, message.tick + 4, 5000] {
        assert!(!verifier.verify(Message { tick, ..message }, &source.tag), "at {tick}");
    }
    assert!(!verifier.verify(message, &flipped(&source.tag, 8 * source.tag.len() - 1)));
    assert!(verifier.verify(message, &source.tag));
}

fn halves(tag: &[u8]) -> [BigNum; 2] {
    let (r, s) = tag.split_at(tag.len() / 2);
    [r, s].map(|half| BigNum::from_slice(half).unwrap())
}

/// Uses up two sessions. Every tag has its own `r`, and some are checked by OpenSSL's EVP interface.
fn tokens_are_sound(mut source: Source, key: &PKey<Public>, der: fn([BigNum; 2]) -> Vec<u8>) {
    let mut seen = HashSet::new();
    for _ in 0..2 {
        for number in 0..source.session.messages.unwrap() {
            source.sign().unwrap();
            assert!(
                seen.insert(source.tag[..source.tag.len() / 2].to_vec()),
                "a token is used twice"
            );
            if number % 50 < 3 {
                let mut plain = openssl::sign::Verifier::new(MessageDigest::sha256(), key).unwrap();
                assert!(
                    plain
                        .verify_oneshot(&der(halves(&source.tag)), source.message().bytes)
                        .unwrap()
                );
            }
        }
        assert!(source.sign().is_err());
        source.prepare().unwrap();
    }
}

#[test]
fn precomputed_ecdsa_verifies_under_plain_openssl_and_uses_no_token_twice() {
    let curves = [
        ("ecdsa-p256-tokens", Nid::X9_62_PRIME256V1),
        ("ecdsa-secp112r2-tokens", Nid::SECP112R2),
        ("ecdsa-secp160r2-tokens", Nid::SECP160R2),
    ];
    for (id, curve) in curves {
        let source = pair(id, 64).source;
        let group = EcGroup::from_curve_name(curve).unwrap();
        let mut context = BigNumContext::new().unwrap();
        let point =
            EcPoint::from_bytes(&group, &source.signer.receiver_key(), &mut context).unwrap();
        let key = PKey::from_ec_key(EcKey::from_public_key(&group, &point).unwrap()).unwrap();
        tokens_are_sound(source, &key, |[r, s]| {
            EcdsaSig::from_private_components(r, s).unwrap().to_der().unwrap()
        });
    }
}

#[test]
fn precomputed_dsa_verifies_under_plain_openssl_and_uses_no_token_twice() {
    let source = pair("dsa-3072-tokens", 64).source;
    let key = PKey::public_key_from_der(&source.signer.receiver_key()).unwrap();
    assert_eq!(key.bits(), 3072);
    tokens_are_sound(source, &key, |[r, s]| {
        DsaSig::from_private_components(r, s).unwrap().to_der().unwrap()
    });
}

#[test]
fn no_other_package_depends_on_the_rivals() {
    let lock =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../Cargo.lock")).unwrap();
    let users = |name: &str| -> Vec<&str> {
        let packages =
            lock.split("[[package]]").filter(|text| text.contains(&format!(" \"{name}\",")));
        packages.filter_map(|text| text.split('"').nth(1)).collect()
    };
    assert_eq!(users("openssl"), ["lomos-compare"]);
    assert_eq!(users("lomos-compare"), [""; 0]);
}
