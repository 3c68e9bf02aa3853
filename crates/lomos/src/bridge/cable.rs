//! Making a Linux port behave as part of a cable. Each change is logged, and one that is refused
//! is a warning. None is undone at the end, since changing an MTU can cost the link seconds.

use std::io::{self, ErrorKind};
use std::net::IpAddr;

use anyhow::{Context, Result};
use lomos_link::Interface;

use super::discipline;
use super::log::{Kind, Log};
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
    let mtu = without_room(mtu);
    if mtu >= wanted.mtu.into() {
        return Ok(u16::MAX);
    }
    report::warn(format_args!(
        "{name} has an MTU of {mtu}, which applies in place of {}",
        wanted.mtu
    ));
    Ok(mtu as u16)
}

/// The room that an earlier bridge has made is for tags, and says nothing of the network.
fn without_room(mtu: usize) -> usize {
    if mtu == ETHERNET_MTU + ROOM { ETHERNET_MTU } else { mtu }
}

/// Does what is best done before the port is switched on.
pub(super) fn prepare(interface: &Interface, side: Side, network_mtu: u16, log: &Log) {
    let name = interface.name();
    let report = |goal: &str, outcome: io::Result<Option<String>>| match outcome {
        Ok(change) => change
            .into_iter()
            .for_each(|change| log.say(Kind::PortChanged, format!("{name}: {change}"))),
        Err(error) => {
            log.say(Kind::PortWarning, format!("warning: cannot {goal} on {name}: {error}"))
        }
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
        Ok(Some(old)) => log.say(
            Kind::PortChanged,
            format!("{name}: replaced the queue discipline {old} with pfifo_fast"),
        ),
        Err(error) => log.say(
            Kind::PortWarning,
            format!("warning: cannot put trips first on {name}: {error:#}"),
        ),
    }
}

fn make_room(interface: &Interface, side: Side, network_mtu: usize) -> io::Result<Option<String>> {
    let old = interface.mtu()?;
    let new = mtu_with_room(old, side, network_mtu);
    if new <= old {
        return Ok(None);
    }
    interface.set_mtu(new)?;
    Ok(Some(format!("raised the MTU from {old} to {new}")))
}

/// What a port's MTU should be at least. A restart must give the same answer.
fn mtu_with_room(old: usize, side: Side, network_mtu: usize) -> usize {
    let usable = without_room(old);
    // A lower MTU on the network port is someone's limit, and applies.
    let for_network = if usable >= network_mtu { network_mtu + ROOM } else { old };
    let is_limited = side == Side::Network && usable < ETHERNET_MTU;
    if is_limited { for_network } else { for_network.max(ETHERNET_MTU + ROOM) }
}

/// An address that someone has given the port may be the only way to reach the box.
fn refuse_if_addressed(interface: &Interface, is_given: fn(&IpAddr) -> bool) -> io::Result<()> {
    match interface.addresses().into_iter().find(is_given) {
        Some(address) => Err(io::Error::other(format!(
            "it has the address {address}; manage the box through another port"
        ))),
        None => Ok(()),
    }
}

/// This also takes its link-local address away.
fn silence_ipv6(interface: &Interface) -> io::Result<Option<String>> {
    refuse_if_addressed(
        interface,
        |it| matches!(it, IpAddr::V6(it) if !it.is_unicast_link_local()),
    )?;
    match interface.configure("ipv6", "disable_ipv6", "1") {
        // The kernel has no IPv6.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => Ok(outcome?.then(|| "turned IPv6 off".into())),
    }
}

/// Linux answers for all of the box's addresses on every port, which would open the way from the
/// process bus to the management port.
fn silence_ipv4(interface: &Interface) -> io::Result<Option<String>> {
    refuse_if_addressed(interface, IpAddr::is_ipv4)?;
    let answers_arp = interface.configure("ipv4", "arp_ignore", "8")?;
    // On a port with no address, every packet fails this filter.
    let takes_packets = interface.configure("ipv4", "rp_filter", "1")?;
    Ok((answers_arp || takes_packets).then(|| "stopped answering ARP and IPv4".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_is_room_unless_someone_has_limited_the_network_port_and_a_restart_adds_none() {
        for (old, configured, expected) in [
            (1500, 1500, [1514, 1514]),
            (1500, 1400, [1514, 1514]),
            (1500, 1510, [1514, 1514]),
            (1500, 9000, [1514, 1514]),
            (9000, 9000, [9014, 9014]),
            (4000, 9000, [4000, 4000]),
            (1400, 1500, [1514, 1400]),
            (1400, 1400, [1514, 1414]),
        ] {
            let start = |old, side| mtu_with_room(old, side, configured).max(old);
            assert_eq!(Side::BOTH.map(|side| start(old, side)), expected);
            assert_eq!(Side::BOTH.map(|side| start(start(old, side), side)), expected);
        }
    }
}
