//! From no protection to a rotated key and back, under steady traffic.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use iec61850_rs::proto::goose::{Subscriber, SubscriberConfig, SubscriberEvent, SubscriptionKey};
use iec61850_rs::{Instant, MacAddr};
use lomos_goose::{Destination, StreamId};
use lomos_lab::{Station, Switch, Tap, eventually, pace, section};

use crate::{await_refusals, events, is_goose, refused, relay, site};

/// How many messages an independent IEC 61850 stack takes from these frames.
fn decoded(stream: &StreamId, frames: &[Vec<u8>]) -> usize {
    let Destination::Mac(mac) = stream.destination() else { panic!("not on Ethernet") };
    let gocb_ref = String::from_utf8(stream.name().into()).unwrap();
    let mut stack = Subscriber::new(SubscriberConfig::new(SubscriptionKey {
        dst: MacAddr(mac),
        appid: stream.appid(),
        gocb_ref,
    }));
    let events = frames.iter().flat_map(|frame| stack.feed(Instant::ZERO, frame));
    events
        .filter(|event| {
            matches!(
                event,
                SubscriberEvent::NewState { .. } | SubscriberEvent::Retransmission { .. }
            )
        })
        .count()
}

#[test]
fn the_whole_roll_out_loses_no_genuine_frame() {
    let Some(site) = site() else { return };
    site.keygen(&["new"]);
    let switch = Switch::new();
    let stream = relay().stream();
    let [a, b] = ["a", "b"].map(|name| Station::on(&switch, name));
    let no_bridge = switch.host();
    let [publisher, subscriber, no_bridge] = [&a.device, &b.device, &no_bridge].map(Tap::on);
    let sign = |key: Option<&str>| match key {
        Some(key) => {
            site.configure(&a, &format!("key = '{key}'"), &section("publish", &stream, ""))
        }
        None => site.configure(&a, "", ""),
    };
    let verify = |top, mode, keys| {
        site.configure(
            &b,
            top,
            &section("subscribe", &stream, &format!("mode = '{mode}'\nkeys = {keys}")),
        )
    };
    sign(None);
    verify("", "pass", "[]");
    let signer = site.start(&a);
    let verifier = site.start(&b);

    let is_done = AtomicBool::new(false);
    let sent = thread::scope(|scope| {
        let traffic = scope.spawn(|| {
            let mut source = relay();
            let mut sent = Vec::new();
            while !is_done.load(Relaxed) && sent.len() < 20_000 {
                pace(51, 500.0, |index| {
                    sent.extend(if index == 0 { source.event() } else { source.repeat() });
                    publisher.send(sent.last().unwrap());
                });
            }
            sent
        });
        // Two rounds of the traffic, so that each configuration sees an event and its repeats.
        let flows = || {
            let goal = subscriber.count() + 2 * 51;
            assert!(eventually(|| subscriber.count() >= goal), "the traffic has stopped");
        };
        let step = |bridge: &lomos_lab::Bridge, outcome| {
            bridge.reload(outcome);
            flows();
        };
        let signs_with = |key: &str| {
            let id = signer.status()["key_id"].clone();
            assert!(eventually(|| verifier.status()["subscribed"][0]["key_id"] == id), "{key}");
        };
        flows();
        sign(Some("a.key"));
        step(&signer, "reloaded");
        verify("", "monitor", "['a.pub']");
        step(&verifier, "reloaded");
        signs_with("the first key");
        verify("", "enforce", "['a.pub']");
        step(&verifier, "reloaded");

        verify("no-such-setting = 1", "pass", "[]");
        step(&verifier, "the old configuration stays");
        let status = verifier.status();
        assert_eq!(
            (&status["subscribed"][0]["mode"], &status["alarms"][0]["alarm"]),
            (&"enforce".into(), &"reload-failed".into())
        );

        verify("", "enforce", "['a.pub', 'new.pub']");
        step(&verifier, "reloaded");
        sign(Some("new.key"));
        step(&signer, "reloaded");
        signs_with("the new key");
        verify("revoked = ['a.pub']", "enforce", "['a.pub', 'new.pub']");
        step(&verifier, "reloaded");

        verify("", "monitor", "['new.pub']");
        step(&verifier, "reloaded");
        sign(None);
        step(&signer, "reloaded");
        verify("", "pass", "[]");
        step(&verifier, "reloaded");
        is_done.store(true, Relaxed);
        traffic.join().unwrap()
    });
    subscriber.expect(&sent);
    assert_eq!(decoded(&stream, &sent), sent.len());
    assert_eq!(decoded(&stream, &no_bridge.flush_from(&publisher)), sent.len());
}

#[test]
fn a_reload_keeps_the_mark_and_a_revoked_key_stops_at_once() {
    let Some(site) = site() else { return };
    let switch = Switch::new();
    let mut source = relay();
    let [a, b] = ["a", "b"].map(|name| Station::on(&switch, name));
    let intruder = switch.host();
    let [publisher, subscriber, intruder] = [&a.device, &b.device, &intruder].map(Tap::on);
    let subscription = section("subscribe", &source.stream(), "keys = ['a.pub', 'b.pub']");
    site.configure(&b, "", &subscription);
    let verifier = site.start(&b);
    let signer = site.bench(&a, &["--key", "a.key"]);
    let frames = events(&mut source, 5);
    publisher.play(&frames, 500.0);
    subscriber.expect(&frames);

    verifier.reload("reloaded");
    intruder.play(&intruder.take_with(frames.len(), is_goose), 5000.0);
    assert_eq!(refused(&await_refusals(&verifier, 5), "replayed"), 5);
    subscriber.expect_nothing_from(&intruder);

    site.configure(&b, "revoked = ['a.pub']", &subscription);
    verifier.reload("reloaded");
    publisher.send(&source.event()[0]);
    assert_eq!(refused(&await_refusals(&verifier, 6), "untrusted-key"), 1);
    subscriber.expect_nothing_from(&publisher);

    // Only frames from the device port are ever signed. The signer has heard the replays too.
    await_refusals(&signer, 5);
    intruder.send(&source.forger().event()[0]);
    await_refusals(&signer, 6);
    publisher.expect_nothing_from(&intruder);
    assert_eq!(signer.stop()["signed"]["proved"], 6);
}
