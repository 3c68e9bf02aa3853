//! Captures from taps that keep the frame check sequence, and from remote mirrors.

use std::fs;
use std::net::Ipv6Addr;

use lomos_capture::{commented, without_fcs};
use lomos_traffic::ip::{self, Addresses, Header};
use lomos_traffic::mirror::Mirror;
use lomos_traffic::session::Dialect;
use lomos_traffic::{Protocol, ethernet, phasor};

use crate::frames::*;

const V4: Addresses = Addresses::V4(std::net::Ipv4Addr::LOCALHOST, std::net::Ipv4Addr::BROADCAST);
const V6: Addresses = Addresses::V6(Ipv6Addr::LOCALHOST, Ipv6Addr::LOCALHOST);

fn with_fcs(frames: &[Timed]) -> Vec<Timed> {
    let add = |frame: &[u8]| [frame, &crc32fast::hash(frame).to_le_bytes()].concat();
    frames.iter().map(|(time, frame)| (*time, add(frame))).collect()
}

fn pcapng(frames: &[Timed]) -> Vec<u8> {
    let records = frames.iter().flat_map(|(time, frame)| commented::record(*time, frame, "tap"));
    commented::header().into_iter().chain(records).collect()
}

fn mirrored(frames: &[Timed], mirror: Mirror, addresses: Addresses, size: usize) -> Vec<Timed> {
    let wrap = |(id, (time, frame)): (u16, &Timed)| {
        let packets = mirror.wrap(frame, Header::new(addresses, id), size);
        Vec::from_iter(packets.into_iter().map(|packet| (*time, packet)))
    };
    (0..).zip(frames).flat_map(wrap).collect()
}

#[test]
fn an_undeclared_fcs_is_found_and_kept_right() {
    let dir = site(&heartbeats(3));
    for format in [pcap, pcapng] {
        for placement in ["inline", "detached"] {
            sign(&dir, "in.pcap", &["--placement", placement], 0);
            let mut tapped = with_fcs(&read(&dir.path("signed.pcap")));
            fs::write(dir.path("tap"), format(&tapped)).unwrap();
            assert_eq!(verify(&dir, "tap", &[], 0).json()["verified"], 3);
            assert_eq!(read(&dir.path("out.pcap")), with_fcs(&heartbeats(3)));

            // Four bytes that are no check sequence were added by someone else.
            let last = tapped.iter_mut().rfind(|(_, frame)| frame[13] == 0xB8).unwrap();
            *last.1.last_mut().unwrap() ^= 1;
            fs::write(dir.path("tap"), format(&tapped)).unwrap();
            assert_eq!(verify(&dir, "tap", &[], 1).json()["refused"], 1);

            fs::write(dir.path("tap"), format(&with_fcs(&heartbeats(3)))).unwrap();
            sign(&dir, "tap", &["--placement", placement], 0);
            let strip = |(time, frame): Timed| (time, without_fcs(&frame).unwrap().to_vec());
            let on_cable: Vec<_> = read(&dir.path("signed.pcap")).into_iter().map(strip).collect();
            fs::write(dir.path("cable"), format(&on_cable)).unwrap();
            verify(&dir, "cable", &[], 0);
            assert_eq!(read(&dir.path("out.pcap")), heartbeats(3));
        }
    }
}

#[test]
fn a_detached_proof_that_covers_an_fcs_still_holds() {
    // A check sequence that is declared hides the one before it from `sign`, as all were from 0.1.
    let mut declared = pcap(&with_fcs(&with_fcs(&heartbeats(3))));
    declared[23] = 0x24;
    let dir = site(&[]);
    fs::write(dir.path("in.pcap"), declared).unwrap();
    sign(&dir, "in.pcap", &["--placement", "detached"], 0);
    fs::write(dir.path("old.pcap"), pcap(&read(&dir.path("signed.pcap")))).unwrap();
    assert_eq!(verify(&dir, "old.pcap", &[], 0).json()["verified"], 3);
    assert_eq!(read(&dir.path("out.pcap")), with_fcs(&heartbeats(3)));
}

#[test]
fn verify_and_inspect_look_inside_every_mirror() {
    let dir = site(&heartbeats(3));
    sign(&dir, "in.pcap", &[], 0);
    let signed = read(&dir.path("signed.pcap"));
    let trips =
        |frames: Vec<Timed>| Vec::from_iter(frames.into_iter().filter(|it| it.1[13] == 0xB8));
    for mirror in Mirror::ALL {
        for (addresses, size, format) in [
            (V4, 1600, pcap as fn(&[Timed]) -> _),
            (V6, 1600, pcapng),
            (V4, 400, pcapng),
            (V6, 400, pcap),
        ] {
            let write = |frames: &[Timed]| {
                fs::write(dir.path("m"), format(&mirrored(frames, mirror, addresses, size)))
                    .unwrap();
            };
            write(&heartbeats(3));
            let run = verify(&dir, "m", &[], 1);
            assert_eq!(refusals(&run), ["3 unsigned"], "{mirror:?}");
            assert!(run.stderr.contains("3 protection frames came through a mirror"));
            assert_eq!(dir.typed("inspect m --json", 0).json()["streams"][0]["messages"], 3);

            write(&if size == 400 { with_fcs(&signed) } else { signed.clone() });
            assert_eq!(verify(&dir, "m", &[], 0).json()["verified"], 3, "{mirror:?}");
            assert_eq!(trips(read(&dir.path("out.pcap"))), trips(heartbeats(3)));
        }
    }
}

#[test]
fn tshark_finds_goose_in_the_same_mirrors() {
    let Some(mut tshark) = lomos_testkit::tool("tshark") else { return };
    let frames = Mirror::ALL.map(|mirror| mirrored(&heartbeats(1), mirror, V4, 1600));
    let dir = site(&frames.concat());
    let found = tshark.arg("-r").arg(dir.path("in.pcap")).args(["-Y", "goose"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&found.stdout).lines().count(), Mirror::ALL.len());
}

#[test]
fn a_mirror_inside_a_mirror_and_plain_gre_are_opened() {
    let routed = three(|number| session(Protocol::Goose, Dialect::Plain, "A", number));
    let in_gre = |(time, frame): &Timed| {
        let body =
            Header { protocol: 47, ..Header::new(V4, 1) }.packet(&[&[0, 0], &frame[12..]].concat());
        (*time, [&frame[..12], &body].concat())
    };
    let frames = mirrored(&Vec::from_iter(routed.iter().map(in_gre)), Mirror::Vxlan, V6, 1600);
    assert_eq!(refusals(&verify(&site(&frames), "in.pcap", &[], 1)), ["3 unsigned"]);
}

#[test]
fn a_truncated_mirror_is_no_forgery_and_sign_leaves_a_mirror_alone() {
    let mut frames = mirrored(&heartbeats(3), Mirror::Erspan2, V4, 1600);
    let dir = site(&frames);
    assert_eq!(sign(&dir, "in.pcap", &[], 1).json()["unsigned"], 3);
    assert_eq!(read(&dir.path("signed.pcap")), frames);

    frames.iter_mut().for_each(|(_, frame)| frame[44] |= 0x04);
    fs::write(dir.path("in.pcap"), pcap(&frames)).unwrap();
    let run = verify(&dir, "in.pcap", &[], 1);
    assert_eq!(refusals(&run), ["3 snapped"]);
    assert!(run.stderr.contains("turn the mirror's truncation off"), "{}", run.stderr);
}

#[test]
fn a_mirrors_packet_that_lacks_a_fragment_is_reported_and_fragments_inside_one_count() {
    let mut frames = mirrored(&heartbeats(1)[..1], Mirror::Erspan2, V4, 64);
    frames.pop();
    let stderr = verify(&site(&frames), "in.pcap", &[], 0).stderr;
    assert!(stderr.contains("1 packet of a mirror could not be opened"), "{stderr}");

    let inner = Vec::from_iter(synchrophasor(4713, 2000, 1).into_iter().map(|it| (TODAY, it)));
    let dir = site(&mirrored(&inner, Mirror::Gre, V4, 1600));
    assert_eq!(sign(&dir, "in.pcap", &[], 1).json()["unsigned"], 1);
    assert_eq!(refusals(&verify(&dir, "in.pcap", &[], 1)), ["1 unsigned"]);
}

#[test]
fn a_stream_on_the_port_of_vxlan_is_no_mirror() {
    let mut data = [0; 40];
    data[6..8].copy_from_slice(&[0x88, 0xB8]);
    let datagram = ip::udp(4000, 4789, &phasor::data_frame(7, [0; 8], &data));
    let frame = ethernet::frame([2; 6], [2; 6], &[&Header::new(V4, 1).packet(&datagram)]);
    let dir = site(&[(TODAY, frame)]);
    sign(&dir, "in.pcap", &[], 0);
    assert_eq!(verify(&dir, "signed.pcap", &[], 0).json()["verified"], 1);
}

#[test]
fn a_damaged_record_from_a_tap_costs_no_other_frame() {
    let dir = site(&heartbeats(1));
    sign(&dir, "in.pcap", &["--placement", "detached"], 0);
    let mut tapped = with_fcs(&read(&dir.path("signed.pcap")));
    let mut damaged = tapped[0].clone();
    *damaged.1.last_mut().unwrap() ^= 1;
    tapped.insert(tapped.iter().position(|(_, frame)| frame[13] == 0xB8).unwrap(), damaged);
    fs::write(dir.path("tap"), pcap(&tapped)).unwrap();
    assert_eq!(verify(&dir, "tap", &[], 0).json()["verified"], 1);
}
