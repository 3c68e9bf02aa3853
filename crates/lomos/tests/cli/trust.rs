//! Certificates on the command line: requests, `check` and `verify`.

use std::fs;

use lomos_testkit::Ca;
use serde_json::{Value, json};

use crate::frames::*;
use crate::support::Scratch;

const BY_AUTHORITY: [&str; 4] = ["--authority", "ca/ca.crt", "--certificates", "issued"];

/// Three heartbeats in `signed.pcap`, whose key is certified for `P1`.
fn certified() -> Option<(Scratch, Ca)> {
    let dir = site(&heartbeats(3));
    let ca = Ca::root(dir.path("ca"), "/CN=Root", Ca::P256)?;
    sign(&dir, "in.pcap", &[], 0);
    dir.lomos(&["keygen", "k", "--request", "P1"], 0);
    fs::create_dir(dir.path("issued")).unwrap();
    ca.issue(&dir.path("k.csr"), &dir.path("issued/P1.crt"));
    Some((dir, ca))
}

/// Writes `lomos.toml` for a box that subscribes to the stream of `in.pcap`.
fn configure(dir: &Scratch, mode: &str, trust: &str, sections: &str) {
    let starter = dir.lomos(&["inspect", "in.pcap", "-o", "-"], 0).stdout;
    let text = starter.replace("\nmode = \"monitor\"", &format!("\nmode = '{mode}'"));
    fs::write(dir.path("lomos.toml"), text.replace("keys = []", trust) + sections).unwrap();
}

#[track_caller]
fn verify_with(dir: &Scratch, file: &str, options: &[&[&str]], status: i32) -> Value {
    dir.lomos(&[&["verify", file, "--json"], &options.concat()[..]].concat(), status).json()
}

#[test]
fn a_request_comes_with_a_new_key_or_for_the_one_that_is_there() {
    let dir = Scratch::new();
    let made = dir.lomos(&["keygen", "P1-AP1", "--request", "--json"], 0).json();
    assert_eq!([&made["signer"], &made["request"]], ["P1-AP1", "P1-AP1.csr"]);
    let renewed = dir.lomos(&["keygen", "P1-AP1", "--request", "other", "--json"], 0).json();
    assert_eq!(renewed["key_id"], made["key_id"]);
    dir.lomos(&["keygen", "P1-AP1"], 2);

    assert!(
        dir.lomos(&["keygen", "P2", "--request", "*.grid"], 2).stderr.contains("signer's name")
    );
    assert!(!dir.path("P2.key").exists());
}

#[test]
fn verify_takes_an_authority_and_names_the_signer() {
    let Some((dir, ca)) = certified() else { return };
    verify_with(&dir, "signed.pcap", &[&BY_AUTHORITY, &["--signer", "p1"]], 0);
    verify_with(&dir, "signed.pcap", &[&BY_AUTHORITY, &["--signer", "P2"]], 1);
    let listing = [&["verify", "signed.pcap", "--forensic"], &BY_AUTHORITY[..]].concat();
    assert!(dir.lomos(&listing, 0).stdout.contains("P1"));

    ca.revoke(&dir.path("issued/P1.crt"), "keyCompromise");
    ca.write_crl(&dir.path("issued/ca.crl"), "");
    let report = verify_with(&dir, "signed.pcap", &[&BY_AUTHORITY, &["--trust", "k.pub"]], 1);
    assert_eq!(report["refused"], 3);
}

#[test]
fn a_file_of_revoked_keys_outranks_a_trusted_one_and_must_be_sound() {
    let dir = site(&heartbeats(3));
    sign(&dir, "in.pcap", &[], 0);
    let id = lomos_keys::PublicKey::load(&dir.path("k.pub")).unwrap().id();
    for (text, status) in
        [("# none".to_owned(), 0), (format!("{id} # stolen"), 1), ("k.pub".into(), 2)]
    {
        fs::write(dir.path("revoked.txt"), text).unwrap();
        dir.lomos(
            &["verify", "signed.pcap", "--trust", "k.pub", "--revoked", "revoked.txt"],
            status,
        );
    }
}

#[test]
fn verify_rehearses_a_boxs_modes_and_keys() {
    let dir = site(&heartbeats(3));
    sign(&dir, "in.pcap", &[], 0);
    let rehearse = |mode, file, status| {
        configure(&dir, mode, "keys = ['k.pub']", "");
        let report =
            verify_with(&dir, file, &[&["--config", "lomos.toml", "-o", "out.pcap"]], status);
        (report["verified"].as_u64().unwrap(), read(&dir.path("out.pcap")) == heartbeats(3))
    };
    assert_eq!(rehearse("enforce", "signed.pcap", 0), (3, true));
    assert_eq!(rehearse("enforce", "in.pcap", 1), (0, false));
    assert_eq!(rehearse("monitor", "in.pcap", 1), (0, true));
    assert_eq!(rehearse("pass", "in.pcap", 0), (0, true));
}

#[test]
fn check_and_a_rehearsal_go_by_the_signers_name() {
    let Some((dir, _)) = certified() else { return };
    let trust = "[trust]\nauthorities = 'ca/ca.crt'\nfolder = 'issued'\n";
    configure(&dir, "monitor", "signers = ['P1']", trust);
    assert_eq!(dir.lomos(&["check", "lomos.toml", "--json"], 0).json()["findings"], json!([]));
    assert_eq!(verify_with(&dir, "signed.pcap", &[&["--config", "lomos.toml"]], 0)["verified"], 3);

    configure(&dir, "enforce", "signers = ['P2']", trust);
    let text = dir.lomos(&["check", "lomos.toml"], 0).stdout;
    assert!(text.contains("P2 has no usable certificate") && text.contains("P1"), "{text}");
    assert_eq!(verify_with(&dir, "signed.pcap", &[&["--config", "lomos.toml"]], 1)["refused"], 3);
}

#[test]
#[cfg(unix)]
fn the_manuals_round_trip_leaves_only_the_replacement_trusted() {
    let Some(_) = lomos_testkit::tool("openssl") else { return };
    let manual = include_str!("../../../../docs/trust.md");
    let blocks = manual.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap());
    let script = format!("lomos() {{ \"$0\" \"$@\"; }}\n{}", String::from_iter(blocks));
    let dir = site(&heartbeats(3));
    let Some(mut shell) = lomos_testkit::tool("sh") else { return };
    shell.args(["-ec", &script, env!("CARGO_BIN_EXE_lomos")]).current_dir(dir.path(""));
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let trust = ["--authority", "ca.crt", "--certificates", "certificates", "--signer", "P1-AP1"];
    for (key, status) in [("P1-AP1.key", 1), ("spare.key", 0)] {
        dir.lomos(&["sign", "in.pcap", "--key", key, "-o", "signed.pcap"], 0);
        verify_with(&dir, "signed.pcap", &[&trust], status);
    }
}
