//! With offloads on, the kernel merges TCP segments and leaves checksums unfinished, and says so in
//! a virtio header. That work is done here, before the frame is inspected, for two reasons.
//!
//! On a virtual port the sender writes that header, and could otherwise have any two bytes
//! overwritten after the frame has been verified. And no trip can overtake a merged frame on its
//! way out, which takes 5 ms at 100 Mbit/s.

/// The most bytes of Ethernet, IP and TCP headers that a merged frame may have.
const MAX_HEADERS: usize = 192;
/// Smaller segments would let one merged frame keep the frame thread for long.
const MAX_SEGMENTS: usize = 128;
const TCP: u8 = 6;

/// Work that the kernel has left undone on a frame, as its virtio header.
#[derive(Clone, Copy, Debug, Default)]
pub struct Offload(pub [u8; 10]);

impl Offload {
    const SEGMENT_LEN: usize = 4;
    const CHECKSUM_START: usize = 6;
    const CHECKSUM_OFFSET: usize = 8;

    fn field(self, at: usize) -> usize {
        u16::from_ne_bytes([self.0[at], self.0[at + 1]]).into()
    }

    /// Accounts for a tag of `len` bytes that has been put back.
    pub(crate) fn shift(&mut self, len: usize) {
        let shifted = (self.field(Self::CHECKSUM_START) + len) as u16;
        self.0[Self::CHECKSUM_START..][..2].copy_from_slice(&shifted.to_ne_bytes());
    }

    /// Does the work, and gives `each` the frames that result. Returns `None` if it cannot be done,
    /// as for a merged frame that is not plain TCP.
    pub fn finish(self, frame: &mut [u8], each: &mut dyn FnMut(&[u8])) -> Option<()> {
        let needs_checksum = self.0[0] & 1 != 0;
        let start = self.field(Self::CHECKSUM_START);
        match self.0[1] & 0x7F {
            0 => {}
            // TCP over IPv4 and IPv6. In a tunnel, the checksum starts after further headers.
            1 | 4 => {
                let layout = Layout::of(frame).filter(|it| !needs_checksum || it.tcp == start)?;
                return layout.split(frame, self.field(Self::SEGMENT_LEN), each);
            }
            _ => return None,
        }
        if needs_checksum {
            // The field holds the pseudo-header's sum, so summing from the start completes it.
            let summed = frame.get_mut(start..)?;
            let checksum = checksum(sum(summed));
            let offset = self.field(Self::CHECKSUM_OFFSET);
            summed.get_mut(offset..offset + 2)?.copy_from_slice(&checksum);
        }
        each(frame);
        Some(())
    }
}

/// Where the parts of a TCP segment start.
#[derive(Clone, Copy)]
struct Layout {
    is_ipv6: bool,
    ip: usize,
    tcp: usize,
    data: usize,
}

impl Layout {
    /// If a TCP header directly follows an IP header under VLAN tags alone.
    fn of(frame: &[u8]) -> Option<Self> {
        let mut at = 12;
        let (is_ipv6, ip_len) = loop {
            match *frame.get(at..)?.first_chunk::<12>()? {
                [0x81, 0x00, ..] | [0x88, 0xA8, ..] => at += 4,
                [0x08, 0x00, first @ 0x45..=0x4F, .., TCP] => {
                    break (false, 4 * usize::from(first & 15));
                }
                [0x86, 0xDD, 0x60..=0x6F, .., TCP, _, _, _] => break (true, 40),
                _ => return None,
            }
        };
        let ip = at + 2;
        let tcp = ip + ip_len;
        let data = tcp + 4 * usize::from(frame.get(tcp + 12)? >> 4);
        let is_sound = data >= tcp + 20 && data <= frame.len().min(MAX_HEADERS);
        is_sound.then_some(Self { is_ipv6, ip, tcp, data })
    }

    /// Cuts the frame into segments in place: each one's headers overwrite data that has gone.
    fn split(self, frame: &mut [u8], most: usize, each: &mut dyn FnMut(&[u8])) -> Option<()> {
        let total = frame.len() - self.data;
        let count = (most > 0).then(|| total.div_ceil(most))?;
        if !(1..=MAX_SEGMENTS).contains(&count) {
            return None;
        }
        let mut headers = [0; MAX_HEADERS];
        headers[..self.data].copy_from_slice(&frame[..self.data]);
        for index in 0..count {
            let offset = index * most;
            let segment = &mut frame[offset..][..self.data + most.min(total - offset)];
            segment[..self.data].copy_from_slice(&headers[..self.data]);
            self.fix_ip(segment, index);
            self.fix_tcp(segment, offset, index + 1 == count);
            each(segment);
        }
        Some(())
    }

    fn fix_ip(self, segment: &mut [u8], index: usize) {
        let packet_len = segment.len() - self.ip;
        let header = &mut segment[self.ip..self.tcp];
        if self.is_ipv6 {
            return header[4..6].copy_from_slice(&((packet_len - 40) as u16).to_be_bytes());
        }
        let id = u16::from_be_bytes([header[4], header[5]]).wrapping_add(index as u16);
        header[2..4].copy_from_slice(&(packet_len as u16).to_be_bytes());
        header[4..6].copy_from_slice(&id.to_be_bytes());
        header[10..12].fill(0);
        let checksum = checksum(sum(header));
        header[10..12].copy_from_slice(&checksum);
    }

    /// `offset` is how much data the segments before this one have.
    fn fix_tcp(self, segment: &mut [u8], offset: usize, is_last: bool) {
        const FIN_AND_PUSH: u8 = 0x09;
        const WINDOW_REDUCED: u8 = 0x80;
        let addresses = if self.is_ipv6 { 8..40 } else { 12..20 };
        let addresses = sum(&segment[self.ip..][addresses]);
        let tcp = &mut segment[self.tcp..];
        let sequence = u32::from_be_bytes([tcp[4], tcp[5], tcp[6], tcp[7]]);
        tcp[4..8].copy_from_slice(&sequence.wrapping_add(offset as u32).to_be_bytes());
        if offset > 0 {
            tcp[13] &= !WINDOW_REDUCED;
        }
        if !is_last {
            tcp[13] &= !FIN_AND_PUSH;
        }
        tcp[16..18].fill(0);
        let checksum = checksum(addresses + u64::from(TCP) + tcp.len() as u64 + sum(tcp));
        tcp[16..18].copy_from_slice(&checksum);
    }
}

/// The sum of big-endian words, of which RFC 1071 needs only the remainder by 0xFFFF.
fn sum(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks::<4>();
    let mut last = [0; 4];
    last[..rest.len()].copy_from_slice(rest);
    words.iter().chain([&last]).map(|&word| u64::from(u32::from_be_bytes(word))).sum()
}

/// The checksum for this sum, as the wire has it. Zero would mean in UDP that there is none.
fn checksum(sum: u64) -> [u8; 2] {
    (!((sum % 0xFFFF) as u16)).to_be_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TCP_V4: &[u8] = b"\x08\0\x45\0\0\0\xFF\xFF\0\0\x40\x06\0\0\x0A\0\0\x01\x0A\0\0\x02";
    const UDP_V4: &[u8] = &[0x08, 0, 0x45, 0, 0, 0, 0, 0, 0, 0, 64, 17];
    const GOOSE: &[u8] = &[0x88, 0xB8];
    /// Sequence number 2^32 - 10, with the flags CWR, ACK, PSH and FIN.
    const TCP_HEADER: &[u8] = b"\0\x66\0\x66\xFF\xFF\xFF\xF6\0\0\0\0\x50\x99\0\0\0\0\0\0";

    fn request(merged_as: u8, segment_len: u16, start: u16, offset: u16) -> Offload {
        let fields = [0, segment_len, start, offset].map(u16::to_ne_bytes);
        Offload([&[1, merged_as], fields.as_flattened()].concat().try_into().unwrap())
    }

    fn frame(headers: &[&[u8]]) -> Vec<u8> {
        [&[2; 12], &headers.concat()[..], &Vec::from_iter(0..=250)].concat()
    }

    fn finished(offload: Offload, mut frame: Vec<u8>) -> Option<Vec<Vec<u8>>> {
        let mut frames = Vec::new();
        offload.finish(&mut frame, &mut |frame| frames.push(frame.to_vec())).map(|()| frames)
    }

    #[test]
    fn a_merged_frame_becomes_its_segments() {
        let merged = frame(&[TCP_V4, TCP_HEADER]);
        let segments = finished(request(1, 100, 34, 16), merged.clone()).unwrap();
        let column = |range: std::ops::Range<usize>| {
            segments.iter().map(|segment| &segment[range.clone()]).collect::<Vec<_>>()
        };
        // Lengths and identifications, sequence numbers, flags.
        assert_eq!(column(16..20), [[0, 140, 255, 255], [0, 140, 0, 0], [0, 91, 0, 1]]);
        assert_eq!(column(38..42), [[255, 255, 255, 246], [0, 0, 0, 90], [0, 0, 0, 190]]);
        assert_eq!(column(47..48), [[0x90], [0x10], [0x19]]);
        assert!(segments.iter().flat_map(|segment| &segment[54..]).eq(&merged[54..]));
    }

    #[test]
    fn any_checksum_is_written_before_the_frame_is_inspected() {
        for (headers, start, offset) in [(GOOSE, 34, 16), (UDP_V4, 34, 6), (TCP_V4, 6, 16)] {
            let at = usize::from(start + offset);
            let frames = finished(request(0, 0, start, offset), frame(&[headers])).unwrap();
            assert_ne!(frames[0][at..at + 2], frame(&[headers])[at..at + 2]);
        }
        assert_eq!(finished(request(0, 0, 34, 500), frame(&[GOOSE])), None);
    }

    #[test]
    fn any_other_merged_frame_is_dropped() {
        for (headers, offload) in [
            (GOOSE, request(1, 100, 34, 16)),
            (UDP_V4, request(1, 100, 34, 16)),
            (UDP_V4, request(5, 100, 34, 6)),
            (TCP_V4, request(1, 100, 84, 16)),
            (TCP_V4, request(1, 0, 34, 16)),
            (TCP_V4, request(1, 1, 34, 16)),
        ] {
            assert_eq!(finished(offload, frame(&[headers, TCP_HEADER])), None);
        }
    }

    #[test]
    fn no_header_and_no_length_causes_a_panic() {
        let mut dice = lomos_sim::Dice::new(1);
        let outcomes = (0..20_000).map(|_| {
            let mut frame = frame(&[TCP_V4, TCP_HEADER]);
            frame[12 + dice.below(42)] = dice.below(256) as u8;
            frame.truncate(dice.below(frame.len()));
            let [len, offset] = [300, 300].map(|most| dice.below(most) as u16);
            let start = dice.pick(&[34, 34, offset]);
            finished(request(dice.pick(&[0, 1, 4]), len, start, offset), frame).is_some()
        });
        assert!((2000..18_000).contains(&outcomes.filter(|&is_done| is_done).count()));
    }
}
