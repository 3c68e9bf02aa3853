//! Fields in and out of byte strings, and the short hashes that name things.

use lomos_goose::StreamId;
use lomos_hash::Kernel;

use crate::Reason;

/// Takes fields off the front of untrusted bytes. Running out of them is [`Reason::Malformed`].
pub(crate) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub(crate) fn bytes(&mut self, len: usize) -> Result<&'a [u8], Reason> {
        self.0.split_off(..len).ok_or(Reason::Malformed)
    }

    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N], Reason> {
        self.bytes(N)?.try_into().map_err(|_| Reason::Malformed)
    }

    pub(crate) fn u8(&mut self) -> Result<u8, Reason> {
        self.array().map(u8::from_be_bytes)
    }

    pub(crate) fn u16(&mut self) -> Result<u16, Reason> {
        self.array().map(u16::from_be_bytes)
    }

    pub(crate) fn u32(&mut self) -> Result<u32, Reason> {
        self.array().map(u32::from_be_bytes)
    }

    pub(crate) fn u64(&mut self) -> Result<u64, Reason> {
        self.array().map(u64::from_be_bytes)
    }

    pub(crate) fn stream(&mut self) -> Result<StreamId, Reason> {
        let (stream, rest) = StreamId::decode(self.0).ok_or(Reason::Malformed)?;
        self.0 = rest;
        Ok(stream)
    }

    /// All that has not been read.
    pub(crate) fn rest(self) -> &'a [u8] {
        self.0
    }

    /// Fails if anything has not been read.
    pub(crate) fn end(self) -> Result<(), Reason> {
        if self.0.is_empty() { Ok(()) } else { Err(Reason::Malformed) }
    }
}

/// Appends fields to a buffer that the caller has sized for them.
pub(crate) struct Writer<'a> {
    buffer: &'a mut [u8],
    len: usize,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(buffer: &'a mut [u8]) -> Self {
        Self { buffer, len: 0 }
    }

    pub(crate) fn put(&mut self, bytes: &[u8]) -> &mut Self {
        self.buffer[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
        self
    }

    pub(crate) fn stream(&mut self, stream: &StreamId) -> &mut Self {
        self.put(stream.encode(&mut [0; _]))
    }

    /// Lets `fill` write at the end, and say how much it wrote.
    pub(crate) fn fill(&mut self, fill: impl FnOnce(&mut [u8]) -> Option<usize>) -> Option<()> {
        self.len += fill(&mut self.buffer[self.len..])?;
        Some(())
    }

    pub(crate) fn done(self) -> &'a [u8] {
        &self.buffer[..self.len]
    }
}

/// The first `N` bytes of the SHA-256 of `parts`.
pub(crate) fn short_hash<const N: usize>(parts: &[&[u8]]) -> [u8; N] {
    let digest = Kernel::current().hash(parts);
    core::array::from_fn(|i| digest[i])
}
