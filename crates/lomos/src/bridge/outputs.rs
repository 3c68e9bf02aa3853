//! Carrying out what the publisher and the subscriber ask for.

use std::sync::Arc;

use lomos_link::{Class, Offload};
use lomos_stream::{Output, Publisher, Reason};

use super::Ports;
use super::journal::Journal;
use super::log::{Event, Log};

pub(super) struct Outputs {
    pub(super) ports: Arc<Ports>,
    pub(super) log: Log,
    pub(super) journal: Option<Journal>,
    /// The tag of the frame in hand, and how to send it if it goes on at once.
    in_hand: (u64, Class, Offload),
}

impl Outputs {
    pub(super) fn new(ports: Arc<Ports>, log: Log, journal: Option<Journal>) -> Self {
        Self { ports, log, journal, in_hand: (0, Class::Protection, Offload::default()) }
    }

    /// Returns the tag for a frame that has just been received.
    pub(super) fn take_in(&mut self, class: Class, offload: Offload) -> u64 {
        self.in_hand = (self.in_hand.0 + 1, class, offload);
        self.in_hand.0
    }

    pub(super) fn pass_to_network(&self, frame: &[u8], tag: u64) {
        self.forward(&self.ports.network, frame, tag);
    }

    pub(super) fn of_publisher(&mut self, output: Output<'_>) {
        match output {
            Output::Forward { frame, tag, .. } => self.pass_to_network(frame, tag),
            other => self.of_either(other),
        }
    }

    pub(super) fn of_subscriber(&mut self, output: Output<'_>, publisher: Option<&mut Publisher>) {
        match output {
            Output::Forward { frame, tag, .. } => self.forward(&self.ports.device, frame, tag),
            Output::Challenge { frame, .. } => {
                publisher.into_iter().for_each(|publisher| publisher.hear(frame))
            }
            Output::Verified(verified) => {
                self.journal.iter_mut().for_each(|journal| journal.note(&verified))
            }
            other => self.of_either(other),
        }
    }

    fn of_either(&mut self, output: Output<'_>) {
        match output {
            Output::Record { frame, .. } => {
                _ = self.ports.network.send(Class::Protection, frame, Offload::default())
            }
            // Twins are normal, and so are the streams of other subscribers on a shared network.
            Output::Refused { reason: Reason::Duplicate | Reason::Unlisted, .. } => {}
            Output::Refused { stream, reason, forwarded, .. } => {
                self.log.event(Event::Refused { stream: stream.copied(), reason, forwarded });
            }
            Output::Alarm { stream, alarm, .. } => {
                self.log.event(Event::Alarm { stream: *stream, alarm })
            }
            _ => {}
        }
    }

    fn forward(&self, port: &lomos_link::Port, frame: &[u8], tag: u64) {
        // Only TCP has an offload left, and that is never held.
        match self.in_hand {
            (current, class, offload) if current == tag => port.send(class, frame, offload),
            _ => port.send(Class::Protection, frame, Offload::default()),
        };
    }
}
