//! Which certificates give a key a name. `openssl verify` is asked too, where it has the same rule.

use std::fs;

use lomos_keys::Algorithm;
use lomos_testkit::Ca;
use lomos_trust::{Authority, Error};

use crate::{Site, cause, granted};

const RSA: &str = "-algorithm RSA -pkeyopt rsa_keygen_bits:2048";

#[test]
fn an_authority_may_have_any_usual_key_and_hash() {
    let pss = "-sigopt rsa_padding_mode:pss";
    let kinds: [(&str, &[&str]); 5] = [
        (RSA, &["-md sha256", "-md sha384", "-md sha512", pss, &format!("{pss} -md sha512")]),
        (Ca::P256, &["-md sha256", "-md sha512"]),
        ("-algorithm EC -pkeyopt ec_paramgen_curve:P-384", &["-md sha256", "-md sha384"]),
        ("-algorithm EC -pkeyopt ec_paramgen_curve:P-521", &["-md sha256", "-md sha512"]),
        ("-algorithm ED25519", &[""]),
    ];
    for (key, ways) in kinds {
        let Some(site) = Site::with_root(key) else { return };
        let stranger = Ca::root(site.path("stranger"), "/O=Grid/CN=Root", key).unwrap();
        for way in ways {
            site.certify_with(&site.root, "genuine", way, "");
            site.certify_with(&stranger, "forged", way, "");
            site.root.write_crl(&site.path("trust/root.crl"), way);
            let store = site.read();
            assert_eq!((&granted(&store)[..], store.crls.len()), ("genuine", 1), "{key} {way}");
            assert_eq!(store.problems.len(), 1, "{key} {way}");
        }
    }
}

#[test]
fn a_request_is_one_that_openssl_accepts_and_the_grant_has_its_key() {
    let Some(site) = Site::new() else { return };
    let names = [("P1-AP1", Algorithm::P256), ("Bay_7-Süd", Algorithm::Ed25519)];
    for (name, algorithm) in names {
        let (key, request) = site.request(name, algorithm);
        site.root.issue(&request, &site.path("trust/box.crt"));
        let store = site.read();
        assert_eq!(granted(&store), name);
        assert_eq!(store.grants[0].key, key.public_key());
        assert!(lomos_trust::request(&key, "").is_none());
        assert!(lomos_trust::request(&key, &"x".repeat(65)).is_none());
    }
}

#[test]
fn a_certificate_of_version_1_goes_by_its_common_name() {
    let Some(site) = Site::new() else { return };
    site.request("P1", Algorithm::P256);
    site.root.run("x509 -req -in ../P1.csr -CA ca.crt -CAkey ca.key -out ../trust/P1.crt");
    assert_eq!(granted(&site.read()), "P1");
}

#[test]
fn dns_names_take_the_place_of_the_common_name() {
    let Some(site) = Site::new() else { return };
    site.certify_with(&site.root, "P1", "", "subjectAltName = DNS:a,DNS:b,email:c@example.org");
    site.certify_with(&site.root, "P2", "", "subjectAltName = IP:192.0.2.1");
    assert_eq!(granted(&site.read()), "P2 a b");
}

#[test]
fn a_stranger_with_the_authoritys_name_gains_nothing() {
    let Some(site) = Site::new() else { return };
    let stranger = Ca::root(site.path("stranger"), "/O=Grid/CN=Root", Ca::P256).unwrap();
    fs::copy(stranger.certificate(), site.path("trust/stranger.ca")).unwrap();
    site.certify(&stranger, "P1");
    site.certify(&site.below(&stranger, "Sub", Ca::AUTHORITY), "P2");
    let store = site.read();
    assert_eq!(granted(&store), "");
    for file in ["P1.crt", "stranger.ca", "Sub.ca"] {
        assert!(matches!(cause(&store, file), Error::WrongSignature(_)), "{file}");
    }
    assert!(matches!(cause(&store, "P2.crt"), Error::UnknownIssuer(_)));
    assert!(!site.openssl_accepts("P1") && !site.openssl_accepts("P2"));
}

#[test]
fn a_chain_may_pass_through_intermediates_in_any_files() {
    let Some(site) = Site::new() else { return };
    let region = site.below(&site.root, "Region", Ca::AUTHORITY);
    let station = site.below(&region, "Station", "basicConstraints = CA:TRUE,pathlen:0");
    site.certify(&station, "P1");
    assert!(site.openssl_accepts("P1"));
    let files = ["P1.crt", "Station.ca", "Region.ca"].map(|it| site.path("trust").join(it));
    let bundle = files.each_ref().map(|file| fs::read(file).unwrap()).concat();
    for has_bundle in [false, true] {
        if has_bundle {
            files.iter().for_each(|file| fs::remove_file(file).unwrap());
            fs::write(site.path("trust/chain.pem"), &bundle).unwrap();
        }
        let store = site.read();
        assert_eq!((&granted(&store)[..], &store.problems[..]), ("P1", &[][..]));
        assert_eq!(store.grants[0].issuers.len(), 3);
    }
}

#[test]
fn a_box_cannot_act_as_an_authority() {
    let Some(site) = Site::new() else { return };
    let no_authorities = [
        ("Leaf", "basicConstraints = CA:FALSE"),
        ("Plain", ""),
        ("Unfit", "basicConstraints = CA:TRUE\nkeyUsage = digitalSignature"),
    ];
    for (name, extensions) in no_authorities {
        let leaf = site.below(&site.root, name, extensions);
        site.certify(&leaf, "P1");
        let store = site.read();
        assert!(!granted(&store).contains("P1"), "{name}");
        assert!(matches!(cause(&store, "P1.crt"), Error::UnknownIssuer(_)), "{name}");
        assert!(!site.openssl_accepts("P1"), "{name}");
        assert_eq!(Authority::load(&leaf.certificate()).unwrap_err().cause, Error::NoAuthority);
    }
}

#[test]
fn an_authority_makes_no_more_authorities_than_its_path_length_allows() {
    let Some(site) = Site::new() else { return };
    let station = site.below(&site.root, "Station", "basicConstraints = CA:TRUE,pathlen:0");
    site.certify(&site.below(&station, "Bay", Ca::AUTHORITY), "P1");
    let store = site.read();
    assert_eq!((&granted(&store)[..], cause(&store, "Bay.ca")), ("", &Error::TooDeep));
    assert!(!site.openssl_accepts("P1"));
}

#[test]
fn name_constraints_bind_every_certificate_below() {
    let Some(site) = Site::new() else { return };
    let limits = "nameConstraints = critical,permitted;DNS:north.grid,excluded;DNS:lab.north.grid";
    let north = site.below(&site.root, "North", &format!("{}\n{limits}", Ca::AUTHORITY));
    let station = site.below(&north, "Station", Ca::AUTHORITY);
    for name in ["p1.north.grid", "p1.south.grid", "p1.xnorth.grid", "p1.lab.north.grid"] {
        site.certify(&station, name);
        assert_eq!(site.openssl_accepts(name), name == "p1.north.grid");
    }
    // This one has no DNS name, so its common name would count.
    site.certify(&station, "P_1");
    let store = site.read();
    assert_eq!(granted(&store), "p1.north.grid");
    assert!(matches!(cause(&store, "P_1.crt"), Error::OutsideConstraints(_)));
}

#[test]
fn a_constraint_may_be_on_the_subject() {
    let Some(site) = Site::new() else { return };
    let limits = "nameConstraints = critical,permitted;dirName:north\n[north]\nO = North";
    let north = site.below(&site.root, "North", &format!("{}\n{limits}", Ca::AUTHORITY));
    site.certify_with(&north, "P1", "-subj /O=north/CN=P1", "");
    site.certify_with(&north, "P2", "-subj /O=South/CN=P2", "");
    assert_eq!(granted(&site.read()), "P1");
    assert!(site.openssl_accepts("P1") && !site.openssl_accepts("P2"));
}

#[test]
fn a_key_must_be_certified_for_signatures() {
    let Some(site) = Site::new() else { return };
    site.certify_with(&site.root, "P1", "", "keyUsage = keyAgreement");
    let store = site.read();
    assert_eq!((&granted(&store)[..], cause(&store, "P1.crt")), ("", &Error::NotForSigning));
}

#[test]
fn an_unknown_extension_matters_only_if_it_is_critical() {
    let Some(site) = Site::new() else { return };
    let critical = "1.3.6.1.4.1.32473.1 = critical,ASN1:NULL";
    site.certify_with(&site.root, "P1", "", "1.3.6.1.4.1.32473.1 = ASN1:NULL");
    site.certify_with(&site.root, "P2", "", critical);
    site.certify(&site.below(&site.root, "Sub", &format!("{}\n{critical}", Ca::AUTHORITY)), "P3");
    let store = site.read();
    assert_eq!(granted(&store), "P1");
    assert!(matches!(cause(&store, "P2.crt"), Error::CriticalExtension(_)));
    assert_eq!(["P1", "P2", "P3"].map(|name| site.openssl_accepts(name)), [true, false, false]);
}

#[test]
fn weak_hashes_and_short_keys_are_refused() {
    let Some(site) = Site::new() else { return };
    site.certify_with(&site.root, "P1", "-md sha1", "");
    let short = "-algorithm RSA -pkeyopt rsa_keygen_bits:1024";
    let weak = site.root.below(site.path("weak"), "/CN=Weak", short, Ca::AUTHORITY);
    fs::copy(weak.certificate(), site.path("trust/weak.ca")).unwrap();
    site.certify(&weak, "P2");
    let store = site.read();
    assert_eq!(granted(&store), "");
    assert!(matches!(cause(&store, "P1.crt"), Error::Algorithm(name) if name.contains("1")));
    assert_eq!(cause(&store, "weak.ca"), &Error::AuthorityKey);
}

#[test]
fn a_grant_carries_its_dates_and_is_not_judged_by_them() {
    let Some(site) = Site::new() else { return };
    site.certify_with(&site.root, "P1", "-startdate 20010101000000Z -enddate 20020101000000Z", "");
    site.certify_with(&site.root, "P2", "-days 36500", "");
    let store = site.read();
    assert_eq!(granted(&store), "P1 P2");
    let [expired, long] = &store.grants[..] else { panic!("{store:?}") };
    assert_eq!(expired.not_after().as_secs(), 1_009_843_200);
    assert_eq!(long.not_after(), long.issuers[0].not_after);
    assert!(long.is_valid_at(long.not_before()) && !long.is_valid_at(expired.not_after()));
}
