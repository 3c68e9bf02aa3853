//! Files of format version 1, which every release must open. They are never regenerated.

use std::fs;
use std::path::Path;

use crate::frames;
use crate::support::Scratch;

const ALGORITHMS: [&str; 3] = ["p256", "ed25519", "ml-dsa-65"];

/// A copy of the files, with the private keys closed to others, as git cannot keep them.
fn version_1() -> Scratch {
    let dir = Scratch::new();
    for entry in
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1")).unwrap()
    {
        let (from, name) = entry.map(|entry| (entry.path(), entry.file_name())).unwrap();
        let to = dir.path(name.to_str().unwrap());
        fs::copy(from, &to).unwrap();
        #[cfg(unix)]
        fs::set_permissions(to, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
    }
    dir
}

#[track_caller]
fn verifies_to_the_original(dir: &Scratch, signed: &str, algorithm: &str) {
    dir.lomos(&["verify", signed, "--trust", &format!("{algorithm}.pub"), "-o", "out.pcap"], 0);
    assert_eq!(
        frames::read(&dir.path("out.pcap")),
        frames::read(&dir.path("plain.pcap")),
        "{signed}"
    );
}

#[test]
fn signed_captures_verify_to_their_original() {
    let dir = version_1();
    for (signed, algorithm) in
        ["auto.pcap.gz", "tri-leaf.pcap.gz", "detached.pcap.gz"].into_iter().zip(ALGORITHMS)
    {
        verifies_to_the_original(&dir, signed, algorithm);
    }
}

#[test]
fn private_keys_still_sign_for_their_public_keys() {
    let dir = version_1();
    for algorithm in ALGORITHMS {
        dir.lomos(
            &["sign", "plain.pcap", "--key", &format!("{algorithm}.key"), "-o", "new.pcap"],
            0,
        );
        verifies_to_the_original(&dir, "new.pcap", algorithm);
    }
}

#[test]
fn the_configuration_means_what_it_meant() {
    let dir = version_1();
    let now = dir.lomos(&["check", "lomos.toml", "--json"], 0).json();
    let then = fs::read(dir.path("check.json")).unwrap();
    assert_has(&now, &serde_json::from_slice(&then).unwrap());
}

#[test]
fn the_journal_says_what_it_said() {
    let dir = version_1();
    let now = dir
        .lomos(&["verify", "journal.pcap", "--trust", "p256.pub", "--forensic", "--json"], 0)
        .json();
    assert_has(
        &now,
        &serde_json::from_slice(&fs::read(dir.path("forensic.json")).unwrap()).unwrap(),
    );
}

/// A report may gain keys, but must keep those that it had, with their values.
#[track_caller]
fn assert_has(now: &serde_json::Value, then: &serde_json::Value) {
    use serde_json::Value::{Array, Object};
    match (now, then) {
        (_, Object(then)) => then.iter().for_each(|(key, then)| assert_has(&now[key], then)),
        (Array(now), Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_has(now, then))
        }
        _ => assert_eq!(now, then),
    }
}
