//! Why a frame could not be read or written.

/// The errors of this crate. [`Flaw`](crate::Flaw) says more of a frame that cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The frame ends inside a header or a value.
    #[error("the frame is cut short")]
    Truncated,
    /// The APDU is not definite-length BER with one-byte tags, or is not the expected PDU.
    #[error("the APDU is not well-formed")]
    Encoding,
    /// A GOOSE PDU has no gocbRef, or an SV PDU has an ASDU without svID or no ASDU.
    #[error("the APDU names no stream")]
    Unnamed,
    /// The gocbRef or svID is longer than [`StreamId::MAX_NAME`](crate::StreamId::MAX_NAME).
    #[error("the stream's name is too long")]
    LongName,
    /// The IP or UDP header contradicts itself or the frame.
    #[error("the IP or UDP header is inconsistent")]
    Ip,
    /// A protected datagram is not, from start to end, R-GOOSE, R-SV or C37.118.
    #[error("the datagram is not readable R-GOOSE, R-SV or C37.118")]
    Datagram,
    /// The frame cannot carry an extension or record of this length.
    #[error("the frame has no room")]
    NoRoom,
    /// The frame has no extension to remove.
    #[error("the frame has no extension")]
    NoExtension,
    /// The output buffer is too short.
    #[error("the buffer is too short: {needed} bytes are needed")]
    ShortBuffer {
        /// The length that would do.
        needed: usize,
    },
    /// A session holds a tunnelled frame or a management message, which belongs to no stream.
    #[error("the session's payload is tunnelled or for management")]
    Unsupported,
}
