use std::fs;

use crate::frames::*;
use crate::support::Scratch;

/// Signs three heartbeats, and writes what `attack` makes of them to `attacked.pcap`. It is given
/// the places of the GOOSE frames.
fn attacked(options: &[&str], attack: impl FnOnce(&mut Vec<Timed>, [usize; 3])) -> Scratch {
    let dir = site(&heartbeats(3));
    sign(&dir, "in.pcap", options, 0);
    let mut frames = read(&dir.path("signed.pcap"));
    let places: Vec<_> = (0..frames.len()).filter(|&at| frames[at].1[13] == 0xb8).collect();
    attack(&mut frames, places.try_into().unwrap());
    fs::write(dir.path("attacked.pcap"), pcap(&frames)).unwrap();
    dir
}

#[test]
fn an_altered_frame_is_refused_by_number_and_costs_only_itself() {
    let mut number = 0;
    let dir = attacked(&[], |frames, [_, second, _]| {
        frames[second].1[50] ^= 1;
        number = second + 1;
    });
    let run = verify(&dir, "attacked.pcap", &[], 1);
    assert_eq!(refusals(&run), ["1 bad-proof"]);
    assert_eq!(run.json()["refusals"][0]["first"][0]["frame"], number);
    let mut expected = heartbeats(3);
    expected.remove(2);
    assert_eq!(read(&dir.path("out.pcap")), expected);
}

#[test]
fn a_capture_played_twice_is_delivered_once() {
    let dir = attacked(&[], |frames, _| frames.extend(frames.clone()));
    assert_eq!(refusals(&verify(&dir, "attacked.pcap", &[], 1)), ["3 replayed"]);
}

#[test]
fn a_withheld_frame_is_stale_unless_the_delay_is_allowed() {
    let dir = attacked(&[], |frames, [.., last]| frames[last].0 += 3 * SECOND);
    assert_eq!(refusals(&verify(&dir, "attacked.pcap", &[], 1)), ["1 stale"]);
    verify(&dir, "attacked.pcap", &["--max-delay", "5s"], 0);
}

#[test]
fn a_frame_that_comes_before_its_proof_keeps_its_timestamp() {
    let dir = attacked(&["--placement", "detached"], |frames, [_, second, _]| {
        frames.swap(second - 1, second);
        frames[second].0 += MILLISECOND;
    });
    verify(&dir, "attacked.pcap", &[], 0);
    assert_eq!(read(&dir.path("out.pcap")), heartbeats(3));
}

#[test]
fn only_a_trusted_key_counts() {
    let dir = attacked(&[], |_, _| {});
    dir.lomos(&["keygen", "other"], 0);
    let run = dir.lomos(&["verify", "signed.pcap", "--trust", "other.pub", "--json"], 1);
    assert_eq!(refusals(&run), ["3 untrusted-key"]);
    dir.lomos(&["verify", "signed.pcap", "--trust", "other.pub", "k.pub"], 0);
    assert!(
        dir.lomos(&["verify", "signed.pcap", "--trust", "k.key"], 2).stderr.contains("private")
    );
}

#[test]
fn forensic_mode_says_who_signed_what_and_when_in_any_order() {
    let dir = attacked(&["--construction", "winternitz"], |frames, [_, second, last]| {
        frames.swap(second, last);
        frames.iter_mut().for_each(|(time, _)| *time = 0);
    });
    let report = verify(&dir, "attacked.pcap", &["--forensic"], 0).json();
    let moved = &report["messages"][1];
    assert_eq!((&moved["sq_num"], &moved["key_file"]), (&2.into(), &"k.pub".into()));
    assert_eq!(moved["signed_at"], "2023-11-14T22:13:22.000000Z");
    let text = dir.lomos(&["verify", "attacked.pcap", "--trust", "k.pub", "--forensic"], 0).stdout;
    assert!(text.contains("22:13:22.000000Z  k.pub") && text.contains("stNum 1 sqNum 2"), "{text}");
    assert_eq!(
        verify(&dir, "in.pcap", &["--forensic"], 1).json()["messages"],
        serde_json::json!([])
    );
}
