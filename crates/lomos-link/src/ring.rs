//! A receive ring (`TPACKET_V2`): memory that the kernel fills with frames, one to a slot.
//!
//! Each slot starts with a status word that says whose it is, so asking whether a frame waits is
//! one memory read. The kernel leaves a slot alone from setting that word until it is cleared here.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, Ordering};

use libc::{SOL_PACKET, tpacket2_hdr};

use crate::offload::Offload;
use crate::{past_old_error, set_option};

/// Room for the kernel's headers and a frame of 1,528 bytes, in whole cache lines.
const SLOT: usize = 1664;
/// A whole number of pages on every processor. No slot crosses from one block to the next.
const BLOCK: usize = 64 << 10;
const SLOTS_IN_BLOCK: usize = BLOCK / SLOT;
/// A merged segment with its headers. Memory that no frame reaches is never touched.
const LONGEST_FRAME: usize = 68 << 10;
const MACS: usize = 12;
const TAG: usize = 4;

/// The frames that wait on one [`Socket`](crate::Socket), oldest first.
#[derive(Debug)]
pub struct Ring {
    memory: NonNull<u8>,
    blocks: usize,
    /// The slot of the oldest frame.
    head: usize,
    long_frame: Box<[u8]>,
}

// SAFETY: the mapping belongs to this value alone, and to no thread in particular.
unsafe impl Send for Ring {}

impl Ring {
    /// Gives the socket a ring of at least so many slots.
    pub(crate) fn attach(socket: &OwnedFd, slots: usize) -> io::Result<Self> {
        let blocks = slots.div_ceil(SLOTS_IN_BLOCK);
        let request = libc::tpacket_req {
            tp_block_size: BLOCK as u32,
            tp_block_nr: blocks as u32,
            tp_frame_size: SLOT as u32,
            tp_frame_nr: (blocks * SLOTS_IN_BLOCK) as u32,
        };
        let version = libc::tpacket_versions::TPACKET_V2 as libc::c_int;
        set_option(socket, SOL_PACKET, libc::PACKET_VERSION, &version)?;
        // A longer frame then keeps its place with a slot, and is itself queued on the socket.
        set_option(socket, SOL_PACKET, libc::PACKET_COPY_THRESH, &1)?;
        set_option(socket, SOL_PACKET, libc::PACKET_RX_RING, &request)?;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the kernel chooses the address, so no other memory is affected.
        let memory = unsafe {
            libc::mmap(
                ptr::null_mut(),
                blocks * BLOCK,
                access,
                libc::MAP_SHARED,
                socket.as_raw_fd(),
                0,
            )
        };
        match NonNull::new(memory.cast()).filter(|_| memory != libc::MAP_FAILED) {
            Some(memory) => {
                Ok(Self { memory, blocks, head: 0, long_frame: vec![0; LONGEST_FRAME].into() })
            }
            None => Err(io::Error::last_os_error()),
        }
    }

    /// When the oldest frame arrived, in nanoseconds on the wall clock. `None` if none waits.
    pub fn stamp(&self) -> Option<i64> {
        let header = self.header()?;
        Some(i64::from(header.tp_sec) * 1_000_000_000 + i64::from(header.tp_nsec))
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.is_filled(self.head)
    }

    /// Whether three quarters of its slots are filled.
    pub(crate) fn is_crowded(&self) -> bool {
        self.is_filled((self.head + self.slots() * 3 / 4) % self.slots())
    }

    /// Whether the next frame to be taken is in the first slot.
    pub(crate) fn is_at_start(&self) -> bool {
        self.head == 0
    }

    /// Takes the oldest frame, and gives it to `each` as it was on the wire: with its VLAN tag, and
    /// in its segments if it was merged. Returns false if there is none or it had to be thrown away.
    /// `socket` must be the ring's own.
    pub fn take(&mut self, socket: &impl AsFd, each: &mut dyn FnMut(&[u8])) -> bool {
        let Some(header) = self.header() else { return false };
        let with_offload = if header.tp_status & libc::TP_STATUS_COPY != 0 {
            receive_long(socket.as_fd(), &mut self.long_frame)
                .map(|len| &mut self.long_frame[..len])
        } else {
            // SAFETY: the slot lies in the mapping, and is ours until its status is cleared below.
            let slot = unsafe { std::slice::from_raw_parts_mut(self.slot(self.head), SLOT) };
            let start = usize::from(header.tp_mac).saturating_sub(size_of::<Offload>());
            let end = usize::from(header.tp_mac) + header.tp_snaplen as usize;
            // Part of a frame must never go on as if it were the whole.
            slot.get_mut(start..end).filter(|_| header.tp_snaplen == header.tp_len)
        };
        let is_whole = with_offload.and_then(|bytes| restore(bytes, &header, each)).is_some();
        self.status(self.head).store(libc::TP_STATUS_KERNEL, Ordering::Release);
        self.head = (self.head + 1) % self.slots();
        is_whole
    }

    fn header(&self) -> Option<tpacket2_hdr> {
        // SAFETY: a filled slot starts with this struct, and the kernel no longer writes to it.
        let read = || unsafe { self.slot(self.head).cast::<tpacket2_hdr>().read() };
        self.is_filled(self.head).then(read)
    }

    fn is_filled(&self, index: usize) -> bool {
        self.status(index).load(Ordering::Acquire) & libc::TP_STATUS_USER != 0
    }

    fn status(&self, index: usize) -> &AtomicU32 {
        // SAFETY: a slot is aligned, lives as long as `self` and starts with its status word.
        unsafe { AtomicU32::from_ptr(self.slot(index).cast()) }
    }

    fn slots(&self) -> usize {
        self.blocks * SLOTS_IN_BLOCK
    }

    /// `index` must be below [`slots`](Self::slots).
    fn slot(&self, index: usize) -> *mut u8 {
        let offset = index / SLOTS_IN_BLOCK * BLOCK + index % SLOTS_IN_BLOCK * SLOT;
        self.memory.as_ptr().wrapping_add(offset)
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `attach` made, and nothing borrows from it any more.
        unsafe { libc::munmap(self.memory.as_ptr().cast(), self.blocks * BLOCK) };
    }
}

/// `bytes` is a virtio header and a frame from which the kernel has taken the outer VLAN tag.
fn restore(bytes: &mut [u8], header: &tpacket2_hdr, each: &mut dyn FnMut(&[u8])) -> Option<()> {
    let mut offload = Offload(*bytes.first_chunk()?);
    let mut start = size_of::<Offload>();
    bytes.get(start + MACS)?;
    if header.tp_status & libc::TP_STATUS_VLAN_VALID != 0 {
        let has_type = header.tp_status & libc::TP_STATUS_VLAN_TPID_VALID != 0;
        let tag = [if has_type { header.tp_vlan_tpid } else { 0x8100 }, header.tp_vlan_tci];
        bytes.copy_within(start..start + MACS, start - TAG);
        start -= TAG;
        bytes[start + MACS..][..TAG].copy_from_slice(tag.map(u16::to_be_bytes).as_flattened());
        offload.shift(TAG);
    }
    offload.finish(&mut bytes[start..], each)
}

/// Reads the frame that was too long for its place in the ring, after its virtio header.
fn receive_long(socket: BorrowedFd<'_>, buffer: &mut [u8]) -> Option<usize> {
    let pointer = buffer.as_mut_ptr().cast();
    // SAFETY: the pointer and length are those of `buffer`.
    let receive =
        || unsafe { libc::recv(socket.as_raw_fd(), pointer, buffer.len(), libc::MSG_TRUNC) };
    past_old_error(receive).ok().map(|len| len as usize).filter(|&len| len <= buffer.len())
}
