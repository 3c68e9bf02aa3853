use crate::support::Scratch;

#[test]
fn the_json_has_every_operation_and_the_chosen_path() {
    let report = Scratch::new().lomos(&["speed", "--hash-path", "portable", "--json"], 0).json();
    assert_eq!(report["hash_path"], "portable");
    let results = report["results"].as_array().unwrap();
    let tri_leaf = [16, 32].into_iter().flat_map(|width| [8, 32, 128].map(|bits| (width, bits)));
    // A Tri-leaf proof has three values a leaf, and a little more than a sibling a level at most.
    let cases = tri_leaf.map(|(width, bits)| ("tri-leaf", width, bits, 3 * (bits + 2)));
    let whole_frames = ["winternitz", "fast"].map(|construction| (construction, 16, 1008, 36));
    for (construction, width, bits, values) in cases.chain(whole_frames) {
        let wanted = |row: &&serde_json::Value| {
            row["construction"] == construction
                && row["hash_bytes"] == width
                && row["message_bits"] == bits
        };
        let row = results.iter().find(wanted).unwrap();
        for key in ["prove_ns", "verify_ns", "setup_ns_per_message"] {
            assert!(row[key].as_u64().unwrap() > 0, "{row}");
        }
        let bytes = row["proof_bytes"].as_u64().unwrap();
        assert!((width * (values + 6)..width * (values + 14)).contains(&bytes), "{row}");
    }
    for (construction, proof_bytes) in [("fast", 724), ("compact", 100)] {
        let rows: Vec<_> =
            results.iter().filter(|row| row["construction"] == construction).collect();
        let [row] = rows[..] else { panic!("{construction} has the rows {rows:?}") };
        assert_eq!([&row["message_bits"], &row["proof_bytes"]], [1008, proof_bytes]);
        let offline = ["setup_ns_per_message", "verify_setup_ns_per_message"];
        for key in ["prove_ns", "verify_ns", "verify_unaided_ns"].into_iter().chain(offline) {
            assert!(row[key].as_u64().unwrap() > 0, "{row}");
        }
    }
    assert!(results[0].get("verify_unaided_ns").is_none(), "{}", results[0]);
    for (index, name) in ["sv", "busy-goose"].into_iter().enumerate() {
        let stream = &report["streams"][index];
        assert_eq!(stream["traffic"], name);
        let rate = stream["frames_per_second"].as_f64().unwrap();
        for end in [&stream["sign"], &stream["verify"]] {
            assert!(end["frame_ns"].as_u64() > Some(0), "{stream}");
            // Both figures are rounded, and the count downwards.
            let total_ns = end["total_ns"].as_f64().unwrap();
            let most = 1e9 / (rate * (total_ns - 0.5));
            let least = 1e9 / (rate * (total_ns + 0.5)) - 1.0;
            let count = end["streams_per_core"].as_u64().unwrap() as f64;
            assert!((least..=most).contains(&count), "{stream}");
        }
    }
}

#[test]
fn the_stream_counts_and_the_help_say_that_a_live_bridge_holds_fewer() {
    let dir = Scratch::new();
    let text = dir.lomos(&["speed"], 0).stdout;
    let sv_row = text.lines().find(|line| line.starts_with("sv ")).unwrap();
    assert_eq!(sv_row.matches(" streams*").count(), 2, "{text}");
    let (_, footnote) = text.split_once("\n* ").unwrap();
    for said in [footnote, &dir.lomos(&["speed", "-h"], 0).stdout] {
        for words in ["the sockets and the kernel", "far fewer", "docs/performance.md"] {
            assert!(said.contains(words), "{words:?} is not in:\n{said}");
        }
    }
}

#[test]
fn an_unknown_hash_path_is_bad_usage_and_the_real_ones_are_named() {
    let run = Scratch::new().lomos(&["speed", "--hash-path", "abacus"], 2);
    assert!(run.stderr.contains("portable"), "{}", run.stderr);
}
