//! What a PTP slave takes its offset to be. It shares its master's clock, so all of that is error.

use lomos_lab::{Host, Lab, Ptp4l, Station};
use lomos_meter::Samples;

/// The first offsets are left out, as the delay filters are still filling.
const SETTLING: usize = 5;
const MEASURED: usize = 50;

pub fn run(lab: &Lab) {
    println!("Offset of a slave from its master (µs)\n{:38}  median     p10     p90", "");
    let [master, slave] = [Host::new(), Host::new()];
    master.cable("eth0", &slave, "eth0");
    measure(lab, "bare cable", &master, &slave);

    for is_transparent in [false, true] {
        let stations = Station::pair();
        let _bridges = stations.each_ref().map(|station| {
            lab.configure(station, "", &format!("transparent-clock = {is_transparent}"));
            lab.start(station)
        });
        let clocks = stations.iter().filter(|_| is_transparent);
        let _clocks: Vec<_> = clocks.map(|station| Ptp4l::transparent(lab, station)).collect();
        let title = if is_transparent { "with transparent clocks" } else { "forwarding" };
        measure(lab, &format!("two bridges, {title}"), &stations[0].device, &stations[1].device);
    }
}

fn measure(lab: &Lab, title: &str, master: &Host, slave: &Host) {
    let _master = Ptp4l::ordinary(lab, master, false);
    let slave = Ptp4l::ordinary(lab, slave, true);
    let nanos = slave.offsets(SETTLING + MEASURED).split_off(SETTLING);
    let micros =
        Samples(nanos.into_iter().take(MEASURED).map(|offset| offset as f64 / 1e3).collect());
    let [median, low, high] = [0.5, 0.1, 0.9].map(|share| micros.quantile(share));
    println!("{title:38}{median:8.2}{low:8.2}{high:8.2}");
}
