//! A window on the input, so that records are parsed where they were read.

use std::io::{self, Read};

use crate::Error;

const CHUNK: usize = 1 << 17;

pub(crate) struct Source<'r> {
    input: Box<dyn Read + 'r>,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    ended: bool,
    /// The gzip layer ended early, which may fall between two records.
    broke_off: bool,
    offset: u64,
    /// The packets taken so far.
    pub frames: u64,
}

impl<'r> Source<'r> {
    /// Looks through a gzip layer, if there is one.
    pub fn new(input: impl Read + 'r) -> io::Result<Self> {
        let mut source = Self::plain(input);
        if source.peek(2)?.starts_with(&[0x1f, 0x8b]) {
            source.buffer.truncate(source.end);
            let whole = io::Cursor::new(source.buffer).chain(source.input);
            return Ok(Self::plain(flate2::read::MultiGzDecoder::new(whole)));
        }
        Ok(source)
    }

    fn plain(input: impl Read + 'r) -> Self {
        Self {
            input: Box::new(input),
            buffer: vec![0; CHUNK],
            start: 0,
            end: 0,
            ended: false,
            broke_off: false,
            offset: 0,
            frames: 0,
        }
    }

    /// All that is buffered: at least `len` bytes, unless the input ends first.
    #[inline]
    pub fn peek(&mut self, len: usize) -> io::Result<&[u8]> {
        if self.end - self.start < len {
            self.fill(len)?;
        }
        Ok(&self.buffer[self.start..self.end])
    }

    /// Whether the input ends cleanly here.
    #[inline]
    pub fn at_end(&mut self) -> io::Result<bool> {
        Ok(self.peek(1)?.is_empty() && !self.broke_off)
    }

    /// The next `len` bytes.
    #[inline]
    pub fn need(&mut self, len: usize) -> Result<&[u8], Error> {
        if self.peek(len)?.len() < len {
            return Err(Error::CutOff { offset: self.offset, frames: self.frames });
        }
        Ok(&self.buffer[self.start..self.start + len])
    }

    /// Moves past `len` bytes that [`need`](Self::need) has returned.
    #[inline]
    pub fn take(&mut self, len: usize) -> &[u8] {
        self.start += len;
        self.offset += len as u64;
        &self.buffer[self.start - len..self.start]
    }

    /// An error about the record that comes next.
    #[cold]
    pub fn damaged(&self, cause: impl Into<String>) -> Error {
        Error::Damaged { offset: self.offset, frames: self.frames, cause: cause.into() }
    }

    #[cold]
    fn fill(&mut self, len: usize) -> io::Result<()> {
        self.buffer.copy_within(self.start..self.end, 0);
        self.end -= self.start;
        self.start = 0;
        if self.buffer.len() < len {
            self.buffer.resize(len, 0);
        }
        while self.end < len && !self.ended {
            match self.input.read(&mut self.buffer[self.end..]) {
                Ok(0) => self.ended = true,
                Ok(read) => self.end += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    self.ended = true;
                    self.broke_off = true;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
