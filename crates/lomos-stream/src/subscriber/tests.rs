//! The rules around the judge: modes, test mode, lateness, holding and reloads. A real publisher
//! makes the frames, for a one-way link.

use alloc::format;
use alloc::vec::Vec;

use getrandom::SysRng;
use lomos_goose::{Destination, Kind};
use lomos_traffic::{Protocol, ethernet, sv};

use super::*;
use crate::fixtures::{Goose, Outputs, at, message, signing_key, stream, verifying_key};
use crate::time::ms;
use crate::{
    Freshness, Mode, Placement, Publisher, PublisherConfig, Queueing, Reason, Signing, Trust,
    limits,
};

/// What a publisher with key 1 sends for these frames: its setups, and the frames with their proofs.
fn sign(frames: &[Vec<u8>], placement: Placement) -> (Vec<Vec<u8>>, Vec<Vec<u8>>) {
    let mut config = PublisherConfig::new(signing_key(1));
    config
        .streams
        .insert(*message(&frames[0]).stream(), Signing { placement, ..Signing::default() });
    let mut publisher = Publisher::new(config, at(0), &mut SysRng).unwrap();
    let mut setups = Outputs::default();
    publisher.run_jobs(at(0), &mut SysRng, &mut |output| setups.add(output));
    publisher.tick(at(20), &mut |_| {});
    let mut signed = Outputs::default();
    for frame in frames {
        publisher.handle(frame, at(20), &mut |output| signed.add(output));
        publisher.run_jobs(at(20), &mut SysRng, &mut |output| signed.add(output));
    }
    // The first frame shows the publisher its route, which has it repeat its setups.
    signed.sent.retain(|frame| !setups.sent.iter().any(|setup| setup[12..] == frame[12..]));
    (setups.sent, signed.sent)
}

fn events(count: u32) -> Vec<Vec<u8>> {
    (1..=count).map(|st_num| Goose::event(st_num).frame()).collect()
}

/// Settings that list each of these streams, in a mode and with one key.
fn config(streams: &[(&str, Mode, u8)]) -> SubscriberConfig {
    let mut config = SubscriberConfig { freshness: Freshness::OneWay, ..Default::default() };
    for &(name, mode, key) in streams {
        let trust = Trust { mode, keys: [verifying_key(key)].into(), ..Trust::default() };
        config.streams.insert(stream(name), trust);
    }
    config
}

fn subscriber(streams: &[(&str, Mode, u8)]) -> Subscriber {
    Subscriber::new(config(streams), at(0), &mut SysRng).unwrap()
}

/// Handles frames and their signature checks.
fn receive(subscriber: &mut Subscriber, frames: &[Vec<u8>], now: Instant) -> Outputs {
    let mut outputs = Outputs::default();
    let sink = &mut |output: Output<'_>| outputs.add(output);
    subscriber.tick(now, sink);
    for frame in frames {
        subscriber.handle(frame, now, sink);
        subscriber.run_jobs(now, sink);
    }
    outputs
}

#[test]
fn a_late_frame_is_dropped_and_alarmed_in_every_mode() {
    for &mode in Mode::ALL {
        let mut outputs = Outputs::default();
        let sink = &mut |output: Output<'_>| outputs.add(output);
        subscriber(&[("trip", mode, 1)]).handle_arrived(&events(1)[0], 0, at(0), at(1000), sink);
        assert!(outputs.sent.is_empty(), "{mode}");
        assert_eq!(outputs.refused, [Reason::TooOld]);
        assert_eq!(outputs.alarms, [Alarm::TooOld]);
    }
}

#[test]
fn a_frame_that_cannot_be_read_is_treated_as_the_strictest_stream_is() {
    let cut_short = [events(1)[0][..30].to_vec()];
    for (mode, forwarded) in [(Mode::Monitor, 1), (Mode::Enforce, 0)] {
        let mut config = config(&[("other", mode, 1)]);
        config.unlisted.mode = Mode::Pass;
        let mut subscriber = Subscriber::new(config, at(0), &mut SysRng).unwrap();
        let outputs = receive(&mut subscriber, &cut_short, at(0));
        assert_eq!(outputs.sent.len(), forwarded);
        assert_eq!(outputs.refused, [Reason::Malformed]);
    }
}

#[test]
fn a_key_speaks_only_for_the_streams_that_list_it() {
    let (setups, signed) = sign(&events(1), Placement::Inline);
    let refusals = |streams: &[_]| {
        receive(&mut subscriber(streams), &[&setups[..], &signed].concat(), at(0)).refused
    };
    assert_eq!(refusals(&[("trip", Mode::Enforce, 1)]), []);
    assert_eq!(refusals(&[("other", Mode::Enforce, 1)]), [Reason::Unlisted]);
    let both = [("other", Mode::Enforce, 1), ("trip", Mode::Enforce, 2)];
    assert_eq!(refusals(&both), [Reason::UntrustedKey]);
}

#[test]
fn a_stream_that_passes_is_no_cover_for_one_that_is_enforced() {
    let mut subscriber = subscriber(&[("trip", Mode::Pass, 1), ("other", Mode::Enforce, 1)]);
    let ambiguous = Goose { is_ambiguous: true, ..Goose::event(2) }.frame();
    let outputs = receive(&mut subscriber, &[ambiguous, events(1).remove(0)], at(0));
    assert_eq!(outputs.sent, events(1));
}

#[test]
fn test_mode_admits_only_simulated_frames_of_its_stream_for_its_time() {
    let mut subscriber = subscriber(&[("trip", Mode::Enforce, 1), ("other", Mode::Enforce, 1)]);
    assert!(subscriber.test_mode(&stream("trip"), ms(100), at(0), &mut |_| {}));
    let simulated = Goose { is_simulated: true, ..Goose::event(1) };
    let frames = [
        simulated.frame(),
        Goose::event(1).frame(),
        Goose { is_ambiguous: true, ..simulated }.frame(),
        simulated.frame_naming(&["other"]),
    ];
    assert_eq!(receive(&mut subscriber, &frames, at(99)).sent, frames[..1]);
    assert!(receive(&mut subscriber, &frames, at(100)).sent.is_empty());
}

#[test]
fn held_frames_are_delivered_in_order_when_their_setup_comes() {
    for &placement in Placement::ALL {
        let (setups, signed) = sign(&events(3), placement);
        let mut subscriber = subscriber(&[("trip", Mode::Enforce, 1)]);
        assert!(receive(&mut subscriber, &signed, at(0)).sent.is_empty());
        assert_eq!(receive(&mut subscriber, &setups, at(999)).sent, events(3), "{placement}");
        assert_eq!(subscriber.counts().proved(), 3);
        assert_eq!(subscriber.counts().refused().count(), 0);
    }
}

#[test]
fn a_frame_is_held_for_max_delay_and_then_refused_once() {
    let (_, signed) = sign(&events(1), Placement::Inline);
    for (mode, forwarded) in [(Mode::Monitor, 1), (Mode::Enforce, 0)] {
        let mut subscriber = subscriber(&[("trip", mode, 1)]);
        assert_eq!(receive(&mut subscriber, &signed, at(0)).sent.len(), forwarded);
        assert_eq!(receive(&mut subscriber, &[], at(999)).refused, []);
        let outputs = receive(&mut subscriber, &[], at(1000));
        assert!(outputs.sent.is_empty());
        assert_eq!(outputs.refused, [Reason::NoSetup]);
        assert_eq!(subscriber.streams(at(1000)).next().unwrap().counts, *subscriber.counts());
    }
}

#[test]
fn equal_frames_use_their_stored_proofs_from_the_lowest() {
    let frames = [events(1), events(1)].concat();
    let (setups, signed) = sign(&frames, Placement::Detached);
    let [first_proof, frame, second_proof, _] = &signed[..] else { panic!("{}", signed.len()) };
    for [earlier, later] in [[first_proof, second_proof], [second_proof, first_proof]] {
        let mut subscriber = subscriber(&[("trip", Mode::Enforce, 1)]);
        receive(&mut subscriber, &setups, at(0));
        let proofs_first = [earlier, later, frame, frame, frame].map(Vec::clone);
        assert_eq!(receive(&mut subscriber, &proofs_first, at(0)).sent, frames);
    }
}

#[test]
fn a_revoked_key_stops_at_once() {
    let (setups, signed) = sign(&events(2), Placement::Inline);
    let mut subscriber = subscriber(&[("trip", Mode::Enforce, 1)]);
    assert_eq!(
        receive(&mut subscriber, &[&setups[..], &signed[..1]].concat(), at(0)).sent,
        events(1)
    );
    subscriber.reconfigure(config(&[("trip", Mode::Enforce, 2)]), at(0), &mut |_| {}).unwrap();
    assert_eq!(receive(&mut subscriber, &signed[1..], at(0)).refused, [Reason::UntrustedKey]);
}

#[test]
fn a_reload_judges_held_frames_under_the_new_settings() {
    let (_, signed) = sign(&events(1), Placement::Inline);
    let after_reload = |streams: &[_]| {
        let mut subscriber = subscriber(&[("trip", Mode::Enforce, 1)]);
        receive(&mut subscriber, &signed, at(0));
        let mut outputs = Outputs::default();
        subscriber.reconfigure(config(streams), at(1), &mut |output| outputs.add(output)).unwrap();
        let held: usize = subscriber.streams(at(1)).map(|status| status.held).sum();
        (held, outputs.sent, outputs.refused)
    };
    assert_eq!(after_reload(&[("trip", Mode::Enforce, 1)]), (1, [].into(), [].into()));
    assert_eq!(after_reload(&[("trip", Mode::Pass, 1)]), (0, events(1), [].into()));
    assert_eq!(after_reload(&[]), (0, [].into(), [Reason::Unlisted].into()));
}

#[test]
fn a_reload_does_not_make_a_held_proof_look_new() {
    let (_, signed) = sign(&events(1), Placement::Detached);
    let streams = [("trip", Mode::Enforce, 1)];
    let mut subscriber = subscriber(&streams);
    receive(&mut subscriber, &signed[..1], at(0));
    subscriber.reconfigure(config(&streams), at(500), &mut |_| {}).unwrap();
    let status = subscriber.streams(at(500)).next().unwrap();
    assert_eq!((status.held, status.last_record), (1, Some(at(0))));
}

#[test]
fn invented_streams_do_not_evict_an_authenticated_one() {
    let (setups, signed) = sign(&events(1), Placement::Inline);
    let mut config = config(&[]);
    config.unlisted.keys.push(verifying_key(1));
    let mut subscriber = Subscriber::new(config, at(0), &mut SysRng).unwrap();
    let genuine = [setups, signed].concat();
    assert_eq!(receive(&mut subscriber, &genuine, at(0)).sent, events(1));

    let invented = (0..1100).map(|number| Goose::event(1).frame_naming(&[&format!("{number}")]));
    receive(&mut subscriber, &invented.collect::<Vec<_>>(), at(0));
    assert_eq!(subscriber.streams(at(0)).count(), 1 + 1024);
    assert_eq!(receive(&mut subscriber, &genuine, at(0)).refused, [Reason::Replayed]);
}

#[test]
fn with_a_full_table_an_unlisted_stream_is_refused() {
    let mut config = config(&[]);
    config.unlisted.keys.push(verifying_key(1));
    let listed = |appid| StreamId::new(Kind::Sv, Destination::Mac([1; 6]), appid, b"").unwrap();
    let appids = 0..limits::MAX_STREAMS as u16;
    config.streams.extend(appids.map(|appid| (listed(appid), Trust::default())));
    let mut subscriber = Subscriber::new(config, at(0), &mut SysRng).unwrap();
    assert_eq!(receive(&mut subscriber, &events(1), at(0)).refused, [Reason::Overflow]);
}

#[test]
fn a_setup_that_names_another_algorithm_than_its_keys_gets_no_check() {
    let (setups, _) = sign(&events(1), Placement::Inline);
    let mut config = config(&[("trip", Mode::Enforce, 1)]);
    config.streams.values_mut().for_each(|trust| trust.keys[0].algorithm += 1);
    let mut subscriber = Subscriber::new(config, at(0), &mut SysRng).unwrap();
    subscriber.handle(&setups[0], at(0), &mut |_| {});
    assert!(subscriber.next_job().is_none());
    assert_eq!(subscriber.counts().bad_records, 1);
}

#[test]
fn of_too_many_stored_proofs_the_lowest_gives_way() {
    let frames = events(129);
    let (setups, mut records) = sign(&frames, Placement::Detached);
    records.retain(|record| !frames.contains(record));
    let mut subscriber = subscriber(&[("trip", Mode::Enforce, 1)]);
    receive(&mut subscriber, &[setups, records].concat(), at(0));
    assert_eq!(receive(&mut subscriber, &frames, at(0)).sent, frames[1..]);
}

#[test]
fn with_queueing_held_samples_leave_one_at_a_time_but_all_ahead_of_a_new_one() {
    let sample = |count| {
        let pdu = sv::Sample { count, ..Default::default() }.encode(&["MU01"]);
        let body = ethernet::message(Protocol::Sv, 0x4000, &pdu);
        ethernet::frame(Protocol::Sv.multicast(1), ethernet::DEVICE, &[&body])
    };
    let samples = [0, 1, 2, 3].map(sample);
    let (setups, signed) = sign(&samples, Placement::Inline);
    let mut config = SubscriberConfig { queueing: Some(Queueing::default()), ..config(&[]) };
    config.unlisted.keys.push(verifying_key(1));
    let mut subscriber = Subscriber::new(config, at(0), &mut SysRng).unwrap();
    assert!(receive(&mut subscriber, &[&signed[..3], &setups].concat(), at(0)).sent.is_empty());

    let mut outputs = Outputs::default();
    subscriber.catch_up(at(0), &mut |output| outputs.add(output));
    assert_eq!(outputs.sent, samples[..1]);
    assert_eq!(receive(&mut subscriber, &signed[3..], at(0)).sent, samples[1..]);
}
