//! A station whose boxes are trusted by their certificates.

use lomos_testkit::Ca;

use super::*;

const SITE: &str = "mode = 'enforce'\n[trust]\nauthorities = ['root/ca.crt']";

fn authority(dir: &Scratch) -> Option<Ca> {
    fs::create_dir(dir.path("issued")).unwrap();
    Ca::root(dir.path("root"), "/CN=Root", Ca::P256)
}

fn issue(dir: &Scratch, ca: &Ca, request: &str, name: &str) {
    ca.issue(&dir.path(request), &dir.path(&format!("issued/{name}.crt")));
}

#[test]
fn a_box_is_replaced_by_one_new_certificate_and_revoked_by_a_crl() {
    let dir = station(PAPER);
    let Some(root) = authority(&dir) else { return };
    let ca = root.below(dir.path("sub"), "/CN=Sub", Ca::P256, Ca::AUTHORITY);
    fs::copy(ca.certificate(), dir.path("issued/sub.crt")).unwrap();
    let site = format!("{SITE}\nfolder = 'issued'");
    let report = with_site(&dir, &site, 1);
    assert!(warnings(&report, "missing-certificate")[0].contains("(P1-AP1, P2-AP1)"));
    for name in ["P1-AP1", "P2-AP1"] {
        issue(&dir, &ca, &format!("out/{name}/{name}.csr"), name);
    }
    assert_eq!(with_site(&dir, &site, 0)["warnings"], json!([]));
    assert_eq!(trust(&dir, "S2-AP1"), ["P1/PROT/Trip by P1-AP1", "P2/PROT/Status by P2-AP1"]);
    let configuration = read(&dir, "out/S1-AP1/lomos.toml");

    let new =
        dir.lomos(&["keygen", "box", "--request", "P1-AP1", "--json"], 0).json()["key_id"].take();
    issue(&dir, &ca, "box.csr", "replacement");
    let report = with_site(&dir, &site, 0);
    assert_eq!(steps(&report), ["reload P1-AP1, reload S1-AP1, reload S2-AP1, reload S3-AP1"]);
    assert_eq!(load(&dir, "S1-AP1").subscribe[0].keys.len(), 2);

    ca.revoke(&dir.path("issued/P1-AP1.crt"), "superseded");
    ca.write_crl(&dir.path("issued/sub.crl"), "");
    assert_eq!(bridge(&with_site(&dir, &site, 0), "P1-AP1")["key_is_revoked"], true);
    let keys = load(&dir, "S1-AP1").subscribe.remove(0).keys;
    assert_eq!(Vec::from_iter(keys.iter().map(|key| key.id.to_string())), [new]);
    assert_eq!(read(&dir, "out/S1-AP1/lomos.toml"), configuration);
    for name in ["P2-AP1", "S1-AP1", "S4-AP1"] {
        let checked = dir.lomos(&["check", &format!("out/{name}/lomos.toml"), "--json"], 0).json();
        assert_eq!(checked["findings"], json!([]));
    }
    assert_eq!(steps(&with_site(&dir, &site, 0)), [""; 0]);

    fs::write(dir.path("issued/sub.crl"), "damaged").unwrap();
    let before = snapshot(&dir.path("out"));
    let error = dir.lomos(&["scl", "provision", "station.scd", "-o", "out"], 2).stderr;
    assert!(error.contains("CRL 1 of CN=Sub") && error.contains("sub.crl"), "{error}");
    assert!(snapshot(&dir.path("out")) == before);
}

#[test]
fn a_folder_that_the_site_keeps_on_the_boxes_is_only_named() {
    let dir = station(PAPER);
    let Some(_) = authority(&dir) else { return };
    site_file(
        &dir,
        &format!("{SITE}\nfolder-on-box = '../../issued'\nrevoked-on-box = 'revoked.txt'"),
    );
    assert_eq!(provision(&dir, "station.scd", &[], 0)["warnings"], json!([]));
    assert_eq!(
        listing(&dir, "out/S1-AP1"),
        ["authorities.pem", "lomos.toml", "lomos.toml.generated"]
    );
    let config = load(&dir, "S1-AP1");
    assert_eq!(config.subscribe[0].signers, ["P1-AP1"]);
    assert!(
        config.trust.folder.unwrap().ends_with("../../issued")
            && config.trust.revoked_file.is_some()
    );
}

#[test]
fn no_tidying_of_the_folder_drops_a_working_key_or_pardons_a_stolen_one_in_silence() {
    let dir = station(PAPER);
    let Some(ca) = authority(&dir) else { return };
    for (name, signer) in [("P1", "P1-AP1"), ("P2", "P2-AP1"), ("new", "P1-AP1")] {
        dir.lomos(&["keygen", name, "--request", signer], 0);
    }
    ["P1", "P2"].iter().for_each(|name| issue(&dir, &ca, &format!("{name}.csr"), name));
    let site = format!("{SITE}\nfolder = 'issued'");
    site_file(&dir, &site);
    provision(&dir, "station.scd", &[], 0);
    issue(&dir, &ca, "new.csr", "P1");
    let report = provision(&dir, "station.scd", &["--dry-run"], 1);
    assert!(warnings(&report, "no-safe-order")[0].contains("of P1-AP1"));

    ["stolen", "renewed"].iter().for_each(|name| issue(&dir, &ca, "P1.csr", name));
    ca.revoke(&dir.path("issued/stolen.crt"), "keyCompromise");
    ca.write_crl(&dir.path("issued/ca.crl"), "");
    assert_eq!(warnings(&provision(&dir, "station.scd", &[], 0), "revocation").len(), 1);
    site_file(&dir, &format!("{site}\n[[stream]]\n{EXTRA}\nsubscribers = 'S1'\nsigners = 'Far'"));
    assert!(warnings(&provision(&dir, "station.scd", &[], 1), "missing-key")[0].contains("/X is"));
    fs::remove_file(dir.path("issued/stolen.crt")).unwrap();
    let error = dir.lomos(&["scl", "provision", "station.scd", "-o", "out"], 2).stderr;
    assert!(error.contains("would trust it again"), "{error}");
}
