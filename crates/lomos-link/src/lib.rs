//! Linux packet sockets, and the other system calls that a bridge needs.
//!
//! A [`Port`] is one interface. The frame thread reads it through a [`Receiver`] and writes it
//! through a [`Sender`], which never wait and never take the kernel's network lock. Whatever may
//! take that lock is on [`Port`] and [`Interface`], for other threads.
//!
//! This crate is an internal part of LoMoS. Its interface changes without notice. All the
//! system-call `unsafe` of the project is here.
#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

mod bpf;
mod clock;
mod fifo;
mod filter;
mod interface;
mod losses;
mod offload;
mod port;
pub mod process;
mod receiver;
mod ring;
mod sender;
mod socket;
mod stamps;
pub mod tcp;
mod wait;

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

pub use clock::Clock;
pub use filter::{Ptp, Queue};
pub use interface::Interface;
pub use losses::{Loss, Losses};
pub use offload::Offload;
pub use port::Port;
pub use receiver::Receiver;
pub use ring::Ring;
pub use sender::{Outgoing, Sender};
pub use socket::Socket;
pub use wait::{Poller, Signal, Signals, Waker};

/// Turns a system call's -1 into its error.
fn check<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Owns the descriptor that a system call has just made.
fn own(result: libc::c_int) -> io::Result<OwnedFd> {
    // SAFETY: the descriptor is new, so nothing else owns it.
    check(result).map(|fd| unsafe { OwnedFd::from_raw_fd(fd) })
}

fn socket(family: libc::c_int, kind: libc::c_int) -> io::Result<OwnedFd> {
    // SAFETY: the call takes no pointer.
    own(unsafe { libc::socket(family, kind | libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK, 0) })
}

fn set_option<T>(
    socket: &OwnedFd,
    level: libc::c_int,
    name: libc::c_int,
    value: &T,
) -> io::Result<()> {
    let pointer = std::ptr::from_ref(value).cast();
    let len = size_of::<T>() as libc::socklen_t;
    // SAFETY: the pointer and length are those of `value`, which the kernel only reads.
    check(unsafe { libc::setsockopt(socket.as_raw_fd(), level, name, pointer, len) }).map(drop)
}

/// `T` must be plain numbers, for which any bytes are valid.
fn get_option<T>(
    socket: &OwnedFd,
    level: libc::c_int,
    name: libc::c_int,
    value: &mut T,
) -> io::Result<()> {
    let pointer = std::ptr::from_mut(value).cast();
    let mut len = size_of::<T>() as libc::socklen_t;
    // SAFETY: the pointer and length are those of `value`.
    check(unsafe { libc::getsockopt(socket.as_raw_fd(), level, name, pointer, &raw mut len) })
        .map(drop)
}

/// The first call after an interface has gone down fails, even if it is up again by then.
fn past_old_error<T: Default + PartialOrd>(mut call: impl FnMut() -> T) -> io::Result<T> {
    match check(call()) {
        Err(error) if error.kind() == io::ErrorKind::NetworkDown => check(call()),
        outcome => outcome,
    }
}
