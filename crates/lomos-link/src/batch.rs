//! Received frames, put back as they were on the wire.
//!
//! The kernel takes the outer VLAN tag out of a frame, and may leave an [`Offload`] undone.

use std::mem::zeroed;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};

use crate::Offload;

const CAPACITY: usize = 32;
/// A merged segment with its headers. Memory that no frame reaches is never touched.
const ROOM: usize = 68 << 10;
const TAG: usize = 4;
const MACS: usize = 12;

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
                offload.shift(TAG);
            }
            if let Some(offload) = offload.settle(&mut self.memory[place.clone()]) {
                self.frames.push((place, offload));
            }
        }
        (count - self.frames.len()) as u64
    }
}
