//! Writes what a publisher or subscriber makes of a capture.
//!
//! A frame is tagged with its number. It keeps its own timestamp and options even if it is held and
//! forwarded later, and only such a frame is copied.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Result, bail};
use lomos_capture::{Packet, Record, Writer};
use lomos_stream::{Output, Sink};

use crate::output;

pub struct Rewriter {
    writer: Option<Writer<output::Output>>,
    held: HashMap<u64, Packet<'static>>,
}

impl Rewriter {
    /// Writes to `path`, in gzip if its name ends in `.gz`, or nowhere.
    pub fn new(path: Option<&Path>) -> Result<Self> {
        let writer = path.map(|path| {
            if output::is_stdout(path) && io::stdout().is_terminal() {
                bail!("a capture is not text; send standard output to a file or a pipe");
            }
            let output = output::Output::create(path)?;
            let gzip = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz"));
            Ok(if gzip { Writer::gzip(output) } else { Writer::new(output) })
        });
        Ok(Self { writer: writer.transpose()?, held: HashMap::new() })
    }

    pub fn copy(&mut self, record: &Record<'_>) -> Result<()> {
        Ok(self.writer.as_mut().map_or(Ok(()), |writer| writer.copy(record))?)
    }

    /// Lets `drive` handle the packet `at_hand`, if there is one, and writes the frames that come
    /// of it. Records get that packet's timestamp. `watch` sees every output.
    #[inline]
    pub fn pass(
        &mut self,
        at_hand: Option<&Packet<'_>>,
        mut watch: impl FnMut(&Output<'_>),
        drive: impl FnOnce(&mut Sink<'_>),
    ) -> Result<()> {
        let Some(writer) = &mut self.writer else {
            drive(&mut |output| watch(&output));
            return Ok(());
        };
        let mut unsettled = at_hand;
        let mut result = Ok(());
        drive(&mut |output| {
            watch(&output);
            let (tag, frame) = match (output, at_hand) {
                (Output::Forward { frame, tag, .. }, _) => (tag, Some(frame)),
                (Output::Dropped { tag, .. } | Output::Consumed { tag, .. }, _) => (tag, None),
                (Output::Record { frame, .. }, Some(packet)) if result.is_ok() => {
                    return result = writer.insert(packet, frame);
                }
                _ => return,
            };
            let held;
            let packet = match unsettled.take_if(|packet| packet.number() == tag) {
                Some(packet) => Some(packet),
                None => {
                    held = self.held.remove(&tag);
                    held.as_ref()
                }
            };
            if let (Some(packet), Some(frame), Ok(())) = (packet, frame, &result) {
                result = writer.replace(packet, frame);
            }
        });
        self.held.extend(unsettled.map(|packet| (packet.number(), packet.detach())));
        Ok(result?)
    }

    /// Puts the finished capture in its place.
    pub fn commit(self) -> Result<()> {
        self.writer.map_or(Ok(()), |writer| writer.finish()?.commit())
    }
}
