//! G5 and G10 on the wire: stalls, backlogs and full links.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::Duration;

use lomos_goose::Kind;
use lomos_lab::{Station, Tap, eventually, section};
use lomos_sim::{Framing, Part, Source};

use crate::{await_lost, bridged, events, is_goose, lost, relay, site};

/// A datagram that is no stream's.
fn unrelated_udp(len: usize) -> Vec<u8> {
    let mut source = Source::new(Kind::RoutedGoose, 9);
    source.data_len = len;
    let mut frame = source.event().remove(0);
    frame[36..].fill(0x55);
    frame
}

/// Waits for `count` GOOSE frames among whatever else arrives, and returns them.
#[track_caller]
fn collect_goose(tap: &Tap, count: usize) -> Vec<Vec<u8>> {
    let mut frames = tap.take_with(count, is_goose);
    frames.retain(|frame| is_goose(frame));
    frames
}

#[test]
fn a_trip_that_waits_out_a_stall_is_dropped_and_alarmed_and_the_others_arrive() {
    let Some(site) = site() else { return };
    let ([a, b], bridges) = bridged(&site);
    let [publisher, subscriber] = [&a.device, &b.device].map(Tap::on);
    let mut source = relay();
    for (bridge, port) in bridges.iter().zip(["device", "network"]) {
        let [before, stalled, near_the_end, after] = [(); 4].map(|()| source.event().remove(0));
        publisher.send(&before);
        subscriber.expect(&[before]);
        assert_eq!(bridge.alarms(), [""; 0]);
        bridge.paused(|| {
            publisher.send(&stalled);
            sleep(Duration::from_millis(1500));
            publisher.send(&near_the_end);
        });
        publisher.send(&after);
        subscriber.expect(&[near_the_end, after]);
        bridge.await_line("alarm too-old: 1 trip frame from");
        assert_eq!(
            (bridge.alarms(), lost(bridge, port, "too-old", "trip")),
            (vec!["too-old".into()], 1)
        );
    }
    let (status, text) = site.lomos(&["status", "--socket", "a.sock"]);
    assert!(status == 1 && text.contains("  too-old     1 trip\n"), "{text}");
}

#[test]
fn trips_in_any_framing_overtake_a_backlog_in_either_box() {
    let Some(site) = site() else { return };
    let [a, b] = Station::pair();
    let snap = Framing { snap: true, ..Framing::default() };
    let in_fragments = Framing { fragment: Some(96), ipv6: true, ..Framing::default() };
    let mut relays = [
        relay(),
        Source::new(Kind::Goose, 2).framed(snap),
        Source::new(Kind::RoutedGoose, 3),
        Source::new(Kind::RoutedGoose, 4).framed(in_fragments),
    ];
    let mut unit = Source::new(Kind::Sv, 1);
    let streams: Vec<_> = relays.iter().chain([&unit]).map(Source::stream).collect();
    let sections =
        |header, keys| streams.iter().map(|it| section(header, it, keys)).collect::<String>();
    site.configure(&a, "key = 'a.key'", &sections("publish", ""));
    site.configure(&b, "", &sections("subscribe", "keys = ['a.pub']"));
    let bridges = [site.start(&a), site.start(&b)];
    let [publisher, subscriber] = [&a.device, &b.device].map(Tap::on);
    for source in relays.iter_mut().chain([&mut unit]) {
        let frames = source.event();
        publisher.send_all(&frames);
        subscriber.expect(&frames);
    }

    let ways_in = [(&a.bump, "inner"), (&b.bump, "outer")];
    for (side, source) in [0, 1].into_iter().flat_map(|side| (0..4).map(move |it| (side, it))) {
        let trip = relays[source].event();
        let (bump, port) = ways_in[side];
        let way_in = Tap::on_port(bump, port);
        let await_queued = |count| way_in.take_with(count, |it| Part::of(it) == Part::Message);
        bridges[side].paused(|| {
            publisher.send_all(&events(&mut unit, 100));
            publisher.send_all(&vec![unrelated_udp(100); 100]);
            await_queued(200);
            publisher.send_all(&trip);
            await_queued(trip.len());
        });
        let arrived = subscriber.collect(200 + trip.len());
        let ahead = arrived.iter().position(|frame| Some(frame) == trip.last());
        assert_eq!(arrived.len(), 200 + trip.len());
        assert!(ahead.is_some_and(|ahead| ahead < trip.len() + 3), "{ahead:?} of relay {source}");
    }
}

#[test]
fn late_samples_are_shed_and_alarmed_in_either_box() {
    let Some(mut site) = site() else { return };
    site.lab.shed_after = Some("300ms");
    let ([a, b], bridges) = bridged(&site);
    let [publisher, subscriber] = [&a.device, &b.device].map(Tap::on);
    let mut unit = Source::new(Kind::Sv, 1);
    for (bridge, port) in bridges.iter().zip(["device", "network"]) {
        let sample = unit.event();
        publisher.send_all(&sample);
        subscriber.expect(&sample);
        bridge.paused(|| {
            publisher.send_all(&events(&mut unit, 100));
            sleep(Duration::from_millis(600));
        });
        await_lost(bridge, port, "shed", "sample", 100);
        subscriber.expect_nothing_from(&publisher);
        assert_eq!(bridge.alarms(), ["shed"]);
    }
}

#[test]
fn a_full_link_costs_samples_and_bulk_and_an_alarm_and_no_trip() {
    let Some(mut site) = site() else { return };
    site.lab.shed_after = Some("300ms");
    let ([a, b], bridges) = bridged(&site);
    a.bump.limit_rate("outer", 10);
    let [publisher, subscriber] = [&a.device, &b.device].map(Tap::on);
    let trips = events(&mut relay(), 100);
    let mut unit = Source::new(Kind::Sv, 1);
    let bulk = unrelated_udp(1200);
    // Some 15 Mbit/s of samples, and 20 of bulk.
    lomos_lab::pace(4000, 2000.0, |tick| {
        publisher.send_all(&[&unit.event()[0], &bulk]);
        if tick % 40 == 0 {
            publisher.send(&trips[tick / 40]);
        }
    });
    let arrived = collect_goose(&subscriber, trips.len());
    assert!(arrived == trips, "{} trips arrived", arrived.len());
    let not_sent = |class| lost(&bridges[0], "network", "not-sent", class);
    assert!(not_sent("trip") == 0 && not_sent("sample") > 0 && not_sent("bulk") > 0);
    assert!(bridges[0].alarms().contains(&"not-sent".into()));
}

#[test]
fn junk_that_looks_like_a_trip_does_not_take_a_trips_room_on_the_way_to_the_device() {
    let Some(site) = site() else { return };
    let ([a, b], bridges) = bridged(&site);
    b.bump.limit_rate("inner", 5);
    let [publisher, subscriber] = [&a.device, &b.device].map(Tap::on);
    let trips = events(&mut relay(), 50);
    let mut junk = unrelated_udp(1200);
    junk[42..45].copy_from_slice(&[0x01, 0x40, 0xA1]);
    lomos_lab::pace(4000, 2000.0, |tick| {
        publisher.send(&junk);
        if tick % 80 == 0 {
            publisher.send(&trips[tick / 80]);
        }
    });
    assert!(collect_goose(&subscriber, trips.len()) == trips);
    assert!(lost(&bridges[1], "device", "not-sent", "bulk") > 0);
}

#[test]
fn a_verifier_that_starts_behind_a_link_full_of_samples_gets_its_anchor() {
    let Some(site) = site() else { return };
    let [a, b] = Station::pair();
    a.bump.limit_rate("outer", 5);
    let mut unit = Source::new(Kind::Sv, 1);
    let published = [relay().stream(), unit.stream()].map(|it| section("publish", &it, ""));
    site.configure(&a, "key = 'a.key'", &published.concat());
    site.configure(&b, "", &section("subscribe", &relay().stream(), "keys = ['a.pub']"));
    let signer = site.start(&a);
    let [publisher, subscriber] = [&a.device, &b.device].map(Tap::on);
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        // The link stays full for longer than all the waits below can take.
        scope.spawn(|| {
            for _ in (0..400).take_while(|_| !is_done.load(Relaxed)) {
                publisher.play(&events(&mut unit, 200), 2000.0);
            }
        });
        assert!(eventually(|| lost(&signer, "network", "not-sent", "sample") > 0));
        let verifier = site.start(&b);
        assert!(eventually(|| verifier.status()["subscribed"][0]["anchor_age_seconds"].is_f64()));
        let trip = relay().event();
        publisher.send_all(&trip);
        subscriber.expect(&trip);
        is_done.store(true, Relaxed);
    });
}

#[test]
fn a_polling_bridge_never_sleeps_and_delivers_no_stale_trip_wherever_it_is_stopped() {
    let Some(site) = site() else { return };
    let [a, b] = Station::pair();
    let trusted = section("subscribe", &relay().stream(), "keys = ['a.pub']");
    site.configure(&b, "max-delay = '500ms'", &format!("[realtime]\npoll = true\n{trusted}"));
    let verifier = site.start(&b);
    let _signer = site.bench(&a, &["--key", "a.key"]);
    let [publisher, subscriber] = [&a.device, &b.device].map(Tap::on);
    let sleeps = || {
        let status = verifier.about_thread("frames", "status");
        let line = status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
        line.unwrap().trim().parse::<u64>().unwrap()
    };
    let mut source = relay();
    let trips = events(&mut source, 100);
    publisher.play(&trips, 200.0);
    subscriber.expect(&trips);
    // A page fault or the allocator can still make it wait.
    assert!(sleeps() < 20, "it has slept {} times", sleeps());

    for stalls in 1..=10 {
        verifier.paused(|| {
            publisher.send_all(&source.event());
            sleep(Duration::from_millis(550));
        });
        await_lost(&verifier, "network", "too-old", "trip", stalls);
    }
    subscriber.expect_nothing_from(&publisher);
}
