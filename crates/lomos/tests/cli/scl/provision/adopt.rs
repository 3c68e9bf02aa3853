//! Carrying edits and captured streams into a site file.

use super::*;

const BOXES: [&str; 6] = ["P1-AP1", "P2-AP1", "S1-AP1", "S2-AP1", "S3-AP1", "S4-AP1"];

#[test]
fn adopted_edits_mean_what_they_meant_and_the_boxes_follow_the_scl_file_again() {
    let dir = station(PAPER);
    provision(&dir, "station.scd", &["--make-keys"], 0);
    dir.lomos(&["keygen", "out/S3-AP1/lent"], 0);
    for stem in BOXES {
        edit_box(&dir, stem, |text| text.replace("monitor", "enforce") + "[metrics]\n");
    }
    edit_box(&dir, "P1-AP1", |text| {
        let text = edit(&text, "[[publish]]", "[[publish]]\nconstruction = 'compact'");
        format!("max-delay = '2s'\n{}[[publish]]\n{EXTRA}\n", edit(&text, "eth1", "wan"))
    });
    let subscription = format!("[[subscribe]]\n{EXTRA}\nkeys = 'trust/P1-AP1.pub'\nidle = true\n");
    edit_box(&dir, "S1-AP1", |text| text + &subscription);
    edit_box(&dir, "S2-AP1", |text| edit(&text, "\nmode = \"enforce", "\nmode = \"pass"));
    edit_box(&dir, "S3-AP1", |text| edit(&text, "keys = [", "keys = ['lent.pub', "));
    let facts = || BOXES.map(|stem| load(&dir, stem).facts());
    let before = facts();
    let files = snapshot(&dir.path(""));
    provision(&dir, "station.scd", &["--adopt-edits", "--dry-run"], 0);
    assert!(snapshot(&dir.path("")) == files);

    let report = provision(&dir, "station.scd", &["--adopt-edits"], 0);
    let site = read(&dir, "station.site.toml");
    assert_eq!((&report["warnings"], &report["added_to_site"]), (&json!([]), &json!(site)));
    assert_eq!(facts(), before, "{site}");
    assert!(read(&dir, "out/S3-AP1/lomos.toml.edited").contains("lent.pub"));
    assert_eq!(listing(&dir, "adopted-keys").len(), 1);
    assert_eq!(provision(&dir, "station.scd", &["--adopt-edits"], 0)["added_to_site"], "");

    fs::write(dir.path("station.scd"), without_inputs(PAPER, "S4", "Trip")).unwrap();
    assert_eq!(steps(&provision(&dir, "station.scd", &[], 0)), ["reload S4-AP1"]);
}

#[test]
fn a_site_file_replaces_an_edited_configuration_only_if_it_says_the_same() {
    let dir = station(&without_inputs(PAPER, "S2", "Trip"));
    provision(&dir, "station.scd", &["--make-keys"], 0);
    edit_box(&dir, "S2-AP1", |text| text.replace("monitor", "enforce"));
    fs::write(dir.path("station.scd"), PAPER).unwrap();
    let report = with_site(&dir, "", 1);
    assert!(warnings(&report, "edited")[0].contains("differs from it in `default-mode`"));
    assert_eq!(load(&dir, "S2-AP1").subscribe.len(), 1);

    let report = with_site(&dir, "[[box]]\nname = 'S2'\nmode = 'enforce'", 0);
    assert_eq!(steps(&report), ["reload S2-AP1"]);
    assert_eq!(load(&dir, "S2-AP1").subscribe.len(), 2);
}

#[test]
fn an_edit_that_cannot_be_carried_over_is_not_undone() {
    let dir = station(PAPER);
    provision(&dir, "station.scd", &["--make-keys"], 0);
    edit_box(&dir, "S1-AP1", |text| edit(&text, "[\"trust/P1-AP1.pub\"]", "[]"));
    let report = provision(&dir, "station.scd", &["--adopt-edits"], 1);
    assert!(warnings(&report, "edited")[0].contains("`keys` of goose/"));
    assert_eq!(load(&dir, "S1-AP1").subscribe[0].keys, []);
}

#[test]
fn captured_streams_get_entries_with_the_publisher_that_their_source_shows() {
    let dir = station(PAPER);
    let stranger = [2, 0, 0, 0, 0, 9];
    let streams = [
        (1, "P1PROT/LLN0$GO$Trip", ethernet::DEVICE),
        (8, "X", ethernet::DEVICE),
        (9, "\"\n[trust]", stranger),
    ];
    capture(&dir, &streams);
    site_file(&dir, "[metrics] # kept");
    let options = ["--make-keys", "--capture", "bus.pcap", "--adopt-captured"];
    let report = provision(&dir, "station.scd", &options, 0);
    assert_eq!(report["capture"]["only_in_capture"], json!([]));
    assert_eq!(warnings(&report, "no-subscriber").len(), 2);
    assert_eq!(load(&dir, "P1-AP1").publish[2].stream.id.name(), b"X");
    let site = read(&dir, "station.site.toml");
    assert!(
        site.contains("# kept")
            && site.contains("02-00-00-00-00-09")
            && site.contains("# publisher")
    );
    provision(&dir, "station.scd", &options, 0);
    assert_eq!(read(&dir, "station.site.toml"), site);
}

#[test]
fn a_spares_edits_do_not_reach_the_box_in_service() {
    let dir = station(PAPER);
    with_site(&dir, "[[box]]\nname = 'P1'\nspares = 1", 0);
    edit_box(&dir, "P1-AP1.spare", |text| edit(&text, "eth0", "lan0"));
    let report = provision(&dir, "station.scd", &["--adopt-edits"], 1);
    assert!(warnings(&report, "edited")[0].contains("P1-AP1.spare"));
    assert_eq!(load(&dir, "P1-AP1").ports.device, "eth0");
}
