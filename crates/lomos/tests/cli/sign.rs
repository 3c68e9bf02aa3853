use std::fs::{self, File};
use std::io;

use crate::frames::*;
use crate::support::Scratch;

/// Signs and verifies `in.pcap`, which must come back as it was. Returns the signed frames.
#[track_caller]
fn round_trip(dir: &Scratch, options: &[&str]) -> Vec<Timed> {
    sign(dir, "in.pcap", options, 0);
    verify(dir, "signed.pcap", &[], 0);
    assert!(fs::read(dir.path("out.pcap")).unwrap() == fs::read(dir.path("in.pcap")).unwrap());
    read(&dir.path("signed.pcap"))
}

#[test]
fn each_algorithm_signs_and_verifies() {
    for algorithm in ["p256", "ed25519", "ml-dsa-65"] {
        let dir = Scratch::new();
        dir.lomos(&["keygen", "k", "--algorithm", algorithm], 0);
        fs::write(dir.path("in.pcap"), pcap(&heartbeats(3))).unwrap();
        assert!(round_trip(&dir, &[]).iter().all(|(_, frame)| frame.len() <= 1514));
    }
}

#[test]
fn a_frame_of_700_bytes_stays_one_frame_and_a_full_one_gets_through() {
    // From 256 bytes of data on, no length field grows any more.
    let overhead = goose(b"trip", 0, 0, 256).len() - 256;
    let sized = |len: usize, st_num| goose(b"trip", st_num, 0, len - overhead);
    let frames = [700, 700, 1514].into_iter().zip(1..).map(|(len, n)| (TODAY, sized(len, n)));
    let dir = site(&frames.collect::<Vec<_>>());
    assert!(round_trip(&dir, &[]).iter().all(|(_, frame)| frame.len() <= 1514));
    assert_eq!(sign(&dir, "in.pcap", &[], 0).json()["detached"], 1);
}

#[test]
fn a_small_mtu_is_kept_to() {
    let dir = site(&heartbeats(3));
    for construction in ["auto", "tri-leaf", "winternitz", "fast", "compact"] {
        let signed = round_trip(&dir, &["--mtu", "576", "--construction", construction]);
        assert!(signed.iter().all(|(_, frame)| frame.len() <= 590));
    }
}

#[test]
fn timestamps_may_stand_still_step_back_and_jump() {
    let year = 365 * 86_400 * SECOND;
    let mut times = vec![TODAY, TODAY, TODAY - 5 * SECOND, TODAY + 70 * SECOND, TODAY + 9 * year];
    times.extend([0, TODAY].repeat(8));
    let frames = times.into_iter().zip(0..).map(|(time, n)| (time, goose(b"trip", 1, n, 40)));
    let dir = site(&frames.collect::<Vec<_>>());
    assert!(round_trip(&dir, &[]).len() < 300, "a pause must not fill the file with setups");
}

#[test]
fn a_burst_at_one_timestamp_is_signed_whole() {
    let frames = (0..600).map(|n: u32| (TODAY, goose(b"trip", n as u8, 0, 40)));
    round_trip(&site(&frames.collect::<Vec<_>>()), &[]);
}

#[test]
fn a_stream_that_falls_silent_stops_costing_setups() {
    let mut frames = vec![(TODAY, goose(b"trip", 1, 0, 40))];
    frames.extend((1..500).map(|n| (TODAY + n * 10 * SECOND, lldp())));
    frames.push((TODAY + 5000 * SECOND, goose(b"trip", 1, 1, 40)));
    let dir = site(&frames);
    assert!(round_trip(&dir, &[]).len() < frames.len() + 100);
    assert_eq!(sign(&dir, "in.pcap", &[], 0).json()["streams"][0]["signed"], 2);
}

#[test]
fn ip_fragments_keep_their_own_timestamps() {
    let frames = (0..3).flat_map(|id| synchrophasor(4713, 4000, id));
    let frames: Vec<_> =
        frames.zip(0..).map(|(frame, n)| (TODAY + n * MILLISECOND, frame)).collect();
    let dir = site(&frames);
    round_trip(&dir, &[]);
    assert_eq!(refusals(&verify(&dir, "in.pcap", &[], 1)), ["3 unsigned"]);
    assert_eq!(read(&dir.path("out.pcap")), []);
    let report = dir.lomos(&["inspect", "in.pcap", "--json"], 0).json();
    assert_eq!(report["streams"][0]["messages"], 3);
}

#[test]
fn the_commands_work_in_a_pipe_and_through_gzip() {
    let dir = site(&heartbeats(3));
    let mut signing = dir.command(&["sign", "-", "--key", "k.key", "-o", "-"]);
    let signed = signing.stdin(File::open(dir.path("in.pcap")).unwrap()).output().unwrap();
    assert!(String::from_utf8_lossy(&signed.stderr).contains("signed 3 messages"));
    fs::write(dir.path("signed.pcap"), signed.stdout).unwrap();
    dir.lomos(&["verify", "signed.pcap", "--trust", "k.pub", "-o", "out.pcap.gz"], 0);
    assert!(fs::read(dir.path("out.pcap.gz")).unwrap().starts_with(&[0x1f, 0x8b]));
    assert_eq!(read(&dir.path("out.pcap.gz")), heartbeats(3));
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let dir = site(&heartbeats(3));
    for (args, status) in [
        (&["sign", "in.pcap", "--key", "k.key", "-o", "-"][..], 0),
        (&["verify", "in.pcap", "--trust", "k.pub"], 1),
        (&["verify", "in.pcap", "--trust", "k.pub", "--forensic"], 1),
        (&["inspect", "in.pcap"], 0),
    ] {
        let (_, closed) = io::pipe().unwrap();
        assert_eq!(dir.command(args).stdout(closed).output().unwrap().status.code(), Some(status));
    }
}

#[test]
fn the_output_may_be_the_input_but_not_a_key() {
    let dir = site(&heartbeats(3));
    dir.lomos(&["sign", "in.pcap", "--key", "k.key", "-o", "k.key"], 2);
    dir.lomos(&["sign", "in.pcap", "--key", "k.key", "-o", "in.pcap"], 0);
    dir.lomos(&["verify", "in.pcap", "--trust", "k.pub", "-o", "in.pcap"], 0);
    assert_eq!(read(&dir.path("in.pcap")), heartbeats(3));
}

#[test]
fn a_cut_off_last_record_is_a_warning_and_damage_leaves_no_output() {
    let dir = site(&[]);
    let mut file = pcap(&heartbeats(3));
    fs::write(dir.path("cut.pcap"), &file[..file.len() - 10]).unwrap();
    file[24 + 8..][..4].fill(0xff);
    fs::write(dir.path("damaged.pcap"), file).unwrap();
    assert!(
        sign(&dir, "damaged.pcap", &[], 2).stderr.contains("damaged.pcap: the record at byte 24")
    );
    assert!(!dir.path("signed.pcap").exists());
    assert!(sign(&dir, "cut.pcap", &[], 0).stderr.contains("cut off"));
    verify(&dir, "signed.pcap", &[], 0);
    assert_eq!(read(&dir.path("out.pcap")), heartbeats(3)[..5]);
}

#[test]
fn a_snapped_frame_matters_only_if_it_is_protection_traffic() {
    let dir = site(&[]);
    let mut dns = synchrophasor(53, 100, 0).remove(0);
    dns[42] = 0;
    for (frame, status) in [(goose(b"trip", 1, 0, 100), 1), (dns, 0)] {
        let mut file = pcap(&[(TODAY, frame[..64].to_vec())]);
        file[24 + 12] = frame.len() as u8;
        fs::write(dir.path("in.pcap"), file).unwrap();
        assert!(sign(&dir, "in.pcap", &[], status).stderr.contains("1 frame is snapped"));
        let refused = refusals(&verify(&dir, "signed.pcap", &[], status));
        assert_eq!(refused, ["1 snapped"][..status as usize]);
        assert_eq!(read(&dir.path("out.pcap")).len(), 1 - status as usize);
    }
}

#[test]
fn another_link_type_is_named() {
    let dir = site(&[]);
    let mut file = pcap(&heartbeats(1));
    file[20] = 113;
    fs::write(dir.path("in.pcap"), file).unwrap();
    assert!(sign(&dir, "in.pcap", &[], 2).stderr.contains("not Ethernet but link type 113"));
    assert!(verify(&dir, "in.pcap", &[], 2).stderr.contains("tcpdump -i any"));
}

#[test]
fn a_malformed_frame_is_a_finding_and_is_not_delivered() {
    let dir = site(&[(TODAY, goose(b"trip", 1, 0, 100)[..60].to_vec())]);
    assert!(sign(&dir, "in.pcap", &[], 1).stderr.contains("malformed"));
    assert_eq!(refusals(&verify(&dir, "signed.pcap", &[], 1)), ["1 malformed"]);
    assert_eq!(read(&dir.path("out.pcap")), []);
}
