//! The stream that a control block sends.

use lomos_config::Stream;
use lomos_goose::StreamId;
use lomos_scl::{Address, Group, Protocol};

use crate::text::safe;

/// The limits of a configuration file.
const MAX_LABEL: usize = 200;
const MAX_RATE: f64 = 100_000.0;
const MAX_VLAN: u16 = 4094;

/// A block with no `smvID` is taken to send its own reference.
pub fn stream(group: &Group, address: &Address, grid_hz: f64) -> Option<Stream> {
    let kind = group.stream_kind(address);
    let reference = group.reference.as_bytes();
    let id = match group.stream_name() {
        Some(_) => group.stream(address)?,
        None => StreamId::new(kind, address.destination, address.appid, reference)?,
    };
    let sample_rate = group.sampling.map(|sampling| sampling.frame_rate(grid_hz));
    Some(Stream {
        id,
        other_names: Vec::new(),
        label: Some(safe(group)).filter(|label| label.len() <= MAX_LABEL),
        vlan: address.vlan.filter(|&vlan| vlan <= MAX_VLAN),
        priority: address.priority,
        is_idle: false,
        rate: sample_rate.or(address.heartbeat_rate).map(|rate| rate.min(MAX_RATE)),
        frame_size: (group.protocol == Protocol::Sv).then(|| sv_frame_size(group, &id)),
    })
}

/// An estimate: a value takes four bytes, and a whole object is a value and its quality.
fn sv_frame_size(group: &Group, id: &StreamId) -> u16 {
    const ASDU_FIELDS: usize = 19;
    let headers = if id.kind().is_routed() { 90 } else { 33 };
    let asdu = ASDU_FIELDS + id.name().len() + 4 * (group.members + group.whole_objects);
    let asdus = group.sampling.map_or(1, |sampling| sampling.per_frame);
    asdu.saturating_mul(asdus.into()).saturating_add(headers).min(1518) as u16
}
