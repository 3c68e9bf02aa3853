//! The journal: ordinary captures in which a bridge keeps evidence.
//!
//! This crate is an internal part of LoMoS. Its interface changes without notice.
//!
//! A journal has three [`Series`], each with files of its own, so that none can push another out.
//! A [`Store`] writes one. A [`Mark`] says why an unverified frame is there, and [`values`] reads
//! what a GOOSE message says.
#![forbid(unsafe_code)]

mod mark;
mod series;
mod store;
pub mod values;

pub use mark::Mark;
pub use series::Series;
pub use store::{Store, probe};
