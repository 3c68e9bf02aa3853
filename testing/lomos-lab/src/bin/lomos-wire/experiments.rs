//! The experiments. Devices, bridges and the switch all share this machine's CPUs.

use std::path::Path;
use std::thread::{self, sleep};
use std::time::Duration;

use lomos_goose::Kind;
use lomos_lab::{Bridge, Forger, Host, Lab, Station, Switch, Tap, pace, section};
use lomos_sim::Source;

use crate::meter::{Delays, Meter, send_stamped, stamp_of};

pub const SV_RATE: usize = 4800;

pub struct Bench {
    pub lab: Lab,
    realtime: bool,
    /// The names of the stations whose bridges poll.
    polling: Vec<String>,
    construction: String,
}

/// A source whose frames have `len` bytes.
pub fn sized(kind: Kind, number: u16, len: usize) -> Source {
    let mut source = Source::new(kind, number);
    for _ in 0..2 {
        source.data_len = source.data_len + len - source.clone().event()[0].len();
    }
    source
}

/// Sends `count` frames of one stream, and returns their delays.
fn stream(
    source: &mut Source,
    publisher: &Tap,
    meter: &Meter,
    count: usize,
    rate: usize,
) -> Delays {
    pace(count, rate as f64, |_| send_stamped(publisher, &mut source.event()));
    meter.read(count)
}

impl Bench {
    pub fn new(program: &Path, realtime: bool, polling: Vec<String>, construction: String) -> Self {
        let lab = Lab::new(program);
        lab.keygen(&["a"]);
        Self { lab, realtime, polling, construction }
    }

    /// A bridge that signs and enforces these streams or, given none, only forwards.
    fn bridge(&self, station: &Station, publishes: &[Source], subscribes: &[Source]) -> Bridge {
        let priority = if self.realtime { "priority = 50\n" } else { "" };
        let poll = if self.polling.contains(&station.name) { "poll = true\n" } else { "" };
        let mut sections = format!("[realtime]\n{priority}{poll}");
        let signing = format!("construction = '{}'", self.construction);
        sections.extend(publishes.iter().map(|it| section("publish", &it.stream(), &signing)));
        sections.extend(
            subscribes
                .iter()
                .map(|source| section("subscribe", &source.stream(), "keys = ['a.pub']")),
        );
        let top = match (publishes, subscribes) {
            ([], []) => "default-mode = 'pass'",
            _ => "key = 'a.key'",
        };
        self.lab.configure(station, top, &sections);
        self.lab.start(station)
    }

    /// A signer and a verifier.
    pub fn pair(&self, [a, b]: &[Station; 2], sources: &[Source]) -> [Bridge; 2] {
        let bridges = [self.bridge(b, &[], sources), self.bridge(a, sources, &[])];
        sleep(Duration::from_millis(300 + 5 * sources.len() as u64));
        let [verifier, signer] = bridges;
        [signer, verifier]
    }

    pub fn sv_delay(&self) {
        println!("One SV stream: 126 bytes, 4,800 frames a second");
        self.delay(sized(Kind::Sv, 1, 126), SV_RATE, 12, 2);
    }

    pub fn pmu_delay(&self) {
        println!("One PMU: 90 bytes, 50 frames a second");
        self.delay(sized(Kind::Synchrophasor, 1, 90), 50, 4, 5);
    }

    fn delay(&self, mut source: Source, rate: usize, turns: usize, seconds_a_turn: usize) {
        let stations = Station::pair();
        let publisher = Tap::with(&stations[0].device, |_, _| {});
        let meter = Meter::on(&stations[1].device);
        let mut delays = [Delays::default(), Delays::default()];
        // Taking turns spreads the machine's drift over both.
        for turn in 0..2 * turns {
            let _bridges = self.pair(&stations, &[source.clone()][..turn % 2]);
            stream(&mut source, &publisher, &meter, rate / 2, rate);
            delays[turn % 2].add(stream(
                &mut source,
                &publisher,
                &meter,
                seconds_a_turn * rate,
                rate,
            ));
        }
        let [plain, signed] = delays;
        println!("{:12}{}\nforwarding  {plain}\nLoMoS       {signed}", "", Delays::HEADINGS);
        let added = signed.percentile(50.0) - plain.percentile(50.0);
        let ratio = signed.percentile(99.0) / plain.percentile(99.0);
        println!(
            "LoMoS adds {added:.1} µs at the median, and takes {ratio:.2} times as long at p99"
        );
    }

    pub fn load(&self, streams: u16, seconds: usize, link_mbit: Option<u32>) {
        let stations = Station::pair();
        if let Some(mbit) = link_mbit {
            stations[0].bump.limit_rate("outer", mbit);
        }
        let publisher = Tap::with(&stations[0].device, |_, _| {});
        let meter = Meter::on(&stations[1].device);
        let mut sources: Vec<_> = (0..100).map(|number| sized(Kind::Goose, number, 200)).collect();
        sources.extend((0..streams).map(|number| sized(Kind::Sv, number, 126)));
        let bridges = self.pair(&stations, &sources);
        let mut frames: Vec<_> = sources.iter_mut().flat_map(Source::event).collect();
        let (goose, sv) = frames.split_at_mut(100);
        let at_start = bridges.each_ref().map(Bridge::cpu_time);
        let mut stamps = Vec::with_capacity(seconds * SV_RATE);
        pace(seconds * SV_RATE, SV_RATE as f64, |index| {
            send_stamped(&publisher, sv);
            stamps.push(stamp_of(&sv[0]));
            // Each GOOSE stream sends once a second, and never the same data twice.
            if index % 48 == 0 {
                send_stamped(&publisher, &mut goose[index / 48 % 100..][..1]);
            }
        });
        let (goose, sv): (Vec<_>, _) = meter.arrivals().partition(|arrival| arrival.is_goose);
        let mut lost = vec![SV_RATE * usize::from(streams); seconds];
        for arrival in &sv {
            lost[stamps.partition_point(|&stamp| stamp < arrival.sent) / SV_RATE] -= 1;
        }
        println!("{streams} SV streams and 100 GOOSE streams for {seconds} s");
        println!("{:6}{}", "", Delays::HEADINGS);
        println!("GOOSE {}", Delays::of(goose.into_iter(), seconds * 100));
        println!("SV    {}", Delays::of(sv.into_iter(), seconds * SV_RATE * usize::from(streams)));
        for (second, count) in (1..).zip(lost).filter(|&(_, count)| count > 0) {
            println!("second {second}: {count} SV lost");
        }
        for ((role, bridge), at_start) in ["signer", "verifier"].iter().zip(&bridges).zip(at_start)
        {
            let cores = (bridge.cpu_time() - at_start).as_secs_f64() / seconds as f64;
            let status = bridge.status();
            let refused = &status[if *role == "signer" { "signed" } else { "verified" }]["refused"];
            let drops = status["ports"]
                .as_array()
                .unwrap()
                .iter()
                .filter_map(|port| port["kernel_drops"].as_u64())
                .sum::<u64>();
            println!(
                "{role}: {cores:.2} cores, {:.1} MB at the peak, {drops} kernel drops, refused {refused}",
                bridge.megabytes("VmHWM")
            );
        }
    }

    pub fn restart(&self) {
        let stations = Station::pair();
        let sources = [sized(Kind::Goose, 1, 200)];
        let publisher = Tap::with(&stations[0].device, |_, _| {});
        let meter = Meter::on(&stations[1].device);
        let mut bridges = self.pair(&stations, &sources).map(Some);
        let mut source = sources[0].clone();
        println!(
            "An event sent once, as soon as the bridge says that it is ready\n{:12}{}",
            "",
            Delays::HEADINGS
        );
        for (side, role) in ["signer", "verifier"].iter().enumerate() {
            let mut delays = Delays::default();
            for _ in 0..20 {
                bridges[side] = None;
                bridges[side] = Some(self.lab.start(&stations[side]));
                delays.add(stream(&mut source, &publisher, &meter, 1, 1));
                sleep(Duration::from_millis(150));
            }
            println!("{role:12}{delays}");
        }
    }

    pub fn flood(&self) {
        let switch = Switch::new();
        let stations = ["a", "b"].map(|name| Station::on(&switch, name));
        let intruder = switch.host();
        let forger = Forger::on(&intruder);
        let mut source = sized(Kind::Sv, 1, 126);
        let publisher = Tap::with(&stations[0].device, |_, _| {});
        let meter = Meter::on(&stations[1].device);
        let bridges = self.pair(&stations, &[source.clone()]);
        println!(
            "One SV stream, 5 s a row\nforgeries/s {}  signer, verifier (MB)",
            Delays::HEADINGS
        );
        for rate in [0, 20_000, 20_000, 20_000, 20_000] {
            let delays = thread::scope(|scope| {
                scope.spawn(|| forger.flood(5 * rate, rate as f64));
                stream(&mut source, &publisher, &meter, 5 * SV_RATE, SV_RATE)
            });
            println!(
                "{rate:<12}{delays}       {:.1}, {:.1}",
                bridges[0].megabytes("VmRSS"),
                bridges[1].megabytes("VmRSS")
            );
        }
    }

    /// As in Zhang and Gunter's experiment: one host multicasts, and one of the others replies.
    pub fn hosts(&self) {
        println!("Round trip of 140 bytes\nhosts {:12}{}", "", Delays::HEADINGS);
        for count in [4, 8, 16, 32, 64] {
            let sources: Vec<_> =
                (0..count).map(|number| sized(Kind::Goose, number, 140)).collect();
            let switch = Switch::new();
            let plain: Vec<Host> = sources.iter().map(|_| switch.host()).collect();
            println!(
                "{count:<6}no bridges  {}",
                round_trips(&plain.iter().collect::<Vec<_>>(), &sources)
            );

            let switch = Switch::new();
            let stations: Vec<_> =
                (0..count).map(|number| Station::on(&switch, &format!("host{number}"))).collect();
            let devices: Vec<_> = stations.iter().map(|station| &station.device).collect();
            for (title, is_signed) in [("forwarding", false), ("LoMoS", true)] {
                let start = |(number, station)| match (is_signed, number) {
                    (false, _) => self.bridge(station, &[], &[]),
                    (true, 0) => self.bridge(station, &sources[..1], &sources[1..]),
                    (true, _) => self.bridge(station, &sources[number..=number], &sources[..1]),
                };
                let _bridges: Vec<_> = stations.iter().enumerate().map(start).collect();
                sleep(Duration::from_millis(1200));
                println!("{count:<6}{title:12}{}", round_trips(&devices, &sources));
            }
        }
    }
}

fn round_trips(hosts: &[&Host], sources: &[Source]) -> Delays {
    const TRIPS: usize = 80;
    // The byte before the time says who is to reply. A reply has zero there, and the same time.
    const ASKED: usize = 140 - 9;
    let mut frames = sources.iter().map(|source| source.clone().event().remove(0));
    let mut request = frames.next().unwrap();
    let meter = Meter::on(hosts[0]);
    let replier = |((number, host), mut reply): ((u8, &&Host), Vec<u8>)| {
        Tap::with(host, move |send, frame| {
            if frame.len() == 140 && frame[ASKED] == number {
                reply[ASKED..].copy_from_slice(&frame[ASKED..]);
                reply[ASKED] = 0;
                send(&reply);
            }
        })
    };
    let _repliers: Vec<_> = (1..).zip(&hosts[1..]).zip(frames).map(replier).collect();
    // Each reply is an event, whose new setups reach every bridge. At ten times this rate, those of 64
    // hosts would fill two cores.
    pace(TRIPS, 10.0, |trip| {
        request[ASKED] = 1 + (trip % (hosts.len() - 1)) as u8;
        send_stamped(&meter.tap, std::slice::from_mut(&mut request));
    });
    meter.read(TRIPS)
}
