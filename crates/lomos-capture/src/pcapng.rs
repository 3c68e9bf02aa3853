//! The pcapng format.

use crate::order::Order;
use crate::record::{Block, Layout, LinkType, Packet, Record, Role, Shape};
use crate::source::Source;
use crate::{Error, MAX_BLOCK, MAX_INTERFACES};

pub(crate) const SECTION: u32 = 0x0a0d_0d0a;
pub(crate) const INTERFACE: u32 = 1;
const OBSOLETE_PACKET: u32 = 2;
pub(crate) const SIMPLE_PACKET: u32 = 3;
pub(crate) const ENHANCED_PACKET: u32 = 6;

pub(crate) const COMMENT: u16 = 1;
pub(crate) const PACKET_FLAGS: u16 = 2;
pub(crate) const PACKET_HASH: u16 = 3;
pub(crate) const INTERFACE_RESOLUTION: u16 = 9;
const INTERFACE_FCS: u16 = 13;
const INTERFACE_OFFSET: u16 = 14;

const SECOND: u128 = 1_000_000_000;

pub(crate) struct PcapNg {
    order: Order,
    section: u64,
    interfaces: Vec<Interface>,
    last_time: u64,
}

struct Interface {
    link_type: LinkType,
    snap_len: usize,
    fcs: usize,
    units_per_second: u128,
    /// Nanoseconds in a unit, if that is a whole number.
    unit: Option<u64>,
    offset_seconds: i64,
}

impl PcapNg {
    pub fn new() -> Self {
        Self { order: Order::Little, section: 0, interfaces: Vec::new(), last_time: 0 }
    }

    #[inline]
    pub fn next<'a>(&mut self, source: &'a mut Source<'_>) -> Result<Record<'a>, Error> {
        let head = source.need(12)?;
        let kind = self.order.u32(head, 0);
        if kind == SECTION {
            let order = Order::BOTH.into_iter().find(|order| order.u32(head, 8) == 0x1a2b_3c4d);
            self.order = order.ok_or_else(|| source.damaged("it has no byte-order mark"))?;
        }
        let len = self.order.u32(source.need(12)?, 4) as usize;
        let least = match kind {
            SECTION => 28,
            INTERFACE => 20,
            OBSOLETE_PACKET | ENHANCED_PACKET => 32,
            SIMPLE_PACKET => 16,
            _ => 12,
        };
        if !(least..=MAX_BLOCK).contains(&len) || !len.is_multiple_of(4) {
            let cause =
                format!("its length, {len}, is no multiple of 4 from {least} to {MAX_BLOCK}");
            return Err(source.damaged(cause));
        }
        let block = source.need(len)?;
        if self.order.u32(block, len - 4) as usize != len {
            return Err(source.damaged("its two length fields differ"));
        }
        let role = match kind {
            SECTION => self.start_section(block),
            INTERFACE => self.add_interface(block),
            OBSOLETE_PACKET | SIMPLE_PACKET | ENHANCED_PACKET => {
                let shape = self.shape(kind, block).map_err(|cause| source.damaged(cause))?;
                self.last_time = shape.time;
                source.frames += 1;
                let number = source.frames;
                return Ok(Record::Packet(Packet { raw: source.take(len).into(), number, shape }));
            }
            _ => Ok(Role::Opaque),
        };
        let role = role.map_err(|cause| source.damaged(cause))?;
        Ok(Record::Other(Block { raw: source.take(len), role, order: self.order }))
    }

    fn start_section(&mut self, block: &[u8]) -> Result<Role, String> {
        match self.order.u16(block, 12) {
            1 => {}
            version => return Err(format!("pcapng version {version} is unknown")),
        }
        self.section += 1;
        self.interfaces.clear();
        Ok(Role::Section)
    }

    fn add_interface(&mut self, block: &[u8]) -> Result<Role, String> {
        if self.interfaces.len() == MAX_INTERFACES {
            return Err(format!("a section may have at most {MAX_INTERFACES} interfaces"));
        }
        let mut units_per_second = 1_000_000;
        let mut fcs = 0;
        let mut offset_seconds = 0;
        for option in options(self.order, &block[16..block.len() - 4]) {
            match (option.code, option.value) {
                (INTERFACE_RESOLUTION, &[power @ ..0x80]) => {
                    units_per_second = 10u128.saturating_pow(power.into());
                }
                (INTERFACE_RESOLUTION, &[power]) => units_per_second = 1 << (power & 0x7f),
                // Some programs count this in bits and some in bytes.
                (INTERFACE_FCS, &[len]) => fcs = if len < 8 { len } else { len / 8 },
                (INTERFACE_OFFSET, value) if value.len() == 8 => {
                    offset_seconds = self.order.i64(value, 0);
                }
                _ => {}
            }
        }
        self.interfaces.push(Interface {
            link_type: LinkType(self.order.u16(block, 8)),
            snap_len: self.order.u32(block, 12) as usize,
            fcs: fcs.into(),
            units_per_second,
            unit: SECOND
                .is_multiple_of(units_per_second)
                .then(|| (SECOND / units_per_second) as u64),
            offset_seconds,
        });
        Ok(Role::Interface)
    }

    #[inline]
    fn shape(&self, kind: u32, block: &[u8]) -> Result<Shape, String> {
        let word = |at| self.order.u32(block, at);
        let id = match kind {
            ENHANCED_PACKET => word(8),
            OBSOLETE_PACKET => self.order.u16(block, 8).into(),
            _ => 0,
        };
        let Some(interface) = self.interfaces.get(id as usize) else {
            return Err(format!("it names interface {id}, which the file has not described"));
        };
        let (layout, start, time, captured, original) = if kind == SIMPLE_PACKET {
            let original = word(8) as usize;
            let limit = if interface.snap_len == 0 { usize::MAX } else { interface.snap_len };
            (Layout::Simple, 12, self.last_time, original.min(limit), original)
        } else {
            let time = interface.time(u64::from(word(12)) << 32 | u64::from(word(16)));
            (Layout::Enhanced, 28, time, word(20) as usize, word(24) as usize)
        };
        if captured > block.len() - start - 4 {
            return Err(format!("its frame of {captured} bytes does not fit in it"));
        }
        let mut shape = Shape {
            layout,
            order: self.order,
            section: self.section,
            interface: id,
            link_type: interface.link_type,
            time,
            start,
            captured,
            original,
            fcs: interface.fcs,
        };
        let flags = packet_options(&shape, block).find(|option| option.code == PACKET_FLAGS);
        if let Some(flags) = flags.filter(|flags| flags.value.len() == 4) {
            let declared = (self.order.u32(flags.value, 0) >> 5 & 0xf) as usize;
            shape.fcs = if declared == 0 { shape.fcs } else { declared };
        }
        Ok(shape)
    }
}

impl Interface {
    #[inline]
    fn time(&self, units: u64) -> u64 {
        let nanoseconds = match self.unit {
            Some(unit) => u128::from(units) * u128::from(unit),
            None => u128::from(units) * SECOND / self.units_per_second,
        };
        let time = nanoseconds as i128 + i128::from(self.offset_seconds) * SECOND as i128;
        time.clamp(0, u64::MAX.into()) as u64
    }
}

pub(crate) struct BlockOption<'a> {
    pub code: u16,
    pub value: &'a [u8],
    /// The option with its header and padding.
    pub raw: &'a [u8],
}

pub(crate) fn packet_options<'a>(
    shape: &Shape,
    block: &'a [u8],
) -> impl Iterator<Item = BlockOption<'a>> + use<'a> {
    let area = match shape.layout {
        Layout::Enhanced => {
            &block[shape.start + shape.captured.next_multiple_of(4)..block.len() - 4]
        }
        Layout::Pcap | Layout::Simple => &[],
    };
    options(shape.order, area)
}

/// The options in `area`, up to the end marker or the first that does not fit.
fn options(order: Order, mut area: &[u8]) -> impl Iterator<Item = BlockOption<'_>> {
    std::iter::from_fn(move || {
        let head = area.get(..4)?;
        let code = order.u16(head, 0);
        let len = usize::from(order.u16(head, 2));
        let raw;
        (raw, area) = area.split_at_checked(4 + len.next_multiple_of(4))?;
        (code != 0).then(|| BlockOption { code, value: &raw[4..4 + len], raw })
    })
}
