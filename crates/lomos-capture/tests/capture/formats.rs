use std::io::Read;

use lomos_capture::{LinkType, Reader, Record, Writer};

use crate::build::{File, varied_pcapng};
use crate::{frames, grow, packets, rewrite, shrink};

pub fn gzip(capture: &[u8]) -> Vec<u8> {
    let mut reader = Reader::new(capture).unwrap();
    let mut writer = Writer::gzip(Vec::new());
    while let Some(record) = reader.next_record().unwrap() {
        writer.copy(&record).unwrap();
    }
    writer.finish().unwrap()
}

#[test]
fn pcap_reads_in_either_byte_order_and_resolution() {
    for big_endian in [false, true] {
        for (magic, time) in [(0xa1b2_c3d4, 2_000_003_000), (0xa1b2_3c4d, 2_000_000_003)] {
            let file = File::pcap(big_endian, magic, 65_535, 1).record(2, 3, &[7; 60], 60).bytes;
            assert_eq!(frames(&file), [(time, vec![7; 60])]);
            let grown = rewrite(&file, grow).unwrap();
            assert_eq!(frames(&grown), [(time, grow(&[7; 60]))]);
            assert_eq!(rewrite(&grown, shrink).unwrap(), file);
        }
    }
}

#[test]
fn each_pcapng_interface_has_its_own_clock_and_link_type() {
    let packets = packets(&varied_pcapng()).unwrap();
    let seen: Vec<_> = packets.iter().map(|p| (p.section(), p.interface(), p.time())).collect();
    let expected = [
        (1, 0, 1_000_001_000),
        (1, 1, 100_000_000_005),
        (1, 0, 100_000_000_005),
        (2, 0, 2_500_000_000),
        (2, 1, 7),
    ];
    assert_eq!(seen, expected);
    assert_eq!(packets[4].link_type(), LinkType(113));
    assert!((1..).zip(&packets).all(|(n, p)| p.frame() == vec![n; 60 + usize::from(n)]));
}

#[test]
fn blocks_and_options_survive_a_change_of_every_frame() {
    let file = varied_pcapng();
    assert_eq!(rewrite(&rewrite(&file, grow).unwrap(), shrink).unwrap(), file);
}

#[test]
fn a_changed_frame_loses_its_hash_and_an_added_one_keeps_only_the_flags() {
    let comment = (1, &b"trip"[..]);
    let flags = (2, &[1, 0, 0, 0][..]);
    let hash = (3, &[2; 5][..]);
    let start = || File::section(false).interface(1, 0, &[]);
    let file = start().packet(0, 9, &[1; 60], &[comment, flags, hash]).bytes;
    let mut reader = Reader::new(&file[..]).unwrap();
    let mut writer = Writer::new(Vec::new());
    while let Some(record) = reader.next_record().unwrap() {
        let Record::Packet(packet) = &record else {
            writer.copy(&record).unwrap();
            continue;
        };
        writer.insert(packet, &[2; 61]).unwrap();
        writer.replace(packet, &[3; 62]).unwrap();
    }
    let expected =
        start().packet(0, 9, &[2; 61], &[flags]).packet(0, 9, &[3; 62], &[comment, flags]);
    assert_eq!(writer.finish().unwrap(), expected.bytes);
}

#[test]
fn a_declared_frame_check_sequence_is_hidden_and_recomputed() {
    let checked = |frame: &[u8], error: u32| {
        [frame, &(crc32fast::hash(frame) ^ error).to_le_bytes()].concat()
    };
    let files = |wire: &[u8]| {
        let flags = (4u32 << 5).to_le_bytes();
        [
            File::pcap(false, 0xa1b2_c3d4, 65_535, 0x2400_0001).record(
                0,
                0,
                wire,
                wire.len() as u32,
            ),
            File::section(false).interface(1, 0, &[(13, &[4])]).packet(0, 0, wire, &[]),
            File::section(false).interface(1, 0, &[(13, &[32])]).packet(0, 0, wire, &[]),
            File::section(false).interface(1, 0, &[]).packet(0, 0, wire, &[(2, &flags)]),
        ]
    };
    for error in [0, 0x55] {
        let after = files(&checked(&grow(&[7; 60]), error));
        for (before, after) in files(&checked(&[7; 60], error)).into_iter().zip(after) {
            assert_eq!(frames(&before.bytes), [(0, vec![7; 60])]);
            assert_eq!(rewrite(&before.bytes, grow).unwrap(), after.bytes);
        }
    }
}

#[test]
fn the_snap_length_is_raised_and_snapped_frames_stay_snapped() {
    let pcap = |snap_len| File::pcap(true, 0xa1b2_c3d4, snap_len, 1).record(0, 0, &[7; 62], 200);
    assert_eq!(rewrite(&pcap(62).bytes, grow).unwrap(), pcap(65_535).bytes);
    let simple = File::section(false).interface(1, 62, &[]).simple(&[7; 62], 200);
    for file in [pcap(62), simple] {
        let [packet] = &packets(&rewrite(&file.bytes, grow).unwrap()).unwrap()[..] else {
            panic!()
        };
        assert_eq!(
            (packet.is_snapped(), packet.frame(), packet.wire_len()),
            (true, &[7; 62][..], 200)
        );
    }
}

#[test]
fn gzip_is_read_in_several_members_and_a_byte_at_a_time() {
    struct Trickle<'a>(&'a [u8]);
    impl Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            self.0.read(&mut buffer[..1])
        }
    }
    let file = varied_pcapng();
    let members = gzip(&file).repeat(2);
    assert_eq!(frames(&members), frames(&file.repeat(2)));
    for (bytes, expected) in [(&file, 5), (&members, 10)] {
        let mut reader = Reader::new(Trickle(bytes)).unwrap();
        let mut count = 0;
        while let Some(record) = reader.next_record().unwrap() {
            count += u32::from(matches!(record, Record::Packet(_)));
        }
        assert_eq!(count, expected);
    }
}

#[test]
fn a_packet_is_not_written_into_another_section() {
    let file = varied_pcapng();
    let late = packets(&file).unwrap().pop().unwrap();
    let mut writer = Writer::new(Vec::new());
    writer.copy(&Reader::new(&file[..]).unwrap().next_record().unwrap().unwrap()).unwrap();
    assert!(writer.copy_packet(&late).is_err());
}
