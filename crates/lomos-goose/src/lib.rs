//! Borrowed views of protection traffic: IEC 61850 GOOSE and Sampled Values on Ethernet, their
//! routed forms and IEEE C37.118.2 synchrophasors in UDP.
//!
//! This crate finds a message's stream, says which bytes a proof must cover, and adds and removes
//! the extension that carries a proof. It knows no cryptography, allocates nothing, never
//! re-encodes a frame and panics on no input.
//!
//! ```
//! use lomos_goose::{Frame, Ports};
//!
//! # fn main() -> Result<(), lomos_goose::Error> {
//! let published = b"\x01\x0c\xcd\x01\x00\x01\x02\x00\x00\x00\x00\x01\x88\xb8\
//!                   \x00\x01\x00\x16\x00\x00\x00\x00\x61\x0c\x80\x04trip\x85\x01\x02\x86\x01\x00";
//! let ports = Ports::default();
//! let Frame::Message(message) = Frame::parse(published, &ports)? else { unreachable!() };
//! assert_eq!(message.stream().to_string(), "goose/01-0C-CD-01-00-01/0x0001/trip");
//!
//! let mut wire = [0; 1518];
//! let mut restored = [0; 1518];
//! let wire = message.add_extension(b"a proof", &mut wire)?;
//! let Frame::Message(signed) = Frame::parse(wire, &ports)? else { unreachable!() };
//! assert_eq!(signed.extension(), Some(&b"a proof"[..]));
//! assert_eq!(signed.remove_extension(&mut restored)?, published);
//! # Ok(()) }
//! ```
//!
//! The formats follow public implementations and real captures. No conformance to the standards
//! is claimed.
#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_debug_implementations, clippy::missing_errors_doc)]

mod apdu;
mod checksum;
mod error;
mod ethernet;
mod extension;
mod flaw;
mod frame;
mod ip;
mod message;
mod route;
mod routed;
mod session;
mod splice;
mod stream_id;

pub use error::Error;
pub use flaw::Flaw;
pub use frame::{Frame, Ports, Record};
pub use ip::IpFragment;
pub use message::Message;
pub use route::Route;
pub use stream_id::{Destination, Kind, StreamId};

/// The big-endian 16-bit number at `at`.
fn be16(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// Lays `parts` end to end at the start of `out`.
fn concatenate<'o>(parts: &[&[u8]], out: &'o mut [u8]) -> Result<&'o mut [u8], Error> {
    let needed = parts.iter().map(|part| part.len()).sum();
    let whole = out.get_mut(..needed).ok_or(Error::ShortBuffer { needed })?;
    let mut at = 0;
    for part in parts {
        whole[at..at + part.len()].copy_from_slice(part);
        at += part.len();
    }
    Ok(whole)
}
