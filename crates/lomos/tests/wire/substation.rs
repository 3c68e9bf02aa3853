//! A whole substation, provisioned from its SCL file.

use std::fs;

use lomos_config::Config;
use lomos_goose::{Destination, Kind, StreamId};
use lomos_lab::{Station, Switch, Tap, section};
use lomos_traffic::{Protocol, ethernet, goose, sv};
use serde_json::Value;

use crate::{all_refused, await_refusals, refused, site};

/// A frame of this stream, whose values are all `data`.
fn frame(stream: &StreamId, data: u8) -> Vec<u8> {
    let Destination::Mac(mac) = stream.destination() else { panic!("not on Ethernet") };
    let values = &[data; 40];
    let (protocol, pdu) = match stream.kind() {
        Kind::Goose => {
            let pdu = goose::Pdu { data: &[goose::Data::Octets(values)], ..Default::default() };
            (Protocol::Goose, pdu.encode(&[stream.name()]))
        }
        _ => (Protocol::Sv, sv::Sample { values, ..Default::default() }.encode(&[stream.name()])),
    };
    ethernet::frame(mac, ethernet::DEVICE, &[&ethernet::message(protocol, stream.appid(), &pdu)])
}

#[test]
fn a_publisher_reaches_exactly_its_subscribers_and_no_other_key_speaks_for_it() {
    let (Some(site), Some(corpus)) = (site(), lomos_testkit::corpus()) else { return };
    let scd = corpus.join("scl/multivendor_compas_demo.scd").display().to_string();
    let ports = ["--device-port", "inner", "--network-port", "outer"];
    let (status, text) = site
        .lomos(&[&["scl", "provision", &scd, "--make-keys", "-o", "boxes"], &ports[..]].concat());
    assert_eq!(status, 0, "{text}");
    let groups: Value = site.json(&["scl", "groups", &scd]);
    let subscriptions: usize = groups["groups"]
        .as_array()
        .unwrap()
        .iter()
        .map(|group| group["subscribers"].as_array().unwrap().len())
        .sum();

    let switch = Switch::new();
    let mut boxes = Vec::new();
    for folder in fs::read_dir(site.path("boxes")).unwrap().map(|entry| entry.unwrap().path()) {
        let file = folder.join("lomos.toml");
        let Ok(text) = fs::read_to_string(&file) else { continue };
        let station = Station::on(&switch, &folder.file_name().unwrap().to_string_lossy());
        let socket = site.path(&format!("{}.sock", station.name));
        let control = format!("\n[control]\nsocket = '{}'\n", socket.display());
        fs::write(&file, text.replace("\"monitor\"", "\"enforce\"") + &control).unwrap();
        let bridge = site.start_with(&station, &["--config", &file.to_string_lossy()]);
        boxes.push((
            Config::load(&file).unwrap().0,
            Tap::on(&station.device),
            bridge,
            file,
            station,
        ));
    }

    let published = |config: &Config| {
        config.publish.iter().map(|published| published.stream.id).collect::<Vec<_>>()
    };
    for (config, tap, ..) in &boxes {
        published(config).iter().for_each(|stream| tap.send(&frame(stream, 1)));
    }
    let all = boxes.iter().flat_map(|(config, ..)| published(config)).collect::<Vec<_>>();
    let mut delivered = 0;
    for (index, (config, tap, bridge, _, station)) in boxes.iter().enumerate() {
        let wanted = config
            .subscribe
            .iter()
            .map(|subscribed| subscribed.stream.id)
            .filter(|stream| all.contains(stream));
        let mut expected: Vec<_> = wanted.map(|stream| frame(&stream, 1)).collect();
        let unwanted = all.len() - published(config).len() - expected.len();
        await_refusals(bridge, unwanted as u64);
        let mut arrived = tap.take_with(expected.len(), |_| true);
        let (_, neighbour, ..) = &boxes[(index + 1) % boxes.len()];
        arrived.extend(tap.flush_from(neighbour));
        expected.sort();
        arrived.sort();
        assert!(
            arrived == expected,
            "{} got {} frames, not {}",
            station.name,
            arrived.len(),
            expected.len()
        );
        delivered += arrived.len();
    }
    assert_eq!((all.len(), delivered), (16, subscriptions));

    let (victim, listener, verifier, ..) =
        boxes.iter().max_by_key(|(config, ..)| config.subscribe.len()).unwrap();
    let [own, other] = [
        &victim.subscribe[0],
        victim.subscribe.iter().find(|it| it.keys != victim.subscribe[0].keys).unwrap(),
    ];
    // The impostor's key is one that this very subscriber trusts, for another stream.
    let (_, impostor, signer, file, _) =
        boxes.iter().find(|(config, ..)| published(config).contains(&own.stream.id)).unwrap();
    let text = fs::read_to_string(file).unwrap();
    let text = text
        .split("[[")
        .filter(|part| !part.contains(&*String::from_utf8_lossy(other.stream.id.name())))
        .collect::<Vec<_>>();
    fs::write(file, text.join("[[") + &section("publish", &other.stream.id, "")).unwrap();
    signer.reload("reloaded");
    let earlier = all_refused(&verifier.status());
    impostor.send(&frame(&other.stream.id, 2));
    assert_eq!(refused(&await_refusals(verifier, earlier + 1), "untrusted-key"), 1);
    verifier.await_line("refused untrusted-key");
    listener.expect_nothing_from(impostor);
}
