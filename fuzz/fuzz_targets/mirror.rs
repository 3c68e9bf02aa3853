//! The packets of remote mirrors, whole and in fragments.
#![no_main]

use std::net::{Ipv4Addr, Ipv6Addr};

use lomos_capture::Mirrors;
use lomos_fuzz::{chunk, with_length};
use lomos_traffic::ip::{Addresses, Header};
use lomos_traffic::mirror::Mirror;

const V4: Addresses = Addresses::V4(Ipv4Addr::LOCALHOST, Ipv4Addr::BROADCAST);
const V6: Addresses = Addresses::V6(Ipv6Addr::LOCALHOST, Ipv6Addr::LOCALHOST);

fn seeds() -> Vec<Vec<u8>> {
    let wrapped = |mirror: Mirror| {
        [(V4, 400), (V6, 400), (V4, 40), (V6, 40)].map(|(addresses, size)| {
            let packets = mirror.wrap(&[7; 60], Header::new(addresses, 1), size);
            packets.iter().flat_map(|packet| with_length(packet)).collect()
        })
    };
    Mirror::ALL.into_iter().flat_map(wrapped).collect()
}

fn check(input: &[u8]) {
    let mut mirrors = Mirrors::default();
    let mut rest = input;
    while let Some(frame) = chunk(&mut rest) {
        if let Some(inner) = mirrors.open(frame) {
            assert!(inner.is_reassembled || inner.frame.len() < frame.len());
        }
    }
    // Whatever is wrapped, and is no tunnel itself, comes out as it went in.
    if input.len() < 4000 && Mirrors::default().open(input).is_none() {
        let mirror = Mirror::ALL[input.len() % Mirror::ALL.len()];
        let mut mirrors = Mirrors::default();
        let packets = mirror.wrap(input, Header::new(V6, 1), 256);
        let opened = packets.iter().rev().find_map(|packet| mirrors.open(packet));
        assert_eq!(opened.map(|inner| inner.frame).as_deref(), Some(input));
    }
}

lomos_fuzz::target!(seeds(), check);
