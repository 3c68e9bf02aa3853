//! Crashes, bursts and floods.

use std::thread;
use std::time::Instant;

use lomos_goose::Kind;
use lomos_lab::{Forger, Station, Switch, Tap};
use lomos_sim::{Framing, Source};

use crate::{all_refused, await_refusals, events, is_goose, refused, relay, site};

#[test]
fn after_kill_9_of_either_bridge_events_arrive_and_nothing_old_can_be_replayed() {
    let Some(site) = site() else { return };
    let switch = Switch::new();
    let [a, b] = ["a", "b"].map(|name| Station::on(&switch, name));
    let intruder = switch.host();
    let [publisher, subscriber, intruder] = [&a.device, &b.device, &intruder].map(Tap::on);
    let start = |side| match side {
        0 => site.bench(&a, &["--key", "a.key"]),
        _ => site.bench(&b, &["--trust", "a.pub"]),
    };
    let mut bridges = [Some(start(0)), Some(start(1))];
    let mut source = relay();
    for side in [1, 0, 1, 0] {
        let frames = events(&mut source, 3);
        publisher.play(&frames, 500.0);
        subscriber.expect(&frames);

        let mut recording = intruder.take_with(frames.len(), is_goose);
        bridges[side] = None;
        // A dead bridge fails closed, so this is one more frame that must never arrive.
        publisher.send(&source.event()[0]);
        if side == 1 {
            recording.extend(intruder.take_with(1, is_goose));
        }
        bridges[side] = Some(start(side));

        let verifier = bridges[1].as_ref().unwrap();
        let earlier = all_refused(&verifier.status());
        intruder.play(&recording, 5000.0);
        await_refusals(verifier, earlier + if side == 1 { 4 } else { 3 });
        subscriber.expect_nothing_from(&publisher);
    }
}

#[test]
fn a_burst_of_1000_events_at_1_ms_loses_none() {
    let Some(site) = site() else { return };
    let [a, b] = Station::pair();
    let [publisher, subscriber] = [&a.device, &b.device].map(Tap::on);
    let _bridges = [site.bench(&a, &["--key", "a.key"]), site.bench(&b, &["--trust", "a.pub"])];
    let frames = events(&mut relay(), 1000);
    publisher.play(&frames, 1000.0);
    subscriber.expect(&frames);
}

#[test]
fn established_streams_lose_nothing_to_20000_forgeries_a_second() {
    let Some(site) = site() else { return };
    let switch = Switch::new();
    let [a, b] = ["a", "b"].map(|name| Station::on(&switch, name));
    let intruder = switch.host();
    let [publisher, subscriber] = [&a.device, &b.device].map(Tap::on);
    let forger = Forger::on(&intruder);
    let bridges = [site.bench(&a, &["--key", "a.key"]), site.bench(&b, &["--trust", "a.pub"])];
    let started = Instant::now();
    // This stream needs a new setup several times a second, all through the flood.
    let mut source = relay();
    let mut round = |forgeries| {
        let frames = events(&mut source, 1000);
        thread::scope(|scope| {
            scope.spawn(|| forger.flood(forgeries, 20_000.0));
            publisher.play(&frames, 500.0);
        });
        subscriber.expect(&frames);
        bridges.each_ref().map(|bridge| bridge.megabytes("VmRSS"))
    };
    let [_, early, late] = [0, 40_000, 40_000].map(&mut round);
    assert!(
        late[0] < early[0] + 3.0 && late[1] < early[1] + 3.0,
        "memory went from {early:?} to {late:?} MB"
    );
    assert!(refused(&bridges[1].status(), "bad-proof") >= 9000);
    let first_lines = bridges[1].await_line("refused bad-proof");
    let lines = first_lines.lines().count() + bridges[1].log().len();
    // A burst of 10, then one in 5 s, and room for an alarm.
    let allowed = 11 + started.elapsed().as_secs() / 5;
    assert!(lines as u64 <= allowed, "the log is not rate-limited: {lines} lines");
}

#[test]
fn unsigned_messages_in_any_framing_never_reach_the_device() {
    let Some(site) = site() else { return };
    let b = Station::new("b");
    let intruder = lomos_lab::Host::new();
    b.bump.cable("outer", &intruder, "eth0");
    let [subscriber, intruder] = [&b.device, &intruder].map(Tap::on);
    let verifier = site.bench(&b, &["--trust", "a.pub"]);
    let mut messages = 0;
    for &kind in Kind::ALL {
        let mut source = Source::new(kind, 1);
        for framing in Framing::all(kind.is_routed()) {
            source.framing = framing;
            source.also_names = (messages % 3 == 0).then_some(2);
            let frames = source.event();
            intruder.play(&frames, 20_000.0);
            messages += 1;
            if !kind.is_routed() {
                intruder.send(&frames[0][..frames[0].len() - 30]);
                messages += 1;
            }
        }
    }
    assert!(messages > 100, "only {messages} messages were tried");
    await_refusals(&verifier, messages);
    subscriber.expect_nothing_from(&intruder);
}
