//! The Python verifier, against the vectors and against what `lomos sign` writes today.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use lomos_goose::{Frame, Ports};
use lomos_stream::Construction;
use lomos_testkit::{corpus, skip, tool, unhex, vectors, vectors_folder};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::tool_path;
use crate::frames::{self, pcap, read, sign};
use crate::support::{Run, Scratch};

fn has_python() -> bool {
    static READY: OnceLock<bool> = OnceLock::new();
    let Some(mut python) = tool("python3") else { return false };
    python
        .args(["-c", "import blake3; from cryptography.hazmat.primitives.asymmetric import mldsa"]);
    let is_ready = *READY.get_or_init(|| python.output().unwrap().status.success());
    if !is_ready {
        skip("python3 lacks the packages in tools/verifier/requirements.txt");
    }
    is_ready
}

#[track_caller]
fn python(dir: &Scratch, args: &[&str], status: i32) -> Run {
    let mut python = Command::new("python3");
    python.arg(tool_path("verifier")).args(args).current_dir(dir.path(""));
    Run::of(&mut python, status)
}

#[track_caller]
fn verify(dir: &Scratch, capture: &str, status: i32) -> Value {
    python(dir, &["verify", capture, "--trust", "k.pub", "--json"], status).json()
}

#[test]
fn python_passes_every_vector_and_fails_a_wrong_one() {
    if !has_python() {
        return;
    }
    let dir = Scratch::new();
    let format_1 = ["trees.txt", "records.txt", "captures.txt"].map(String::from);
    let files = [format_1.clone(), format_1.map(|file| format!("format-2/{file}"))].concat();
    let count: usize = files.iter().map(|file| vectors(file).len()).sum();
    let report = python(&dir, &["vectors", vectors_folder().to_str().unwrap(), "--json"], 0).json();
    assert_eq!(report, json!({"passed": count, "failed": []}));

    fs::create_dir(dir.path("format-2")).unwrap();
    for file in &files {
        let mut text = fs::read_to_string(vectors_folder().join(file)).unwrap();
        for folder in ["keys/", "captures/", "format-2/"] {
            let moved = format!("= {}/{folder}", vectors_folder().display());
            text = text.replace(&format!("= {folder}"), &moved);
        }
        fs::write(dir.path(file), text.replacen("result = ", "result = not ", 1)).unwrap();
    }
    assert_eq!(python(&dir, &["vectors", ".", "--json"], 1).json()["passed"], count - files.len());
}

fn verifies_what_lomos_signs(algorithm: &str) {
    if !has_python() {
        return;
    }
    let dir = Scratch::new();
    let input = vectors_folder().join("captures/unsigned.pcap");
    let messages = read(&input).len();
    dir.lomos(&["keygen", "k", "--algorithm", algorithm], 0);
    for construction in Construction::ALL {
        for placement in ["inline", "detached"] {
            let options = ["--construction", construction.name(), "--placement", placement];
            sign(&dir, input.to_str().unwrap(), &options, 0);
            assert_eq!(verify(&dir, "signed.pcap", 0)["delivered"], messages, "{options:?}");

            let mut frames = read(&dir.path("signed.pcap"));
            for (_, frame) in &mut frames {
                // The source MAC address on Ethernet, and the last byte of a datagram.
                let at = match Frame::parse(frame, &Ports::default()).unwrap() {
                    Frame::Message(it) if it.stream().kind().is_routed() => frame.len() - 1,
                    Frame::Message(_) => 11,
                    _ => continue,
                };
                frame[at] ^= 2;
            }
            fs::write(dir.path("altered.pcap"), pcap(&frames)).unwrap();
            let report = verify(&dir, "altered.pcap", 1);
            assert_eq!(report["delivered"], 0, "{options:?}");
            assert_eq!(report["frames"].as_array().unwrap().len(), messages, "{options:?}");
        }
    }
}

#[test]
fn python_verifies_p256_captures_and_refuses_altered_ones() {
    verifies_what_lomos_signs("p256");
}

#[test]
fn python_verifies_ed25519_captures_and_refuses_altered_ones() {
    verifies_what_lomos_signs("ed25519");
}

#[test]
fn python_verifies_ml_dsa_captures_and_refuses_altered_ones() {
    verifies_what_lomos_signs("ml-dsa-65");
}

/// Signs each real capture, and checks that both verifiers deliver it all, as the same bytes.
fn agrees_on_real_captures(construction: &str, placement: &str) {
    let Some(corpus) = corpus().filter(|_| has_python()) else { return };
    let dir = Scratch::new();
    dir.lomos(&["keygen", "k"], 0);
    let files = fs::read_dir(corpus.join("pcap")).unwrap().map(|entry| entry.unwrap().path());
    // Python would need a quarter of a minute for the one long capture.
    let is_short = |path: &Path| fs::metadata(path).unwrap().len() < 200_000;
    let options = ["--construction", construction, "--placement", placement];
    let mut total = 0;
    for path in files.filter(|path| is_short(path) && !path.ends_with("TRUTH.tsv")) {
        let signed = &sign(&dir, path.to_str().unwrap(), &options, 0).json()["signed"];
        let report = verify(&dir, "signed.pcap", 0);
        assert_eq!(&report["delivered"], signed, "{}", path.display());
        total += signed.as_u64().unwrap();

        frames::verify(&dir, "signed.pcap", &[], 0);
        let is_message =
            |frame: &[u8]| matches!(Frame::parse(frame, &Ports::default()), Ok(Frame::Message(_)));
        let ours = read(&dir.path("out.pcap")).into_iter().filter(|(_, frame)| is_message(frame));
        let ours = ours.map(|(_, frame)| Sha256::digest(frame).to_vec());
        let sent = read(&dir.path("signed.pcap"));
        let theirs = report["frames"].as_array().unwrap().iter().map(|verdict| {
            let frame = &sent[verdict["frame"].as_u64().unwrap() as usize - 1].1;
            verdict["restored_sha256"].as_str().map_or(Sha256::digest(frame).to_vec(), unhex)
        });
        assert!(ours.eq(theirs), "{}", path.display());
    }
    assert!(total > 1000);
}

#[test]
fn python_verifies_real_captures_once_they_are_signed() {
    agrees_on_real_captures("auto", "inline");
}

#[test]
fn python_verifies_real_captures_under_fast_in_both_placements() {
    agrees_on_real_captures("fast", "inline");
    agrees_on_real_captures("fast", "detached");
}

#[test]
fn python_verifies_real_captures_under_compact_in_both_placements() {
    agrees_on_real_captures("compact", "inline");
    agrees_on_real_captures("compact", "detached");
}

#[test]
fn python_reads_every_dialect_of_a_session_and_refuses_the_same_damage() {
    use lomos_traffic::Protocol::{Goose, Sv};
    use lomos_traffic::session::Dialect::{BareMac, Encrypted, Overstated, Padded};
    if !has_python() {
        return;
    }
    let mut sent = Vec::new();
    for (protocol, dialect) in
        [(Goose, Encrypted), (Goose, Padded), (Goose, BareMac), (Sv, Overstated)]
    {
        let whole = frames::session(protocol, dialect, "A", 1);
        // A change to the name would make a stream of its own, which takes long to sign.
        let places = (44..84).chain(whole.len() - 24..whole.len());
        for (at, value) in
            places.flat_map(|at| [(at, 0x61), (at, 0x83)]).filter(|it| it.0 / 2 != 37)
        {
            let mut frame = whole.clone();
            frame[at] = value;
            sent.push((frames::TODAY + sent.len() as u64 * frames::MILLISECOND, frame));
        }
    }
    let dir = frames::site(&sent);
    sign(&dir, "in.pcap", &[], 1);
    let ours = frames::verify(&dir, "signed.pcap", &[], 1).json();
    let theirs = verify(&dir, "signed.pcap", 1);
    assert_eq!(ours["verified"], theirs["delivered"]);
    assert!(
        ours["verified"].as_u64() > Some(200) && ours["refusals"].as_array().unwrap().len() == 2
    );
    for refusal in ours["refusals"].as_array().unwrap() {
        let verdicts = theirs["frames"].as_array().unwrap().iter();
        assert_eq!(
            refusal["count"],
            verdicts.filter(|it| it["result"] == refusal["reason"]).count()
        );
    }
}

#[test]
fn python_names_a_file_that_it_cannot_read() {
    if !has_python() {
        return;
    }
    let dir = Scratch::new();
    dir.lomos(&["keygen", "k"], 0);
    let whole = fs::read(vectors_folder().join("captures/unsigned.pcap")).unwrap();
    fs::write(dir.path("cut.pcap"), &whole[..whole.len() - 1]).unwrap();
    for (capture, key, message) in [
        ("cut.pcap", "k.pub", "'cut.pcap', after 12 frames: the file is cut off"),
        ("k.pub", "k.pub", "not a pcap or pcapng file"),
        ("cut.pcap", "k.key", "'k.key' is not a public key"),
    ] {
        let stderr = python(&dir, &["verify", capture, "--trust", key], 2).stderr;
        assert!(stderr.contains(message), "{stderr}");
    }
}
