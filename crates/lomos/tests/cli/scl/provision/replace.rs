//! Spares, replacements and revocations in a station with no authority.

use super::*;

/// The ids of the keys that a box trusts for its first stream.
fn trusted_ids(dir: &Scratch, stem: &str) -> Vec<String> {
    load(dir, stem).subscribe[0].keys.iter().map(|key| key.id.to_string()).collect()
}

#[test]
fn subscribers_trust_a_replacement_first_and_the_old_box_until_it_is_revoked() {
    let dir = station(PAPER);
    fs::create_dir(dir.path("keys")).unwrap();
    let site = "mode = 'enforce'\nkeys = 'keys'";
    let old = key_id(&with_site(&dir, site, 0), "P1-AP1");
    dir.lomos(&["keygen", "keys/P1.new"], 0);
    let report = with_site(&dir, site, 0);
    assert_eq!(
        steps(&report),
        ["reload S1-AP1, reload S2-AP1, reload S3-AP1", "install P1-AP1.new"]
    );
    assert_eq!(trust(&dir, "S1-AP1")[0], "P1/PROT/Trip by P1-AP1 P1-AP1.new");
    assert!(read(&dir, "out/P1-AP1.new/lomos.toml").contains("key = \"P1-AP1.new.key\""));

    let site = format!("{site}\nrevoked = ['{old}', '0123456789abcdef']");
    let report = with_site(&dir, &site, 0);
    assert_eq!(listing(&dir, "out/S1-AP1/trust"), ["P1-AP1.new.pub"]);
    assert!(warnings(&report, "revocation")[0].contains(&old));
    assert!(bridge(&report, "P1-AP1")["step"].is_null());
    let revoked = report["revoked"].as_array().unwrap();
    assert!(revoked.contains(&json!({"key_id": old, "owner": "P1-AP1"})));
    assert!(revoked.contains(&json!({"key_id": "0123456789abcdef", "owner": null})));

    // The old folder may go, and the copy of the SCL file has the key that is in use.
    fs::remove_dir_all(dir.path("out/P1-AP1")).unwrap();
    let again = provision(&dir, "out/station.keys.scd", &["--site", "station.site.toml"], 0);
    assert_eq!((steps(&again).len(), &again["warnings"]), (0, &json!([])));
}

#[test]
fn a_spare_has_its_own_key_and_a_box_with_only_revoked_keys_exits_1() {
    let dir = station(PAPER);
    let spare = "[[box]]\nname = 'P2'\nspares = 1";
    let report = with_site(&dir, spare, 0);
    assert_eq!(trust(&dir, "S4-AP1")[0], "P2/PROT/Trip by P2-AP1 P2-AP1.spare");
    let ids = ["P2-AP1", "P2-AP1.spare"].map(|name| key_id(&report, name));
    fs::write(dir.path("revoked.txt"), ids.join("\n")).unwrap();
    let report = with_site(&dir, "[trust]\nrevoked = 'revoked.txt'", 1);
    assert!(warnings(&report, "missing-key")[0].contains("every key of P2-AP1 is revoked"));
    assert_eq!(load(&dir, "S1-AP1").revoked.len(), 2);
}

#[test]
fn a_key_that_was_put_aside_is_no_spare() {
    let dir = station(PAPER);
    provision(&dir, "station.scd", &["--make-keys"], 0);
    dir.lomos(&["keygen", "P1-AP1.old"], 0);
    let report = provision(&dir, "station.scd", &["--keys", "."], 0);
    assert!(warnings(&report, "doubtful-key")[0].contains("P1-AP1.old.pub is not used"));
    assert_eq!(trusted_ids(&dir, "S1-AP1").len(), 1);
}

#[test]
fn a_key_that_another_takes_the_name_of_is_trusted_until_it_is_revoked() {
    let dir = station(PAPER);
    let old = key_id(&with_site(&dir, "", 0), "P1-AP1");
    fs::remove_dir_all(dir.path("out/P1-AP1")).unwrap();
    for _ in 0..2 {
        let report = with_site(&dir, "", 0);
        assert_eq!(trusted_ids(&dir, "S1-AP1"), [key_id(&report, "P1-AP1"), old.clone()]);
        assert!(warnings(&report, "former-key")[0].contains(&old));
    }
    let report = with_site(&dir, &format!("revoked = '{old}'"), 0);
    assert_eq!(trusted_ids(&dir, "S1-AP1"), [key_id(&report, "P1-AP1")]);
    assert_eq!(report["warnings"], json!([]));
}

#[test]
fn a_revocation_by_a_files_name_stays_with_the_key() {
    let dir = station(PAPER);
    let old = key_id(&provision(&dir, "station.scd", &["--make-keys"], 0), "P1-AP1");
    edit_box(&dir, "S1-AP1", |text| format!("revoked = ['trust/P1-AP1.pub']\n{text}"));
    fs::remove_dir_all(dir.path("out/P1-AP1")).unwrap();
    let new = key_id(&provision(&dir, "station.scd", &["--make-keys"], 1), "P1-AP1");
    let revoked = || Vec::from_iter(load(&dir, "S1-AP1").revoked.iter().map(ToString::to_string));
    assert_eq!(revoked(), [&*old]);

    provision(&dir, "station.scd", &["--adopt-edits"], 0);
    assert_eq!((revoked(), trusted_ids(&dir, "S1-AP1")), (vec![old], vec![new]));
}

#[test]
fn a_revocation_is_undone_only_when_its_key_is_named() {
    let dir = station(PAPER);
    let spare = "[[box]]\nname = 'P1'\nspares = 1";
    let id = key_id(&with_site(&dir, spare, 0), "P1-AP1");
    with_site(&dir, &format!("revoked = '{id}'"), 0);
    site_file(&dir, "");
    let error = dir.lomos(&["scl", "provision", "station.scd", "-o", "out"], 2).stderr;
    assert!(error.contains("would trust it again") && !trusted_ids(&dir, "S1-AP1").contains(&id));
    provision(&dir, "station.scd", &["--reinstate", &id], 0);
    assert!(trusted_ids(&dir, "S1-AP1").contains(&id));

    let site = format!("mode = 'enforce'\n[[box]]\nname = 'S1'\nrevoked-here = '{id}'");
    assert!(warnings(&with_site(&dir, &site, 0), "doubtful-key")[0].contains("S2-AP1 trusts it"));
}

#[test]
fn a_key_that_was_put_in_one_subscribers_folder_does_not_spread() {
    let dir = station(PAPER);
    let id = key_id(&with_site(&dir, "", 0), "P1-AP1");
    dir.lomos(&["keygen", "lent"], 0);
    fs::copy(dir.path("lent.pub"), dir.path("out/S1-AP1/trust/P1-AP1.pub")).unwrap();
    assert_eq!(steps(&with_site(&dir, "", 0)), ["reload S1-AP1"]);
    assert_eq!(trusted_ids(&dir, "S1-AP1"), [id]);
}

#[test]
fn moving_an_enforced_stream_to_another_box_exits_1_unless_both_sign_for_a_while() {
    let dir = station(PAPER);
    let site = |from| {
        format!("mode = 'enforce'\n[[stream]]\n{EXTRA}\nsubscribers = 'S1'\npublisher = '{from}'")
    };
    with_site(&dir, &site("P1"), 0);
    site_file(&dir, &site("P2"));
    let report = provision(&dir, "station.scd", &["--dry-run"], 1);
    assert!(warnings(&report, "no-safe-order")[0].contains("of P1-AP1, so its trips are lost"));
    let both = format!("{}\n[[stream]]\n{EXTRA}\npublisher = 'P1'", site("P2"));
    assert_eq!(with_site(&dir, &both, 0)["warnings"], json!([]));
    assert_eq!(trust(&dir, "S1-AP1")[2], "extra by P1-AP1 P2-AP1");
    assert_eq!(warnings(&with_site(&dir, &site("P2"), 0), "revocation").len(), 1);
}
