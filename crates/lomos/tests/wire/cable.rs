//! To everything else, a bridge is a cable.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::thread;
use std::time::Duration;

use lomos_lab::{Host, Tap, eventually};
use pnet::packet::arp::{ArpHardwareTypes, ArpOperations, MutableArpPacket};
use pnet::packet::ethernet::EtherTypes;

use crate::{bridged, events, relay, site};

fn frame(destination: [u8; 6], rest: &[&[u8]]) -> Vec<u8> {
    [&destination[..], &[2, 0, 0, 0, 0, 9], &rest.concat()].concat()
}

fn arp() -> Vec<u8> {
    let mut packet = [0; 28];
    let mut arp = MutableArpPacket::new(&mut packet).unwrap();
    arp.set_hardware_type(ArpHardwareTypes::Ethernet);
    arp.set_protocol_type(EtherTypes::Ipv4);
    arp.set_hw_addr_len(6);
    arp.set_proto_addr_len(4);
    arp.set_operation(ArpOperations::Request);
    arp.set_target_proto_addr(Ipv4Addr::new(192, 0, 2, 77));
    frame([0xFF; 6], &[&[0x08, 0x06], &packet])
}

fn has_link(host: &Host) -> bool {
    host.ip("link show eth0").contains("LOWER_UP")
}

#[test]
fn arp_lldp_spanning_tree_and_ptp_pass_both_ways_with_their_tags() {
    let Some(site) = site() else { return };
    let ([a, b], _bridges) = bridged(&site);
    let taps = [&a.device, &b.device].map(Tap::on);
    let frames = [
        arp(),
        frame([1, 0x80, 0xC2, 0, 0, 0x0E], &[&[0x88, 0xCC], &[2; 46]]),
        frame([1, 0x80, 0xC2, 0, 0, 0], &[&[0, 38, 0x42, 0x42, 3], &[0; 43]]),
        frame([1, 0x1B, 0x19, 0, 0, 0], &[&[0x81, 0, 0xE0, 0, 0x88, 0xF7, 0, 2], &[3; 42]]),
        frame(
            [1, 0x1B, 0x19, 0, 0, 0],
            &[&[0x88, 0xA8, 0, 5, 0x81, 0, 0, 6, 0x88, 0xF7], &[4; 44]],
        ),
        frame([0xFF; 6], &[&[0x88, 0xB5], b"another experiment"]),
    ];
    for (from, to) in [(0, 1), (1, 0)] {
        taps[from].play(&frames, 200.0);
        taps[to].expect(&frames);
    }
}

#[test]
fn a_pause_frame_does_not_reach_the_device() {
    let Some(site) = site() else { return };
    let ([a, b], _bridges) = bridged(&site);
    let device = Tap::on(&b.device);
    let pause = frame([1, 0x80, 0xC2, 0, 0, 1], &[&[0x88, 0x08, 0, 1, 0xFF, 0xFF], &[0; 42]]);
    Tap::on(&a.device).play(&[pause, arp()], 200.0);
    device.expect(&[arp()]);
}

#[test]
fn bulk_tcp_and_udp_pass_with_offloads_on_and_cost_no_trip() {
    let Some(site) = site() else { return };
    let ([a, b], _bridges) = bridged(&site);
    a.device.ip("address add 192.0.2.1/24 dev eth0");
    b.device.ip("address add 192.0.2.2/24 dev eth0");
    let (arrived, trips) = std::sync::mpsc::channel();
    let publisher = Tap::with(&a.device, |_, _| {});
    let _subscriber = Tap::with(&b.device, move |_, frame| {
        // No trip could overtake a merged frame.
        if frame[12..14] == [0x88, 0xB8] || frame.len() > 1514 {
            arrived.send(frame.to_vec()).unwrap();
        }
    });

    let data: Vec<u8> = (0..=250).collect::<Vec<u8>>().repeat(200_000);
    let listener = b.device.inside(|| TcpListener::bind("192.0.2.2:102")).unwrap();
    let mut client = a
        .device
        .inside(|| TcpStream::connect_timeout(&listener.local_addr()?, Duration::from_secs(10)))
        .unwrap();
    let mut server = listener.accept().unwrap().0;
    let mut received = Vec::new();
    let frames = events(&mut relay(), 200);
    server.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
    client.set_write_timeout(Some(Duration::from_secs(20))).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| publisher.play(&frames, 500.0));
        scope.spawn(|| {
            client
                .write_all(&data)
                .and_then(|()| client.shutdown(std::net::Shutdown::Write))
                .unwrap()
        });
        server.read_to_end(&mut received).unwrap();
    });
    assert!(received == data);
    assert_eq!(
        frames
            .iter()
            .map(|_| trips.recv_timeout(Duration::from_secs(5)).unwrap())
            .collect::<Vec<_>>(),
        frames
    );

    // The kernel checks these checksums, and reassembles the long datagram.
    let receiver = b.device.inside(|| UdpSocket::bind("192.0.2.2:319")).unwrap();
    let sender = a.device.inside(|| UdpSocket::bind("192.0.2.1:0")).unwrap();
    receiver.set_read_timeout(Some(Duration::from_secs(5))).unwrap();
    for len in [45, 1472, 9000] {
        sender.send_to(&data[..len], "192.0.2.2:319").unwrap();
        let got = receiver.recv(&mut received).unwrap();
        assert_eq!(received[..got], data[..len]);
    }
}

#[test]
fn a_lost_link_is_passed_on_and_a_port_that_comes_back_is_picked_up() {
    let Some(site) = site() else { return };
    let ([a, b], bridges) = bridged(&site);
    let mut source = relay();
    let mut delivers = || {
        assert!(eventually(|| has_link(&a.device) && has_link(&b.device)));
        let [publisher, subscriber] = [&a.device, &b.device].map(Tap::on);
        // As a relay repeats its state until the path is there.
        let mut sent = Vec::new();
        assert!(eventually(|| {
            sent.extend(source.event());
            publisher.send(sent.last().unwrap());
            thread::sleep(Duration::from_millis(20));
            subscriber.take().iter().any(|frame| sent.contains(frame))
        }));
    };
    delivers();
    for (lost, far) in [(&a, &b), (&b, &a)] {
        lost.device.ip("link set eth0 down");
        assert!(eventually(|| !has_link(&far.device)));
        assert_eq!(bridges[0].status()["alarms"][0]["alarm"], "link-down");
        lost.device.ip("link set eth0 up");
        delivers();
    }

    a.device.ip("link delete eth0");
    assert!(eventually(|| !has_link(&b.device)));
    a.device.cable("eth0", &a.bump, "inner");
    bridges[0].await_line("inner is a new interface");
    delivers();

    // An interface keeps its index through a visit to another namespace.
    let index = || a.bump.ip("link show inner").split(':').next().map(String::from);
    let before = index();
    let elsewhere = Host::new();
    bridges[0].paused(|| {
        a.bump.hand_over("inner", &elsewhere);
        elsewhere.hand_over("inner", &a.bump);
    });
    assert_eq!(index(), before);
    bridges[0].await_line("inner is a new interface");
    delivers();
}
