//! From a file's bytes to text, and from places in the text back to places in the bytes.
//!
//! Bytes that the encoding forbids become U+FFFD. Editors leave them in descriptions, where they do
//! no harm; the XML layer refuses them in any name that it reads.

use std::borrow::Cow;

use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::Error;

const CHUNK: usize = 1 << 16;

#[derive(Clone, Copy)]
pub(crate) enum Charset {
    Whatwg(&'static Encoding),
    Utf32 { big_endian: bool },
}

impl Charset {
    /// The encoding, and the length of the byte order mark.
    ///
    /// The bytes outrank the declaration, which editors do not update when they convert a file.
    pub fn detect(bytes: &[u8]) -> Result<(Self, usize), Error> {
        Ok(match bytes {
            [0xFF, 0xFE, 0, 0, ..] => (Self::Utf32 { big_endian: false }, 4),
            [0, 0, 0xFE, 0xFF, ..] => (Self::Utf32 { big_endian: true }, 4),
            [0xEF, 0xBB, 0xBF, ..] => (Self::Whatwg(UTF_8), 3),
            [0xFF, 0xFE, ..] => (Self::Whatwg(UTF_16LE), 2),
            [0xFE, 0xFF, ..] => (Self::Whatwg(UTF_16BE), 2),
            [1..=255, 0, 0, 0, ..] => (Self::Utf32 { big_endian: false }, 0),
            [0, 0, 0, 1..=255, ..] => (Self::Utf32 { big_endian: true }, 0),
            [1..=255, 0, ..] => (Self::Whatwg(UTF_16LE), 0),
            [0, 1..=255, ..] => (Self::Whatwg(UTF_16BE), 0),
            _ => (Self::Whatwg(declared(bytes)?), 0),
        })
    }

    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        if matches!(self, Self::Whatwg(encoding) if encoding == UTF_8)
            && let Ok(text) = str::from_utf8(bytes)
        {
            return Cow::Borrowed(text);
        }
        let mut cursor = Cursor::new(self, bytes);
        let mut text = String::new();
        while cursor.consumed < bytes.len() {
            text.push_str(cursor.step(CHUNK));
        }
        Cow::Owned(text)
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf32 { big_endian } => {
                let order = if big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
                text.chars().map(u32::from).flat_map(order).collect()
            }
            Self::Whatwg(encoding) if encoding == UTF_16LE => {
                text.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Self::Whatwg(encoding) if encoding == UTF_16BE => {
                text.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            Self::Whatwg(encoding) => encoding.encode(text).0.into_owned(),
        }
    }
}

/// The encoding that the XML declaration names, in a file whose markup is ASCII.
fn declared(bytes: &[u8]) -> Result<&'static Encoding, Error> {
    let start = bytes.trim_ascii_start();
    let head = String::from_utf8_lossy(&start[..start.len().min(256)]);
    let label = head
        .strip_prefix("<?xml")
        .and_then(|rest| rest.split("?>").next()?.split_once("encoding"))
        .and_then(|(_, rest)| rest.split(['"', '\'']).nth(1));
    let Some(label) = label else { return Ok(UTF_8) };
    // Java and Python spell labels with underscores and hyphens of their own.
    let spellings = [label.to_owned(), label.replace('_', "-"), label.replace(['-', '_'], "")];
    let known = spellings.iter().find_map(|l| Encoding::for_label_no_replacement(l.as_bytes()));
    // .NET declares UTF-16 in text that is then saved as UTF-8; `output_encoding` maps it so.
    known.map(Encoding::output_encoding).ok_or_else(|| Error::UnknownEncoding(label.to_owned()))
}

/// Decodes forwards, knowing how far it is in both the bytes and the text.
pub(crate) struct Cursor<'a> {
    source: Source,
    bytes: &'a [u8],
    consumed: usize,
    produced: usize,
    piece: String,
}

enum Source {
    Whatwg(Decoder),
    Utf32(fn([u8; 4]) -> u32),
}

impl<'a> Cursor<'a> {
    pub fn new(charset: Charset, bytes: &'a [u8]) -> Self {
        let source = match charset {
            Charset::Whatwg(encoding) => {
                Source::Whatwg(encoding.new_decoder_without_bom_handling())
            }
            Charset::Utf32 { big_endian: true } => Source::Utf32(u32::from_be_bytes),
            Charset::Utf32 { big_endian: false } => Source::Utf32(u32::from_le_bytes),
        };
        Self { source, bytes, consumed: 0, produced: 0, piece: String::new() }
    }

    /// The byte offset of a text offset. Offsets must be asked for in rising order.
    pub fn byte_offset(&mut self, text_offset: usize) -> usize {
        while self.produced < text_offset && self.consumed < self.bytes.len() {
            // A byte yields at most three bytes of text and few are pending, so this cannot overshoot.
            self.step(((text_offset - self.produced) / 16).clamp(1, CHUNK));
        }
        self.consumed
    }

    fn step(&mut self, len: usize) -> &str {
        let rest = &self.bytes[self.consumed..];
        self.piece.clear();
        self.consumed += match &mut self.source {
            Source::Whatwg(decoder) => {
                let input = &rest[..len.min(rest.len())];
                self.piece.reserve(3 * input.len() + 16);
                decoder.decode_to_string(input, &mut self.piece, false).1
            }
            Source::Utf32(order) => {
                let input = &rest[..len.next_multiple_of(4).min(rest.len())];
                let units = input.as_chunks().0.iter().map(|&unit| order(unit));
                self.piece.extend(units.map(|unit| char::from_u32(unit).unwrap_or('\u{FFFD}')));
                input.len()
            }
        };
        self.produced += self.piece.len();
        &self.piece
    }
}
