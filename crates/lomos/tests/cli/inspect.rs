use std::fs;

use serde_json::json;

use crate::frames::*;

#[test]
fn streams_rates_and_proofs_are_listed() {
    let dir = site(&heartbeats(5));
    let key = sign(&dir, "in.pcap", &["--construction", "tri-leaf", "--placement", "detached"], 0);
    let report = dir.lomos(&["inspect", "signed.pcap", "--json"], 0).json();
    let stream = &report["streams"][0];
    assert_eq!(stream["stream"], "goose/01-0C-CD-01-00-01/0x0001/trip");
    let figures = ["messages", "frames_per_second", "tri_leaf", "detached"].map(|key| &stream[key]);
    assert_eq!(json!(figures), json!([5, 1.0, 5, 5]));
    assert_eq!(stream["key_ids"], json!([key.json()["key_id"]]));
    assert_eq!(report["other"], 5);
}

#[test]
fn a_starter_passes_check_from_any_directory_and_is_not_overwritten() {
    let mut frames = heartbeats(2);
    frames.push((TODAY, synchrophasor(4713, 50, 0).remove(0)));
    let dir = site(&frames);
    fs::create_dir(dir.path("etc")).unwrap();
    let args =
        "inspect in.pcap --starter etc/l.toml --device 02:00:00:00:00:01 --key k.key --trust k.pub";
    let args: Vec<_> = args.split(' ').collect();
    dir.lomos(&args, 0);
    let report = dir.lomos(&["check", "etc/l.toml", "--json"], 0).json();
    assert_eq!(report["findings"], json!([]));
    assert_eq!(report["publish"][0]["stream"], "goose/01-0C-CD-01-00-01/0x0001/trip");
    assert_eq!(report["subscribe"][0]["stream"], "c37.118/239.0.0.1/7");
    assert_eq!([&report["subscribe"][0]["mode"], &report["default_mode"]], ["monitor"; 2]);
    assert!(dir.lomos(&args, 2).stderr.contains("exists"));
}

#[test]
fn a_stream_in_format_2_is_counted_and_keeps_its_construction_in_a_starter() {
    let dir = site(&heartbeats(3));
    for construction in ["fast", "compact"] {
        sign(&dir, "in.pcap", &["--construction", construction], 0);
        let report = dir.lomos(&["inspect", "signed.pcap", "--json"], 0).json();
        assert_eq!(report["streams"][0][construction], 3);
        let starter = dir.lomos(&["inspect", "signed.pcap", "--starter", "-"], 0).stdout;
        assert!(starter.contains(&format!("construction = \"{construction}\"")), "{starter}");
    }
}

#[test]
fn a_name_from_the_wire_stays_text() {
    let dir = site(&[(TODAY, goose(b"\x1b[2J\"\n[[publish]]\xc2\x9b", 1, 0, 40))]);
    for args in [
        &["inspect", "in.pcap"][..],
        &["inspect", "in.pcap", "--json"],
        &["inspect", "in.pcap", "--starter", "-"],
        &["sign", "in.pcap", "--key", "k.key", "-o", "signed.pcap"],
        &["verify", "signed.pcap", "--trust", "k.pub", "--forensic"],
    ] {
        let text = dir.lomos(args, 0).stdout;
        assert!(text.contains("[2J") && !text.contains(['\x1b', '\u{9b}']), "{text}");
        assert!(!text.contains("\n[[publish]]"), "{text}");
    }
}
