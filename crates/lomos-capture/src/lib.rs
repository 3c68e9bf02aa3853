//! Reads pcap and pcapng as a stream, and writes them back in the same format.
//!
//! A [`Reader`] lends out one [`Record`] at a time and allocates nothing per frame. A [`Writer`]
//! copies records, or puts another frame in a packet's place, so byte order, resolution, interfaces,
//! options and unknown blocks all survive. A [`Recorder`] starts a new capture.
//!
//! ```
//! use lomos_capture::{Reader, Record, Recorder, Writer};
//!
//! let mut recorder = Recorder::new(Vec::new())?;
//! recorder.write(1_000, b"a frame")?;
//! let capture = recorder.into_inner();
//!
//! let mut reader = Reader::new(&capture[..])?;
//! let mut writer = Writer::new(Vec::new());
//! while let Some(record) = reader.next_record()? {
//!     match &record {
//!         Record::Packet(packet) => writer.replace(packet, &packet.frame().to_ascii_uppercase())?,
//!         Record::Other(_) => writer.copy(&record)?,
//!     }
//! }
//! assert!(writer.finish()?.ends_with(b"A FRAME"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

pub mod commented;
mod error;
mod mirror;
mod order;
mod pcap;
mod pcapng;
mod reader;
mod record;
mod recorder;
mod source;
mod writer;

pub use error::Error;
pub use mirror::{Mirrored, Mirrors};
pub use reader::Reader;
pub use record::{Block, LinkType, Packet, Record, without_fcs};
pub use recorder::Recorder;
pub use writer::Writer;

/// The longest frame in a pcap file, as in libpcap.
pub const MAX_FRAME: usize = 1 << 18;
/// The longest block in a pcapng file, as in libpcap.
pub const MAX_BLOCK: usize = 1 << 24;
/// The most interfaces in one section of a pcapng file.
pub const MAX_INTERFACES: usize = 1 << 16;
