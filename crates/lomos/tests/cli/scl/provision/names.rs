//! Control blocks whose messages are not named as the SCL file implies.

use lomos_traffic::session::Dialect;

use super::*;
use crate::frames::{pcap, session, three};

const GO: &str = "r-goose/239.1.1.1/0x0001/P1PROT/LLN0$GO$Trip";
const RG: &str = "r-goose/239.1.1.1/0x0001/P1PROT/LLN0$RG$Trip";

/// The paper's station with a routed trip, and captures of it as devices send it.
fn routed_station() -> Scratch {
    let dir = station(&routed(PAPER, 1, "239.1.1.1"));
    for (file, dialect, class) in [
        ("go.pcap", Dialect::Plain, "GO"),
        ("rg.pcap", Dialect::Plain, "RG"),
        ("encrypted.pcap", Dialect::Encrypted, "GO"),
    ] {
        let name = format!("P1PROT/LLN0${class}$Trip");
        let frames = three(|number| session(Protocol::Goose, dialect, &name, number));
        fs::write(dir.path(file), pcap(&frames)).unwrap();
    }
    dir
}

/// The one routed stream that the publisher signs, and that a subscriber verifies.
#[track_caller]
fn trip(dir: &Scratch) -> String {
    let published = load(dir, "P1-AP1").publish.into_iter().map(|entry| entry.stream.id);
    let subscribed = load(dir, "S1-AP1").subscribe.into_iter().map(|entry| entry.stream.id);
    let routed = Vec::from_iter(published.chain(subscribed).filter(|id| id.kind().is_routed()));
    assert_eq!(routed, [routed[0]; 2]);
    routed[0].to_string()
}

#[test]
fn a_capture_decides_the_spelling_and_a_run_without_one_keeps_it() {
    let dir = routed_station();
    site_file(&dir, "mode = 'enforce'");
    let report = provision(&dir, "station.scd", &["--make-keys", "--capture", "go.pcap"], 0);
    assert_eq!((trip(&dir), &report["capture"]["only_in_capture"]), (GO.into(), &json!([])));
    dir.typed("sign go.pcap --key out/P1-AP1/P1-AP1.key -o signed.pcap", 0);
    let run = dir.typed("verify signed.pcap --config out/S1-AP1/lomos.toml --json", 0);
    assert_eq!(run.json()["verified"], 3);

    let report = provision(&dir, "station.scd", &[], 0);
    assert!(steps(&report).is_empty() && report["warnings"].to_string().contains(GO));
    site_file(&dir, "");
    provision(&dir, "station.scd", &["--capture", "rg.pcap"], 0);
    assert_eq!(trip(&dir), RG);
}

#[test]
fn the_site_file_decides_the_spelling_over_a_capture() {
    let in_full = "kind = 'r-goose'\ndestination = '239.1.1.1'\nappid = 1\nname = 'P1PROT/LLN0$";
    for (entry, capture, expected) in [
        ("block = 'P1/PROT/Trip'\nname = 'P1PROT/LLN0$GO$Trip'".into(), "rg.pcap", GO),
        (format!("{in_full}GO$Trip'"), "rg.pcap", GO),
        (format!("{in_full}RG$Trip'"), "go.pcap", RG),
        ("block = 'P1PROT/LLN0$RG$Trip'\nrate = 2".into(), "go.pcap", GO),
    ] {
        let dir = routed_station();
        site_file(&dir, &format!("[[stream]]\n{entry}"));
        provision(&dir, "station.scd", &["--make-keys", "--capture", capture], 0);
        assert_eq!(trip(&dir), expected, "{entry}");
    }
}

#[test]
fn adopting_a_capture_records_a_spelling_or_encryption_for_the_block() {
    for (capture, expected) in [("go.pcap", GO), ("encrypted.pcap", "r-goose/239.1.1.1/encrypted")]
    {
        let dir = routed_station();
        let report = provision(
            &dir,
            "station.scd",
            &["--make-keys", "--capture", capture, "--adopt-captured"],
            0,
        );
        assert_eq!(report["capture"]["only_in_capture"], json!([]));
        fs::remove_dir_all(dir.path("out")).unwrap();
        provision(&dir, "station.scd", &["--make-keys"], 0);
        assert_eq!(trip(&dir), expected);
    }
}

#[test]
fn encryption_needs_a_routed_block_and_an_address_of_its_own() {
    let dir = routed_station();
    site_file(&dir, "[[stream]]\nblock = 'P1/PROT/Status'\nencrypted = true");
    let error = dir.typed("scl provision station.scd -o out", 2).stderr;
    assert!(error.contains("is not routed"), "{error}");
    let shared = "[[stream]]\nblock = 'P1/PROT/Trip'\nencrypted = true\n[[stream]]\nkind = 'r-sv'\n\
                  destination = '239.1.1.1'\nappid = 1\nname = 'MU'\npublisher = 'S4'";
    assert!(with_site(&dir, shared, 0)["warnings"].to_string().contains("its key speaks for"));
}

#[test]
fn a_second_name_in_a_capture_is_adopted_into_its_stream() {
    let dir = routed_station();
    let frames = three(|count| crate::frames::samples(&["MU01", "MU02"], count));
    fs::write(dir.path("sv.pcap"), pcap(&frames)).unwrap();
    let report = provision(&dir, "station.scd", &["--make-keys", "--capture", "sv.pcap"], 0);
    let unlisted = report["capture"]["only_in_capture"].as_array().unwrap();
    assert!(unlisted.len() == 1 && unlisted[0]["other_names"].to_string().contains("MU02"));
    site_file(
        &dir,
        "[[stream]]\nkind = 'sv'\ndestination = '010CCD040001'\nappid = 0x4000\n\
                     name = 'MU01'\npublisher = 'P1'\nsubscribers = 'S1'",
    );
    let report = provision(&dir, "station.scd", &["--capture", "sv.pcap", "--adopt-captured"], 0);
    assert_eq!(report["capture"]["only_in_capture"], json!([]));
    dir.typed("sign sv.pcap --key out/P1-AP1/P1-AP1.key -o signed.pcap", 0);
    dir.typed("verify signed.pcap --config out/S1-AP1/lomos.toml", 0);
}
