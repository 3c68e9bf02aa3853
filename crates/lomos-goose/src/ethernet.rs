//! The headers between the MAC addresses and the payload, and the PRP trailer.

use crate::be16;

pub(crate) const GOOSE: u16 = 0x88B8;
pub(crate) const SV: u16 = 0x88BA;
/// IEEE's first local experimental EtherType.
pub(crate) const RECORD: u16 = 0x88B5;
pub(crate) const IPV4: u16 = 0x0800;
pub(crate) const IPV6: u16 = 0x86DD;
pub(crate) const VLAN: u16 = 0x8100;

pub(crate) const MACS: usize = 12;
/// APPID, Length, Reserved1 and Reserved2, which start a GOOSE or SV payload.
pub(crate) const HEADER: usize = 8;
pub(crate) const PRP_LEN: usize = 6;
pub(crate) const MAX_802_3_LENGTH: u16 = 1500;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Header {
    Vlan,
    Hsr,
    /// An IEEE 802.3 length, then LLC and SNAP.
    Snap,
    /// EtherType 0x8870, then LLC and SNAP.
    JumboSnap,
}

impl Header {
    /// The header that starts at `at`, where an EtherType would be, and its length.
    pub(crate) fn at(frame: &[u8], at: usize) -> Option<(Self, usize)> {
        // Lenient on purpose: whatever a device might unwrap must be unwrapped here.
        let snap = || be16(frame, at + 2).is_some_and(|saps| saps & 0xFEFE == 0xAAAA);
        match be16(frame, at)? {
            VLAN | 0x88A8 | 0x9100 | 0x9200 | 0x9300 => Some((Self::Vlan, 4)),
            0x892F => Some((Self::Hsr, 6)),
            0x8870 if snap() => Some((Self::JumboSnap, 8)),
            ..0x0600 if snap() => Some((Self::Snap, 8)),
            _ => None,
        }
    }
}

/// Every header of the frame, with its offset and length.
pub(crate) fn headers(frame: &[u8]) -> impl Iterator<Item = (Header, usize, usize)> {
    let mut next = MACS;
    core::iter::from_fn(move || {
        let at = next;
        let (header, len) = Header::at(frame, at)?;
        next += len;
        Some((header, at, len))
    })
}

/// Where the parts of a frame begin.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    /// The end of the leading VLAN and HSR tags, which networks rewrite.
    pub(crate) tags_end: usize,
    pub(crate) ether_type: u16,
    pub(crate) payload: usize,
    pub(crate) has_hsr: bool,
}

impl Link {
    pub(crate) fn parse(frame: &[u8]) -> Option<Self> {
        let mut tags_end = MACS;
        let mut end = MACS;
        let mut has_hsr = false;
        for (header, at, len) in headers(frame) {
            end = at + len;
            has_hsr |= header == Header::Hsr;
            if at == tags_end && matches!(header, Header::Vlan | Header::Hsr) {
                tags_end = end;
            }
        }
        Some(Self { tags_end, ether_type: be16(frame, end)?, payload: end + 2, has_hsr })
    }

    /// Where the frame's own bytes end: at its PRP trailer, or else at its end.
    ///
    /// Six bytes can look like a trailer by chance, so they count only if they lie past `content`.
    pub(crate) fn end(&self, frame: &[u8], content: usize) -> usize {
        let len = frame.len();
        let Some(&[_, _, lan, size, 0x88, 0xFB]) =
            frame.get(content..).and_then(<[u8]>::last_chunk)
        else {
            return len;
        };
        // The size counts from the EtherType on. Some devices count the VLAN tag too, which a switch
        // may have taken off since.
        let size = usize::from(u16::from_be_bytes([lan & 15, size]));
        let sizes = [self.tags_end, self.tags_end - 4, MACS]
            .map(|start| len.saturating_sub(start + 2) & 0xFFF);
        if matches!(lan >> 4, 0xA | 0xB) && sizes.contains(&size) { len - PRP_LEN } else { len }
    }
}

/// The longest frame that a port with this MTU sends. Linux allows for one 802.1Q tag.
pub(crate) fn longest(frame: &[u8], mtu: usize) -> usize {
    mtu.saturating_add(if be16(frame, MACS) == Some(VLAN) { 18 } else { 14 })
}
