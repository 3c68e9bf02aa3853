//! Reading a journal after a trip.

use std::collections::HashMap;
use std::fs;

use lomos_capture::commented;
use lomos_traffic::goose::{Data, Pdu};
use lomos_traffic::{Protocol, ethernet};
use serde_json::{Value, json};

use crate::frames::*;
use crate::support::Scratch;

/// A name that a spreadsheet or a terminal would act on.
const NASTY: &[u8] = b"x\",=1+1;@a\n\x1b[2J";

fn state(name: &[u8], st_num: u32, is_tripped: bool) -> Vec<u8> {
    let data = [Data::GoodQuality, Data::Boolean(is_tripped)];
    let pdu = Pdu { st_num, data: &data, ..Default::default() }.encode(&[name]);
    let body = ethernet::message(Protocol::Goose, 1, &pdu);
    ethernet::frame(Protocol::Goose.multicast(1), ethernet::DEVICE, &[&body])
}

/// A journal with a message in each of its files, a minute apart. The box's own key is `own`.
fn journal() -> Scratch {
    let dir = site(&[]);
    dir.lomos(&["keygen", "own"], 0);
    let files = [
        ("j.pcap.1", "k.key", state(b"trip", 1, false)),
        ("j.pcap", "k.key", state(b"trip", 1, true)),
        ("j.pcap.signed", "own.key", state(b"breaker", 7, true)),
    ];
    for (minute, (file, key, frame)) in (0..).zip(files) {
        fs::write(dir.path("in.pcap"), pcap(&[(TODAY + minute * 60 * SECOND, frame)])).unwrap();
        dir.lomos(&["sign", "in.pcap", "--key", key, "-o", file], 0);
    }
    let forged = commented::record(
        TODAY + 180 * SECOND,
        &state(NASTY, 9, true),
        "lomos/1 monitored unsigned",
    );
    fs::write(dir.path("j.pcap.unverified"), [commented::header(), forged].concat()).unwrap();
    dir
}

fn forensic(dir: &Scratch, options: &[&str]) -> crate::support::Run {
    dir.lomos(&[&["verify", "j.pcap", "--forensic", "--trust", "k.pub"], options].concat(), 0)
}

/// The files of the verified entries, and then those of the unverified.
fn files(report: &Value) -> Vec<&str> {
    let entries =
        ["messages", "unverified"].into_iter().flat_map(|key| report[key].as_array().unwrap());
    entries.map(|entry| entry["file"].as_str().unwrap()).collect()
}

#[test]
fn every_file_is_read_and_changed_values_are_shown() {
    let dir = journal();
    let report = forensic(&dir, &["own.pub", "--json"]).json();
    assert_eq!(files(&report), ["j.pcap.1", "j.pcap", "j.pcap.signed", "j.pcap.unverified"]);
    assert_eq!([&report["verified"], &report["refused"]], [3, 0]);
    assert_eq!(
        report["messages"][1]["changes"],
        json!([{"entry": "2", "from": "false", "to": "true"}])
    );
    let sample = &report["unverified"][0];
    assert_eq!(
        [&sample["outcome"], &sample["reason"], &sample["source"]],
        ["monitored", "unsigned", "02-00-00-00-00-01"]
    );
    let text = forensic(&dir, &[]).stdout;
    assert!(
        text.contains("#2 false -> true") && text.contains("UNVERIFIED: monitored (unsigned)"),
        "{text}"
    );
}

#[test]
fn the_boxs_own_key_is_not_needed_and_a_rotated_journal_is_still_read() {
    let dir = journal();
    fs::write(dir.path("j.pcap"), "").unwrap();
    let run = forensic(&dir, &["--json"]);
    assert_eq!(files(&run.json()), ["j.pcap.1", "j.pcap.unverified"]);
    assert!(run.stderr.contains("j.pcap.signed is left out"), "{}", run.stderr);
}

#[test]
fn an_altered_entry_of_another_file_is_a_finding_that_names_that_file() {
    let dir = journal();
    let mut frames = read(&dir.path("j.pcap.1"));
    frames.iter_mut().for_each(|(_, frame)| frame[6] ^= 4);
    fs::write(dir.path("j.pcap.1"), pcap(&frames)).unwrap();
    let run = dir.lomos(&["verify", "j.pcap", "--forensic", "--trust", "k.pub", "--json"], 1);
    assert_eq!(run.json()["refusals"][0]["first"][0]["file"], "j.pcap.1");
}

#[test]
fn a_damaged_file_is_a_finding_and_the_others_are_still_listed() {
    let dir = journal();
    fs::write(dir.path("j.pcap.1"), "these are only notes, and no capture").unwrap();
    let torn = [fs::read(dir.path("j.pcap.unverified")).unwrap(), vec![0; 64]].concat();
    fs::write(dir.path("j.pcap.unverified"), torn).unwrap();
    let run = dir.lomos(&["verify", "j.pcap", "--forensic", "--trust", "k.pub", "--json"], 1);
    assert_eq!(files(&run.json()), ["j.pcap", "j.pcap.unverified"]);
    assert_eq!(run.stderr.matches("warning: cannot read j.pcap.").count(), 2, "{}", run.stderr);
}

#[test]
fn filters_narrow_the_list_and_keep_the_changes_right() {
    let dir = journal();
    let listed =
        |options: &[&str]| forensic(&dir, &[&["own.pub", "--json"], options].concat()).json();
    let report = listed(&["--since", "2023-11-14 22:14", "--until", "2023-11-14T22:15:20Z"]);
    assert_eq!(files(&report), ["j.pcap"]);
    assert_eq!(report["messages"][0]["changes"][0]["from"], "false");
    assert_eq!(
        files(&listed(&["--stream", "BREAKER", "--stream", "=1+1"])),
        ["j.pcap.signed", "j.pcap.unverified"]
    );
    assert_eq!(files(&listed(&["--until", "2001-01-01"])), [""; 0]);
    let backwards = ["--since", "2024-01-02", "--until", "2024-01-01"];
    dir.lomos(
        &[&["verify", "j.pcap", "--forensic", "--trust", "k.pub"][..], &backwards].concat(),
        2,
    );
}

#[test]
fn csv_has_a_row_for_each_entry_and_keeps_the_wires_text_as_text() {
    let text = forensic(&journal(), &["own.pub", "--csv"]).stdout;
    let rows: Vec<HashMap<String, String>> =
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!((rows.len(), text.lines().count()), (4, 5));
    assert_eq!(rows[1]["changes"], "#2 false -> true");
    assert_eq!(rows[3]["outcome"], "monitored");
    assert_eq!(rows[3]["stream"], r#"goose/01-0C-CD-01-00-01/0x0001/x",=1+1;'@a\x0a\x1b[2J"#);
}

#[test]
fn wireshark_shows_the_mark() {
    let Some(mut tshark) = lomos_testkit::tool("tshark") else { return };
    let dir = journal();
    tshark.args([
        "-T",
        "fields",
        "-e",
        "frame.comment",
        "-e",
        "goose.stNum",
        "-e",
        "frame.time_epoch",
        "-r",
    ]);
    let output = tshark.arg(dir.path("j.pcap.unverified")).output().unwrap().stdout;
    assert_eq!(
        String::from_utf8_lossy(&output),
        "lomos/1 monitored unsigned\t9\t1700000180.000000000\n"
    );
}
