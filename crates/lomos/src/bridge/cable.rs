//! Making a Linux port behave as part of a cable. Each change is logged, and one that is refused
//! is a warning. None is undone at the end, since changing an MTU can cost the link seconds.

use std::io::{self, ErrorKind};

use anyhow::{Context, Result};
use lomos_link::Interface;

use super::discipline;
use super::log::Log;
use super::outputs::Side;
use crate::report;

const ETHERNET_MTU: usize = 1500;
/// Two VLAN tags and a PRP trailer or an HSR tag, which Linux counts against the MTU.
const ROOM: usize = 14;

/// The largest MTU that the bridge's own frames may assume: the network port's, if that is lower
/// than the configuration's.
pub(super) fn mtu_limit(network: &Interface, wanted: &lomos_config::Ports) -> Result<u16> {
    let name = network.name();
    let mtu = network.mtu().with_context(|| format!("cannot read the MTU of {name}"))?;
    if mtu >= wanted.mtu.into() {
        return Ok(u16::MAX);
    }
    // The room that an earlier bridge has made is for tags, and says nothing of the network.
    let mtu = if mtu == ETHERNET_MTU + ROOM { ETHERNET_MTU } else { mtu };
    report::warn(format_args!(
        "{name} has an MTU of {mtu}, which applies in place of {}",
        wanted.mtu
    ));
    Ok(mtu as u16)
}

/// Does what is best done before the port is switched on.
pub(super) fn prepare(interface: &Interface, side: Side, network_mtu: u16, log: &Log) {
    let name = interface.name();
    let report = |goal: &str, outcome: io::Result<Option<String>>| match outcome {
        Ok(change) => change.into_iter().for_each(|change| log.line(format!("{name}: {change}"))),
        Err(error) => log.line(format!("warning: cannot {goal} on {name}: {error}")),
    };
    report(
        "make room for PRP trailers and outer tags",
        make_room(interface, side, network_mtu.into()),
    );
    let merging = interface.stop_merging();
    report(
        "turn merging off",
        merging.map(|was_on| was_on.then(|| "turned merging (GRO, LRO) off".into())),
    );
    report("turn IPv6 off", silence_ipv6(interface));
    report("silence IPv4", silence_ipv4(interface));
}

/// Does what needs the port to be on, since only then does Linux give it a queue discipline.
pub(super) fn prepare_queue(interface: &Interface, may_change: bool, log: &Log) {
    let name = interface.name();
    match discipline::respect_priority(name, may_change) {
        Ok(None) => {}
        Ok(Some(old)) => {
            log.line(format!("{name}: replaced the queue discipline {old} with pfifo_fast"))
        }
        Err(error) => log.line(format!("warning: cannot put trips first on {name}: {error:#}")),
    }
}

fn make_room(interface: &Interface, side: Side, network_mtu: usize) -> io::Result<Option<String>> {
    let old = interface.mtu()?;
    let new = match side {
        _ if old >= network_mtu => network_mtu + ROOM,
        // The network may have jumbo frames for the sake of proofs, where the device has none.
        Side::Device => ETHERNET_MTU + ROOM,
        // Someone has limited it, and that limit applies.
        Side::Network => old,
    };
    if new <= old {
        return Ok(None);
    }
    interface.set_mtu(new)?;
    Ok(Some(format!("raised the MTU from {old} to {new}")))
}

/// This also takes its link-local address away.
fn silence_ipv6(interface: &Interface) -> io::Result<Option<String>> {
    match interface.configure("ipv6", "disable_ipv6", "1") {
        // The kernel has no IPv6.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => Ok(outcome?.then(|| "turned IPv6 off".into())),
    }
}

/// Linux answers for all of the box's addresses on every port, which would open the way from the
/// process bus to the management port.
fn silence_ipv4(interface: &Interface) -> io::Result<Option<String>> {
    if interface.has_ipv4_address() {
        // It may be the only way to reach the box.
        return Err(io::Error::other("it has an address; manage the box through another port"));
    }
    let answers_arp = interface.configure("ipv4", "arp_ignore", "8")?;
    // On a port with no address, every packet fails this filter.
    let takes_packets = interface.configure("ipv4", "rp_filter", "1")?;
    Ok((answers_arp || takes_packets).then(|| "stopped answering ARP and IPv4".into()))
}
