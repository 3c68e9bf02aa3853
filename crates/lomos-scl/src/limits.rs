//! What bounds the memory and the time that a file can take.

/// The bytes in a file.
pub(crate) const MAX_BYTES: u64 = 512 << 20;
/// How deep elements nest.
pub(crate) const MAX_DEPTH: usize = 128;
/// The attributes of one element.
pub(crate) const MAX_ATTRIBUTES: usize = 256;
/// The bytes in a name or a value that is kept.
pub(crate) const MAX_NAME: usize = 255;
