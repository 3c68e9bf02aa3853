//! Carrying out what the publisher and the subscriber ask for.

use lomos_link::{Loss, Outgoing, Queue, Sender};
use lomos_stream::{Class, Instant, Output, Publisher, Queueing, Reason};

use super::journal::Journal;
use super::log::{Event, Log};
use super::ports::Ports;

/// One of the two ports. Arrays of two have the device's first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Device,
    Network,
}

impl Side {
    pub(super) const BOTH: [Self; 2] = [Self::Device, Self::Network];

    pub(super) fn other(self) -> Self {
        match self {
            Self::Device => Self::Network,
            Self::Network => Self::Device,
        }
    }
}

pub(super) struct Outputs {
    ports: Ports,
    /// The ways out, by [`Side`].
    pub(super) senders: [Sender; 2],
    /// For frames that have come from each [`Side`].
    pub(super) limits: [Queueing; 2],
    pub(super) log: Log,
    pub(super) journal: Option<Journal>,
}

impl Outputs {
    pub(super) fn new(
        ports: Ports,
        limits: [Queueing; 2],
        log: Log,
        journal: Option<Journal>,
    ) -> Self {
        let senders = [ports.device.clone(), ports.network.clone()].map(Sender::new);
        Self { ports, senders, limits, log, journal }
    }

    /// A frame's tag is its class, by which it is counted and sent.
    pub(super) fn tag(class: Class) -> u64 {
        class as u64
    }

    fn class(tag: u64) -> Class {
        Class::ALL[tag as usize]
    }

    pub(super) fn limits_towards(&self, side: Side) -> &Queueing {
        &self.limits[side.other() as usize]
    }

    /// For a box with no key, and so no publisher to judge the frame's age.
    pub(super) fn pass_to_network(
        &mut self,
        frame: &[u8],
        class: Class,
        arrived: Instant,
        now: Instant,
    ) {
        match self.limits_towards(Side::Network).lateness(class, now - arrived) {
            Some(reason) => self.count_loss(Side::Device, class, reason),
            None => self.send(Side::Network, frame, self.outgoing(Side::Network, class, now)),
        }
    }

    pub(super) fn of_publisher(&mut self, output: Output<'_>, now: Instant) {
        self.of_either(Side::Device, output, now);
    }

    pub(super) fn of_subscriber(
        &mut self,
        output: Output<'_>,
        publisher: Option<&mut Publisher>,
        now: Instant,
    ) {
        match output {
            Output::Challenge { frame, .. } => {
                publisher.into_iter().for_each(|publisher| publisher.hear(frame))
            }
            Output::Verified(verified) => {
                if let Some(journal) = &mut self.journal {
                    // The trip itself must not wait while its evidence is copied.
                    self.senders[Side::Device as usize].send(Class::Trip);
                    journal.note(&verified);
                }
            }
            other => self.of_either(Side::Network, other, now),
        }
    }

    /// `from` is the side whose frames this half handles.
    fn of_either(&mut self, from: Side, output: Output<'_>, now: Instant) {
        match output {
            Output::Forward { frame, tag, class, deadline, .. } => {
                // Sorting goes by looks alone, so inspection may find that a frame deserves less.
                let mut outgoing = self.outgoing(from.other(), class.max(Self::class(tag)), now);
                if let Some(deadline) = deadline {
                    outgoing.patience = outgoing.patience.min(deadline - now);
                }
                self.send(from.other(), frame, outgoing)
            }
            Output::Record { frame, class, is_proof, .. } => {
                let mut outgoing = self.outgoing(Side::Network, class, now);
                if !is_proof {
                    // A late setup or answer is still of use, where a late sample is not.
                    outgoing.patience = self.limits_towards(Side::Network).max_wait;
                    outgoing.is_repeated = true;
                }
                self.send(Side::Network, frame, outgoing)
            }
            Output::Refused { stream, reason, tag, forwarded, .. } => {
                if !forwarded {
                    self.count_loss(from, Self::class(tag), reason);
                }
                // Twins are normal, and so are the streams of other subscribers on a shared network.
                // Late frames come in thousands, and have their alarms.
                let is_quiet = matches!(
                    reason,
                    Reason::Duplicate | Reason::Unlisted | Reason::Shed | Reason::TooOld
                );
                if !is_quiet {
                    self.log.event(Event::Refused { stream: stream.copied(), reason, forwarded });
                }
            }
            Output::Alarm { stream, alarm, .. } => {
                self.log.event(Event::Alarm { stream: *stream, alarm })
            }
            _ => {}
        }
    }

    /// Counts a refusal by class, if it is for the frame's age or for want of room.
    fn count_loss(&self, from: Side, class: Class, reason: Reason) {
        let loss = match (from, reason) {
            (_, Reason::TooOld | Reason::Stale) | (Side::Device, Reason::NoSetup) => Loss::TooOld,
            (_, Reason::Shed) | (Side::Device, Reason::Overflow) => Loss::Shed,
            _ => return,
        };
        self.ports.both()[from as usize].losses().add(loss, Queue::Of(class), 1);
    }

    fn outgoing(&self, to: Side, class: Class, now: Instant) -> Outgoing {
        let patience = self.limits_towards(to).patience(class);
        Outgoing { class, since: now, patience, is_repeated: false }
    }

    fn send(&mut self, to: Side, frame: &[u8], outgoing: Outgoing) {
        self.senders[to as usize].push(frame, outgoing);
    }
}
