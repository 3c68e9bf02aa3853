//! LoMoS beside its rivals: the schemes, how they are measured, and the report.
//!
//! This package is not published and nothing depends on it. It holds weak parameters and research
//! code; protect nothing with it.
#![forbid(unsafe_code)]

pub mod chart;
pub mod files;
pub mod formulas;
mod job;
pub mod measure;
pub mod report;
pub mod round_trip;
pub mod run;
pub mod scheme;
pub mod schemes;
pub mod units;
pub mod wide_area;

pub use job::{Job, Preset};
pub use scheme::Scheme;
