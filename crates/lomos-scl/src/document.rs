//! An SCL file in memory, as it is on disk.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use crate::charset::{Charset, Cursor};
use crate::{AccessPoint, Error, FileType, Substation, analyse, limits, read};

/// The bytes of an SCL file.
pub struct Document {
    bytes: Vec<u8>,
    charset: Charset,
    mark_len: usize,
}

impl Document {
    /// The size of the largest file that is read.
    pub const MAX_BYTES: u64 = limits::MAX_BYTES;

    /// Reads a file. An oversize one is refused unread.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = File::open(path)?;
        let len = file.metadata()?.len();
        if len > Self::MAX_BYTES {
            return Err(Error::TooLarge);
        }
        let mut bytes = Vec::with_capacity(len as usize + 1);
        // A pipe has no length to go by.
        file.take(Self::MAX_BYTES + 1).read_to_end(&mut bytes)?;
        Self::new(bytes)
    }

    /// Takes a file's bytes, in any encoding that it declares.
    pub fn new(bytes: Vec<u8>) -> Result<Self, Error> {
        if bytes.len() as u64 > Self::MAX_BYTES {
            return Err(Error::TooLarge);
        }
        let (charset, mark_len) = Charset::detect(&bytes)?;
        Ok(Self { bytes, charset, mark_len })
    }

    /// Derives the groups and findings. Without a file type, the content decides.
    pub fn analyse(&self, file_type: Option<FileType>) -> Result<Substation, Error> {
        let file = read::file(&self.charset.decode(&self.bytes[self.mark_len..]))?;
        Ok(analyse::substation(file, file_type))
    }

    /// Writes a copy in which each access point holds the given key (SubjectPublicKeyInfo DER).
    ///
    /// The access points must come from this document's [`analyse`](Self::analyse), each once. All
    /// other bytes, the encoding and the line numbers stay as they are.
    pub fn write_with_keys(
        &self,
        keys: &[(&AccessPoint, &[u8])],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut changed: Vec<_> =
            keys.iter().filter(|(point, key)| point.key.as_deref() != Some(key)).collect();
        changed.sort_by_key(|(point, _)| point.key_slot.span.start);
        let mut cursor = Cursor::new(self.charset, &self.bytes[self.mark_len..]);
        let mut copied = 0;
        for (point, key) in changed {
            let slot = &point.key_slot;
            let start = self.mark_len + cursor.byte_offset(slot.span.start);
            out.write_all(&self.bytes[copied..start])?;
            out.write_all(&self.charset.encode(&slot.markup(key)))?;
            copied = self.mark_len + cursor.byte_offset(slot.span.end);
        }
        out.write_all(&self.bytes[copied..])
    }
}
