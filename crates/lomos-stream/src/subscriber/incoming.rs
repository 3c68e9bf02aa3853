//! A message from the network, as it came and as its device would receive it.

use core::time::Duration;

use lomos_goose::{Frame, Message, Ports, StreamId};
use lomos_memory::List;

use super::trusts::Trusts;
use crate::arrival::Arrival;
use crate::{Class, Instant, Mode, Output, Sink};

pub(super) struct Incoming<'a> {
    /// The message as it came.
    pub(super) wire: &'a Message<'a>,
    /// The message without its extension, if it has one.
    restored: Option<Message<'a>>,
    pub(super) arrival: Arrival<'a>,
    /// Whether the device has it already, as in monitor mode.
    pub(super) forwarded: bool,
    /// Its time in the caller's queue, if it has come straight from there.
    pub(super) waited: Duration,
}

impl<'a> Incoming<'a> {
    /// Takes any extension out, in `buffer`. Gives `None` unless that leaves a message of the same
    /// stream, since the device would then see another stream than the one that is judged.
    pub(super) fn restore(
        wire: &'a Message<'a>,
        arrival: Arrival<'a>,
        ports: &Ports,
        buffer: &'a mut List<u8>,
    ) -> Option<Self> {
        let mut restored = None;
        if wire.extension().is_some() {
            buffer.resize(buffer.len().max(arrival.bytes.len()).min(buffer.limit()), 0);
            match Frame::parse(wire.remove_extension(buffer).ok()?, ports) {
                Ok(Frame::Message(message)) if message.stream() == wire.stream() => {
                    restored = Some(message)
                }
                _ => return None,
            }
        }
        Some(Self { wire, restored, arrival, forwarded: false, waited: Duration::ZERO })
    }

    pub(super) fn stream(&self) -> &'a StreamId {
        self.wire.stream()
    }

    /// The message as its publisher sent it, which is what the device would receive.
    pub(super) fn published(&self) -> &Message<'a> {
        self.restored.as_ref().unwrap_or(self.wire)
    }

    /// The strictest of `mode`, which is its own stream's, and those of the other streams that it
    /// names. Otherwise a stream that passes would be cover for one that is enforced.
    pub(super) fn strictest_mode(&self, mut mode: Mode, trusts: &Trusts) -> Mode {
        mode = mode.max(trusts.mode_of_overlapped(self.stream()));
        self.published().other_streams(|other| {
            mode = mode.max(trusts.of(other).mode).max(trusts.mode_of_overlapped(other));
        });
        mode
    }

    /// Gives the message to the device, unless that has it already.
    pub(super) fn forward(&mut self, deadline: Option<Instant>, sink: &mut Sink<'_>) {
        if core::mem::replace(&mut self.forwarded, true) {
            return;
        }
        let class = Class::of(self.stream().kind());
        let tag = self.arrival.tag;
        match &self.restored {
            Some(message) => sink(Output::Forward { frame: message.frame(), tag, class, deadline }),
            None => self.arrival.forward_until(deadline, class, sink),
        }
    }
}
