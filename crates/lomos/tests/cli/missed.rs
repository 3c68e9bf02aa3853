//! Frames that are taken out of signed captures.

use std::fs;

use lomos_stream::Construction;
use rand_chacha::ChaCha8Rng;
use rand_core::{Rng, SeedableRng};

use crate::corpus::{is_message, named};
use crate::frames::*;
use crate::support::Scratch;

/// Verifies `signed.pcap` without the messages that `is_lost` picks by their number.
fn without(dir: &Scratch, mut is_lost: impl FnMut(u64) -> bool) -> serde_json::Value {
    let mut frames = read(&dir.path("signed.pcap"));
    let mut numbers = 0..;
    frames.retain(|(_, frame)| !is_message(frame) || !is_lost(numbers.next().unwrap()));
    fs::write(dir.path("lossy.pcap"), pcap(&frames)).unwrap();
    dir.lomos(&["verify", "lossy.pcap", "--trust", "k.pub", "--json"], 0).json()
}

#[test]
fn a_gap_is_counted_and_placed_and_is_no_finding() {
    let dir = site(&heartbeats(20));
    sign(&dir, "in.pcap", &["--construction", "winternitz"], 0);
    assert_eq!(without(&dir, |number| !(3..17).contains(&number))["missed"], 0);

    let report = without(&dir, |number| (8..13).contains(&number));
    assert_eq!(
        [&report["verified"], &report["missed"], &report["streams"][0]["missed"]],
        [15, 5, 5]
    );
    let gap = &report["gaps"][0];
    assert_eq!([&gap["missed"], &gap["sq_num"]], [5, 13]);
    let (time, _) =
        read(&dir.path("lossy.pcap"))[gap["before_frame"].as_u64().unwrap() as usize - 1];
    assert_eq!(time, TODAY + 13 * SECOND);
    let text = dir.lomos(&["verify", "lossy.pcap", "--trust", "k.pub"], 0).stdout;
    assert!(
        text.contains("stNum 1 sqNum 13") && text.ends_with("0 refused, 5 missed.\n"),
        "{text}"
    );
}

#[test]
fn a_gap_that_was_there_before_signing_is_not_missed() {
    let dir = site(&heartbeats(100).into_iter().step_by(6).collect::<Vec<_>>());
    for construction in Construction::ALL {
        sign(&dir, "in.pcap", &["--construction", construction.name()], 0);
        assert_eq!(without(&dir, |_| false)["missed"], 0, "{construction}");
    }
}

#[test]
fn a_frame_whose_trailing_bytes_could_pass_for_a_prp_trailer_spends_one_proof() {
    let trailed = |size: u16| {
        let trailer = [1, 0xA000 | size, 0x88FB].map(u16::to_be_bytes).concat();
        (
            TODAY + u64::from(size) * MILLISECOND,
            [goose(b"trip", 1, size as u8 % 100, 40), trailer].concat(),
        )
    };
    let dir = site(&(200..1400).map(trailed).collect::<Vec<_>>());
    let signed = sign(&dir, "in.pcap", &["--construction", "compact"], 0).json();
    assert!((1..10).contains(&signed["detached"].as_u64().unwrap()), "{signed}");
    let report = without(&dir, |_| false);
    assert_eq!([&report["verified"], &report["missed"]], [1200, 0]);
}

#[test]
fn most_frames_that_are_lost_at_random_are_found_and_never_too_many() {
    let dir = site(&heartbeats(250));
    let real = ["goose_abb_vlan_events.pcap", "goose_sim_iedscout_vlan.pcap", "sv_92le_4800.pcap"];
    for capture in real.into_iter().filter_map(named).chain(["in.pcap".into()]) {
        let mut frames = read(&dir.path(&capture));
        frames.truncate(1500);
        fs::write(dir.path("start.pcap"), pcap(&frames)).unwrap();
        for construction in Construction::ALL {
            for placement in ["inline", "detached"] {
                let options = ["--construction", construction.name(), "--placement", placement];
                let signed =
                    sign(&dir, "start.pcap", &options, 0).json()["signed"].as_u64().unwrap();
                let mut rng = ChaCha8Rng::seed_from_u64(1);
                let mut all_lost = 0;
                let mut all_missed = 0;
                while all_lost < 100 {
                    let report = without(&dir, |_| rng.next_u32() % 10 == 0);
                    let lost = signed - report["verified"].as_u64().unwrap();
                    let missed = report["missed"].as_u64().unwrap();
                    assert!(missed <= lost, "{capture} {options:?}: {missed} of {lost}");
                    all_lost += lost;
                    all_missed += missed;
                }
                println!("{capture} {options:?}: {all_missed} of {all_lost}");
                assert!(5 * all_missed >= 4 * all_lost);
            }
        }
    }
}
