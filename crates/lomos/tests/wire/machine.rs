//! What needs a machine of its own: stepping the wall clock, and systemd's default queue discipline.
//! This test program is copied into a virtual machine, and runs the same test again there.

use std::cell::Cell;
use std::thread::sleep;
use std::time::Duration;
use std::{env, fs};

use lomos_lab::{Host, Lab, Station, Tap, eventually};
use lomos_sim::Part;
use lomos_testkit::Machine;
use rustix::time::{ClockId, Timespec, clock_gettime, clock_settime};

use crate::{lost, relay, site};

const NAME: &str = "machine::clock_steps_change_no_verdict_and_a_default_discipline_is_replaced";
/// Only the virtual machine has this file.
const MARKER: &str = "/lomos-test-machine";

#[test]
fn clock_steps_change_no_verdict_and_a_default_discipline_is_replaced() {
    let Some(site) = site() else { return };
    if fs::exists(MARKER).unwrap() {
        clock_steps_change_no_verdict(&site);
        return a_default_discipline_is_replaced(&site);
    }
    let Some(machine) = Machine::new(site.path("root"), &["ip", "tc"], "veth tun sch_fq_codel")
    else {
        return;
    };
    let lomos = env!("CARGO_BIN_EXE_lomos");
    machine.install(lomos.as_ref(), lomos);
    machine.install(&env::current_exe().unwrap(), "test");
    let console = machine.run(&format!("touch {MARKER}\nCI=true /test --exact {NAME}"));
    assert!(console.contains("1 passed"), "{console}");
}

fn step_clock(seconds: i64) {
    let now = clock_gettime(ClockId::Realtime);
    clock_settime(ClockId::Realtime, Timespec { tv_sec: now.tv_sec + seconds, ..now }).unwrap();
}

fn clock_steps_change_no_verdict(lab: &Lab) {
    let station = Station::new("a");
    let neighbour = Host::new();
    station.bump.cable("outer", &neighbour, "eth0");
    let signer = lab.bench(&station, &["--key", "a.key"]);
    let [device, network] = [&station.device, &neighbour].map(Tap::on);
    let mut source = relay();
    let sent = Cell::new(0);
    let mut trip = || {
        device.send(&source.event()[0]);
        sent.set(sent.get() + 1);
    };
    let judged = || {
        let status = signer.status();
        let too_old = &status["ports"][0]["lost"]["too-old"]["trip"];
        status["signed"]["proved"].as_u64().unwrap() + too_old.as_u64().unwrap()
    };
    let signed = || {
        assert!(eventually(|| judged() == sent.get()), "{}", signer.status());
        Part::Message.among(&network.flush_from(&device)).len()
    };
    trip();
    assert_eq!(signed(), 1);

    for step in [3600, -7200] {
        step_clock(step);
        trip();
        assert_eq!(signed(), 1, "a fresh trip after a step of {step} s");
        signer.paused(|| {
            trip();
            step_clock(step);
        });
        assert_eq!(signed(), 1, "a fresh trip before a step of {step} s");
    }
    assert_eq!(signer.alarms(), [""; 0]);

    // A step that is long past does not spoil the stamps of a later stall.
    step_clock(60);
    sleep(Duration::from_millis(300));
    signer.paused(|| {
        sleep(Duration::from_millis(1100));
        trip();
    });
    assert_eq!(signed(), 1, "a trip at the end of a stall");

    // Either way, the trip's stamp is the wall clock's time when the bridge gets to it.
    for steps in [[0, -2], [2, -2]] {
        signer.paused(|| {
            step_clock(steps[0]);
            trip();
            step_clock(steps[1]);
            sleep(Duration::from_secs(2));
        });
        assert_eq!(signed(), 0, "a stale trip between steps of {steps:?} s");
    }
    assert_eq!(lost(&signer, "device", "too-old", "trip"), 2);
}

fn a_default_discipline_is_replaced(lab: &Lab) {
    fs::write("/proc/sys/net/core/default_qdisc", "fq_codel").unwrap();
    let station = Station::new("b");
    station.bump.ip("tuntap add outer mode tap");
    let kind =
        || station.bump.run("tc", "qdisc show dev outer").split(' ').nth(1).map(String::from);
    for (settings, said, left) in [
        ("leave-alone = true", "fq_codel ignores priority", "fq_codel"),
        ("", "outer: replaced the queue discipline fq_codel with pfifo_fast", "pfifo_fast"),
    ] {
        lab.configure(&station, "", settings);
        let bridge = lab.start(&station);
        assert!(bridge.start_log.contains(said), "{}", bridge.start_log);
        assert_eq!(kind().as_deref(), Some(left));
    }
}
