use crate::support::Scratch;

#[test]
fn the_json_has_every_operation_and_the_chosen_path() {
    let report = Scratch::new().lomos(&["speed", "--hash-path", "portable", "--json"], 0).json();
    assert_eq!(report["hash_path"], "portable");
    let results = report["results"].as_array().unwrap();
    let tri_leaf = [16, 32].into_iter().flat_map(|width| [8, 32, 128].map(|bits| (width, bits)));
    // A Tri-leaf proof has three values a leaf, and a little more than a sibling a level at most.
    let cases = tri_leaf.map(|(width, bits)| ("tri-leaf", width, bits, 3 * (bits + 2)));
    for (construction, width, bits, values) in cases.chain([("winternitz", 16, 1008, 36)]) {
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
    for (stream, name) in report["streams"].as_array().unwrap().iter().zip(["sv", "busy-goose"]) {
        assert_eq!(stream["traffic"], name);
        assert!(["sign", "verify"].iter().all(|&end| stream[end]["streams_per_core"].is_u64()));
    }
}

#[test]
fn an_unknown_hash_path_is_bad_usage_and_the_real_ones_are_named() {
    let run = Scratch::new().lomos(&["speed", "--hash-path", "abacus"], 2);
    assert!(run.stderr.contains("portable"), "{}", run.stderr);
}
