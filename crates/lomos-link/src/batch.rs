//! Received frames, put back as they were on the wire.
//!
//! The kernel takes the outer VLAN tag out of a frame. With offloads on, it also merges TCP
//! segments and leaves checksums unfinished, and says so in a virtio header.

use std::mem::zeroed;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};

const CAPACITY: usize = 32;
/// A merged segment with its headers. Memory that no frame reaches is never touched.
const ROOM: usize = 68 << 10;
const TAG: usize = 4;
const MACS: usize = 12;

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

    /// Accounts for a tag that has been put back.
    fn shift(&mut self) {
        for at in [Self::HEADERS_LEN, Self::CHECKSUM_START] {
            if self.field(at) != 0 {
                let shifted = (self.field(at) + TAG) as u16;
                self.0[at..at + 2].copy_from_slice(&shifted.to_ne_bytes());
            }
        }
    }

    /// Finishes a UDP datagram here, as it may be held and sent later without its offload.
    /// Returns `None` for merged datagrams, which could not be inspected one by one.
    fn settle(mut self, frame: &mut [u8]) -> Option<Self> {
        const UDP_CHECKSUM: usize = 6;
        self.0[0] &= Self::NEEDS_CHECKSUM;
        match (self.0[0], self.0[1] & 0x7F) {
            (_, 1 | 4) => Some(self), // TCP over IPv4 or IPv6.
            (_, 2..) => None,
            (0, _) => Some(Self::default()),
            _ if self.field(Self::CHECKSUM_OFFSET) != UDP_CHECKSUM => Some(self),
            _ => {
                // The field holds the pseudo-header's sum, so summing from the start completes it.
                let udp = frame.get_mut(self.field(Self::CHECKSUM_START)..)?;
                let word = |pair: &[u8]| {
                    u64::from(pair[0]) << 8 | u64::from(pair.get(1).copied().unwrap_or(0))
                };
                let sum = udp.chunks(2).map(word).sum::<u64>() % 0xFFFF;
                udp.get_mut(UDP_CHECKSUM..UDP_CHECKSUM + 2)?
                    .copy_from_slice(&(!(sum as u16)).to_be_bytes());
                Some(Self::default())
            }
        }
    }
}

/// The one control message that the sockets are asked for.
#[repr(C)]
#[derive(Clone, Copy)]
struct Control {
    header: libc::cmsghdr,
    data: libc::tpacket_auxdata,
}

/// Buffers for one receive call.
pub struct Batch {
    memory: Box<[u8]>,
    frames: Vec<(Range<usize>, Offload)>,
}

impl Default for Batch {
    fn default() -> Self {
        Self { memory: vec![0; CAPACITY * ROOM].into(), frames: Vec::with_capacity(CAPACITY) }
    }
}

impl Batch {
    /// The frames of the last receive call.
    pub fn frames(&self) -> impl Iterator<Item = (&[u8], Offload)> {
        self.frames.iter().map(|(place, offload)| (&self.memory[place.clone()], *offload))
    }

    /// Returns how many frames had to be thrown away. An error, such as the interface going down,
    /// is reported by the kernel once and gives an empty batch.
    pub(crate) fn fill(&mut self, socket: BorrowedFd<'_>, most: usize) -> u64 {
        let mut offloads = [Offload::default(); CAPACITY];
        // SAFETY: these structs hold only numbers and pointers.
        let (mut controls, mut parts, mut headers): (
            [Control; CAPACITY],
            [[libc::iovec; 2]; CAPACITY],
            [libc::mmsghdr; CAPACITY],
        ) = unsafe { (zeroed(), zeroed(), zeroed()) };
        let most = most.min(CAPACITY);
        let slots = self
            .memory
            .chunks_mut(ROOM)
            .zip(&mut offloads)
            .zip(&mut controls)
            .zip(&mut parts)
            .zip(&mut headers);
        for ((((room, offload), control), parts), header) in slots.take(most) {
            *parts = [&mut offload.0[..], &mut room[TAG..]].map(|part| libc::iovec {
                iov_base: part.as_mut_ptr().cast(),
                iov_len: part.len(),
            });
            (header.msg_hdr.msg_iov, header.msg_hdr.msg_iovlen) = (parts.as_mut_ptr(), 2);
            (header.msg_hdr.msg_control, header.msg_hdr.msg_controllen) =
                (std::ptr::from_mut(control).cast(), size_of::<Control>() as _);
        }
        // SAFETY: the first `most` headers point to buffers of the stated lengths, which outlive the call.
        let count = unsafe {
            libc::recvmmsg(
                socket.as_raw_fd(),
                headers.as_mut_ptr(),
                most as u32,
                0,
                std::ptr::null_mut(),
            )
        };
        let count = usize::try_from(count).unwrap_or(0);

        self.frames.clear();
        for (i, header) in headers[..count].iter().enumerate() {
            let (mut offload, control) = (offloads[i], controls[i].data);
            let len = (header.msg_len as usize).saturating_sub(size_of::<Offload>());
            let mut place = i * ROOM + TAG..i * ROOM + TAG + len;
            if header.msg_hdr.msg_flags & (libc::MSG_TRUNC | libc::MSG_CTRUNC) != 0 || len < MACS {
                continue;
            }
            if control.tp_status & libc::TP_STATUS_VLAN_VALID != 0 {
                let has_type = control.tp_status & libc::TP_STATUS_VLAN_TPID_VALID != 0;
                let tag =
                    [if has_type { control.tp_vlan_tpid } else { 0x8100 }, control.tp_vlan_tci];
                self.memory.copy_within(place.start..place.start + MACS, place.start - TAG);
                place.start -= TAG;
                self.memory[place.start + MACS..][..TAG]
                    .copy_from_slice(tag.map(u16::to_be_bytes).as_flattened());
                offload.shift();
            }
            if let Some(offload) = offload.settle(&mut self.memory[place.clone()]) {
                self.frames.push((place, offload));
            }
        }
        (count - self.frames.len()) as u64
    }
}
