//! pcap and pcapng, plain and in gzip. What is read can be written, and reads back the same.
#![no_main]

use lomos_capture::{MAX_BLOCK, Reader, Record, Recorder, Writer};
use lomos_fuzz::within;
use lomos_goose::Kind;
use lomos_sim::Source;

/// Gzip can hold far more than a fuzzer has time for.
const MAX_BYTES: usize = 1 << 20;

fn pcapng(frame: &[u8], word: fn(u32) -> [u8; 4]) -> Vec<u8> {
    let halves = |first: u32, second: u32| match word(1)[0] {
        1 => word(first | second << 16),
        _ => word(first << 16 | second),
    };
    let block = |kind, parts: &[&[u8]]| {
        let body = parts.concat();
        let len = word(12 + body.len() as u32);
        [&word(kind)[..], &len, &body, &len].concat()
    };
    let len = word(frame.len() as u32);
    let mut data = frame.to_vec();
    data.resize(frame.len().next_multiple_of(4), 0);
    [
        block(0x0A0D_0D0A, &[&word(0x1A2B_3C4D), &halves(1, 0), &[0xFF; 8]]),
        block(1, &[&halves(1, 0), &word(65535), &halves(9, 1), &[9, 0, 0, 0], &[0; 4]]),
        block(
            6,
            &[&word(0), &word(1), &word(2), &len, &len, &data, &halves(2, 4), &word(1), &[0; 4]],
        ),
        block(3, &[&len, &data]),
        block(5, &[&[0; 12]]),
    ]
    .concat()
}

fn seeds() -> Vec<Vec<u8>> {
    let frame = &Source::new(Kind::Goose, 1).event()[0];
    let mut recorder = Recorder::new(Vec::new()).unwrap();
    (1..4).for_each(|time| recorder.write(time << 30, frame).unwrap());
    let plain =
        [recorder.into_inner(), pcapng(frame, u32::to_le_bytes), pcapng(frame, u32::to_be_bytes)];
    let zipped = plain.each_ref().map(|capture| {
        let mut writer = Writer::gzip(Vec::new());
        let (packets, _) = read(capture, |record| writer.copy(record).unwrap());
        assert!(packets.len() >= 2, "a seed is valid");
        writer.finish().unwrap()
    });
    [plain, zipped].concat()
}

/// The time and frame of each packet before the first error, and whether the end was reached.
fn read(capture: &[u8], mut each: impl FnMut(&Record<'_>)) -> (Vec<(u64, Vec<u8>)>, bool) {
    let (Ok(mut reader), mut packets, mut bytes) = (Reader::new(capture), Vec::new(), 0) else {
        return (Vec::new(), false);
    };
    while bytes < MAX_BYTES
        && let Ok(next) = reader.next_record()
    {
        let Some(record) = next else { return (packets, true) };
        each(&record);
        bytes += 100;
        if let Record::Packet(packet) = record {
            bytes += packet.frame().len();
            packets.push((packet.time(), packet.frame().to_vec()));
        }
    }
    (packets, false)
}

fn check(capture: &[u8]) {
    within(4 * MAX_BLOCK, || {
        let mut copy = Writer::new(Vec::new());
        let mut edited = Writer::new(std::io::sink());
        let (packets, is_whole) = read(capture, |record| {
            copy.copy(record).unwrap();
            _ = match record {
                Record::Packet(packet) => {
                    edited.insert(packet, b"new").and_then(|()| edited.replace(packet, b"other"))
                }
                Record::Other(_) => edited.copy(record),
            };
        });
        let copy = copy.finish().unwrap();
        // A pcap dialect is told from the records, so without the damaged ones it may be told otherwise.
        if is_whole || copy.starts_with(b"\n\r\r\n") {
            assert_eq!(read(&copy, |_| {}).0, packets);
        }
    });
}

lomos_fuzz::target!(seeds(), check);
