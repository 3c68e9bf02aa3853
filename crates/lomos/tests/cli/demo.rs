use serde_json::json;

use crate::frames::{read, refusals};
use crate::support::Scratch;

#[test]
fn the_demo_delivers_the_trip_refuses_each_attack_and_saves_captures_that_agree() {
    let dir = Scratch::new();
    let report = dir.lomos(&["demo", "--save", "d", "--json"], 0).json();
    let scenes = report["scenes"].as_array().unwrap().iter();
    let verdicts: Vec<_> =
        scenes.map(|it| json!([it["name"], it["delivered"], it["reason"]])).collect();
    let expected = json!([
        ["heartbeat", true, null],
        ["forged", false, "unsigned"],
        ["forged-with-key", false, "untrusted-key"],
        ["altered", false, "bad-proof"],
        ["trip", true, null],
        ["reset", true, null],
        ["replayed", false, "replayed"],
    ]);
    assert_eq!(json!(verdicts), expected);
    for (index, scheme) in ["Tri-leaf", "Winternitz", "ECDSA"].into_iter().enumerate() {
        let timing = &report["timings"][index];
        assert!(timing["scheme"].as_str().is_some_and(|it| it.contains(scheme)), "{timing}");
        assert!(timing["samples"].as_u64() > Some(20), "{timing}");
    }

    let args = ["verify", "d/attacked.pcap", "--trust", "d/demo.pub", "-o", "out.pcap", "--json"];
    let refused = refusals(&dir.lomos(&args, 1));
    assert_eq!(refused, ["1 unsigned", "1 untrusted-key", "1 bad-proof", "1 replayed"]);
    let plain = read(&dir.path("d/plain.pcap"));
    assert!(!plain.is_empty() && read(&dir.path("out.pcap")) == plain);

    assert!(dir.lomos(&["demo", "--save", "d"], 0).stdout.contains("ECDSA"));
    let report = dir.lomos(&["verify", "d/signed.pcap", "--trust", "d/demo.pub", "--json"], 0);
    assert_eq!(report.json()["verified"], plain.len());
}
