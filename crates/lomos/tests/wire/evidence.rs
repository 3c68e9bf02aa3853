//! What the journals of two boxes hold after a trip.

use std::fs;

use lomos_lab::{Bridge, Station, Switch, Tap, eventually, section};
use serde_json::Value;

use crate::{await_refusals, events, relay, site};

const JOURNAL: &str = "[journal]\nmax-size = '64kB'\npath = ";

#[track_caller]
fn await_journal(bridge: &Bridge, counter: &str, count: u64) {
    assert!(eventually(|| bridge.status()["journal"][counter].as_u64() >= Some(count)));
}

fn column(report: &Value, list: &str, key: &str) -> Vec<Value> {
    report[list].as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}

#[test]
fn both_boxes_keep_each_change_and_a_flood_pushes_none_out() {
    let Some(site) = site() else { return };
    let switch = Switch::new();
    let [a, b] = ["a", "b"].map(|name| Station::on(&switch, name));
    let third = switch.host();
    let [device, receiver, intruder] = [&a.device, &b.device, &third].map(Tap::on);
    let mut source = relay();
    let stream = source.stream();
    site.configure(
        &a,
        "key = 'a.key'",
        &format!("{JOURNAL}'a.pcap'\n{}", section("publish", &stream, "")),
    );
    let subscription = section("subscribe", &stream, "keys = ['a.pub']");
    site.configure(&b, "max-delay = '400ms'", &format!("{JOURNAL}'b.pcap'\n{subscription}"));
    let verifier = site.start(&b);
    let signer = site.start(&a);

    // The second state keeps its stNum, and the third is too long for its proof.
    let mut frames = [source.event(), source.repeat()].concat();
    source.data = 2;
    frames.extend([source.repeat(), source.repeat()].concat());
    source.data_len = 1200;
    frames.extend(source.event());
    device.play(&frames, 200.0);
    receiver.expect(&frames);
    intruder.play(&events(&mut relay().forger(), 1000), 5000.0);
    await_refusals(&verifier, 1000);
    site.lomos(&["test-mode", &stream.to_string(), "--for", "1h", "--socket", "b.sock"]);
    let mut test_set = relay().forger();
    test_set.simulated = true;
    intruder.send(&test_set.event()[0]);
    receiver.collect(1);
    let sampled = verifier.stop()["journal"]["sampled"].as_u64().unwrap();
    assert!((60..100).contains(&sampled), "{sampled}");
    signer.stop();

    let [signed, verified] = ["a.pcap", "b.pcap"]
        .map(|file| site.json(&["verify", file, "--trust", "a.pub", "--forensic"]));
    for report in [&signed, &verified] {
        assert_eq!(column(report, "messages", "st_num"), [1, 1, 2], "{report}");
        assert!(report["messages"][1]["changes"][0]["to"].as_str().unwrap().starts_with("0x0202"));
        assert_eq!(report["refused"], 0);
    }
    let outcomes = column(&verified, "unverified", "outcome");
    assert_eq!(outcomes[outcomes.len() - 2..], ["refused", "test-mode"]);
    let files = fs::read_dir(site.path("")).unwrap().map(Result::unwrap);
    let journal = files.filter(|file| file.file_name().to_string_lossy().starts_with("b.pcap"));
    assert!(journal.map(|file| file.metadata().unwrap().len()).sum::<u64>() <= 64_000);
}

#[test]
fn a_journal_that_is_truncated_or_moved_starts_afresh() {
    let Some(site) = site() else { return };
    let [a, b] = Station::pair();
    let device = Tap::on(&a.device);
    let mut source = relay();
    let subscription = section("subscribe", &source.stream(), "keys = ['a.pub']");
    site.configure(&b, "", &format!("{JOURNAL}'j.pcap'\n{subscription}"));
    let verifier = site.start(&b);
    let _signer = site.bench(&a, &["--key", "a.key"]);
    let mut trip = || {
        device.send(&source.event()[0]);
        await_journal(&verifier, "written", source.st_num.into());
        column(
            &site.json(&["verify", "j.pcap", "--trust", "a.pub", "--forensic"]),
            "messages",
            "st_num",
        )
    };
    assert_eq!(trip(), [1]);
    // logrotate's `copytruncate`, and then its `create`.
    fs::copy(site.path("j.pcap"), site.path("j.pcap.1")).unwrap();
    fs::write(site.path("j.pcap"), "").unwrap();
    assert_eq!(trip(), [1, 2]);
    fs::rename(site.path("j.pcap"), site.path("j.pcap.1")).unwrap();
    fs::write(site.path("j.pcap"), "").unwrap();
    assert_eq!(trip(), [2, 3]);
    assert_eq!(verifier.status()["journal"]["lost"], 0);
}
