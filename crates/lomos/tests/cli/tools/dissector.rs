//! The Wireshark dissector, run by tshark on the vectors.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;

use lomos_goose::{Frame, Ports};
use lomos_stream::{Claim, Form};
use lomos_testkit::{tool, unhex, vectors, vectors_folder};

use super::tool_path;
use crate::frames::{TODAY, pcap, read};
use crate::support::Scratch;

const NOBODY: u32 = 65534;
const FIELDS: [&str; 28] = [
    "_ws.lua.error",
    "_ws.col.Info",
    "lomos.malformed",
    "lomos.unknown_version",
    "lomos.version",
    "lomos.type",
    "lomos.key_id",
    "lomos.run_id",
    "lomos.setup.number",
    "lomos.setup.wall_time",
    "lomos.proof.form",
    "lomos.proof.elapsed",
    "lomos.proof.offset",
    "lomos.proof.slot",
    "lomos.proof.randomizer",
    "lomos.proof.values",
    "lomos.proof.r",
    "lomos.proof.s",
    "lomos.proof.x",
    "lomos.stream.name",
    "lomos.stream.ipv4",
    "lomos.stream.ipv6",
    "lomos.tree.construction",
    "lomos.tree.height",
    "lomos.tree.seed",
    "lomos.tree.root",
    "lomos.tree.key",
    "goose.gocbRef",
];

type Row = BTreeMap<&'static str, String>;

/// The fields of each frame. No frame may cause a Lua error.
fn dissect(frames: &[Vec<u8>]) -> Option<Vec<Row>> {
    let mut tshark = tool("tshark")?;
    let dir = Scratch::new();
    let timed: Vec<_> = frames.iter().map(|frame| (TODAY, frame.clone())).collect();
    fs::write(dir.path("in.pcap"), pcap(&timed)).unwrap();
    fs::copy(tool_path("wireshark/lomos.lua"), dir.path("lomos.lua")).unwrap();
    // Some builds run no Lua script for root.
    if fs::metadata(dir.path("")).unwrap().uid() == 0 {
        for name in ["", "in.pcap", "lomos.lua"] {
            fs::set_permissions(dir.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
        tshark.uid(NOBODY).gid(NOBODY);
    }
    tshark.current_dir(dir.path("")).env("HOME", dir.path("")).env_remove("XDG_CONFIG_HOME");
    tshark.args(["-n", "-2", "-r", "in.pcap", "-X", "lua_script:lomos.lua", "-T", "fields"]);
    let output = tshark.args(FIELDS.iter().flat_map(|field| ["-e", field])).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8_lossy(&output.stdout);
    let row = |line: &str| FIELDS.into_iter().zip(line.split('\t').map(Into::into)).collect();
    let rows: Vec<Row> = text.lines().map(row).collect();
    assert_eq!(rows.len(), frames.len());
    assert_eq!(rows.iter().position(|row| !row["_ws.lua.error"].is_empty()), None);
    Some(rows)
}

fn frames(names: &[&str]) -> Vec<Vec<u8>> {
    frames_in("captures", names)
}

fn format_2_frames(names: &[&str]) -> Vec<Vec<u8>> {
    frames_in("format-2/captures", names)
}

fn frames_in(folder: &str, names: &[&str]) -> Vec<Vec<u8>> {
    let path = |name| vectors_folder().join(format!("{folder}/{name}.pcap"));
    names.iter().flat_map(|name| read(&path(name))).map(|(_, frame)| frame).collect()
}

fn record_frame(record: &[u8]) -> Vec<u8> {
    [&[2; 12][..], b"\x88\xb5LoMo", &(record.len() as u16).to_be_bytes(), record].concat()
}

fn note(row: &Row) -> &'static str {
    match (row["lomos.malformed"].is_empty(), row["lomos.unknown_version"].is_empty()) {
        (false, _) => "malformed",
        (_, false) => "version",
        _ => "",
    }
}

#[test]
fn the_dissector_reads_what_the_library_reads_in_every_framing() {
    let names =
        ["goose-ml-dsa-65", "framings", "detached", "routed", "tri-leaf-digest", "unsigned"];
    let format_2 = ["fast", "fast-detached", "compact", "compact-detached", "changes"];
    let frames = [frames(&names), format_2_frames(&format_2)].concat();
    let Some(rows) = dissect(&frames) else { return };
    for (frame, row) in frames.iter().zip(&rows) {
        assert_eq!(note(row), "", "{row:?}");
        let parsed = Frame::parse(frame, &Ports::default()).unwrap();
        let is_record = matches!(parsed, Frame::Record(_));
        assert_eq!(!row["lomos.type"].is_empty(), is_record, "{row:?}");
        match Claim::peek(&parsed) {
            // Wireshark shows a joined record with its last fragment.
            Some((_, claim)) if claim.form == Form::TriLeafDigest => {}
            Some((_, claim)) => {
                assert_eq!(row["lomos.proof.form"], (claim.form as u8).to_string(), "{row:?}");
                assert_eq!(row["lomos.key_id"], claim.key.to_string());
                assert_eq!(unhex(&row["lomos.run_id"]), claim.run);
                assert_eq!(row["lomos.setup.number"], claim.setup.to_string());
            }
            None => assert!(is_record || row["lomos.key_id"].is_empty(), "{row:?}"),
        }
    }
    for expected in [
        &[("lomos.type", "5,1"), ("lomos.stream.name", "R1/LLN0$GO$trip")][..],
        &[("lomos.type", "5,4"), ("lomos.proof.form", "2")],
        &[("lomos.type", "1"), ("lomos.setup.wall_time", "Nov 14, 2023 22:13:20.000000000 UTC")],
        &[("lomos.type", "2"), ("_ws.col.Info", "Answer: 1 echo")],
        &[("lomos.type", "3"), ("_ws.col.Info", "Challenge: SV 0x4000 MU01")],
        &[("lomos.type", "4"), ("lomos.stream.ipv4", "233.252.0.1")],
        &[("lomos.type", "4"), ("lomos.stream.ipv6", "ff3e::1")],
        &[("lomos.proof.form", "1"), ("goose.gocbRef", "R1/LLN0$GO$trip")],
        &[("lomos.proof.form", "3"), ("lomos.proof.slot", "4")],
        &[
            ("lomos.version", "2"),
            ("_ws.col.Info", "Setup: number 4, SV 0x4000 MU01, fast, height 7"),
        ],
        &[("lomos.type", "1"), ("lomos.tree.construction", "5"), ("lomos.tree.height", "5")],
        &[("lomos.proof.form", "4"), ("lomos.stream.ipv6", "ff3e::1")],
        &[("lomos.proof.form", "5"), ("lomos.stream.ipv4", "233.252.0.1")],
        &[("lomos.proof.form", "4"), ("lomos.proof.slot", "1"), ("lomos.proof.elapsed", "100000")],
        &[("lomos.proof.form", "5"), ("goose.gocbRef", "R1/LLN0$GO$trip")],
    ] {
        let has = |row: &Row| expected.iter().all(|(field, value)| row[field] == *value);
        assert!(rows.iter().any(has), "no frame has {expected:?}");
    }
}

#[test]
fn the_fields_of_a_proof_of_format_2_are_the_end_of_its_frame() {
    let frames = format_2_frames(&["fast", "fast-detached", "compact", "compact-detached"]);
    let Some(rows) = dissect(&frames) else { return };
    let proofs = frames.iter().zip(&rows).filter(|(_, row)| !row["lomos.proof.form"].is_empty());
    assert_eq!(proofs.clone().count(), 2 * (6 + 2));
    for (frame, row) in proofs {
        let field = |name| &row[&*format!("lomos.proof.{name}")];
        let numbers = ["elapsed", "slot"].map(|name| field(name).parse().map(u32::to_be_bytes));
        let values = ["randomizer", "values", "r", "s", "x"].map(|name| unhex(field(name)));
        let shown = [numbers.map(Result::unwrap).concat(), values.concat()].concat();
        assert!(frame.ends_with(&shown), "{row:?}");
        let lengths = match field("form").as_str() {
            "4" => [16, values[1].len().max(36 * 16), 0, 0, 0],
            _ => [0, 0, 32, 32, 32],
        };
        assert_eq!(values.map(|value| value.len()), lengths, "{row:?}");
        assert_eq!(field("offset"), "", "{row:?}");
    }
}

#[test]
fn the_dissector_notes_the_malformed_record_vectors() {
    let mut vectors = [vectors("records.txt"), vectors("format-2/records.txt")].concat();
    // It checks no hash and no signature.
    vectors.retain(|it| {
        ["ok", "malformed", "version"].contains(&&*it["result"])
            && !it["record"].contains(' ')
            && it["record"].len() < 2000
            && !it["name"].ends_with("fails its hash")
    });
    assert!(vectors.iter().any(|it| it["result"] == "malformed"));
    let frames: Vec<_> = vectors.iter().map(|it| record_frame(&unhex(&it["record"]))).collect();
    let Some(rows) = dissect(&frames) else { return };
    for (vector, row) in vectors.iter().zip(&rows) {
        assert_eq!(note(row), vector["result"].replace("ok", ""), "{}", vector["name"]);
    }
    let root = &lomos_testkit::vectors("trees.txt")[0]["root"];
    assert!(rows.iter().any(|row| row["lomos.tree.root"].starts_with(root)));

    let trees = lomos_testkit::vectors("format-2/trees.txt");
    let fast = [&trees[0]["seed"], &trees[0]["root"]];
    assert!(rows.iter().any(|row| [&row["lomos.tree.seed"], &row["lomos.tree.root"]] == fast));
    let compact = trees.iter().find(|it| it["tree"] == "compact").unwrap();
    assert!(rows.iter().any(|row| row["lomos.tree.key"] == compact["root"]));
}

#[test]
fn the_dissector_notes_damaged_extensions_and_survives_any_damage() {
    let unreadable = frames(&["unreadable"]);
    let mut damaged = unreadable[unreadable.len() - 5..].to_vec();
    let mixed = format_2_frames(&["mixed-versions"]);
    damaged.extend_from_slice(&mixed[mixed.len() - 9..]);
    let mut samples = frames(&["detached", "across-trees", "router"]);
    samples.extend(format_2_frames(&["expired", "compact-detached", "compact-small-key"]));
    samples.push(frames(&["tri-leaf-digest"]).swap_remove(3));
    for frame in samples {
        for at in 14..frame.len().min(200) {
            damaged.push(frame[..at].into());
            damaged.push([&frame[..at], &[!frame[at]], &frame[at + 1..]].concat());
        }
    }
    let Some(rows) = dissect(&damaged) else { return };
    let notes: Vec<_> = rows[..5].iter().map(note).collect();
    assert_eq!(notes, ["version", "malformed", "", "malformed", ""]);
    // The last three that it notes have the wrong length for the form that they claim.
    let notes: Vec<_> = rows[5..14].iter().map(note).collect();
    assert_eq!(notes, [&["malformed"; 2][..], &["version"; 3], &["malformed"; 3], &[""]].concat());
}
