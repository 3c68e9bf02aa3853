//! Why a capture cannot be read.

use std::io;

/// Why a capture cannot be read. Offsets count bytes after decompression.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file cannot be read, or its gzip layer is damaged.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// There is not one byte.
    #[error("it is empty")]
    Empty,
    /// Not a capture.
    #[error("it is not a pcap or pcapng capture")]
    NotACapture,
    /// A known format that is not read here.
    #[error("it is {what}; {fix}")]
    OtherFormat {
        /// The format.
        what: &'static str,
        /// How to get pcap from it.
        fix: &'static str,
    },
    /// The file ends inside a record. Everything before it has been read.
    #[error("it is cut off in the record at byte {offset}, after frame {frames}")]
    CutOff {
        /// Where the incomplete record starts.
        offset: u64,
        /// The whole frames before it.
        frames: u64,
    },
    /// A record makes no sense, or is past a limit.
    #[error("the record at byte {offset}, after frame {frames}, is damaged: {cause}")]
    Damaged {
        /// Where the record starts.
        offset: u64,
        /// The whole frames before it.
        frames: u64,
        /// What is wrong.
        cause: String,
    },
}

impl Error {
    /// The error for a file that starts with `head`, which is no capture's magic number.
    pub(crate) fn for_magic(head: &[u8]) -> Self {
        const UNPACK: &str = "unpack it first (only gzip is read directly)";
        const CONVERT: &str = "convert it with `editcap -F pcapng`";
        let (what, fix) = match head {
            [] => return Self::Empty,
            [0x28, 0xb5, 0x2f, 0xfd, ..] => ("compressed with zstd", UNPACK),
            [0x04, 0x22, 0x4d, 0x18, ..] => ("compressed with lz4", UNPACK),
            [0xfd, b'7', b'z', b'X', ..] => ("compressed with xz", UNPACK),
            [b'B', b'Z', b'h', ..] => ("compressed with bzip2", UNPACK),
            [b'P', b'K', 3, 4, ..] => ("a zip archive", UNPACK),
            [b'7', b'z', 0xbc, 0xaf, ..] => ("a 7z archive", UNPACK),
            [b's', b'n', b'o', b'o', ..] => ("a snoop capture", CONVERT),
            [b'G', b'M', b'B', b'U', ..] => ("a Network Monitor capture", CONVERT),
            [b'X', b'C', b'P', 0, ..] => ("a Sniffer capture", CONVERT),
            [0xff, 0xfe, ..] => ("UTF-16 text", "PowerShell's `>` destroys a capture, so use `-w`"),
            _ => return Self::NotACapture,
        };
        Self::OtherFormat { what, fix }
    }
}
