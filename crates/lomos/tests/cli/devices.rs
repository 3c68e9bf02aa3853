//! What real devices send beside the plainest GOOSE and SV.

use std::fs;

use lomos_traffic::Protocol::{Goose, Sv};
use lomos_traffic::session::Dialect;
use serde_json::json;

use crate::frames::*;

#[test]
fn every_dialect_of_a_session_is_signed_and_restored() {
    for (protocol, dialect, stream) in [
        (Goose, Dialect::Encrypted, "r-goose/239.1.1.1/encrypted"),
        (Sv, Dialect::Encrypted, "r-sv/239.1.1.1/encrypted"),
        (Goose, Dialect::Padded, "r-goose/239.1.1.1/0x0001/A"),
        (Goose, Dialect::BareMac, "r-goose/239.1.1.1/0x0001/A"),
        (Sv, Dialect::Overstated, "r-sv/239.1.1.1/0x0001/A"),
    ] {
        let frames = three(|number| session(protocol, dialect, "A", number));
        let dir = site(&frames);
        assert_eq!(sign(&dir, "in.pcap", &[], 0).json()["streams"][0]["stream"], stream);
        assert_eq!(verify(&dir, "signed.pcap", &[], 0).json()["verified"], 3);
        assert_eq!(read(&dir.path("out.pcap")), frames);
        assert_eq!(refusals(&verify(&dir, "in.pcap", &[], 1)), ["3 unsigned"]);
        dir.typed("inspect signed.pcap --trust k.pub --starter l.toml", 0);
        assert_eq!(dir.typed("verify signed.pcap --config l.toml --json", 0).json()["verified"], 3);
    }
}

#[test]
fn a_starter_gives_encrypted_goose_the_rate_of_its_heartbeat() {
    let at = |second: u8| {
        (TODAY + u64::from(second) * SECOND, session(Goose, Dialect::Encrypted, "A", second))
    };
    let starter = site(&[0, 1, 2, 3, 13].map(at)).typed("inspect in.pcap -o -", 0).stdout;
    assert!(starter.contains("encrypted = true\nrate = 0.1\n"), "{starter}");
}

#[test]
fn check_warns_of_another_signer_at_an_encrypted_address() {
    let dir = site(&[]);
    dir.lomos(&["keygen", "other"], 0);
    let findings = |second: &str, status| {
        let text = format!(
            "version = 1\nports = {{ device = 'a', network = 'b' }}\n[[subscribe]]\n\
             kind = 'r-goose'\ndestination = '239.1.1.1'\nencrypted = true\nkeys = 'k.pub'\n\
             [[subscribe]]\nrate = 1\n{}",
            second.replace("; ", "\n")
        );
        fs::write(dir.path("l.toml"), text).unwrap();
        dir.typed("check l.toml --json", status).json()["findings"].to_string()
    };
    let plain = "kind = 'r-sv'; appid = 1; name = 'MU'; destination = '239.1.1";
    let shared = findings(&format!("{plain}.1'; keys = 'other.pub'"), 0);
    assert!(shared.contains("with the encrypted one at line 3 but differs in signer"), "{shared}");
    let both = "kind = 'r-sv'; destination = '239.1.1.1'; encrypted = true; keys = 'other.pub'";
    assert_eq!(findings(both, 0).matches("differs in signer").count(), 1);
    assert_eq!(findings(&format!("{plain}.1'; keys = 'k.pub'"), 0), "[]");
    assert_eq!(findings(&format!("{plain}.2'; keys = 'other.pub'"), 0), "[]");
    let elsewhere =
        "other-names = [{ kind = 'r-sv', destination = '239.1.1.1', encrypted = true }]";
    let hidden = findings(&format!("{plain}.2'; keys = 'k.pub'; {elsewhere}"), 1);
    assert!(hidden.contains("no message of this stream can name"), "{hidden}");
    let named = findings(&format!("{plain}.2'; keys = 'k.pub'; encrypted = true"), 1);
    assert!(named.contains("known by its destination alone"), "{named}");
}

#[test]
fn every_command_says_which_field_of_which_frame_cannot_be_read() {
    let mut frames = three(|number| session(Goose, Dialect::Plain, "A", number));
    frames[1].1[73] = 0x83;
    frames[2].1 = goose(b"trip", 1, 0, 40);
    frames[2].1[25] = 0x7F;
    let dir = site(&frames);
    for (line, status) in [
        ("inspect in.pcap", 0),
        ("sign in.pcap --key k.key -o s.pcap", 1),
        ("verify s.pcap --trust k.pub", 1),
    ] {
        let text = dir.typed(line, status).stdout;
        assert!(text.contains(": the session's payload is a tunnelled frame (byte 73)."), "{text}");
        let report = dir.typed(&format!("{line} --json"), status).json();
        let flaw = "the length of gocbRef goes past the end of the goosePdu (byte 24)";
        assert_eq!(report["unreadable"][1]["flaw"], flaw);
    }
    let run = verify(&dir, "in.pcap", &[], 1);
    assert_eq!(refusals(&run), ["1 unsigned", "1 malformed", "1 unsupported"]);
    assert_eq!(run.json()["unreadable"][1]["frame"], 3);
}

#[test]
fn two_sv_ids_are_one_stream_with_two_names_in_every_report() {
    let dir = site(&three(|count| samples(&["MU01", "MU02"], count)));
    let [first, second] = ["MU01", "MU02"].map(|it| format!("sv/01-0C-CD-04-00-01/0x4000/{it}"));
    dir.typed("inspect in.pcap --device 020000000001 --key k.key --starter signer.toml", 0);
    dir.typed("inspect in.pcap --trust k.pub --starter verifier.toml", 0);
    for (line, list) in [
        ("inspect in.pcap", "streams"),
        ("sign in.pcap --key k.key -o s.pcap", "streams"),
        ("verify s.pcap --trust k.pub", "streams"),
        ("verify s.pcap --config verifier.toml", "streams"),
        ("check signer.toml", "publish"),
        ("check verifier.toml", "subscribe"),
    ] {
        let text = dir.typed(line, 0).stdout;
        assert!(text.contains(&format!("{first} (also MU02)")), "{text}");
        let report = dir.typed(&format!("{line} --json"), 0).json();
        let streams = report[list].as_array().unwrap().iter();
        let names = Vec::from_iter(streams.map(|it| [&it["stream"], &it["other_names"]]));
        assert_eq!(json!(names), json!([[first, [second]]]), "{line}");
    }
    let starter = fs::read_to_string(dir.path("verifier.toml")).unwrap();
    fs::write(dir.path("verifier.toml"), starter.replace("other-names", "# ")).unwrap();
    let run = dir.typed("verify s.pcap --config verifier.toml --json", 1);
    assert_eq!(refusals(&run), ["3 ambiguous"]);
}
