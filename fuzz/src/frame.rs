//! What must hold of any bytes that are taken as a frame.

use std::sync::LazyLock;

use lomos_goose::{Flaw, Frame, Kind, Message, Ports, StreamId};
use lomos_sim::{Device, Dice, Framing, Source, ms};
use lomos_stream::{Claim, Class, Instant, Output, Sorter, Subscriber, SubscriberConfig};

use crate::within;

static PORTS: LazyLock<Ports> = LazyLock::new(Ports::default);

/// A message of each kind in every seventh framing and in every dialect, as its frames.
pub fn seeds(is_routed: bool) -> impl Iterator<Item = Vec<Vec<u8>>> {
    let kinds = Kind::ALL.iter().filter(move |kind| kind.is_routed() == is_routed);
    let dialects = Source::in_dialects().filter(move |_| is_routed);
    let framings = kinds.flat_map(move |&kind| {
        Framing::all(is_routed).step_by(7).map(move |framing| {
            let mut source = Source::new(kind, 1).framed(framing);
            source.also_names = framing.unicast.then_some(2);
            source.event()
        })
    });
    framings.chain(dialects.map(|mut source| source.event()))
}

/// Reading allocates nothing, and whatever is written reads back.
pub fn check(frame: &[u8]) {
    let one = &mut vec![0; frame.len() + 4200];
    let other = &mut vec![0; frame.len() + 4200];
    let flaw = Flaw::of(frame, &PORTS).map(|flaw| flaw.to_string());
    assert_eq!(flaw.is_some(), Frame::parse(frame, &PORTS).is_err());
    within(0, || {
        Frame::ip_source(frame);
        let class = Sorter::default().sort(frame, &PORTS);
        let Ok(parsed) = Frame::parse(frame, &PORTS) else { return };
        Claim::peek(&parsed);
        let route = match &parsed {
            Frame::Message(message) => {
                assert_eq!(class, Class::of(message.stream().kind()));
                _ = (message.time_allowed_to_live(), message.all_data(), message.smp_cnt());
                check_message(message, one, other);
                message.route()
            }
            Frame::Record(record) => record.route(),
            _ => return,
        };
        for route in [route, route.back([2; 6], None)] {
            let written = route.write(&[b"a ", b"record"], one).unwrap();
            let Ok(Frame::Record(record)) = Frame::parse(written, &PORTS) else { panic!("unread") };
            assert_eq!((record.payload(), record.route()), (&b"a record"[..], route));
        }
    });
}

fn check_message(message: &Message<'_>, one: &mut [u8], other: &mut [u8]) {
    let stream = message.stream();
    assert_eq!(StreamId::decode(stream.encode(&mut [0; _])), Some((*stream, &[][..])));
    message.other_streams(|other| assert_ne!(other, stream));
    _ = (message.covered(), message.covered_but_sq_num(), message.st_num(), message.is_redundant());
    assert_eq!(message.remove_extension(one).is_ok(), message.extension().is_some());

    for len in [0, message.extension_room(1500)] {
        let contents = &[0xFB; 1500][..len];
        let Ok(wire) = message.add_extension(contents, one) else { continue };
        assert!(len == 0 || wire.len() <= 1518);
        let Ok(Frame::Message(signed)) = Frame::parse(wire, &PORTS) else { panic!("unreadable") };
        assert_eq!((signed.stream(), signed.extension()), (stream, Some(contents)));
        assert_eq!(signed.remove_extension(other), Ok(message.frame()));
    }
}

/// A subscriber that trusts nobody lets no message through, and ends each frame once.
pub fn check_default_deny(frames: &[&[u8]]) {
    let now = Instant::from_nanos(0);
    let mut device = Device::default();
    let mut ended = Vec::new();
    let mut subscriber =
        Subscriber::new(SubscriberConfig::default(), now, &mut Dice::new(1).0).unwrap();
    let sink = &mut |output: Output<'_>| match output {
        Output::Forward { frame, tag, .. } => {
            assert_eq!(frame, frames[tag as usize]);
            assert_eq!(device.receive(frame), None, "an unsigned message was delivered");
            ended.push(tag);
        }
        Output::Dropped { tag, .. } | Output::Consumed { tag, .. } => ended.push(tag),
        _ => {}
    };
    for (tag, frame) in (0..).zip(frames) {
        subscriber.handle_tagged(frame, tag, now, sink);
    }
    subscriber.tick(now + ms(1000), sink);
    ended.sort_unstable();
    assert!(ended.into_iter().eq(0..frames.len() as u64));
}
