//! Leaving PTP to a transparent clock.

use lomos_lab::{Ptp4l, Station, Tap};

use crate::{relay, site};

#[test]
fn ptp_crosses_through_ptp4l_alone_and_other_frames_through_the_bridge() {
    let (Some(site), Some(_)) = (site(), lomos_testkit::tool("ptp4l")) else { return };
    let stations = Station::pair();
    let _bridges = stations.each_ref().map(|station| {
        site.configure(station, "default-mode = 'pass'", "transparent-clock = true");
        site.start(station)
    });
    let [near, far] = stations.each_ref().map(|station| Tap::on(&station.device));
    let sync =
        [&[1, 0x1B, 0x19, 0, 0, 0, 2, 0, 0, 0, 0, 9, 0x88, 0xF7, 0, 2][..], &[0; 44]].concat();
    let trip = relay().event();
    near.send_all(&[&sync, &trip[0]]);
    far.expect(&trip);
    // The trip may have overtaken the Sync.
    far.expect_nothing_from(&near);

    let _clocks = stations.each_ref().map(|station| Ptp4l::transparent(&site, station));
    let _master = Ptp4l::ordinary(&site, &stations[0].device, false);
    let slave = Ptp4l::ordinary(&site, &stations[1].device, true);
    assert_eq!(slave.offsets(3).len(), 3);
}
