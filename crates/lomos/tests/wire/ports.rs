//! What the bridge makes of its two ports, and what it leaves alone.

use std::net::UdpSocket;
use std::thread::sleep;
use std::time::Duration;

use lomos_lab::{Host, Station, Tap, eventually};
use lomos_sim::Framing;

use crate::{await_lost, bridged, relay, site};

/// A station whose box has Linux's usual settings and an address on another interface, and the
/// host at the other end of its network port.
fn fresh_box() -> (Station, Host) {
    let station = Station::new("a");
    let neighbour = Host::new();
    station.bump.set("ipv6/conf/default/addr_gen_mode", "0");
    station.bump.cable("outer", &neighbour, "eth0");
    station.bump.run("ethtool", "-K outer gro on");
    station.bump.ip("address add 192.0.2.1/32 dev lo");
    neighbour.ip("address add 192.0.2.2/24 dev eth0");
    assert!(eventually(|| station.bump.ip("address show outer").contains("inet6 fe80")));
    (station, neighbour)
}

/// Whether the box answers ARP for its other address, and whether it takes a broadcast.
fn hears_ipv4(station: &Station, neighbour: &Host, patience: Duration) -> [bool; 2] {
    let listener = station.bump.inside(|| UdpSocket::bind("0.0.0.0:9")).unwrap();
    listener.set_read_timeout(Some(patience)).unwrap();
    let sender = neighbour.inside(|| UdpSocket::bind("192.0.2.2:0")).unwrap();
    sender.set_broadcast(true).unwrap();
    neighbour.ip("neighbour flush all");
    ["192.0.2.1:9", "255.255.255.255:9"].map(|to| {
        sender.send_to(b"hello", to).unwrap();
        listener.recv(&mut [0; 8]).is_ok()
    })
}

#[test]
fn the_ports_become_a_cable_unless_they_are_to_be_left_alone() {
    let (Some(site), Some(_)) = (site(), lomos_testkit::tool("ethtool")) else { return };
    let (station, neighbour) = fresh_box();
    station.bump.set("ipv4/conf/all/rp_filter", "0");
    station.bump.set("ipv4/conf/outer/rp_filter", "0");
    for is_left_alone in [true, false] {
        site.configure(&station, "", &format!("leave-alone = {is_left_alone}"));
        let bridge = site.start(&station);
        let addresses = station.bump.ip("address show outer");
        let features = station.bump.run("ethtool", "-k outer");
        assert_eq!(addresses.contains("inet6"), is_left_alone);
        assert_eq!(addresses.contains("mtu 1514"), !is_left_alone);
        assert_eq!(features.contains("generic-receive-offload: on"), is_left_alone);
        // The kernel holds no datagram back, so a short silence shows that it has dropped one.
        let patience = Duration::from_millis(if is_left_alone { 10_000 } else { 300 });
        assert_eq!(hears_ipv4(&station, &neighbour, patience), [is_left_alone; 2]);
        let changes = bridge.start_log.lines().filter(|line| line.starts_with("outer: "));
        assert_eq!(changes.count(), if is_left_alone { 0 } else { 4 }, "{}", bridge.start_log);
    }
    // A restart changes nothing more, since a new MTU can cost the link.
    assert_eq!(site.start(&station).start_log.lines().count(), 1);
}

#[test]
fn an_administrators_address_mtu_and_discipline_stay_with_a_warning() {
    let Some(site) = site() else { return };
    let [a, _b] = Station::pair();
    a.bump.ip("address add 192.0.2.1/24 dev outer\naddress add 2001:db8::1/64 dev outer");
    a.bump.ip("link set outer mtu 1400");
    a.bump.run("tc", "qdisc add dev outer root pfifo");
    a.bump.limit_rate("inner", 100);
    let log = site.bench(&a, &[]).start_log.clone();
    let warnings: Vec<_> = log.lines().filter(|line| line.contains("warning")).collect();
    assert_eq!(warnings.len(), 4, "{log}");
    for (warning, cause) in warnings.iter().zip([
        "MTU of 1400",
        "address 2001:db8::1",
        "address 192.0.2.1",
        "pfifo ignores",
    ]) {
        assert!(warning.contains("outer") && warning.contains(cause), "{log}");
    }
    let port = a.bump.ip("address show outer");
    assert!(
        port.contains("mtu 1400 qdisc pfifo ")
            && port.contains("192.0.2.1")
            && port.contains("2001:db8::1"),
        "{port}"
    );
}

#[test]
fn full_frames_cross_with_a_prp_trailer_and_with_outer_tags() {
    let Some(site) = site() else { return };
    let ([a, b], _bridges) = bridged(&site);
    [&a, &b].iter().for_each(|station| _ = station.device.ip("link set eth0 mtu 1514"));
    let [publisher, subscriber] = [&a.device, &b.device].map(Tap::on);
    let mut source = relay();
    source.data_len = 1200;
    source.data_len += 1514 - source.clone().event()[0].len();
    for (vlan_tags, prp, len) in [(0, true, 1520), (2, false, 1522), (2, true, 1528)] {
        source.framing = Framing { vlan_tags, prp, ..Framing::default() };
        let mut frame = source.event().remove(0);
        if vlan_tags == 2 {
            frame[12..14].copy_from_slice(&[0x88, 0xA8]);
        }
        assert_eq!(frame.len(), len);
        publisher.send(&frame);
        subscriber.expect(&[frame]);
    }
}

#[test]
fn jumbo_frames_keep_their_place_among_the_others() {
    let Some(site) = site() else { return };
    let [a, b] = Station::pair();
    for station in [&a, &b] {
        station.device.ip("link set eth0 mtu 9000");
        station.bump.ip("link set inner mtu 9000\nlink set outer mtu 9000");
    }
    let _bridges = [
        site.bench(&a, &["--key", "a.key", "--mtu", "9000"]),
        site.bench(&b, &["--trust", "a.pub", "--mtu", "9000"]),
    ];
    let [publisher, subscriber] = [&a.device, &b.device].map(Tap::on);
    let mut source = relay().framed(Framing { vlan_tags: 1, ..Framing::default() });
    let frames = [64, 1400, 8700, 64, 3000, 8000, 64].map(|len| {
        source.data_len = len;
        source.event().remove(0)
    });
    publisher.send_all(&frames);
    subscriber.expect(&frames);
}

#[test]
fn a_port_may_take_8_seconds_to_negotiate_and_meanwhile_its_frames_count_as_not_sent() {
    let Some(site) = site() else { return };
    let station = Station::new("a");
    let neighbour = Host::new();
    station.bump.cable("outer", &neighbour, "eth0");
    // With a queue discipline, as a real card has, the kernel reports no error.
    station.bump.run("tc", "qdisc add dev outer root pfifo_fast");
    neighbour.ip("link set eth0 down");
    let bridge = site.bench(&station, &["--key", "a.key"]);
    sleep(Duration::from_millis(8200));
    assert_eq!(bridge.alarms(), ["link-down"]);
    Tap::on(&station.device).send(&relay().event()[0]);
    await_lost(&bridge, "network", "not-sent", "trip", 1);
    assert_eq!(bridge.alarms(), ["link-down", "not-sent"]);
}
