//! The checked-in captures, which every release must judge as they state.

use lomos_testkit::{vectors, vectors_folder};
use sha2::{Digest, Sha256};

use crate::frames::read;
use crate::support::Scratch;

#[test]
fn every_capture_vector_has_its_stated_verdicts() {
    let dir = Scratch::new();
    for vector in ["captures.txt", "format-2/captures.txt"].into_iter().flat_map(vectors) {
        let name = &vector["name"];
        let [capture, key] = ["capture", "key"]
            .map(|field| vectors_folder().join(&vector[field]).display().to_string());
        let verdicts: Vec<_> = vector["result"].split(' ').collect();
        let count = |verdict| verdicts.iter().filter(|it| it.ends_with(verdict)).count();
        let mut refused = verdicts.clone();
        refused.retain(|it| !it.ends_with("delivered") && !it.ends_with("duplicate"));
        // The report names a packet by its first fragment.
        refused.dedup_by(|later, first| [later, first].iter().all(|it| it.ends_with("incomplete")));

        let args = ["verify", &capture, "--trust", &key, "-o", "out.pcap", "--json"];
        let report = dir.lomos(&args, (!refused.is_empty()).into()).json();
        let mut found = Vec::new();
        for refusal in report["refusals"].as_array().unwrap() {
            let reason = refusal["reason"].as_str().unwrap();
            let frames = &refusal["first"];
            let frames = frames.as_array().unwrap().iter();
            found.extend(frames.map(|it| format!("{}:{reason}", it["frame"])));
        }
        found.sort();
        refused.sort();
        assert_eq!(found, refused, "{name}");
        assert_eq!(report["duplicates"], count("duplicate"), "{name}");

        let sent = read(capture.as_ref());
        let hash = |frame: &[u8]| Sha256::digest(frame)[..8].to_vec();
        let delivered = verdicts.iter().filter_map(|it| it.strip_suffix(":delivered"));
        let expected = delivered.map(|number| {
            let mut restored = vector["restored"].split(' ').filter_map(|it| it.split_once(':'));
            match restored.find(|it| it.0 == number) {
                Some((_, stated)) => lomos_testkit::unhex(stated),
                None => hash(&sent[number.parse::<usize>().unwrap() - 1].1),
            }
        });
        let received = read(&dir.path("out.pcap"));
        assert!(received.iter().map(|(_, frame)| hash(frame)).eq(expected), "{name}");
    }
}
