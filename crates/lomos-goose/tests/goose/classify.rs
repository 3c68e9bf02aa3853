//! What a frame is, which stream it is of, and what a proof must cover.

use lomos_sim::{Device, rewrite};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::*;

/// A GOOSE frame whose PDU holds these fields.
fn with_fields(fields: &[u8]) -> Vec<u8> {
    let len = fields.len() as u8;
    [&[1; 12][..], &[0x88, 0xB8, 0, 1, 0, 11 + len, 0, 0, 0, 0, 0x61, 0x81, len], fields].concat()
}

#[test]
fn every_framing_gives_its_stream_and_covers_what_networks_leave_alone() {
    for mut source in sources() {
        source.event();
        let frames = source.repeat();
        let read = message(&frames[0]);
        let rewritten = rewrite(&frames[0]);
        assert_eq!(*read.stream(), source.stream());
        assert_eq!(Some(read.covered().concat()), Device::message(&frames), "{source:?}");
        assert_eq!(read.covered(), message(&rewritten).covered());
        assert_eq!(read.is_redundant(), source.framing.prp || source.framing.hsr);
        let is_goose = matches!(source.kind, Kind::Goose | Kind::RoutedGoose);
        assert_eq!(read.st_num().zip(read.sq_num()), is_goose.then_some((1, 1)));
    }
}

#[test]
fn every_name_in_a_message_is_reported() {
    for mut source in sources() {
        source.also_names = Some(2);
        let frame = source.event().remove(0);
        let mut named = vec![source.stream()];
        message(&frame).other_streams(|other| named.push(*other));
        assert_eq!(named, source.streams());
    }
}

#[test]
fn a_second_pdu_within_length_is_seen() {
    let mut frame = [&with_fields(b"\x80\x01a")[..], b"\x61\x03\x80\x01b"].concat();
    frame[17] += 5;
    let mut others = Vec::new();
    message(&frame).other_streams(|other| others.push(other.name().to_vec()));
    assert_eq!(others, [b"b"]);
}

#[test]
fn what_another_parser_might_read_as_another_name_is_an_error() {
    let long = [&[0x80, 0x81, 161][..], &[b'a'; 161]].concat();
    let cases: [(&[u8], Error, &str); 7] = [
        (b"\x80\x01a\x9F\x00\x01b", Error::Encoding, "a tag in the goosePdu has more than one"),
        (b"\x80\x01a\xA0\x03\x04\x01b", Error::Encoding, "gocbRef is a constructed string"),
        (b"\x80\x80a\x00\x00", Error::Encoding, "gocbRef has an indefinite length (byte 25)"),
        (b"\x80\x05a", Error::Truncated, "the length of gocbRef goes past the end of the goosePdu"),
        (b"\x80\x01a\xAB\x05a", Error::Truncated, "the length of allData goes past"),
        (b"\x85\x01\x01", Error::Unnamed, "the goosePdu has no gocbRef"),
        (&long, Error::LongName, "has over 160 bytes"),
    ];
    for (fields, error, words) in cases {
        let frame = with_fields(fields);
        assert_eq!(parse(&frame).err(), Some(error), "{fields:02X?}");
        let flaw = Flaw::of(&frame, &Ports::default()).unwrap().to_string();
        assert!(flaw.contains(words), "{flaw}");
    }
    assert_eq!(message(&with_fields(b"\x80\x84\0\0\0\x01a")).stream().name(), b"a");
}

#[test]
fn a_message_is_found_under_any_stack_of_headers() {
    let plain = goose(Framing::default());
    let headers: [&[u8]; 6] = [
        b"\x81\x00\0\0",
        b"\x88\xA8\0\x05",
        b"\x91\x00\0\x05",
        b"\x89\x2F\0\0\0\0",
        b"\x01\x00\xAA\xAA\x03\0\0\0",
        b"\x88\x70\xAA\xAA\x03\0\0\0",
    ];
    for stack in 0..6 * 6 * 6 {
        let stack = [stack % 6, stack / 6 % 6, stack / 36].map(|index| headers[index]).concat();
        let frame = [&plain[..12], &stack.repeat(3), &plain[12..]].concat();
        assert_eq!(message(&frame).stream(), message(&plain).stream());
    }
}

#[test]
fn a_message_is_simulated_only_if_it_says_so_everywhere() {
    let mut source = Source::new(Kind::Goose, 1);
    let mut in_header = source.event().remove(0);
    source.simulated = true;
    let mut in_pdu = source.event().remove(0);
    assert!(message(&in_pdu).is_simulated());
    in_header[18] = 0x80;
    in_pdu[18] = 0;
    assert!(!message(&in_header).is_simulated() && !message(&in_pdu).is_simulated());
}

#[test]
fn a_routed_message_is_known_by_content_on_any_port_and_a_protected_port_takes_nothing_else() {
    for kind in [Kind::RoutedGoose, Kind::RoutedSv, Kind::Synchrophasor] {
        let mut frame = Source::new(kind, 1).event().remove(0);
        frame[36..38].copy_from_slice(&7000_u16.to_be_bytes());
        assert_eq!(message(&frame).stream().kind(), kind);
        frame[42] = 0;
        assert!(matches!(parse(&frame), Ok(Frame::Other)));
        let protecting = Ports::default().protect(7000).unwrap();
        assert_eq!(Frame::parse(&frame, &protecting).err(), Some(Error::Datagram));
    }
}

#[test]
fn a_record_follows_its_stream_and_a_challenge_goes_back() {
    for mut source in sources() {
        let frame = source.event().remove(0);
        let route = message(&frame).route();
        let out = &mut [0; 1518];
        let full = vec![7; route.room(1500)];
        let written = route.write(&[&full], out).unwrap();
        assert_eq!(written.len(), if source.framing.vlan_tags > 0 { 1518 } else { 1514 });
        let Ok(Frame::Record(record)) = parse(written) else { panic!("{source:?}") };
        assert_eq!((record.payload(), record.route()), (&full[..], route));

        let back = route.back([6; 6], None).write(&[], out).unwrap();
        let to = if source.kind.is_routed() { &frame[6..12] } else { &[0xFF; 6] };
        assert_eq!((&back[..6], &back[6..12]), (to, &[6; 6][..]));
    }
}

#[test]
fn a_name_is_shown_as_text_and_encoded_without_loss() {
    let stream = StreamId::new(Kind::Sv, Destination::Mac([1; 6]), 0x4000, b"a\x1b\\\xff").unwrap();
    assert_eq!(stream.to_string(), r"sv/01-01-01-01-01-01/0x4000/a\x1b\x5c\xff");
    for stream in sources().map(|source| source.stream()).chain([stream]) {
        assert_eq!(StreamId::decode(stream.encode(&mut [0; _])), Some((stream, &[][..])));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_message_round_trips_and_is_other_traffic_only_to_the_device_too(
        mut source in select(sources().collect::<Vec<_>>()),
        changes in prop::collection::vec(any::<(Index, u8)>(), 0..4),
        cut in any::<Option<Index>>(),
        trailer in prop::collection::vec(any::<u8>(), 0..9),
    ) {
        let mut frame = source.event().remove(0);
        for (at, value) in changes {
            *at.get_mut(&mut frame[..70]) = value;
        }
        frame.truncate(cut.map_or(usize::MAX, |at| at.index(frame.len())));
        frame.extend(trailer);
        match parse(&frame) {
            Ok(Frame::Message(read)) => _ = round_trip(&read, b"a proof"),
            Ok(Frame::Other) => prop_assert_eq!(Device::default().receive(&frame), None),
            _ => {}
        }
    }
}
