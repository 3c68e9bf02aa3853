//! Reads a capture in constant memory.

use std::io::Read;

use crate::pcap::Pcap;
use crate::pcapng::{PcapNg, SECTION};
use crate::source::Source;
use crate::{Error, Record};

/// Reads pcap or pcapng, plain or in gzip. It buffers its input and never seeks.
pub struct Reader<'r> {
    source: Source<'r>,
    format: Format,
}

enum Format {
    Pcap(Pcap),
    PcapNg(PcapNg),
}

impl<'r> Reader<'r> {
    /// Tells the format from the first bytes.
    pub fn new(input: impl Read + 'r) -> Result<Self, Error> {
        let mut source = Source::new(input)?;
        let head = source.peek(4)?;
        let format = match head.first_chunk() {
            Some(magic) if *magic == SECTION.to_be_bytes() => Some(Format::PcapNg(PcapNg::new())),
            Some(magic) => Pcap::for_magic(magic).map(Format::Pcap),
            None => None,
        };
        Ok(Self { format: format.ok_or_else(|| Error::for_magic(head))?, source })
    }

    /// The next record, or `None` at a clean end. The first is the file's header.
    #[inline]
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>, Error> {
        if self.source.at_end()? {
            return Ok(None);
        }
        match &mut self.format {
            Format::Pcap(pcap) => pcap.next(&mut self.source).map(Some),
            Format::PcapNg(pcapng) => pcapng.next(&mut self.source).map(Some),
        }
    }

    /// "pcap" or "pcapng".
    pub fn format(&self) -> &'static str {
        match self.format {
            Format::Pcap(_) => "pcap",
            Format::PcapNg(_) => "pcapng",
        }
    }
}
