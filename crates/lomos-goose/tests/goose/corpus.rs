//! Real captures, against what tshark counts in them.

use std::collections::BTreeSet;
use std::fs::{self, File};

use lomos_capture::Reader;

use crate::*;

#[test]
fn real_captures_have_the_messages_and_streams_that_tshark_finds() {
    let Some(corpus) = lomos_testkit::corpus() else { return };
    let truth = fs::read_to_string(corpus.join("pcap/TRUTH.tsv")).unwrap();
    // C37.118 over TCP is other traffic.
    let rows: Vec<_> = truth.lines().skip(1).filter(|row| !row.contains("_tcp")).collect();
    assert!(rows.len() >= 12);
    for row in rows {
        let cells: Vec<_> = row.split('\t').collect();
        let mut reader =
            Reader::new(File::open(corpus.join("pcap").join(cells[0])).unwrap()).unwrap();
        let mut kinds = Vec::new();
        let mut streams = BTreeSet::new();
        while let Some(record) = reader.next_record().unwrap() {
            if let lomos_capture::Record::Packet(packet) = record
                && let Frame::Message(message) = parse(packet.frame()).unwrap()
            {
                let stream = message.stream();
                kinds.push(stream.kind());
                // tshark takes a PMU's data and the commands to it for one stream.
                let destination =
                    (stream.kind() != Kind::Synchrophasor).then(|| stream.destination());
                streams.insert((destination, stream.appid(), stream.name().to_vec()));
                assert_eq!(round_trip(&message, &[1; 99]).is_none(), stream.kind().is_routed());
            }
        }
        let count = |wanted| kinds.iter().filter(|&&kind| kind == wanted).count();
        let found = [Kind::Goose, Kind::RoutedGoose, Kind::Sv, Kind::Synchrophasor].map(count);
        let expected = [2, 3, 4, 5, 7].map(|column| cells[column].parse::<usize>().unwrap());
        assert_eq!([&found[..], &[streams.len()]].concat(), expected, "{}", cells[0]);
    }
}
