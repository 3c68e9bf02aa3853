//! A live signer changes construction at a reload, under steady traffic.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use lomos_goose::Kind;
use lomos_lab::{Station, Tap, eventually, pace, section};
use lomos_sim::Source;

use crate::{all_refused, is_goose, relay, site};

#[test]
fn a_change_of_construction_loses_no_frame_and_the_journal_has_every_trip() {
    let Some(site) = site() else { return };
    let [a, b] = Station::pair();
    let [publisher, subscriber] = [&a.device, &b.device].map(Tap::on);
    let mut sources = [relay(), Source::new(Kind::Sv, 2)];
    let streams = sources.each_ref().map(Source::stream);
    let entries =
        |header, settings: &str| streams.map(|it| section(header, &it, settings)).concat();
    let sign_with = |construction| {
        let settings = format!("construction = '{construction}'");
        site.configure(&a, "key = 'a.key'", &entries("publish", &settings));
    };
    sign_with("winternitz");
    let subscriptions = entries("subscribe", "keys = ['a.pub']");
    site.configure(&b, "", &format!("[journal]\npath = 'journal.pcap'\n{subscriptions}"));
    let verifier = site.start(&b);
    let signer = site.start(&a);

    let is_done = AtomicBool::new(false);
    let sent = thread::scope(|scope| {
        let traffic = scope.spawn(|| {
            let mut sent = Vec::new();
            while !is_done.load(Relaxed) && sent.len() < 20_000 {
                pace(50, 500.0, |index| {
                    sent.extend(sources[usize::from(index > 0)].event());
                    publisher.send(sent.last().unwrap());
                });
            }
            sent
        });
        for construction in ["fast", "compact", "winternitz"] {
            let counts = || {
                let status = verifier.status();
                [0, 1].map(|at| status["subscribed"][at]["counts"][construction].as_u64().unwrap())
            };
            let before = counts();
            sign_with(construction);
            signer.reload("reloaded");
            let has_changed = || counts().iter().zip(before).all(|(&now, before)| now > before);
            assert!(eventually(has_changed), "{construction}: {}", verifier.status());
        }
        is_done.store(true, Relaxed);
        traffic.join().unwrap()
    });

    // A trip may overtake a sample, so each stream is compared by itself.
    let by_stream = |frames: Vec<Vec<u8>>| -> (Vec<_>, Vec<_>) {
        frames.into_iter().partition(|frame| is_goose(frame))
    };
    let received = by_stream(subscriber.collect(sent.len()));
    assert!(received == by_stream(sent), "{}", verifier.status());
    assert_eq!(all_refused(&verifier.status()), 0);

    verifier.stop();
    let report = site.json(&["verify", "journal.pcap", "--trust", "a.pub", "--forensic"]);
    assert_eq!(report["verified"], received.0.len());
    assert!(report["fast"].as_u64() > Some(0) && report["compact"].as_u64() > Some(0), "{report}");
}
