//! Real captures through `sign`, `verify` and `inspect`, held against what tshark finds in them.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use lomos_goose::{Frame, Kind, Ports};
use lomos_stream::{Claim, Form};
use lomos_testkit::{corpus, tool};

use crate::frames::*;

struct Capture {
    path: String,
    /// Protection messages and their streams, as tshark counts them.
    messages: u64,
    streams: usize,
}

fn captures() -> Vec<Capture> {
    let Some(directory) = corpus().map(|corpus| corpus.join("pcap")) else { return Vec::new() };
    let truth = fs::read_to_string(directory.join("TRUTH.tsv")).unwrap();
    let rows = truth.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>());
    let captures = rows.filter(|row| !row[0].contains("tcp")).map(|row| Capture {
        path: directory.join(row[0]).display().to_string(),
        messages: row[2..6].iter().map(|count| count.parse::<u64>().unwrap()).sum(),
        streams: row[7].parse().unwrap(),
    });
    let captures: Vec<_> = captures.collect();
    assert!(captures.len() >= 12, "TRUTH.tsv lists only {} captures", captures.len());
    captures
}

pub fn named(name: &str) -> Option<String> {
    Some(corpus()?.join("pcap").join(name).display().to_string())
}

pub fn is_message(frame: &[u8]) -> bool {
    matches!(Frame::parse(frame, &Ports::default()), Ok(Frame::Message(_)))
}

fn round_trips(construction: &str) {
    let dir = site(&[]);
    for Capture { path, messages, .. } in captures() {
        let original = read(Path::new(&path));
        for placement in ["inline", "detached"] {
            let options = ["--construction", construction, "--placement", placement];
            assert_eq!(sign(&dir, &path, &options, 0).json()["signed"], messages, "{path}");
            assert_eq!(verify(&dir, "signed.pcap", &[], 0).json()["verified"], messages, "{path}");
            assert!(read(&dir.path("out.pcap")) == original, "{path} {options:?}");

            let mut signed = read(&dir.path("signed.pcap"));
            let limit = |frame: &[u8]| if frame[12..14] == [0x81, 0] { 1518 } else { 1514 };
            assert!(signed.iter().all(|(_, frame)| frame.len() <= limit(frame)), "{path}");
            signed.retain(|(_, it)| {
                !matches!(Frame::parse(it, &Ports::default()), Ok(Frame::Record(_)))
            });
            assert!(placement == "inline" || signed == original, "{path}: a frame was changed");
        }
    }
}

#[test]
fn every_capture_comes_back_the_same_under_auto() {
    round_trips("auto");
}

#[test]
fn every_capture_comes_back_the_same_under_tri_leaf() {
    round_trips("tri-leaf");
}

#[test]
fn every_capture_comes_back_the_same_under_winternitz() {
    round_trips("winternitz");
}

#[test]
fn every_capture_comes_back_the_same_under_fast() {
    round_trips("fast");
}

#[test]
fn every_capture_comes_back_the_same_under_compact() {
    round_trips("compact");
}

#[test]
fn an_unsigned_original_delivers_only_its_other_traffic() {
    let dir = site(&[]);
    for Capture { path, messages, .. } in captures() {
        assert_eq!(refusals(&verify(&dir, &path, &[], 1)), [format!("{messages} unsigned")]);
        let mut others = read(Path::new(&path));
        others.retain(|(_, frame)| !is_message(frame));
        assert!(read(&dir.path("out.pcap")) == others, "{path}");
    }
}

#[test]
fn under_auto_steady_retransmissions_go_by_tri_leaf_and_short_frames_stay_one_frame() {
    let dir = site(&[]);
    let mut steady = 0;
    for Capture { path, .. } in captures() {
        sign(&dir, &path, &[], 0);
        // By stream: its last frame but for sqNum, and since when and how often it has been the same.
        let mut runs = HashMap::new();
        let signed = read(&dir.path("signed.pcap")).into_iter().filter(|(_, it)| is_message(it));
        let original = read(Path::new(&path)).into_iter().filter(|(_, it)| is_message(it));
        assert_eq!(signed.clone().count(), original.clone().count(), "{path}");
        for ((time, frame), (_, signed)) in original.zip(signed) {
            let Ok(Frame::Message(message)) = Frame::parse(&frame, &Ports::default()) else {
                continue;
            };
            if message.stream().kind().is_routed() || frame.len() > 700 {
                continue;
            }
            let claim = Claim::peek(&Frame::parse(&signed, &Ports::default()).unwrap());
            let (_, claim) = claim.unwrap_or_else(|| panic!("{path}: no inline proof at {time}"));
            if message.stream().kind() != Kind::Goose {
                continue;
            }
            let masked = message.covered_but_sq_num().unwrap().0.concat();
            let run = runs.entry(*message.stream()).or_insert((Vec::new(), 0, 0));
            *run = if run.0 == masked { (masked, run.1, run.2 + 1) } else { (masked, time, 0) };
            if run.2 >= 2 && time - run.1 >= SECOND {
                assert_eq!(claim.form, Form::TriLeafShort, "{path} at {time}");
                steady += 1;
            }
        }
    }
    assert!(steady > 50 || corpus().is_none(), "only {steady} steady frames");
}

#[test]
fn tshark_reads_the_same_fields_from_a_signed_capture() {
    const FIELDS: &str = "frame.time_epoch eth.src eth.dst vlan.id _ws.malformed udp.payload \
        goose.appid goose.length goose.gocbRef goose.timeAllowedtoLive goose.t goose.stNum \
        goose.sqNum goose.simulation goose.confRev goose.boolean goose.integer goose.bit_string \
        sv.appid sv.length sv.svID sv.smpCnt sv.confRev sv.seqData synphasor.frtype synphasor.soc \
        synphasor.checksum prp.trailer.prp1_suffix prp.trailer.prp_sequence_nr";
    let dir = site(&[]);
    let mut all = [Vec::new(), Vec::new()];
    let mut messages = 0;
    for capture in captures() {
        let original = read(Path::new(&capture.path));
        for option in ["--placement=inline", "--placement=detached", "--construction=compact"] {
            sign(&dir, &capture.path, &[option], 0);
            all[0].extend(original.iter().cloned());
            all[1].extend(read(&dir.path("signed.pcap")));
            messages += capture.messages as usize;
        }
    }
    // One run of tshark a side, since it is slow to start.
    let [original, signed] = all.map(|frames| {
        fs::write(dir.path("all.pcap"), pcap(&frames)).unwrap();
        let mut tshark = tool("tshark")?;
        tshark.args(["-n", "--enable-protocol", "prp"]);
        tshark
            .args(["-Y", "goose || r-goose || sv || synphasor", "-T", "fields", "-r"])
            .arg(dir.path("all.pcap"));
        let output =
            tshark.args(FIELDS.split(' ').flat_map(|field| ["-e", field])).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Some(String::from_utf8(output.stdout).unwrap())
    });
    let (Some(original), Some(signed)) = (original, signed) else { return };
    assert_eq!([original.lines().count(), signed.lines().count()], [messages; 2]);
    for (original, signed) in original.lines().zip(signed.lines()) {
        let (original, original_sequence) = original.rsplit_once('\t').unwrap();
        let (signed, signed_sequence) = signed.rsplit_once('\t').unwrap();
        assert_eq!(original, signed);
        // A PRP-0 trailer has no suffix, so tshark takes 2 in 65,536 ends of proofs for one. The
        // suffix has been compared, so a signed frame has a PRP-1 trailer only if its original does.
        if !original_sequence.is_empty() {
            assert_eq!(original_sequence, signed_sequence, "{original}");
        }
    }
}

/// New MAC addresses, a VLAN tag, and another DSCP, identification, TTL and checksum.
fn routed(mut frame: Vec<u8>) -> Vec<u8> {
    if frame[12..14] != [0x08, 0x00] {
        return frame;
    }
    frame[..12].copy_from_slice(b"\x02\x00\x00\x00\x00\xaa\x02\x00\x00\x00\x00\xbb");
    let header = &mut frame[14..34];
    header[1] = 0xb8;
    header[4] = !header[4];
    header[8] = header[8].saturating_sub(1);
    header[10..12].fill(0);
    let sum: u32 =
        header.as_chunks().0.iter().map(|word| u32::from(u16::from_be_bytes(*word))).sum();
    header[10..12].copy_from_slice(&(!((sum % 0xffff) as u16)).to_be_bytes());
    [&frame[..12], &[0x81, 0, 0x80, 42], &frame[12..]].concat()
}

#[test]
fn routed_streams_survive_a_router_but_not_a_changed_address() {
    let dir = site(&[]);
    for name in ["rgoose_ge_ur.pcap", "c37_1pmu_udp.pcap"] {
        let Some(path) = named(name) else { return };
        let signed = sign(&dir, &path, &["--path-mtu", "576"], 0).json()["signed"].clone();
        assert!(signed.as_u64() > Some(0), "{name}");
        let route = |path: &Path| -> Vec<Timed> {
            read(path).into_iter().map(|(time, frame)| (time, routed(frame))).collect()
        };
        let mut frames = route(&dir.path("signed.pcap"));
        fs::write(dir.path("routed.pcap"), pcap(&frames)).unwrap();
        assert_eq!(verify(&dir, "routed.pcap", &[], 0).json()["verified"], signed);
        assert!(read(&dir.path("out.pcap")) == route(Path::new(&path)), "{name}");

        let source_address = 18 + 15;
        frames.iter_mut().for_each(|(_, frame)| frame[source_address] ^= 1);
        fs::write(dir.path("spoofed.pcap"), pcap(&frames)).unwrap();
        assert_eq!(verify(&dir, "spoofed.pcap", &[], 1).json()["refused"], signed);
    }
}

#[test]
fn synchrophasors_over_tcp_pass_untouched_and_are_called_unprotected() {
    let Some(path) = named("c37_1pmu_tcp.pcap") else { return };
    let dir = site(&[]);
    assert_eq!(sign(&dir, &path, &[], 0).json()["signed"], 0);
    verify(&dir, "signed.pcap", &[], 0);
    assert!(read(&dir.path("out.pcap")) == read(Path::new(&path)));
    let report = dir.lomos(&["inspect", &path], 0).stdout;
    assert!(report.contains("C37.118 over TCP is unprotected, and passes untouched: 256 frames"));
}

#[test]
fn inspect_finds_every_stream_and_its_starter_is_valid() {
    for Capture { path, messages, streams } in captures() {
        let dir = site(&[]);
        let report = dir.lomos(&["inspect", &path, "--starter", "l.toml", "--json"], 0).json();
        assert_eq!(report["messages"], messages, "{path}");
        // Commands to a PMU have another destination than its data, and so are a stream of their own.
        let streams = streams + usize::from(path.contains("c37"));
        assert_eq!(report["streams"].as_array().unwrap().len(), streams, "{path}");
        let checked = dir.lomos(&["check", "l.toml", "--json"], 0).json();
        assert_eq!(checked["subscribe"].as_array().unwrap().len(), streams, "{path}");
    }
}
