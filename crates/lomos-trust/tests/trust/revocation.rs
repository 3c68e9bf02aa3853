//! What a CRL takes away, and that nothing done to the folder gives it back.

use std::fs;

use lomos_keys::Algorithm;
use lomos_testkit::Ca;
use lomos_trust::Error;

use crate::{Site, cause, granted};

/// P1 and P2 are certified, and `trust/root.crl` revokes P1. `old.crl` is from before that.
fn with_revoked_box(reason: &str) -> Option<Site> {
    let site = Site::new()?;
    site.certify(&site.root, "P2");
    site.root.write_crl(&site.path("old.crl"), "");
    site.root.revoke(&site.certify(&site.root, "P1"), reason);
    site.root.write_crl(&site.path("trust/root.crl"), "");
    Some(site)
}

#[test]
fn a_crl_takes_a_certificate_away() {
    let Some(site) = with_revoked_box("superseded") else { return };
    let store = site.read();
    assert_eq!((&granted(&store)[..], &store.problems[..]), ("P2", &[][..]));
    assert_eq!(store.revoked[0].certificate.names, ["P1"]);
    assert!(store.compromised().is_empty());
}

#[test]
fn an_older_crl_is_refused() {
    let Some(site) = with_revoked_box("superseded") else { return };
    let store = site.read();
    fs::copy(site.path("old.crl"), site.path("trust/z.crl")).unwrap();
    let beside = site.read();
    assert_eq!((&granted(&beside)[..], &beside.problems[..]), ("P2", &[][..]));

    fs::rename(site.path("trust/z.crl"), site.path("trust/root.crl")).unwrap();
    let store = site.reread(&site.reread(&store));
    assert_eq!(granted(&store), "P2");
    assert!(matches!(cause(&store, "root.crl"), Error::OlderCrl(newer) if newer.contains("CRL 2")));
}

#[test]
fn deleting_a_crl_or_the_authority_undoes_no_revocation() {
    let Some(site) = with_revoked_box("superseded") else { return };
    let store = site.read();
    fs::remove_file(site.path("trust/root.crl")).unwrap();
    let store = site.reread(&store.without_trust());
    assert_eq!(granted(&store), "P2");
    assert!(matches!(cause(&store, "root.crl"), Error::MissingCrl(_)));
}

#[test]
fn a_strangers_crl_neither_revokes_nor_pardons() {
    let Some(site) = with_revoked_box("superseded") else { return };
    let stranger = Ca::root(site.path("stranger"), "/O=Grid/CN=Root", Ca::P256).unwrap();
    fs::write(site.path("stranger/crlnumber"), "7F\n").unwrap();
    stranger.revoke(&site.path("trust/P2.crt"), "keyCompromise");
    stranger.write_crl(&site.path("trust/stranger.crl"), "");
    let store = site.read();
    assert_eq!(granted(&store), "P2");
    assert!(matches!(cause(&store, "stranger.crl"), Error::WrongSignature(_)));
}

#[test]
fn an_authority_revokes_only_what_it_has_issued_and_only_if_it_may() {
    let Some(site) = Site::new() else { return };
    let north = site.below(&site.root, "North", Ca::AUTHORITY);
    north.revoke(&site.certify(&site.root, "P1"), "keyCompromise");
    north.write_crl(&site.path("trust/north.crl"), "");
    let south =
        site.below(&site.root, "South", "basicConstraints = CA:TRUE\nkeyUsage = keyCertSign");
    south.revoke(&site.certify(&south, "P2"), "keyCompromise");
    south.write_crl(&site.path("trust/south.crl"), "");
    let store = site.read();
    assert_eq!((&granted(&store)[..], cause(&store, "south.crl")), ("P1 P2", &Error::NoCrlSigner));
}

#[test]
fn a_revoked_intermediate_takes_its_boxes_with_it_and_no_others() {
    let Some(site) = Site::new() else { return };
    let station = site.below(&site.root, "Station", Ca::AUTHORITY);
    site.certify(&station, "P1");
    site.certify(&site.root, "P2");
    site.root.revoke(&station.certificate(), "CACompromise");
    site.root.write_crl(&site.path("trust/root.crl"), "");
    // Its thief certifies a working key, to report that as stolen.
    station.issue(&site.path("P2.csr"), &site.path("trust/copy.crt"));
    station.revoke(&site.path("trust/copy.crt"), "keyCompromise");
    station.write_crl(&site.path("trust/station.crl"), "");
    let store = site.read();
    assert_eq!(granted(&store), "P2");
    assert!(store.compromised().is_empty());
}

#[test]
fn only_a_stolen_key_loses_its_other_certificates() {
    for (reason, left) in [("keyCompromise", "P2"), ("superseded", "P1 P2")] {
        let Some(site) = with_revoked_box(reason) else { return };
        site.root.issue(&site.path("P1.csr"), &site.path("trust/renewed.crt"));
        let store = site.read();
        assert_eq!(granted(&store), left);
        assert_eq!(store.compromised().contains(&store.revoked[0].id), reason == "keyCompromise");
        fs::remove_file(site.path("trust/P1.crt")).unwrap();
        assert_eq!(granted(&site.reread(&store)), left);
    }
}

const EXPIRED: &str = "-startdate 20010101000000Z -enddate 20020101000000Z";

#[test]
fn an_expired_certificate_falls_with_a_later_one_of_its_key() {
    let Some(site) = with_revoked_box("cessationOfOperation") else { return };
    site.root.issue_with(&site.path("P1.csr"), &site.path("trust/former.crt"), EXPIRED, "");
    assert_eq!(granted(&site.read()), "P2");
}

#[test]
fn a_certificate_that_a_newer_crl_drops_comes_back_only_from_a_hold() {
    let Some(site) = Site::new() else { return };
    site.root.revoke(&site.certify_with(&site.root, "P1", EXPIRED, ""), "superseded");
    site.root.revoke(&site.certify(&site.root, "P2"), "certificateHold");
    site.root.write_crl(&site.path("trust/root.crl"), "");
    let store = site.read();
    assert_eq!(granted(&store), "");
    site.root.forget();
    site.root.write_crl(&site.path("trust/newer.crl"), "");
    assert_eq!(granted(&site.read()), "P2");
    fs::remove_file(site.path("trust/root.crl")).unwrap();
    assert_eq!(granted(&site.reread(&store)), "P2");
}

#[test]
fn a_delta_crl_does_not_replace_the_full_one() {
    let Some(site) = with_revoked_box("certificateHold") else { return };
    let settings = fs::read_to_string(site.path("root/ca.cnf")).unwrap();
    let delta = "[delta]\n2.5.29.27 = ASN1:INTEGER:2\n";
    fs::write(site.path("root/ca.cnf"), settings + delta).unwrap();
    site.root.forget();
    site.root.write_crl(&site.path("trust/delta.crl"), "-crlexts delta");
    let store = site.read();
    assert_eq!(granted(&store), "P2");
    assert_eq!(cause(&store, "delta.crl"), &Error::InBlock(1, Error::PartialCrl.into()));
}

#[test]
fn a_crl_with_no_number_goes_by_its_date() {
    let Some(site) = Site::new() else { return };
    let settings = fs::read_to_string(site.path("root/ca.cnf")).unwrap();
    fs::write(site.path("root/ca.cnf"), settings.replace("crlnumber = crlnumber", "")).unwrap();
    let (_, request) = site.request("P1", Algorithm::Ed25519);
    site.root.issue(&request, &site.path("trust/P1.crt"));
    site.root.write_crl(&site.path("trust/z.crl"), "-crl_lastupdate 20200101000000Z");
    site.root.run("ca -config ca.cnf -revoke ../trust/P1.crt");
    site.root.write_crl(&site.path("trust/a.crl"), "");
    let store = site.read();
    assert_eq!((&granted(&store)[..], &store.problems[..]), ("", &[][..]));
}
