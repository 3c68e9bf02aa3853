//! Real devices raise no alarm.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use lomos_capture::{Reader, Record};
use lomos_config::Stream;
use lomos_goose::{Frame, Kind, Ports, StreamId};
use lomos_stream::{Construction, Signing};

use crate::Bay;

/// The GOOSE and SV messages of a capture, each with its time since the capture's start.
fn messages(path: &Path) -> Vec<(Duration, StreamId, Vec<u8>)> {
    let mut reader = Reader::new(File::open(path).unwrap()).unwrap();
    let mut start = None;
    let mut messages = Vec::new();
    while let Some(record) = reader.next_record().unwrap() {
        let Record::Packet(packet) = record else { continue };
        let time = packet.time().saturating_sub(*start.get_or_insert(packet.time()));
        if let Ok(Frame::Message(message)) = Frame::parse(packet.frame(), &Ports::default())
            && message.stream().kind() != Kind::Synchrophasor
        {
            messages.push((Duration::from_nanos(time), *message.stream(), packet.frame().into()));
        }
    }
    messages
}

#[test]
fn no_real_capture_raises_an_alarm_or_misses_a_frame() {
    let Some(corpus) = lomos_testkit::corpus() else { return };
    let files = fs::read_dir(corpus.join("pcap")).unwrap().map(|entry| entry.unwrap().path());
    let captures = files.filter(|path| path.to_string_lossy().contains(".pcap"));
    let captures: Vec<_> =
        captures.map(|path| (messages(&path), path)).filter(|(it, _)| !it.is_empty()).collect();
    assert!(captures.len() >= 11);
    for (messages, path) in captures {
        let streams: BTreeSet<_> = messages.iter().map(|&(_, stream, _)| stream).collect();
        let streams: Vec<Stream> = streams.into_iter().map(Into::into).collect();
        for construction in [Construction::Auto, Construction::Compact] {
            let mut how = Signing::default();
            how.construction = construction;
            let mut bay = Bay::with(&streams, how);
            let start = bay.elapsed();
            for (time, _, frame) in &messages {
                bay.wait((start + *time).saturating_sub(bay.elapsed()));
                bay.send(std::slice::from_ref(frame));
            }
            bay.wait(lomos_supervision::INTERVAL);
            assert_eq!(bay.rig.delivered.len(), messages.len(), "{path:?}");
            assert_eq!((bay.changes, bay.remarks), (vec![], vec![]), "{path:?}");
        }
    }
}
