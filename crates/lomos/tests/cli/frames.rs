//! Captures for the tests of the capture commands.

use std::fs::{self, File};
use std::path::Path;

use lomos_capture::{Reader, Record, Recorder};
use lomos_traffic::session::{Dialect, Session, Version};
use lomos_traffic::{Protocol, ethernet, goose, ip, phasor, sv};

use crate::support::{Run, Scratch};

/// A timestamp in nanoseconds, and a frame.
pub type Timed = (u64, Vec<u8>);

pub const MILLISECOND: u64 = 1_000_000;
pub const SECOND: u64 = 1000 * MILLISECOND;
pub const TODAY: u64 = 1_700_000_000 * SECOND;

pub fn read(path: &Path) -> Vec<Timed> {
    let mut reader = Reader::new(File::open(path).unwrap()).unwrap();
    let mut frames = Vec::new();
    while let Some(record) = reader.next_record().unwrap() {
        if let Record::Packet(packet) = record {
            frames.push((packet.time(), packet.frame().to_vec()));
        }
    }
    frames
}

pub fn pcap(frames: &[Timed]) -> Vec<u8> {
    let mut recorder = Recorder::new(Vec::new()).unwrap();
    frames.iter().for_each(|(time, frame)| recorder.write(*time, frame).unwrap());
    recorder.into_inner()
}

/// A GOOSE frame whose data is `data_len` bytes.
pub fn goose(name: &[u8], st_num: u8, sq_num: u8, data_len: usize) -> Vec<u8> {
    let pdu = goose::Pdu {
        st_num: st_num.into(),
        sq_num: sq_num.into(),
        data: &[goose::Data::Octets(&vec![0; data_len])],
        ..Default::default()
    };
    let body = ethernet::message(Protocol::Goose, 1, &pdu.encode(&[name]));
    ethernet::frame(Protocol::Goose.multicast(1), ethernet::DEVICE, &[&body])
}

/// Retransmissions, one a second, each followed by a frame of another protocol.
pub fn heartbeats(count: u8) -> Vec<Timed> {
    let pair = |n: u8| {
        let time = TODAY + u64::from(n) * SECOND;
        [(time, goose(b"trip", 1, n, 40)), (time + 1, lldp())]
    };
    (0..count).flat_map(pair).collect()
}

pub fn lldp() -> Vec<u8> {
    [&[2; 12][..], &[0x88, 0xcc], &[0; 46]].concat()
}

/// The IPv4 frames of one C37.118 frame of `size` bytes to this port, in fragments if need be.
pub fn synchrophasor(port: u16, size: u16, id: u8) -> Vec<Vec<u8>> {
    let frame = phasor::data_frame(7, [id; 8], &vec![id; usize::from(size) - 16]);
    let addresses = ip::Addresses::V4([10, 0, 0, 1].into(), [239, 0, 0, 1].into());
    let bodies =
        ip::Header::new(addresses, id.into()).fragments(&ip::udp(4000, port, &frame), 1480);
    bodies.iter().map(|body| ethernet::frame([2; 6], [2; 6], &[body])).collect()
}

/// An SV frame with one sample under each of `names`.
pub fn samples(names: &[&str], count: u8) -> Vec<u8> {
    let pdu = sv::Sample { count: count.into(), time: None, values: &[0; 8] }.encode(names);
    let body = ethernet::message(Protocol::Sv, 0x4000, &pdu);
    ethernet::frame(Protocol::Sv.multicast(1), ethernet::DEVICE, &[&body])
}

/// R-GOOSE or R-SV to 239.1.1.1, with APPID 1.
pub fn session(protocol: Protocol, dialect: Dialect, name: &str, number: u8) -> Vec<u8> {
    let pdu = match protocol {
        Protocol::Goose => {
            goose::Pdu { sq_num: number.into(), ..Default::default() }.encode(&[name])
        }
        Protocol::Sv => sv::Sample { count: number.into(), ..Default::default() }.encode(&[name]),
    };
    let iv: &[u8] = if dialect == Dialect::Encrypted { &[number; 12] } else { &[] };
    let version = Version::Two { iv };
    let session = Session { version, number: number.into(), appid: 1, is_simulated: false };
    let datagram = ip::udp(4000, 102, &session.encode_in(dialect, protocol, &pdu));
    let addresses = ip::Addresses::V4([10, 0, 0, 1].into(), [239, 1, 1, 1].into());
    let body = ip::Header::new(addresses, number.into()).packet(&datagram);
    ethernet::frame([1, 0, 0x5E, 1, 1, 1], ethernet::DEVICE, &[&body])
}

/// Three frames, a millisecond apart.
pub fn three(frame: impl Fn(u8) -> Vec<u8>) -> Vec<Timed> {
    (0..3).map(|number| (TODAY + u64::from(number) * MILLISECOND, frame(number))).collect()
}

/// A directory with the key pair `k`, and these frames as `in.pcap`.
pub fn site(frames: &[Timed]) -> Scratch {
    let dir = Scratch::new();
    dir.lomos(&["keygen", "k"], 0);
    fs::write(dir.path("in.pcap"), pcap(frames)).unwrap();
    dir
}

/// Signs `input` into `signed.pcap`.
#[track_caller]
pub fn sign(dir: &Scratch, input: &str, options: &[&str], status: i32) -> Run {
    let args = ["sign", input, "--key", "k.key", "-o", "signed.pcap", "--json"];
    dir.lomos(&[&args, options].concat(), status)
}

/// Verifies `input` into `out.pcap`.
#[track_caller]
pub fn verify(dir: &Scratch, input: &str, options: &[&str], status: i32) -> Run {
    let args = ["verify", input, "--trust", "k.pub", "-o", "out.pcap", "--json"];
    dir.lomos(&[&args, options].concat(), status)
}

/// The refusals in a report of `verify`, such as `["2 replayed"]`.
pub fn refusals(run: &Run) -> Vec<String> {
    let report = run.json();
    let each = report["refusals"].as_array().unwrap().iter();
    each.map(|it| format!("{} {}", it["count"], it["reason"].as_str().unwrap())).collect()
}
