//! Each way of losing trips raises an alarm that names its cause, and the alarm clears.

use std::time::Duration;

use lomos_goose::Kind;
use lomos_lab::{Host, Station, Switch, Tap, section};
use lomos_sim::Source;

use crate::monitored::{Monitored, configure, site, while_beating};
use crate::relay;

const HEARTBEAT: Duration = Duration::from_secs(1);

fn publish(source: &Source) -> String {
    section("publish", &source.stream(), "label = 'trip'")
}

fn subscribe(source: &Source, keys: &str) -> String {
    section("subscribe", &source.stream(), &format!("label = 'trip'\nkeys = {keys}"))
}

#[test]
fn a_silent_device_and_a_dead_signer_have_alarms_of_their_own() {
    let Some(site) = site() else { return };
    let [a, b] = Station::pair();
    let device = Tap::on(&a.device);
    let mut source = relay();
    configure(&site, &a, "key = 'a.key'", &publish(&source));
    configure(&site, &b, "", &subscribe(&source, "['a.pub']"));
    let mut verifier = Monitored::start(&site, &b);
    let mut signer = Monitored::start(&site, &a);

    device.send(&source.event()[0]);
    signer.raises("silent", "the device does not send it");
    verifier.raises("silent", "its signer is alive");
    while_beating(
        HEARTBEAT,
        || device.send(&source.repeat()[0]),
        || {
            signer.clears("silent");
            verifier.clears("silent");

            drop(signer);
            verifier.raises("signer-silent", "that box is down");
            let _signer = site.start(&a);
            verifier.clears("signer-silent");
        },
    );
}

#[test]
fn a_wrong_key_and_a_revoked_one_are_named() {
    let Some(site) = site() else { return };
    let [a, b] = Station::pair();
    let device = Tap::on(&a.device);
    let mut source = relay();
    let trusting = |top, keys| configure(&site, &b, top, &subscribe(&relay(), keys));
    trusting("", "['b.pub']");
    let mut verifier = Monitored::start(&site, &b);
    let signer = site.bench(&a, &["--key", "a.key"]);
    let key = signer.status()["key_id"].as_str().unwrap().to_owned();

    while_beating(
        HEARTBEAT,
        || device.send(&source.repeat()[0]),
        || {
            for (revoked, keys, standing) in
                [("", "['b.pub']", "not listed"), ("revoked = ['a.pub']", "['a.pub']", "revoked")]
            {
                trusting(revoked, keys);
                verifier.bridge.reload("reloaded");
                verifier.raises("refused", &format!("key {key}, which is {standing}"));
                let named = &verifier.stream()["untrusted_key"];
                assert!(
                    named["key_id"] == key && named["revoked"] == !revoked.is_empty(),
                    "{named}"
                );
                trusting("", "['a.pub']");
                verifier.bridge.reload("reloaded");
                verifier.clears("refused");
            }
        },
    );
}

#[test]
fn swapped_ports_are_named_and_not_blamed_on_the_switch() {
    let Some(site) = site() else { return };
    let [a, b] = Station::pair();
    let device = Tap::on(&a.device);
    let mut source = relay();
    let swap_cables = || {
        let renames = [("inner", "spare"), ("outer", "inner"), ("spare", "outer")];
        let renames =
            renames.map(|(old, new)| format!("link set {old} down\nlink set {old} name {new} up"));
        b.bump.ip(&renames.join("\n"));
    };
    swap_cables();
    let subscription = subscribe(&source, "['a.pub']");
    site.configure(
        &b,
        "",
        &format!(
            "propagate-link-loss = false\n[metrics]\n[log]\nsyslog = '127.0.0.1'\n{subscription}"
        ),
    );
    let _signer = site.bench(&a, &["--key", "a.key"]);
    let mut verifier = Monitored::start(&site, &b);

    while_beating(
        HEARTBEAT,
        || device.send(&source.repeat()[0]),
        || {
            verifier.raises(
                "wrong-port",
                "by the device port, and passes unchecked: `device` and `network` are swapped",
            );
            assert!(verifier.stream()["hint"].is_null());
            assert_eq!(verifier.bridge.status()["unlisted"][0]["wrong_port"], true);
            swap_cables();
            verifier.clears("wrong-port");
        },
    );
}

#[test]
fn a_misspelt_name_shows_the_identity_that_did_arrive() {
    let Some(site) = site() else { return };
    let [a, b] = Station::pair();
    let device = Tap::on(&a.device);
    let mut source = relay();
    let right = subscribe(&source, "['a.pub']");
    let real = source.stream().to_string();
    configure(&site, &b, "", &right.replace("$Trip", "$trip"));
    let mut verifier = Monitored::start(&site, &b);
    let _signer = site.bench(&a, &["--key", "a.key"]);

    while_beating(
        HEARTBEAT,
        || device.send(&source.repeat()[0]),
        || {
            verifier.raises("misnamed", &format!("{real} comes from 02-00-00-00-00-01"));
            let seen = &verifier.bridge.status()["unlisted"][0];
            assert!(seen["stream"] == real && seen["count"].as_u64() >= Some(2), "{seen}");
            assert_eq!(seen["resembles"], real.replace("$Trip", "$trip"));
            configure(&site, &b, "", &right);
            verifier.bridge.reload("reloaded");
            verifier.clears("misnamed");
            assert!(verifier.bridge.status()["unlisted"][0].is_null());
        },
    );
}

#[test]
fn loss_is_counted_and_alarmed_on_the_side_of_the_signer_where_it_happens() {
    let (Some(site), Some(_)) = (site(), lomos_testkit::tool("nft")) else { return };
    let switch = Switch::new();
    let [a, b] = ["a", "b"].map(|name| Station::on(&switch, name));
    let [device, receiver] = [&a.device, &b.device].map(Tap::on);
    let mut source = Source::new(Kind::Sv, 1);
    configure(&site, &a, "key = 'a.key'", &publish(&source));
    configure(&site, &b, "", &subscribe(&source, "['a.pub']"));
    let mut verifier = Monitored::start(&site, &b);
    let mut signer = Monitored::start(&site, &a);
    let missed = |of: &Monitored<'_>| of.stream()["counts"]["missed"].as_u64().unwrap();

    // The device leaves out 12 samples, and the switch loses 20 others.
    device.send(&source.repeat()[0]);
    receiver.collect(1);
    switch.lose(0x88BA, Some(4));
    let samples = (0..92).map(|_| source.repeat().remove(0)).enumerate();
    let sent: Vec<_> =
        samples.filter(|(number, _)| number % 7 != 6 || *number > 83).map(|(_, it)| it).collect();
    device.play(&sent, 20.0);
    switch.lose(0x88BA, None);
    while_beating(
        HEARTBEAT / 20,
        || device.send(&source.repeat()[0]),
        || {
            signer.raises("lossy", "between the device and this box");
            verifier.raises("lossy", "after they were signed");
            assert_eq!([missed(&signer), missed(&verifier)], [12, 20]);
            assert!(verifier.metrics().contains("lomos_missed_total{role=\"subscribe\"} 20\n"));
            assert!(verifier.stream()["last_gap"]["smp_cnt"].is_u64());
            signer.clears("lossy");
            verifier.clears("lossy");
        },
    );
}

#[test]
fn in_monitor_mode_status_says_what_enforcing_would_block() {
    let Some(site) = site() else { return };
    let b = Station::new("b");
    let network = Host::new();
    b.bump.cable("outer", &network, "eth0");
    let [receiver, network] = [&b.device, &network].map(Tap::on);
    let mut sources = [relay(), Source::new(Kind::Sv, 2)];
    let subscription = subscribe(&sources[0], "['a.pub']\nmode = 'monitor'");
    site.configure(&b, "default-mode = 'monitor'", &subscription);
    let verifier = site.start(&b);
    let [trip, sample] = sources.each_mut().map(|source| source.event().remove(0));
    let frames = [trip[..60].to_vec(), trip, sample];
    network.play(&frames, 100.0);
    assert_eq!(receiver.collect(3).len(), 3);

    let status = crate::await_refusals(&verifier, 3);
    let blocked = status["would_block"].as_array().unwrap().iter();
    assert!(
        blocked.map(|it| it["reason"].as_str().unwrap()).eq(["unsigned", "malformed", "unlisted"]),
        "{status}"
    );
    let (_, text) = site.lomos(&["status", "--socket", "b.sock"]);
    assert!(text.contains("enforcing would block\n  \"trip\" goose/"), "{text}");
}
