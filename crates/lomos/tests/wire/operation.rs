//! What an engineer uses on a running bridge: status, test mode, metrics, journal and systemd.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use lomos_goose::Kind;
use lomos_lab::{Bridge, Host, Lab, Station, Switch, Tap, eventually, section};
use lomos_sim::{Framing, Source};
use serde_json::Value;

use crate::{await_refusals, events, is_goose, refused, relay, site};

/// A relay's stream, labelled `trip`, enforced across a switch that has a third host on it.
struct Bay {
    verifier: Bridge,
    _signer: Bridge,
    publisher: Tap,
    subscriber: Tap,
    intruder: Tap,
    stations: [Station; 2],
    _rest: (Switch, Host),
}

impl Bay {
    fn new(lab: &Lab, verifier_sections: &str) -> Self {
        let switch = Switch::new();
        let [a, b] = ["a", "b"].map(|name| Station::on(&switch, name));
        let third = switch.host();
        let [publisher, subscriber, intruder] = [&a.device, &b.device, &third].map(Tap::on);
        let subscription =
            section("subscribe", &relay().stream(), "label = 'trip'\nkeys = ['a.pub']");
        lab.configure(&b, "", &format!("{verifier_sections}\n{subscription}"));
        let verifier = lab.start(&b);
        let _signer = lab.bench(&a, &["--key", "a.key"]);
        Self {
            verifier,
            _signer,
            publisher,
            subscriber,
            intruder,
            stations: [a, b],
            _rest: (switch, third),
        }
    }

    #[track_caller]
    fn delivers(&self, frames: &[Vec<u8>]) {
        self.publisher.play(frames, 500.0);
        self.subscriber.expect(frames);
    }

    /// The last of `count` signed frames that have crossed the switch.
    #[track_caller]
    fn overheard(&self, count: usize) -> Vec<u8> {
        let frames = self.intruder.take_with(count, is_goose);
        frames.into_iter().rfind(|frame| is_goose(frame)).unwrap()
    }

    /// Checks that the verifier comes to `count` refusals in all, and has let none of them through.
    #[track_caller]
    fn has_refused(&self, count: u64) {
        await_refusals(&self.verifier, count);
        self.subscriber.expect_nothing_from(&self.intruder);
    }

    fn stream(&self) -> Value {
        self.verifier.status()["subscribed"][0].take()
    }
}

#[test]
fn status_shows_the_last_state_and_refusal_and_counts_a_prp_twin_as_a_duplicate() {
    let Some(site) = site() else { return };
    let bay = Bay::new(&site, "");
    assert!(bay.stream()["hint"].as_str().unwrap().starts_with("nothing of it arrives"));
    bay.delivers(&events(&mut relay().framed(Framing { prp: true, ..Framing::default() }), 7));

    let mut twin = bay.overheard(7);
    let lan = twin.len() - 4;
    twin[lan] ^= 0x10;
    bay.intruder.send(&twin);
    bay.has_refused(1);
    assert_eq!(refused(&bay.verifier.status(), "duplicate"), 1);
    let stream = bay.stream();
    assert_eq!(
        (&stream["last_st_num"], &stream["last_refusal"], &stream["hint"]),
        (&7.into(), &Value::Null, &Value::Null)
    );
    assert!(
        stream["spares"].as_u64() > Some(0) && stream["anchor_age_seconds"].is_f64(),
        "{stream}"
    );

    twin[6] ^= 4;
    bay.intruder.send(&twin);
    bay.verifier.await_line("refused bad-proof");
    let (status, text) = site.lomos(&["status", "--config", "b.toml"]);
    assert_eq!(status, 0);
    for expected in [
        "enforce \"trip\" goose/",
        "stNum 7, verified",
        "refused     bad-proof",
        "hint        frames are altered",
    ] {
        assert!(text.contains(expected), "{expected} is not in:\n{text}");
    }
    assert_eq!(fs::metadata(site.path("b.sock")).unwrap().permissions().mode() & 0o077, 0);
}

#[test]
fn status_suspects_a_filter_when_proofs_come_without_records() {
    let Some(site) = site() else { return };
    let bay = Bay::new(&site, "");
    bay.delivers(&relay().event());
    let signed = bay.overheard(1);

    let c = Station::new("c");
    let filter = Host::new();
    c.bump.cable("outer", &filter, "eth0");
    let behind_filter = site.bench(&c, &["--trust", "a.pub"]);
    Tap::on(&filter).send(&signed);
    let hint = "proofs but no setups: is EtherType 0x88B5 filtered?";
    assert!(eventually(|| behind_filter.status()["subscribed"][0]["hint"] == hint));
}

#[test]
fn status_has_each_of_many_streams_once() {
    let Some(site) = site() else { return };
    let [a, _b] = Station::pair();
    let streams = |count| (0..count).map(|number| Source::new(Kind::Goose, number).stream());
    let published = streams(16).map(|stream| section("publish", &stream, ""));
    let subscribed = streams(50).map(|stream| section("subscribe", &stream, "keys = ['b.pub']"));
    site.configure(&a, "key = 'a.key'", &published.chain(subscribed).collect::<String>());
    let bridge = site.start(&a);
    for status in [bridge.status(), bridge.stop()] {
        for (half, count) in [("published", 16), ("subscribed", 50)] {
            let mut expected: Vec<_> = streams(count).collect();
            expected.sort();
            let shown = status[half].as_array().unwrap().iter().map(|it| it["stream"].clone());
            assert!(shown.eq(expected.iter().map(ToString::to_string)), "{}", status[half]);
        }
    }
}

#[test]
fn test_mode_admits_only_simulated_frames_is_alarmed_and_expires() {
    let Some(site) = site() else { return };
    let bay = Bay::new(&site, "");
    let mut live = relay();
    let mut test_set = relay().forger();
    let mut other = Source::new(Kind::Goose, 2);
    test_set.simulated = true;
    other.simulated = true;
    let test_mode =
        |args: &[&str]| site.lomos(&[&["test-mode", "--socket", "b.sock"], args].concat());
    bay.delivers(&live.event());
    bay.intruder.send(&test_set.event()[0]);
    bay.has_refused(1);

    assert_eq!(test_mode(&["tripp", "--for", "2h"]).0, 2);
    assert_eq!(test_mode(&["trip", "--for", "2h"]).0, 0);
    bay.verifier.await_line("alarm test-mode");
    assert_eq!(site.lomos(&["status", "--socket", "b.sock"]).0, 1);
    let simulated = test_set.event();
    bay.intruder.play(&[live.forger().event(), other.event(), simulated.clone()].concat(), 1000.0);
    bay.subscriber.expect(&simulated);
    bay.has_refused(3);
    bay.delivers(&live.event());

    assert_eq!(test_mode(&["trip", "--for", "100ms"]).0, 0);
    assert!(eventually(|| bay.stream()["alarms"] == Value::Array(vec![])));
    bay.intruder.send(&test_set.event()[0]);
    bay.has_refused(4);
}

#[test]
fn metrics_have_no_label_from_the_wire() {
    let Some(site) = site() else { return };
    let bay = Bay::new(&site, "[metrics]");
    bay.publisher.send(&Source::new(Kind::Goose, 666).event()[0]);
    bay.delivers(&events(&mut relay(), 3));
    bay.has_refused(1);
    let page = bay.stations[1].bump.metrics("127.0.0.1:9850").unwrap();
    for line in [
        r#"lomos_stream_proved_total{role="subscribe",stream="trip"} 3"#,
        r#"lomos_refused_total{role="subscribe",reason="unlisted"} 1"#,
        r#"lomos_port_lost_total{port="network",cause="too-old",class="trip"} 0"#,
    ] {
        assert!(page.lines().any(|other| other == line), "{line} is not in:\n{page}");
    }
    assert!(!page.contains("P666"));
}

#[test]
fn the_journal_shows_a_third_party_who_signed_each_state_change() {
    let Some(site) = site() else { return };
    let bay = Bay::new(&site, "[journal]\npath = 'journal.pcap'");
    let mut source = relay();
    let state = |source: &mut Source| [source.event(), source.repeat(), source.repeat()].concat();
    bay.delivers(&[state(&mut source), state(&mut source)].concat());
    source.data_len = 1200;
    bay.delivers(&state(&mut source));
    bay.verifier.stop();

    let (status, text) = site.lomos(&["verify", "journal.pcap", "--trust", "a.pub", "--forensic"]);
    assert_eq!(status, 0, "{text}");
    assert_eq!(
        text.lines().filter(|line| line.contains("P1PROT") && line.contains('Z')).count(),
        3,
        "{text}"
    );
    assert_eq!(site.lomos(&["verify", "journal.pcap", "--trust", "b.pub", "--forensic"]).0, 1);
}

#[test]
fn a_full_disk_loses_journal_entries_and_no_frame() {
    let Some(site) = site() else { return };
    let bay = Bay::new(&site, "[journal]\npath = 'journal.pcap'");
    bay.verifier.limit_files(4096);
    bay.delivers(&events(&mut relay(), 20));
    bay.verifier.await_line("is losing entries");
    assert!(eventually(|| bay.verifier.status()["alarms"][0]["alarm"] == "journal-lost"));
    assert_eq!(site.lomos(&["verify", "journal.pcap", "--trust", "a.pub", "--forensic"]).0, 0);
}

#[test]
fn an_unusable_journal_and_metrics_address_do_not_keep_the_bridge_down() {
    let Some(site) = site() else { return };
    fs::write(site.path("notes"), "notes").unwrap();
    let bay = Bay::new(&site, "[journal]\npath = 'notes'\n[metrics]\nlisten = '192.0.2.9:9850'");
    bay.delivers(&relay().event());
    assert!(eventually(|| bay.verifier.status()["alarms"][0]["alarm"] == "journal-lost"));
    assert_eq!(fs::read(site.path("notes")).unwrap(), b"notes");
}

#[test]
fn systemd_hears_of_readiness_and_life_and_the_real_time_options_apply() {
    let Some(site) = site() else { return };
    let systemd = UnixDatagram::bind(site.path("b.notify")).unwrap();
    systemd.set_read_timeout(Some(Duration::from_secs(10))).unwrap();
    let bay = Bay::new(&site, "[realtime]\npriority = 7\ncpu = 0\nlock-memory = true");
    for expected in ["READY=1", "WATCHDOG=1", "WATCHDOG=1"] {
        let mut message = [0; 64];
        let len = systemd.recv(&mut message).unwrap();
        assert_eq!(&message[..len], expected.as_bytes());
    }
    bay.delivers(&relay().event());
    // Fields 40 and 41 are the real-time priority and the policy, of which 1 is FIFO.
    assert_eq!(
        bay.verifier.about_thread("frames", "stat").split(' ').collect::<Vec<_>>()[39..41],
        ["7", "1"]
    );
    assert!(bay.verifier.about_thread("frames", "status").contains("Cpus_allowed_list:\t0\n"));
    assert!(bay.verifier.megabytes("VmLck") > 1.0);
    let limits = bay.verifier.about("limits");
    assert_eq!(
        limits.lines().find(|line| line.contains("core file")).unwrap().split_whitespace().nth(5),
        Some("0")
    );
}
