//! What the standard library does not tell of a TCP connection.

use std::io;
use std::net::TcpStream;
use std::os::fd::AsRawFd;

use crate::check;

/// How many of the bytes written to `stream` its peer has not acknowledged yet.
pub fn unacknowledged(stream: &TcpStream) -> io::Result<usize> {
    let mut bytes: libc::c_int = 0;
    // SAFETY: this request writes one `int`, and the pointer is to `bytes`.
    check(unsafe { libc::ioctl(stream.as_raw_fd(), libc::TIOCOUTQ, &raw mut bytes) })?;
    Ok(bytes as usize)
}
