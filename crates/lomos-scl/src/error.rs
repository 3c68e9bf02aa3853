//! Why a file could not be read at all. Faults in a readable file are findings instead.

use std::io;

use crate::limits::{MAX_ATTRIBUTES, MAX_BYTES, MAX_DEPTH, MAX_NAME};

/// Why a file could not be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the file is larger than the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("line 1: the encoding {0:?} is not known; save the file as UTF-8")]
    UnknownEncoding(String),
    #[error("the file is empty")]
    Empty,
    #[error("line 1: this is not XML; if it is an archive or a tool's project, export it as SCL")]
    NotXml,
    #[error("line {line}: the root element is <{found}>, not <SCL>")]
    NotScl { line: u32, found: String },
    #[error("line {line}: malformed XML at column {column}: {cause}")]
    Malformed { line: u32, column: usize, cause: String },
    #[error("line {line}: the file is cut short, or ends by mistake, inside {within}")]
    Truncated { line: u32, within: String },
    #[error("line {line}: a DOCTYPE can define entities and SCL needs none; remove it")]
    Doctype { line: u32 },
    #[error("line {line}: elements nest deeper than the limit of {MAX_DEPTH}")]
    TooDeep { line: u32 },
    #[error("line {line}: an element has more than the limit of {MAX_ATTRIBUTES} attributes")]
    TooManyAttributes { line: u32 },
    #[error("line {line}: {what} is longer than the limit of {MAX_NAME} bytes")]
    NameTooLong { line: u32, what: String },
    #[error(
        "line {line}: {what} is not valid in the file's encoding; \
         correct `encoding` in the XML declaration"
    )]
    Undecodable { line: u32, what: String },
    #[error("line {line}: the LoMoS key cannot be read: {cause}")]
    Key { line: u32, cause: &'static str },
}
