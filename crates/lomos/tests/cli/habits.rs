//! Command lines as people type them.

use std::fs;

use serde_json::json;

use crate::frames::*;
use crate::support::Scratch;

fn signed() -> Scratch {
    let dir = site(&heartbeats(3));
    dir.lomos(&["keygen", "other"], 0);
    sign(&dir, "in.pcap", &[], 0);
    dir
}

#[test]
fn keys_may_come_before_the_capture() {
    let dir = signed();
    for keys in ["k.pub", "other.pub k.pub", "other.pub --trust k.pub"] {
        assert_eq!(
            dir.typed(&format!("verify --json --trust {keys} signed.pcap"), 0).json()["verified"],
            3
        );
    }
    assert!(dir.typed("inspect -o - --trust k.pub signed.pcap", 0).stdout.contains("k.pub"));
    let mut piped = dir.command(&["verify", "--trust", "k.pub", "-"]);
    assert!(
        piped
            .stdin(fs::File::open(dir.path("signed.pcap")).unwrap())
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(
        dir.typed("verify --trust k.pub absent.pcap", 2).stderr.contains("cannot read absent.pcap")
    );
    assert!(dir.typed("verify --trust k.pub", 2).stderr.contains("name a capture"));
}

#[test]
fn a_folder_stands_for_its_public_keys() {
    let dir = signed();
    fs::write(dir.path("._k.pub"), [0, 5, 22, 7]).unwrap();
    assert_eq!(dir.typed("verify --trust . signed.pcap --json", 0).json()["verified"], 3);
    assert!(dir.typed("inspect signed.pcap -o - --trust .", 0).stdout.contains("[\"./k.pub\"]"));
    fs::create_dir(dir.path("none")).unwrap();
    assert!(dir.typed("verify signed.pcap --trust none", 2).stderr.contains("none has no .pub"));
    fs::write(dir.path("bad.pub"), "no key").unwrap();
    assert!(dir.typed("verify signed.pcap --trust .", 2).stderr.contains("bad.pub"));
}

#[test]
fn several_files_are_judged_each_alone_and_the_worst_gives_the_status() {
    let dir = signed();
    let each = |line: &str, status, key: &str| {
        let reports = dir.typed(&format!("{line} --json"), status).json();
        json!(Vec::from_iter(reports.as_array().unwrap().iter().map(|report| &report[key])))
    };
    assert_eq!(each("verify --trust k.pub signed.pcap signed.pcap", 0, "verified"), json!([3, 3]));
    assert_eq!(each("verify in.pcap signed.pcap --trust k.pub", 1, "refused"), json!([3, 0]));
    assert_eq!(each("verify absent in.pcap --trust k.pub", 2, "refused"), json!([null, 3]));
    assert_eq!(each("inspect in.pcap signed.pcap", 0, "file"), json!(["in.pcap", "signed.pcap"]));
    dir.typed("inspect in.pcap --starter good.toml", 0);
    assert_eq!(each("check good.toml k.pub", 1, "valid"), json!([true, false]));

    let text = dir.typed("verify in.pcap signed.pcap --trust k.pub", 1).stdout;
    assert!(text.contains("==> signed.pcap <==") && text.ends_with("in 1 of 2 files.\n"), "{text}");
    dir.typed("verify in.pcap signed.pcap --trust k.pub -o out.pcap", 2);
    dir.typed("inspect in.pcap signed.pcap --starter l.toml", 2);
    assert!(!dir.path("out.pcap").exists() && !dir.path("l.toml").exists());
}

#[test]
fn the_files_of_one_journal_are_listed_once_however_many_are_named() {
    let dir = signed();
    for copy in ["signed.pcap.1", "second.pcap"] {
        fs::copy(dir.path("signed.pcap"), dir.path(copy)).unwrap();
    }
    let line = "verify --forensic --json --trust k.pub signed.pcap signed.pcap.1 second.pcap";
    let report = dir.typed(line, 0).json();
    let files = report["messages"].as_array().unwrap().iter().step_by(3).map(|it| &it["file"]);
    assert_eq!(Vec::from_iter(files), ["signed.pcap.1", "signed.pcap", "second.pcap"]);
}

#[test]
fn verifying_a_capture_onto_itself_keeps_the_evidence_and_says_so() {
    let dir = signed();
    let evidence = fs::read(dir.path("signed.pcap")).unwrap();
    let run = dir.typed("verify signed.pcap --trust k.pub -o ./signed.pcap", 0);
    assert!(
        run.stderr.contains("the evidence is kept as ./signed.pcap.original"),
        "{}",
        run.stderr
    );
    assert_eq!(read(&dir.path("signed.pcap")), heartbeats(3));
    dir.typed("verify signed.pcap --trust k.pub -o signed.pcap", 1);
    assert_eq!(fs::read(dir.path("signed.pcap.original")).unwrap(), evidence);
    assert_eq!(read(&dir.path("signed.pcap.original-2")), heartbeats(3));
}

#[test]
fn inspect_gives_a_frames_size_with_its_proof_and_without() {
    let dir = signed();
    let stream = &dir.typed("inspect signed.pcap --json", 0).json()["streams"][0];
    let frames = read(&dir.path("signed.pcap"));
    let sizes = frames.iter().filter(|(_, frame)| frame[13] == 0xB8).map(|(_, frame)| frame.len());
    assert_eq!(stream["max_bytes"], heartbeats(1)[0].1.len());
    assert_eq!(stream["min_wire_bytes"], sizes.clone().min().unwrap());
    assert_eq!(stream["max_wire_bytes"], sizes.max().unwrap());
}
