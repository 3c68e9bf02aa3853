//! The files of each release, which every later one must open. They are never regenerated.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::frames;
use crate::support::{Run, Scratch};

const ALGORITHMS: [&str; 3] = ["p256", "ed25519", "ml-dsa-65"];

/// A copy of the fixtures, in one of whose folders commands are run.
struct Released(Scratch, &'static str);

impl Released {
    fn folder(name: &'static str) -> Self {
        let dir = Scratch::new();
        copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"), &dir.path(""));
        Self(dir, name)
    }

    #[track_caller]
    fn lomos(&self, line: &str) -> Run {
        let mut command = self.0.command(&Vec::from_iter(line.split(' ')));
        Run::of(command.current_dir(self.0.path(self.1)), 0)
    }

    fn json(&self, file: &str) -> Value {
        serde_json::from_slice(&fs::read(self.0.path(self.1).join(file)).unwrap()).unwrap()
    }

    #[track_caller]
    fn verifies_to(&self, signed: &str, algorithm: &str, original: &str) {
        self.lomos(&format!("verify {signed} --trust ../v1/{algorithm}.pub -o out.pcap"));
        let read = |file| frames::read(&self.0.path(self.1).join(file));
        assert_eq!(read("out.pcap"), read(original), "{signed}");
    }
}

/// Closes each file to others, as a private key must be and git cannot keep it.
fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let to = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy(&entry.path(), &to);
            continue;
        }
        fs::copy(entry.path(), &to).unwrap();
        #[cfg(unix)]
        fs::set_permissions(to, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
    }
}

#[test]
fn signed_captures_verify_to_their_original() {
    for (folder, captures) in
        [("v1", ["auto", "tri-leaf", "detached"]), ("v2", ["fast", "compact", "compact-detached"])]
    {
        let released = Released::folder(folder);
        for (signed, algorithm) in captures.into_iter().zip(ALGORITHMS) {
            released.verifies_to(&format!("{signed}.pcap.gz"), algorithm, "../v1/plain.pcap");
        }
    }
    Released::folder("v2").verifies_to("devices-signed.pcap.gz", "p256", "devices.pcap");
    for signed in ["fcs-inline.pcap.gz", "fcs-detached.pcap.gz"] {
        Released::folder("v1-station").verifies_to(signed, "p256", "fcs.pcap");
    }
}

#[test]
fn private_keys_still_sign_for_their_public_keys() {
    let released = Released::folder("v1");
    for algorithm in ALGORITHMS {
        released.lomos(&format!("sign plain.pcap --key {algorithm}.key -o new.pcap"));
        released.verifies_to("new.pcap", algorithm, "plain.pcap");
    }
}

#[test]
fn the_configurations_mean_what_they_meant() {
    for released in ["v1", "v2"].map(Released::folder) {
        assert_has(&released.lomos("check lomos.toml --json").json(), &released.json("check.json"));
    }
}

#[test]
fn the_journals_say_what_they_said() {
    for (folder, keys) in [("v1", "p256.pub"), ("v2", "../v1/p256.pub ../v1/ed25519.pub")] {
        let released = Released::folder(folder);
        let now = released.lomos(&format!("verify journal.pcap --trust {keys} --forensic --json"));
        assert_has(&now.json(), &released.json("forensic.json"));
    }
}

#[test]
fn a_rerun_on_provisioned_folders_finds_nothing_to_change() {
    for (folder, boxes) in [("v1-station", 6), ("v2", 9)] {
        let released = Released::folder(folder);
        released.lomos("check bridges/P1-AP1/lomos.toml bridges/S1-AP1/lomos.toml");
        let report = released.lomos("scl provision station.scd -o bridges --json").json();
        let bridges = report["bridges"].as_array().unwrap().iter();
        let changes = Vec::from_iter(bridges.map(|it| json!([it["changes"], it["action"]])));
        assert_eq!(changes, vec![json!([[], null]); boxes], "{folder}");
    }
}

#[test]
fn an_ipsec_keyring_keeps_its_keys() {
    let released = Released::folder("v1-station");
    let then = released.json("ipsec/keyring.json");
    released.lomos("scl ipsec station.scd -o ipsec");
    assert_has(&released.json("ipsec/keyring.json"), &then);
}

/// A report may gain keys, but must keep those that it had, with their values.
#[track_caller]
fn assert_has(now: &Value, then: &Value) {
    use serde_json::Value::{Array, Object};
    match (now, then) {
        (_, Object(then)) => then.iter().for_each(|(key, then)| assert_has(&now[key], then)),
        (Array(now), Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_has(now, then))
        }
        _ => assert_eq!(now, then),
    }
}
