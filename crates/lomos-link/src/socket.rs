//! One packet socket. Frames sent through it, or by anything else on this box, are not received.

use std::io::{self, IoSlice};
use std::mem::zeroed;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use libc::{SOL_PACKET, SOL_SOCKET, c_int};

use crate::offload::Offload;
use crate::{Ring, check, get_option, past_old_error, set_option};

/// From Linux 4.20.
const PACKET_IGNORE_OUTGOING: c_int = 23;
/// The most frames that one call sends. A trip that arrives meanwhile waits for them all.
pub(crate) const BATCH: usize = 8;
/// The kernel's memory for frames that are too long for the ring.
const LONG_FRAME_BYTES: c_int = 4 << 20;

/// A packet socket with a receive ring.
#[derive(Debug)]
pub struct Socket(pub(crate) OwnedFd);

impl Socket {
    /// A socket for every frame of the interface with this index, in order. Tests use this.
    pub fn unfiltered(index: i32, slots: usize) -> io::Result<(Self, Ring)> {
        let (socket, ring) = Self::open(slots)?;
        socket.set_sending(0, 4 << 20)?;
        socket.bind(index)?;
        Ok((socket, ring))
    }

    /// It receives nothing until it is bound, so that no frame gets past a filter.
    pub(crate) fn open(slots: usize) -> io::Result<(Self, Ring)> {
        let socket = Self(crate::socket(libc::AF_PACKET, libc::SOCK_RAW)?);
        set_option(&socket.0, SOL_PACKET, PACKET_IGNORE_OUTGOING, &1).map_err(|error| {
            io::Error::new(error.kind(), format!("it needs Linux 4.20 or later: {error}"))
        })?;
        set_option(&socket.0, SOL_PACKET, libc::PACKET_VNET_HDR, &1)?;
        socket.set_buffer(libc::SO_RCVBUFFORCE, libc::SO_RCVBUF, LONG_FRAME_BYTES)?;
        let ring = Ring::attach(&socket.0, slots)?;
        Ok((socket, ring))
    }

    /// Sets the priority of its frames, and how many of their bytes the kernel may hold.
    pub(crate) fn set_sending(&self, priority: c_int, bytes: c_int) -> io::Result<()> {
        set_option(&self.0, SOL_SOCKET, libc::SO_PRIORITY, &priority)?;
        self.set_buffer(libc::SO_SNDBUFFORCE, libc::SO_SNDBUF, bytes)
    }

    fn set_buffer(&self, privileged: c_int, plain: c_int, bytes: c_int) -> io::Result<()> {
        set_option(&self.0, SOL_SOCKET, privileged, &bytes)
            .or_else(|_| set_option(&self.0, SOL_SOCKET, plain, &bytes))
    }

    pub(crate) fn bind(&self, index: i32) -> io::Result<()> {
        // SAFETY: the struct holds only numbers.
        let mut address: libc::sockaddr_ll = unsafe { zeroed() };
        address.sll_family = libc::AF_PACKET as u16;
        // Only a socket for all protocols is told of the VLAN tags that the kernel takes off.
        address.sll_protocol = (libc::ETH_P_ALL as u16).to_be();
        address.sll_ifindex = index;
        let len = size_of_val(&address) as libc::socklen_t;
        // SAFETY: the pointer and length are those of `address`.
        check(unsafe { libc::bind(self.0.as_raw_fd(), (&raw const address).cast(), len) }).map(drop)
    }

    /// The index that it is bound to. The kernel makes this -1 when that interface leaves.
    pub(crate) fn bound_index(&self) -> io::Result<i32> {
        // SAFETY: the struct holds only numbers.
        let mut address: libc::sockaddr_ll = unsafe { zeroed() };
        let mut len = size_of_val(&address) as libc::socklen_t;
        let pointer = (&raw mut address).cast();
        // SAFETY: the pointer and length are those of `address`.
        check(unsafe { libc::getsockname(self.0.as_raw_fd(), pointer, &raw mut len) })?;
        Ok(address.sll_ifindex)
    }

    pub(crate) fn make_promiscuous(&self, index: i32) -> io::Result<()> {
        // SAFETY: the struct holds only numbers.
        let mut membership: libc::packet_mreq = unsafe { zeroed() };
        membership.mr_ifindex = index;
        membership.mr_type = libc::PACKET_MR_PROMISC as u16;
        set_option(&self.0, SOL_PACKET, libc::PACKET_ADD_MEMBERSHIP, &membership)
    }

    /// How many frames have found the ring full since the last call.
    pub fn take_drops(&self) -> u64 {
        let mut counts = libc::tpacket_stats { tp_packets: 0, tp_drops: 0 };
        _ = get_option(&self.0, SOL_PACKET, libc::PACKET_STATISTICS, &mut counts);
        counts.tp_drops.into()
    }

    /// Forgets that the interface has gone down, which would otherwise end every wait at once.
    pub fn clear_error(&self) {
        _ = get_option(&self.0, SOL_SOCKET, libc::SO_ERROR, &mut 0);
    }

    /// Sends the first few of `frames` in one call, and returns how many. It never waits. An error
    /// concerns the first frame.
    pub fn send<'a>(&self, frames: impl IntoIterator<Item = &'a [u8]>) -> io::Result<usize> {
        let nothing_undone = Offload::default();
        let mut parts = [[IoSlice::new(&nothing_undone.0); 2]; BATCH];
        // SAFETY: the structs hold only numbers and pointers.
        let mut headers: [libc::mmsghdr; BATCH] = unsafe { zeroed() };
        let mut count = 0;
        for ((parts, header), frame) in parts.iter_mut().zip(&mut headers).zip(frames) {
            parts[1] = IoSlice::new(frame);
            header.msg_hdr.msg_iov = parts.as_mut_ptr().cast();
            header.msg_hdr.msg_iovlen = 2;
            count += 1;
        }
        // SAFETY: `IoSlice` is laid out as `iovec`, and the first `count` headers point to slices
        // that outlive the call.
        let send = || unsafe { libc::sendmmsg(self.0.as_raw_fd(), headers.as_mut_ptr(), count, 0) };
        past_old_error(send).map(|sent| sent as usize)
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub(crate) fn attach_filter(
    socket: &OwnedFd,
    mut program: Vec<libc::sock_filter>,
) -> io::Result<()> {
    let filter = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    set_option(socket, SOL_SOCKET, libc::SO_ATTACH_FILTER, &filter)
}
