use lomos_capture::{Error, MAX_INTERFACES};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::build::{File, varied_pcapng};
use crate::formats::gzip;
use crate::{grow, packets, rewrite};

fn pcap() -> Vec<u8> {
    (0..3)
        .fold(File::pcap(false, 0xa1b2_c3d4, 65_535, 1), |file, n| file.record(n, n, &[0; 60], 60))
        .bytes
}

#[test]
fn a_cut_off_pcap_says_where_and_after_which_frame() {
    let file = pcap();
    for len in 24..file.len() {
        let whole = (len as u64 - 24) / 76;
        match packets(&file[..len]) {
            Ok(packets) => assert_eq!(len, 24 + 76 * packets.len()),
            Err(Error::CutOff { offset, frames }) => {
                assert_eq!((offset, frames), (24 + 76 * whole, whole), "{len} bytes");
            }
            Err(error) => panic!("{len} bytes: {error}"),
        }
    }
}

#[test]
fn cut_off_pcapng_and_gzip_are_reported_as_cut_off() {
    let file = varied_pcapng();
    for bytes in [gzip(&file), file] {
        for missing in [1, 5, 30] {
            let result = packets(&bytes[..bytes.len() - missing]);
            assert!(matches!(result, Err(Error::CutOff { .. })), "{result:?}");
        }
    }
}

#[test]
fn each_fault_is_named() {
    let patched = |mut file: Vec<u8>, at: usize, bytes: &[u8]| {
        file[at..at + bytes.len()].copy_from_slice(bytes);
        file
    };
    let crowded =
        (0..=MAX_INTERFACES).fold(File::section(false), |file, _| file.interface(1, 0, &[]));
    for (file, cause) in [
        (vec![], "empty"),
        (b"hello, world".to_vec(), "not a pcap"),
        (vec![0x28, 0xb5, 0x2f, 0xfd, 0], "zstd"),
        (
            patched(pcap(), 24 + 76 + 8, &[0xff; 4]),
            "byte 100, after frame 1, is damaged: it claims",
        ),
        (patched(varied_pcapng(), 4, &[0xfc, 0xff, 0xff, 0x7f]), "its length, 2147483644"),
        (patched(varied_pcapng(), 40, &[0; 4]), "two length fields differ"),
        (File::section(false).packet(3, 0, &[0; 60], &[]).bytes, "interface 3"),
        (crowded.bytes, "at most 65536 interfaces"),
    ] {
        let error = packets(&file).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_can_be_read_is_written_so_that_it_reads_again(
        mut file in prop_oneof![Just(pcap()), Just(varied_pcapng())],
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        for (at, byte) in changes {
            *at.get_mut(&mut file) = byte;
        }
        if let Ok(grown) = rewrite(&file, grow) {
            prop_assert_eq!(packets(&grown).unwrap().len(), packets(&file).unwrap().len());
        }
    }
}
