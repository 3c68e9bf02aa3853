//! The pilot of Tesfay and Le Boudec: PMUs multicast to concentrators across a Linux router.

use std::collections::BTreeSet;
use std::fs;
use std::net::{Ipv4Addr, UdpSocket};
use std::path::Path;
use std::time::Duration;

use lomos_goose::Kind;
use lomos_lab::{Host, Station, Switch, pace, section};
use lomos_sim::Source;

use crate::{await_refusals, refused, site};

const GROUP: Ipv4Addr = Ipv4Addr::new(239, 0, 0, 1);
/// Ethernet, IPv4 and UDP.
const HEADERS: usize = 42;
/// How long a listener waits for a datagram that must come.
const PATIENCE: Duration = Duration::from_secs(10);

/// A Linux router between two switches, which forwards the group from the first to the second.
///
/// Many kernels lack multicast routing. So the group goes through ordinary IP forwarding, which
/// rewrites MAC addresses and TTL, under a unicast alias that is taken off again on the way out.
fn router(field: &Switch, centre: &Switch, rules: &Path) -> Host {
    let router = Host::new();
    field.plug(&router, "field");
    centre.plug(&router, "centre");
    router.ip("address add 192.0.2.254/24 dev field
        address add 198.51.100.254/24 dev centre
        neighbour add 198.51.100.200 lladdr 01:00:5e:00:00:01 dev centre");
    router.set("ipv4/ip_forward", "1");
    router.set("ipv4/conf/all/rp_filter", "1");
    let table = "table ip group {
        chain in {
            type filter hook prerouting priority raw
            iif field ip daddr 239.0.0.1 meta pkttype set host @nh,128,32 set 0xc63364c8
        }
        chain out {
            type filter hook postrouting priority 0
            ip daddr 198.51.100.200 @nh,128,32 set 0xef000001 ip dscp set ef
        }
    }\n";
    fs::write(rules, table).unwrap();
    assert!(router.command("nft").arg("-f").arg(rules).status().unwrap().success());
    router
}

/// A station whose device has this address, and the socket that it sends and receives on.
fn station(switch: &Switch, name: &str, address: Ipv4Addr) -> (Station, UdpSocket) {
    let station = Station::on(switch, name);
    let [a, b, c, _] = address.octets();
    station
        .device
        .ip(&format!("address add {address}/24 dev eth0\nroute add default via {a}.{b}.{c}.254"));
    let socket = station.device.inside(|| UdpSocket::bind("0.0.0.0:4713")).unwrap();
    socket.set_multicast_ttl_v4(8).unwrap();
    socket.set_multicast_loop_v4(false).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    (station, socket)
}

/// Sends one message, which the kernel fragments if need be, and returns it.
fn send(socket: &UdpSocket, source: &mut Source) -> Vec<u8> {
    let payload = source.event().remove(0).split_off(HEADERS);
    socket.send_to(&payload, (GROUP, 4713)).unwrap();
    payload
}

/// The next `count` datagrams, or as many as come.
fn received(socket: &UdpSocket, count: usize) -> Vec<Vec<u8>> {
    let mut buffer = [0; 9000];
    let next = |_| socket.recv(&mut buffer).ok().map(|len| buffer[..len].to_vec());
    (0..count).map_while(next).collect()
}

#[test]
fn seven_pmus_reach_three_concentrators_that_cannot_forge() {
    let (Some(site), Some(_)) = (site(), lomos_testkit::tool("nft")) else { return };
    let [field, centre] = [Switch::new(), Switch::new()];
    let _router = router(&field, &centre, &site.path("router.nft"));

    let mut sources: Vec<Source> =
        (1..=7).map(|idcode| Source::new(Kind::Synchrophasor, idcode)).collect();
    let mut pmus = Vec::new();
    let mut subscriptions = String::new();
    for (n, source) in (1..).zip(&sources) {
        let (station, socket) = station(&field, &format!("pmu{n}"), Ipv4Addr::new(192, 0, 2, n));
        site.keygen(&[&station.name]);
        site.configure(
            &station,
            &format!("key = 'pmu{n}.key'"),
            &section("publish", &source.stream(), ""),
        );
        subscriptions += &section("subscribe", &source.stream(), &format!("keys = ['pmu{n}.pub']"));
        pmus.push((site.start(&station), socket, station));
    }
    let concentrator = |n: u8| {
        let (station, socket) =
            station(&centre, &format!("pdc{n}"), Ipv4Addr::new(198, 51, 100, n));
        site.configure(&station, "", &subscriptions);
        let bridge = site.start(&station);
        // The bridge learns its device's address from this.
        socket.join_multicast_v4(&GROUP, &Ipv4Addr::UNSPECIFIED).unwrap();
        (bridge, socket, station)
    };
    // Each listener must get just what the PMUs with these idcodes send. A stray datagram from before
    // the round would take the place of one of them.
    let mut round = |listeners: [(&UdpSocket, &[u8]); 3], frames: usize| {
        std::thread::scope(|scope| {
            let listening = listeners.map(|(socket, idcodes)| {
                scope.spawn(move || received(socket, frames * idcodes.len()))
            });
            let mut sent = BTreeSet::new();
            pace(frames, 50.0, |index| {
                for (source, (_, socket, _)) in sources.iter_mut().zip(&pmus) {
                    // As long as a large configuration frame.
                    source.data_len = if index == 10 { 4000 } else { 64 };
                    sent.insert(send(socket, source));
                }
            });
            for (thread, (_, idcodes)) in listening.into_iter().zip(listeners) {
                let mut got = thread.join().unwrap();
                got.sort();
                assert_eq!(got.len(), frames * idcodes.len());
                assert!(got.iter().eq(sent.iter().filter(|payload| idcodes.contains(&payload[5]))));
            }
        })
    };
    let all = &[1, 2, 3, 4, 5, 6, 7][..];

    let first = concentrator(1);
    let second = concentrator(2);
    let no_bridge = centre.host();
    no_bridge.ip("address add 198.51.100.9/24 dev eth0\nroute add default via 198.51.100.254");
    let plain = no_bridge.inside(|| UdpSocket::bind("0.0.0.0:4713")).unwrap();
    plain.join_multicast_v4(&GROUP, &Ipv4Addr::UNSPECIFIED).unwrap();
    plain.set_read_timeout(Some(PATIENCE)).unwrap();
    round([(&first.1, all), (&second.1, all), (&plain, all)], 50);
    let third = concentrator(3);
    round([(&first.1, all), (&second.1, all), (&third.1, all)], 100);

    site.configure(
        &second.2,
        "revoked = ['pmu1.pub']",
        &subscriptions.replace("['pmu1.pub']", "['pmu1.pub', 'b.pub']"),
    );
    second.0.reload("reloaded");
    let after_revocation = [(&first.1, all), (&second.1, &all[1..]), (&third.1, all)];
    round(after_revocation, 20);
    await_refusals(&second.0, 20);
    round(after_revocation, 1);

    // A concentrator's own bridge signs its forgery, with the only key that it has.
    let mut forger = Source::new(Kind::Synchrophasor, 2).forger();
    site.configure(&first.2, "key = 'a.key'", &section("publish", &forger.stream(), ""));
    first.0.reload("reloaded");
    send(&first.1, &mut forger);
    assert_eq!(refused(&await_refusals(&third.0, 1), "untrusted-key"), 1);
    await_refusals(&second.0, 20 + 1 + 1);
    round([(&first.1, &[]), (&second.1, &all[1..]), (&third.1, all)], 1);
}
