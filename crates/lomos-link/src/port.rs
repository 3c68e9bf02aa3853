//! A port of the bridge: every frame of an interface, in three queues.

use std::io::{self, IoSlice};
use std::mem::zeroed;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use libc::{SOL_PACKET, SOL_SOCKET};

use crate::{Batch, Class, Interface, Offload, check, set_option, socket};

const PACKET_IGNORE_OUTGOING: libc::c_int = 23;

/// Packet sockets on one interface. Frames sent through them are not received again.
#[derive(Debug)]
pub struct Port {
    interface: Interface,
    sockets: [OwnedFd; 3],
    /// The interface index that the sockets are bound to.
    bound: Mutex<i32>,
    receive_drops: AtomicU64,
    send_drops: AtomicU64,
}

impl Port {
    /// Opens an interface in promiscuous mode. It needs `CAP_NET_RAW`.
    pub fn open(name: &str) -> io::Result<Self> {
        let [a, b, c] = Class::ALL.map(open);
        let (interface, sockets) = (Interface::find(name)?, [a?, b?, c?]);
        let (bound, receive_drops, send_drops) = Default::default();
        let port = Self { interface, sockets, bound, receive_drops, send_drops };
        port.follow()?;
        Ok(port)
    }

    /// The interface.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// Binds to the interface of this name, if it is a new one. Returns whether it was.
    pub fn follow(&self) -> io::Result<bool> {
        let (index, mut bound) =
            (self.interface.index()?, self.bound.lock().unwrap_or_else(|held| held.into_inner()));
        if index == *bound {
            return Ok(false);
        }
        // SAFETY: both structs hold only numbers.
        let (mut address, mut membership): (libc::sockaddr_ll, libc::packet_mreq) =
            unsafe { (zeroed(), zeroed()) };
        // Only a socket for all protocols is told of the VLAN tags that the kernel takes off.
        (address.sll_family, address.sll_protocol) =
            (libc::AF_PACKET as u16, (libc::ETH_P_ALL as u16).to_be());
        (address.sll_ifindex, membership.mr_ifindex, membership.mr_type) =
            (index, index, libc::PACKET_MR_PROMISC as u16);
        for socket in &self.sockets {
            let len = size_of_val(&address) as libc::socklen_t;
            // SAFETY: the pointer and length are those of `address`.
            check(unsafe { libc::bind(socket.as_raw_fd(), (&raw const address).cast(), len) })?;
        }
        set_option(&self.sockets[0], SOL_PACKET, libc::PACKET_ADD_MEMBERSHIP, &membership)?;
        *bound = index;
        Ok(true)
    }

    /// What to poll for a class's frames.
    pub fn fd(&self, class: Class) -> BorrowedFd<'_> {
        self.sockets[class as usize].as_fd()
    }

    /// Fills `batch` with the frames of a class that are there now, up to `most`. It never waits.
    pub fn receive(&self, class: Class, most: usize, batch: &mut Batch) {
        let unusable = batch.fill(self.fd(class), most);
        if unusable > 0 {
            self.receive_drops.fetch_add(unusable, Relaxed);
        }
    }

    /// Sends a frame at a class's priority. It never waits; a failure is counted and returns false.
    pub fn send(&self, class: Class, frame: &[u8], offload: Offload) -> bool {
        let parts = [IoSlice::new(&offload.0), IoSlice::new(frame)];
        // SAFETY: `IoSlice` is laid out as `iovec`, and both slices outlive the call.
        let is_sent =
            unsafe { libc::writev(self.fd(class).as_raw_fd(), parts.as_ptr().cast(), 2) } >= 0;
        if !is_sent {
            self.send_drops.fetch_add(1, Relaxed);
        }
        is_sent
    }

    /// Frames lost so far because a receive queue was full, or that could not be taken whole.
    pub fn receive_drops(&self) -> u64 {
        for socket in &self.sockets {
            let mut counts = libc::tpacket_stats { tp_packets: 0, tp_drops: 0 };
            let (pointer, mut len) =
                ((&raw mut counts).cast(), size_of::<libc::tpacket_stats>() as libc::socklen_t);
            // SAFETY: the pointer and length are those of `counts`. Reading resets the kernel's.
            unsafe {
                libc::getsockopt(
                    socket.as_raw_fd(),
                    SOL_PACKET,
                    libc::PACKET_STATISTICS,
                    pointer,
                    &raw mut len,
                )
            };
            self.receive_drops.fetch_add(counts.tp_drops.into(), Relaxed);
        }
        self.receive_drops.load(Relaxed)
    }

    /// Frames that could not be sent: the link was down, the queue full or the frame too long.
    pub fn send_drops(&self) -> u64 {
        self.send_drops.load(Relaxed)
    }
}

/// A socket that receives nothing until it is bound, so that no frame gets past its filter.
fn open(class: Class) -> io::Result<OwnedFd> {
    let socket = socket(libc::AF_PACKET, libc::SOCK_RAW)?;
    let mut program = class.program();
    let filter = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    set_option(&socket, SOL_SOCKET, libc::SO_ATTACH_FILTER, &filter)?;
    for option in [libc::PACKET_AUXDATA, libc::PACKET_VNET_HDR, PACKET_IGNORE_OUTGOING] {
        set_option(&socket, SOL_PACKET, option, &1)?;
    }
    // A short send queue keeps bulk traffic from piling up in front of the wire.
    let (receive, send, priority) =
        if class == Class::Bulk { (4 << 20, 256 << 10, 0) } else { (16 << 20, 4 << 20, 6) };
    for (forced, plain, bytes) in [
        (libc::SO_RCVBUFFORCE, libc::SO_RCVBUF, receive),
        (libc::SO_SNDBUFFORCE, libc::SO_SNDBUF, send),
    ] {
        set_option(&socket, SOL_SOCKET, forced, &bytes)
            .or_else(|_| set_option(&socket, SOL_SOCKET, plain, &bytes))?;
    }
    set_option(&socket, SOL_SOCKET, libc::SO_PRIORITY, &priority)?;
    Ok(socket)
}
