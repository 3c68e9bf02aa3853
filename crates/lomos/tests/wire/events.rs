//! What reaches a syslog server beside alarms, and what happens while that is away.

use std::time::{Duration, SystemTime};

use lomos_lab::{Rsyslog, Station, Switch, Tap, eventually, section};

use crate::monitored::{Monitored, configure, site, while_beating};
use crate::{events, relay};

fn subscription(settings: &str) -> String {
    section(
        "subscribe",
        &relay().stream(),
        &format!("label = 'trip'\nkeys = ['a.pub']\n{settings}"),
    )
}

#[test]
fn a_forgery_is_an_event_with_its_source_state_and_arrival_and_no_alarm() {
    let Some(site) = site() else { return };
    let switch = Switch::new();
    let [a, b] = ["a", "b"].map(|name| Station::on(&switch, name));
    let third = switch.host();
    let [device, intruder] = [&a.device, &third].map(Tap::on);
    // The frame is held for this long, so a time of refusal could not pass for its arrival.
    configure(&site, &b, "max-delay = '2s'", &subscription(""));
    let mut verifier = Monitored::start(&site, &b);
    let _signer = site.bench(&a, &["--key", "a.key"]);
    let mut source = relay();
    let mut forged = source.forger();
    forged.st_num = 76;
    let mut forged = forged.event().remove(0);
    forged[11] = 0x66;

    while_beating(
        Duration::from_millis(200),
        || device.send(&source.repeat()[0]),
        || {
            assert!(eventually(|| verifier.stream()["counts"]["proved"].as_u64() > Some(2)));
            let sent = SystemTime::now();
            intruder.send(&forged);
            let refusal = verifier.syslog.next("frame-refused");
            assert_eq!(
                [&refusal["reason"], &refusal["source"], &refusal["st_num"]],
                ["unsigned", "02-00-00-00-00-66", "77"]
            );
            for time in [&refusal["arrived"], &verifier.stream()["last_refusal"]["time"]] {
                let arrived = humantime::parse_rfc3339(time.as_str().unwrap()).unwrap();
                assert!(
                    sent - Duration::from_secs(1) < arrived
                        && arrived < sent + Duration::from_millis(1900)
                );
            }
            let forgeries = verifier.syslog.next("forgeries");
            assert_eq!(
                [&forgeries["severity"], &forgeries["count"], &forgeries["label"]],
                ["err", "1", "trip"]
            );
            assert_eq!(site.lomos(&["status", "--socket", "b.sock"]).0, 0);
        },
    );
    assert!(verifier.syslog.messages().iter().all(|it| it["event"] != "alarm-raised"));
}

#[test]
fn a_reload_starts_sending_events_to_syslog() {
    let Some(site) = site() else { return };
    let [_a, b] = Station::pair();
    site.configure(&b, "", &subscription("idle = true"));
    let mut verifier = Monitored::start(&site, &b);
    configure(&site, &b, "", &subscription("idle = true"));
    verifier.bridge.reload("[notice reloaded]");
    let changes = verifier.syslog.next("reloaded")["changes"].to_string();
    assert!(changes.contains("log.syslog from none to udp://127.0.0.1:514"), "{changes}");
    assert!(verifier.syslog.messages().iter().all(|it| it["event"] != "ready"));
}

#[test]
fn reloads_a_pending_restart_and_test_mode_are_told() {
    let Some(site) = site() else { return };
    let [_a, b] = Station::pair();
    configure(&site, &b, "", &subscription("idle = true"));
    let mut verifier = Monitored::start(&site, &b);
    assert_eq!(verifier.syslog.next("ready")["facility"], "daemon");

    configure(&site, &b, "", &subscription("idle = true\nmode = 'monitor'\n[realtime]\ncpu = 0"));
    verifier.bridge.reload("[notice reloaded]");
    assert_eq!(verifier.syslog.next("restart-pending")["setting"], "[realtime]");
    let expected = format!("subscribe {}: mode from enforce to monitor", relay().stream());
    assert_eq!(verifier.syslog.next("reloaded")["changes"], expected);
    assert_eq!(verifier.bridge.status()["restart_pending"][0], "[realtime]");
    let page = verifier.metrics();
    assert!(page.contains("lomos_restart_pending 1\n") && page.contains("mode=\"monitor\"} 1\n"));

    let test_mode = |how: &[&str]| {
        let mut command = b.bump.command(env!("CARGO_BIN_EXE_lomos"));
        command.args(["test-mode", "trip", "--socket"]).arg(site.path("b.sock")).args(how);
        assert!(command.env("SUDO_USER", "night]\"shift").output().unwrap().status.success());
    };
    test_mode(&["--for", "1h"]);
    let started = verifier.syslog.next("test-mode-started");
    assert_eq!([&started["user"], &started["uid"]], ["night]\"shift", "0"]);
    assert_eq!(verifier.syslog.next("alarm-raised")["alarm"], "test-mode");
    test_mode(&["--off"]);
    assert_eq!(verifier.syslog.next("test-mode-ended")["uid"], "0");
    assert_eq!(verifier.syslog.next("alarm-cleared")["alarm"], "test-mode");
    test_mode(&["--for", "100ms"]);
    assert_eq!(verifier.syslog.next("test-mode-expired")["stream"], relay().stream().to_string());
    verifier.bridge.stop();
    verifier.syslog.next("stopped");
}

#[test]
fn a_syslog_server_that_is_away_costs_no_frame_and_gets_the_events_when_it_is_back() {
    let Some(site) = site() else { return };
    let [a, b] = Station::pair();
    let [device, receiver] = [&a.device, &b.device].map(Tap::on);
    let log = "[log]\nsyslog = 'tcp://localhost'\nfacility = 'local3'";
    site.configure(&b, "", &format!("{log}\n{}", subscription("idle = true")));
    let verifier = site.start(&b);
    let _signer = site.bench(&a, &["--key", "a.key"]);
    let mut source = relay();
    for first in ["ready", "reloaded"] {
        assert!(eventually(|| verifier.alarms() == ["syslog-down"]));
        let frames = events(&mut source, 5);
        device.play(&frames, 500.0);
        receiver.expect(&frames);

        let mut server = Rsyslog::start(&site, &b.bump, "b");
        assert_eq!(server.next(first)["facility"], "local3");
        assert_eq!(server.next("alarm-cleared")["alarm"], "syslog-down");
        drop(server);
        verifier.reload("reloaded");
    }
}

#[test]
fn a_dead_path_to_a_connected_syslog_server_is_an_alarm_and_loses_no_event() {
    let Some(site) = site() else { return };
    let [_a, b] = Station::pair();
    site.configure(&b, "", "[log]\nsyslog = 'tcp://127.0.0.1'");
    let mut server = Rsyslog::start(&site, &b.bump, "b");
    let bridge = site.start(&b);
    server.next("ready");
    b.bump.ip("link set lo down");
    bridge.reload("reloaded");
    bridge.await_line("alarm syslog-down");
    b.bump.ip("link set lo up");
    server.next("reloaded");
    server.next("alarm-cleared");
}
