//! What a rerun says must be done, and in which order.

use super::*;

#[test]
fn a_dry_run_says_what_the_run_will_and_writes_nothing() {
    let dir = station(PAPER);
    provision(&dir, "station.scd", &["--make-keys", "--dry-run"], 0);
    assert_eq!(listing(&dir, ""), ["station.scd"]);
    provision(&dir, "station.scd", &["--make-keys"], 0);
    site_file(
        &dir,
        "[[box]]\nname = 'S1'\nmode = 'enforce'\n[[box]]\nname = 'P2'\nports.mtu = 1600",
    );
    let before = snapshot(&dir.path(""));
    let dry = provision(&dir, "station.scd", &["--dry-run"], 0);
    let text = dir.lomos(&["scl", "provision", "station.scd", "-o", "out", "--dry-run"], 0).stdout;
    assert!(snapshot(&dir.path("")) == before);
    assert!(text.contains("Changes at P2-AP1:\n  ports.mtu from 1500 to 1600\n"), "{text}");
    assert!(text.contains("  1. reload S1-AP1; restart P2-AP1\n"), "{text}");

    assert_eq!(provision(&dir, "station.scd", &[], 0)["bridges"], dry["bridges"]);
    assert_eq!(bridge(&dry, "S1-AP1")["changes"][0], "default-mode from monitor to enforce");
    assert_eq!(steps(&provision(&dir, "station.scd", &[], 0)), [""; 0]);
}

#[test]
fn a_publisher_signs_before_its_stream_is_enforced_and_until_it_no_longer_is() {
    let dir = station(PAPER);
    with_site(&dir, "", 0);
    let entry =
        format!("[[stream]]\n{EXTRA}\npublisher = 'P2'\nsubscribers = 'S1'\nmode = 'enforce'");
    assert_eq!(steps(&with_site(&dir, &entry, 0)), ["reload P2-AP1", "reload S1-AP1"]);
    assert_eq!(steps(&with_site(&dir, "", 0)), ["reload S1-AP1", "reload P2-AP1"]);
}

#[test]
fn boxes_that_would_each_have_to_go_first_are_named() {
    let dir = station(PAPER);
    with_site(&dir, "", 0);
    let back = EXTRA.replace("'X'", "'Y'").replace("extra", "back");
    let entries = |mode| {
        format!(
            "[[stream]]\n{EXTRA}\npublisher = 'P1'\nsubscribers = 'P2'\nmode = '{mode}'
             [[stream]]\n{back}\npublisher = 'P2'\nsubscribers = 'P1'\nmode = '{mode}'"
        )
    };
    site_file(&dir, &entries("enforce"));
    let report = provision(&dir, "station.scd", &["--dry-run"], 1);
    assert!(warnings(&report, "no-safe-order")[0].contains("P1-AP1, P2-AP1"));
    for mode in ["monitor", "enforce"] {
        assert_eq!(steps(&with_site(&dir, &entries(mode), 0)), ["reload P1-AP1, reload P2-AP1"]);
    }
}

#[test]
fn an_edited_box_that_misses_a_change_exits_1_until_it_has_it() {
    let dir = station(&without_inputs(PAPER, "S2", "Trip"));
    provision(&dir, "station.scd", &["--make-keys"], 0);
    edit_box(&dir, "S2-AP1", |text| text.replace("monitor", "enforce"));
    provision(&dir, "station.scd", &[], 0);

    fs::write(dir.path("station.scd"), PAPER).unwrap();
    for _ in 0..2 {
        let report = provision(&dir, "station.scd", &[], 1);
        assert!(warnings(&report, "edited")[0].contains("out of date in subscribe goose/"));
        assert_eq!(steps(&report), [""; 0]);
    }
    edit_box(&dir, "S2-AP1", |_| {
        read(&dir, "out/S2-AP1/lomos.toml.generated").replace("monitor", "enforce")
    });
    provision(&dir, "station.scd", &[], 0);
    let report = provision(&dir, "station.scd", &["--device-port", "lan0"], 1);
    assert!(warnings(&report, "edited")[0].contains("out of date in `ports.device`"));
}

#[test]
fn a_stream_that_was_added_by_hand_leaves_no_box_out_of_date() {
    let dir = station(PAPER);
    provision(&dir, "station.scd", &["--make-keys"], 0);
    edit_box(&dir, "S1-AP1", |text| format!("{text}[[subscribe]]\n{EXTRA}\nmode = 'pass'\n"));
    let report = provision(&dir, "station.scd", &[], 0);
    assert!(warnings(&report, "edited")[0].contains("which the SCL file lacks"));
}

#[test]
fn a_run_that_fails_half_way_still_gives_its_steps() {
    let dir = station(PAPER);
    let id = key_id(&with_site(&dir, "", 0), "P2-AP1");
    edit_box(&dir, "S4-AP1", |text| text + "# Checked.\n");
    fs::create_dir(dir.path("out/S4-AP1/lomos.toml.edited")).unwrap();
    site_file(&dir, "[metrics]");
    let run = dir.lomos(&["scl", "provision", "station.scd", "-o", "out"], 2);
    assert!(run.stderr.contains("only some folders were written"), "{}", run.stderr);
    assert!(run.stdout.contains("1. reload P1-AP1") && run.stdout.contains(&id), "{}", run.stdout);
}

#[test]
fn a_routed_streams_two_ends_cannot_change_their_record_port_in_any_order() {
    let dir = station(&routed(PAPER, 1, "239.1.1.1"));
    with_site(&dir, "mode = 'enforce'", 0);
    let report = with_site(&dir, "mode = 'enforce'\nudp.record-port = 5000", 1);
    assert!(warnings(&report, "no-safe-order")[0].contains("P1-AP1, S1-AP1, S2-AP1"));
    let report = with_site(&dir, "[[box]]\nname = 'P1'\nudp.record-port = 5000", 0);
    assert!(warnings(&report, "site-file")[0].contains("5000 at P1-AP1"));
}
