//! Encodes the frames of made-up relays, merging units and PMUs.
//!
//! This crate is an internal part of LoMoS. Its interface changes without notice.
//!
//! The demo, the timed workloads, the simulator, the vectors and the tests each choose what their
//! devices say, and leave the bytes to this crate. It shares no code with the parser in
//! `lomos-goose`, so that a mistake in one shows up against the other. It checks nothing: a length
//! that is too great for its field is cut short.
//!
//! Each module is one layer, and takes the bytes of the layer above:
//!
//! ```
//! use lomos_traffic::{Protocol, ethernet, goose};
//!
//! let trip = goose::Pdu { st_num: 2, data: &[goose::Data::Boolean(true)], ..Default::default() };
//! let pdu = trip.encode(&["P1PROT/LLN0$GO$Trip"]);
//! let body = ethernet::message(Protocol::Goose, 0x0001, &pdu);
//! let frame = ethernet::frame(Protocol::Goose.multicast(1), ethernet::DEVICE, &[&body]);
//! assert!(frame.starts_with(&[0x01, 0x0C, 0xCD, 1, 0, 1]) && frame.ends_with(&[0x83, 1, 1]));
//! ```
#![forbid(unsafe_code)]

mod ber;
pub mod ethernet;
pub mod goose;
pub mod ip;
pub mod mirror;
pub mod phasor;
mod protocol;
pub mod session;
pub mod sv;

pub use protocol::Protocol;

/// Big-endian 16-bit words, of which most headers consist.
fn words(words: &[u16]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}
