//! Borrowed views of protection traffic.
#![no_std]
#![forbid(unsafe_code)]

mod stream_id;

pub use stream_id::{Destination, Kind, StreamId};
