use std::fs;

use lomos_capture::Recorder;
use lomos_testkit::{corpus, tool};

use crate::{frames, grow, rewrite, shrink};

#[test]
fn every_dialect_of_editcap_is_read_and_written_back() {
    let dir = tempfile::tempdir().unwrap();
    let [source, converted, back] =
        ["source", "converted", "back"].map(|name| dir.path().join(name));
    let editcap = |format, from, to| {
        let status = tool("editcap")?.args(["-F", format]).arg(from).arg(to).status().unwrap();
        assert!(status.success());
        Some(fs::read(to).unwrap())
    };
    for count in [1, 2, 20] {
        let mut recorder = Recorder::new(Vec::new()).unwrap();
        for n in 0..count {
            let time = 1_700_000_000_000_000_000 + u64::from(n) * 208_000;
            recorder.write(time, &vec![n; 60 + usize::from(n)]).unwrap();
        }
        let original = recorder.into_inner();
        fs::write(&source, &original).unwrap();
        for format in
            ["pcap", "nsecpcap", "modpcap", "nokiapcap", "rh6_1pcap", "suse6_3pcap", "pcapng"]
        {
            let Some(file) = editcap(format, &source, &converted) else { return };
            assert_eq!(frames(&file), frames(&original), "{format}");
            let grown = rewrite(&file, grow).unwrap();
            assert_eq!(rewrite(&grown, shrink).unwrap(), file, "{format}");
            if count > 2 {
                fs::write(&converted, &grown).unwrap();
                assert_eq!(
                    frames(&editcap("nsecpcap", &converted, &back).unwrap()),
                    frames(&grown)
                );
            }
        }
    }
}

#[test]
fn real_captures_have_the_frames_that_tshark_counted() {
    let Some(corpus) = corpus() else { return };
    let truth = fs::read_to_string(corpus.join("pcap/TRUTH.tsv")).unwrap();
    assert!(truth.lines().count() > 12, "TRUTH.tsv lists too few captures");
    for line in truth.lines().skip(1) {
        let fields: Vec<&str> = line.split('\t').collect();
        let file = fs::read(corpus.join("pcap").join(fields[0])).unwrap();
        let original = frames(&file);
        assert_eq!(original.len().to_string(), fields[1], "{}", fields[0]);
        assert!(frames(&rewrite(&rewrite(&file, grow).unwrap(), shrink).unwrap()) == original);
    }
}
