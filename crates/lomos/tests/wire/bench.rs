//! The flag form, on real captures.

use std::fs::File;

use lomos_capture::{Reader, Record};
use lomos_goose::{Frame, Kind, Ports};
use lomos_lab::{Station, Switch, Tap};
use lomos_sim::{Framing, Source};

use crate::{await_refusals, events, refused, relay, site};

fn crosses_while_forgeries_do_not(capture: &str, per_second: f64) {
    let (Some(site), Some(corpus)) = (site(), lomos_testkit::corpus()) else { return };
    let mut reader = Reader::new(File::open(corpus.join("pcap").join(capture)).unwrap()).unwrap();
    let mut frames = Vec::new();
    while let Some(record) = reader.next_record().unwrap() {
        if let Record::Packet(packet) = record {
            frames.push(packet.frame().to_vec());
        }
    }
    let switch = Switch::new();
    let [a, b] = ["a", "b"].map(|name| Station::on(&switch, name));
    let intruder = switch.host();
    let [publisher, subscriber, intruder] = [&a.device, &b.device, &intruder].map(Tap::on);
    let signer = site.bench(&a, &["--key", "a.key"]);
    let verifier = site.bench(&b, &["--trust", "a.pub"]);

    publisher.play(&frames, per_second);
    // While one stream's first frame waits for its setup, other streams do not wait for it.
    let by_stream = |mut frames: Vec<Vec<u8>>| {
        frames.sort_by_cached_key(|frame| match Frame::parse(frame, &Ports::default()) {
            Ok(Frame::Message(message)) => *message.stream(),
            other => panic!("{other:?}"),
        });
        frames
    };
    let arrived = subscriber.collect(frames.len());
    assert_eq!(arrived.len(), frames.len());
    assert!(by_stream(arrived) == by_stream(frames.clone()));

    let is_message =
        |frame: &[u8]| matches!(Frame::parse(frame, &Ports::default()), Ok(Frame::Message(_)));
    let mut signed = intruder.take_with(frames.len(), is_message);
    signed.retain(|frame| is_message(frame));
    assert_eq!(signed.len(), frames.len());
    for (original, signed) in frames.iter().zip(&signed).rev().take(20) {
        let mut forged = original.clone();
        let mut altered = signed.clone();
        forged[original.len() - 1] ^= 0x80;
        altered[original.len() - 1] ^= 0x80;
        [&forged, &altered, signed].into_iter().for_each(|frame| intruder.send(frame));
    }
    await_refusals(&verifier, 60);
    subscriber.expect_nothing_from(&intruder);
    let counts = verifier.stop();
    assert_eq!(
        ["unsigned", "bad-proof", "replayed"].map(|reason| refused(&counts, reason)),
        [20; 3],
        "{counts}"
    );
    assert_eq!(counts["verified"]["proved"], frames.len());
    assert_eq!(signer.stop()["signed"]["proved"], frames.len());
}

#[test]
fn real_goose_crosses_two_bridges_and_forgeries_do_not() {
    crosses_while_forgeries_do_not("goose_abb_vlan_events.pcap", 500.0);
}

#[test]
fn real_sampled_values_cross_two_bridges_and_forgeries_do_not() {
    crosses_while_forgeries_do_not("sv_92le_4800.pcap", 4800.0);
}

#[test]
fn both_directions_work_in_every_framing_up_to_the_full_mtu() {
    let Some(site) = site() else { return };
    let [a, b] = Station::pair();
    let taps = [&a.device, &b.device].map(Tap::on);
    let _bridges = [
        site.bench(&a, &["--key", "a.key", "--trust", "b.pub"]),
        site.bench(&b, &["--key", "b.key", "--trust", "a.pub"]),
    ];
    for (from, to, kind) in [
        (0, 1, Kind::Goose),
        (1, 0, Kind::Sv),
        (0, 1, Kind::RoutedGoose),
        (1, 0, Kind::Synchrophasor),
    ] {
        // A stream keeps to one framing, and so to one of the kernel's queues.
        for (number, framing) in (1..).zip(Framing::all(kind.is_routed()).step_by(37)) {
            let frames = events(&mut Source::new(kind, number).framed(framing), 2);
            taps[from].play(&frames, 2000.0);
            taps[to].expect(&frames);
        }
    }
    let mut large = relay();
    large.data_len = 1200;
    large.data_len += 1514 - large.event()[0].len();
    let frames = events(&mut large, 2);
    assert_eq!(frames[1].len(), 1514);
    taps[0].play(&frames, 1000.0);
    taps[1].expect(&frames);
}

#[test]
fn a_missing_interface_is_named() {
    let Some(site) = site() else { return };
    let (status, text) =
        site.lomos(&["bridge", "--device-port", "lomos-none0", "--network-port", "lomos-none1"]);
    assert_eq!(status, 2);
    assert!(text.contains("cannot open lomos-none0: there is no such interface"), "{text}");
}
