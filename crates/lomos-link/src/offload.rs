//! With offloads on, the kernel merges TCP segments and leaves checksums unfinished, and says so in
//! a virtio header.
//!
//! On a virtual port the sender writes that header, and could have any two bytes overwritten after
//! the frame has been verified. So only a TCP segment keeps it, for its own checksum alone.

/// Work that the kernel has left undone on a frame, and will finish if it is sent with this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Offload(pub(crate) [u8; 10]);

impl Offload {
    const NEEDS_CHECKSUM: u8 = 1;
    const HEADERS_LEN: usize = 2;
    const CHECKSUM_START: usize = 6;
    const CHECKSUM_OFFSET: usize = 8;

    fn field(self, at: usize) -> usize {
        u16::from_ne_bytes([self.0[at], self.0[at + 1]]).into()
    }

    /// Accounts for a tag of `len` bytes that has been put back.
    pub(crate) fn shift(&mut self, len: usize) {
        for at in [Self::HEADERS_LEN, Self::CHECKSUM_START] {
            if self.field(at) != 0 {
                let shifted = (self.field(at) + len) as u16;
                self.0[at..at + 2].copy_from_slice(&shifted.to_ne_bytes());
            }
        }
    }

    /// Returns what is still to be done when the frame is sent, which is nothing unless it is TCP.
    /// Returns `None` for any other merged frame, whose parts could not be inspected one by one.
    pub(crate) fn settle(mut self, frame: &mut [u8]) -> Option<Self> {
        const TCP_CHECKSUM: usize = 16;
        self.0[0] &= Self::NEEDS_CHECKSUM;
        let (needs_checksum, merged_as) = (self.0[0] != 0, self.0[1] & 0x7F);
        if !needs_checksum && merged_as == 0 {
            return Some(Self::default());
        }
        let (start, offset) = (self.field(Self::CHECKSUM_START), self.field(Self::CHECKSUM_OFFSET));
        let is_own_checksum = |tcp| !needs_checksum || (start, offset) == (tcp, TCP_CHECKSUM);
        // 1 and 4 are TCP over IPv4 and IPv6.
        if matches!(merged_as, 0 | 1 | 4) && tcp_header(frame).is_some_and(is_own_checksum) {
            return Some(self);
        }
        if merged_as != 0 {
            return None;
        }
        // The field holds the pseudo-header's sum, so summing from the start completes it.
        let summed = frame.get_mut(start..)?;
        let word =
            |pair: &[u8]| u64::from(pair[0]) << 8 | u64::from(pair.get(1).copied().unwrap_or(0));
        let sum = summed.chunks(2).map(word).sum::<u64>() % 0xFFFF;
        summed.get_mut(offset..offset + 2)?.copy_from_slice(&(!(sum as u16)).to_be_bytes());
        Some(Self::default())
    }
}

/// Where the TCP header starts, if it directly follows an IP header under VLAN tags alone.
fn tcp_header(frame: &[u8]) -> Option<usize> {
    const TCP: u8 = 6;
    let mut at = 12;
    loop {
        match *frame.get(at..)?.first_chunk::<12>()? {
            [0x81, 0x00, ..] | [0x88, 0xA8, ..] => at += 4,
            [0x08, 0x00, first @ 0x45..=0x4F, .., TCP] => {
                return Some(at + 2 + 4 * usize::from(first & 15));
            }
            [0x86, 0xDD, 0x60..=0x6F, .., TCP, _, _, _] => return Some(at + 2 + 40),
            _ => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Offload;

    fn request(merged_as: u8, start: u16, offset: u16) -> Offload {
        let ([a, b], [c, d]) = (start.to_ne_bytes(), offset.to_ne_bytes());
        Offload([1, merged_as, 0, 0, 0, 0, a, b, c, d])
    }

    fn frame(headers: &[u8]) -> Vec<u8> {
        [&[2; 12], headers, &[1; 80]].concat()
    }

    const TCP_V4: &[u8] = &[0x08, 0, 0x45, 0, 0, 0, 0, 0, 0, 0, 64, 6];
    const TCP_V6: &[u8] = &[0x81, 0, 0, 5, 0x86, 0xDD, 0x60, 0, 0, 0, 0, 0, 6];
    const UDP_V4: &[u8] = &[0x08, 0, 0x45, 0, 0, 0, 0, 0, 0, 0, 64, 17];
    const GOOSE: &[u8] = &[0x88, 0xB8];

    #[test]
    fn a_tcp_segment_keeps_the_offload_of_its_own_checksum() {
        for (headers, offload) in [
            (TCP_V4, request(0, 34, 16)),
            (TCP_V4, request(1, 34, 16)),
            (TCP_V6, request(4, 58, 16)),
        ] {
            let mut settled = frame(headers);
            assert_eq!((offload.settle(&mut settled), settled), (Some(offload), frame(headers)));
        }
    }

    #[test]
    fn any_other_checksum_is_written_before_the_frame_is_inspected() {
        for (headers, start, offset) in
            [(GOOSE, 34, 16), (UDP_V4, 34, 6), (UDP_V4, 34, 16), (TCP_V4, 6, 16)]
        {
            let (mut settled, at) = (frame(headers), usize::from(start + offset));
            assert_eq!(request(0, start, offset).settle(&mut settled), Some(Offload::default()));
            assert_ne!(settled[at..at + 2], frame(headers)[at..at + 2]);
        }
        assert_eq!(request(0, 34, 500).settle(&mut frame(GOOSE)), None);
    }

    #[test]
    fn any_other_merged_frame_is_dropped() {
        for (headers, offload) in [
            (GOOSE, request(1, 34, 16)),
            (UDP_V4, request(1, 34, 16)),
            (UDP_V4, request(5, 34, 6)),
            (TCP_V4, request(1, 6, 16)),
        ] {
            assert_eq!(offload.settle(&mut frame(headers)), None);
        }
    }
}
