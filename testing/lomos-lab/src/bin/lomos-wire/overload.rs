//! Trips and one SV stream through two bridges and a switch, before, during and after an overload.

use std::io::{self, Read};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::ops::Range;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use lomos_goose::Kind;
use lomos_lab::{Bridge, Forger, Host, Station, Switch, Tap, pace};
use lomos_link::Clock;

use crate::Cause;
use crate::experiments::{Bench, SV_RATE, sized};
use crate::meter::{Arrival, Delays, Meter, send_stamped};

const TRIP_RATE: usize = 100;
/// How long the one SV stream runs alone, before the overload and after it.
const CALM_SECONDS: usize = 2;
/// Recovery is judged in windows of so many nanoseconds.
const WINDOW: i64 = 50_000_000;
const RECEIVER: &str = "192.0.2.2:5001";

pub fn run(bench: &Bench, cause: Cause, trips: usize) {
    let switch = Switch::new();
    let stations = ["a", "b"].map(|name| Station::on(&switch, name));
    let [a, b] = &stations;
    a.device.ip("address add 192.0.2.1/24 dev eth0");
    b.device.ip("address add 192.0.2.2/24 dev eth0");
    if matches!(cause, Cause::Sv | Cause::Udp | Cause::Tcp) {
        a.bump.limit_rate("outer", 100);
    }
    let intruder = (cause == Cause::Forgeries).then(|| switch.host());
    let forger = intruder.as_ref().map(Forger::on);
    let streams = match cause {
        Cause::Cpu => 20,
        Cause::Sv => 3,
        _ => 1,
    };
    let mut relay = sized(Kind::Goose, 1, 200);
    let units: Vec<_> = (0..streams).map(|number| sized(Kind::Sv, number, 126)).collect();
    let publisher = Tap::with(&a.device, |_, _| {});
    let meter = Meter::on(&b.device);
    let bridges = bench.pair(&stations, &[&units[..], &[relay.clone()]].concat());
    let mut samples: Vec<_> = units.into_iter().flat_map(|mut unit| unit.event()).collect();
    let play = |frames: &mut [Vec<u8>], count| {
        let started = Clock::wall();
        pace(count, SV_RATE as f64, |_| send_stamped(&publisher, frames));
        started..Clock::wall()
    };

    // The forger needs a trip to copy.
    send_stamped(&publisher, &mut relay.event());
    let before = play(&mut samples[..1], CALM_SECONDS * SV_RATE);
    let duration = Duration::from_secs_f64(trips as f64 / TRIP_RATE as f64);
    let ticks = trips * SV_RATE / TRIP_RATE;
    let (during, after) = thread::scope(|scope| {
        scope.spawn(|| {
            pace(trips, TRIP_RATE as f64, |_| send_stamped(&publisher, &mut relay.event()))
        });
        scope.spawn(|| match (cause, &forger) {
            (Cause::Udp, _) => send_udp(&a.device, &b.device, duration),
            (Cause::Tcp, _) => send_tcp(&a.device, &b.device, duration),
            (_, Some(forger)) => println!(
                "{} forgeries a second",
                forger.flood_goose(duration) / duration.as_secs().max(1)
            ),
            _ => {}
        });
        (play(&mut samples, ticks), play(&mut samples[..1], CALM_SECONDS * SV_RATE))
    });

    let (goose, sv): (Vec<_>, Vec<_>) = meter.arrivals().partition(|arrival| arrival.is_goose);
    let usual = sent_in(&sv, &before, CALM_SECONDS * SV_RATE);
    let title = cause.to_possible_value().and_then(|value| Some(value.get_help()?.to_string()));
    println!("{}\n{:12}{}", title.unwrap_or_default(), "", Delays::HEADINGS);
    println!("trips       {}", sent_in(&goose, &(before.end..i64::MAX), trips));
    println!("SV before   {usual}");
    println!("SV during   {}", sent_in(&sv, &during, ticks * samples.len()));
    println!("SV after    {}", sent_in(&sv, &after, CALM_SECONDS * SV_RATE));
    match recovery(&sv, &after, usual.percentile(50.0)) {
        Some(time) => println!("SV has its usual delay again within {time:.2?}"),
        None => println!("SV does not get its usual delay back"),
    }
    println!(
        "signer: {}\nverifier: {}\n",
        report(&bridges[0], "signed"),
        report(&bridges[1], "verified")
    );
}

/// The delays of those that were sent in `period`, of which there were `count`.
fn sent_in(arrivals: &[Arrival], period: &Range<i64>, count: usize) -> Delays {
    Delays::of(arrivals.iter().copied().filter(|arrival| period.contains(&arrival.sent)), count)
}

/// The time to the start of the first five windows in a row whose median delay is at most twice the
/// usual one.
fn recovery(sv: &[Arrival], after: &Range<i64>, usual_micros: f64) -> Option<Duration> {
    let is_usual = |start| {
        let delays = sent_in(sv, &(start..start + WINDOW), usize::MAX);
        delays.percentile(50.0) <= 2.0 * usual_micros
    };
    let windows: Vec<bool> = after.clone().step_by(WINDOW as usize).map(is_usual).collect();
    let first = windows.windows(5).position(|five| !five.contains(&false))?;
    Some(Duration::from_nanos(WINDOW as u64) * (first as u32 + 1))
}

/// A bridge's alarms, and why one of its halves has refused messages.
fn report(bridge: &Bridge, half: &str) -> String {
    format!("alarms {:?}, refused {}", bridge.alarms(), bridge.status()[half]["refused"])
}

fn send_udp(from: &Host, to: &Host, duration: Duration) {
    const PER_SECOND: f64 = 10_000.0;
    let _receiver = to.inside(|| UdpSocket::bind(RECEIVER)).unwrap();
    let sender = from.inside(|| UdpSocket::bind("0.0.0.0:0")).unwrap();
    let count = (duration.as_secs_f64() * PER_SECOND) as usize;
    pace(count, PER_SECOND, |_| _ = sender.send_to(&[0x55; 1472], RECEIVER).unwrap());
}

fn send_tcp(from: &Host, to: &Host, duration: Duration) {
    let listener = to.inside(|| TcpListener::bind(RECEIVER)).unwrap();
    let mut sender = from.inside(|| TcpStream::connect(RECEIVER)).unwrap();
    let (mut receiver, _) = listener.accept().unwrap();
    let started = Instant::now();
    thread::scope(|scope| {
        // It ends with an error when the receiver closes.
        scope.spawn(move || io::copy(&mut io::repeat(0x55).take(1 << 34), &mut sender));
        let mut received = 0;
        while started.elapsed() < duration {
            received += receiver.read(&mut [0; 1 << 16]).unwrap();
            sleep(Duration::from_millis(1));
        }
        println!("{:.1} Mbit/s of TCP", received as f64 * 8e-6 / duration.as_secs_f64());
        drop(receiver);
    });
}
