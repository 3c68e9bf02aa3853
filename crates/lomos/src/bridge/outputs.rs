//! Carrying out what the publisher and the subscriber ask for.

use lomos_goose::{Frame, StreamId};
use lomos_journal::{Mark, Series};
use lomos_link::{Loss, Outgoing, Queue, Sender};
use lomos_stream::{Class, Instant, Output, Publisher, Queueing, Reason, Verified};
use lomos_supervision::{Role, Sightings};

use super::journal::Journal;
use super::log::Log;
use super::ports::Ports;
use super::refusals::{Refusal, Refusals};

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

    /// What the box does for the streams that come from it.
    fn role(self) -> Role {
        Role::BOTH[self as usize]
    }
}

pub(super) struct Outputs {
    ports: Ports,
    /// The ways out, by [`Side`].
    pub(super) senders: [Sender; 2],
    /// For frames that have come from each [`Side`].
    pub(super) limits: [Queueing; 2],
    pub(super) udp_ports: lomos_goose::Ports,
    pub(super) sightings: Sightings,
    refusals: Refusals,
    pub(super) log: Log,
    pub(super) journal: Option<Journal>,
}

impl Outputs {
    pub(super) fn new(
        ports: Ports,
        limits: [Queueing; 2],
        udp_ports: lomos_goose::Ports,
        sightings: Sightings,
        log: Log,
        journal: Option<Journal>,
    ) -> Self {
        let senders = [ports.device.clone(), ports.network.clone()].map(Sender::new);
        Self {
            ports,
            senders,
            limits,
            udp_ports,
            sightings,
            refusals: Refusals::new(),
            log,
            journal,
        }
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
        if let Ok(Frame::Message(message)) = Frame::parse(frame, &self.udp_ports) {
            self.sightings.note(Role::Publish, message.stream(), frame, now);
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
            Output::Verified(proved) => self.keep(Series::Verified, from, &proved, now),
            Output::Signed(proved) => self.keep(Series::Signed, from, &proved, now),
            Output::Passed { message, is_test: true, .. } => {
                let stream = Some(message.stream());
                self.sample(Mark::TestMode, stream, message.frame(), now);
            }
            Output::Passed { message, .. } => {
                self.sightings.note(from.role(), message.stream(), message.frame(), now);
            }
            Output::Refused { stream, reason, tag, forwarded, frame, arrived, .. } => {
                if !forwarded {
                    self.count_loss(from, Self::class(tag), reason);
                }
                self.note_refusal(from, Refusal { stream, reason, forwarded, frame, arrived }, now);
            }
            // Supervision reads the alarms from the streams' state, and so sees them clear too.
            _ => {}
        }
    }

    fn keep(&mut self, series: Series, from: Side, proved: &Verified<'_>, now: Instant) {
        if let Some(journal) = &mut self.journal {
            // The trip itself must not wait while its evidence is copied.
            self.senders[from.other() as usize].send(Class::Trip);
            journal.note(series, proved, now);
        }
    }

    fn sample(
        &mut self,
        mark: Mark<'_>,
        stream: Option<&StreamId>,
        frame: &[u8],
        arrived: Instant,
    ) {
        if let Some(journal) = &mut self.journal {
            self.senders[Side::Device as usize].send(Class::Trip);
            journal.sample(mark, stream, frame, arrived, &self.udp_ports);
        }
    }

    fn note_refusal(&mut self, from: Side, refusal: Refusal<'_>, now: Instant) {
        let Refusal { stream, reason, forwarded, frame, arrived } = refusal;
        let is_unlisted = reason == Reason::Unlisted;
        if let Some(stream) = stream.filter(|_| is_unlisted) {
            self.sightings.note(from.role(), stream, frame, now);
        }
        if matches!(reason, Reason::Malformed | Reason::Unsupported | Reason::Incomplete)
            && stream.is_none()
        {
            self.sightings.note_unreadable(from.role(), frame, reason, forwarded, now);
        }
        if from == Side::Network && (!refusal.is_routine() || is_unlisted && forwarded) {
            let mark = if forwarded { Mark::Monitored } else { Mark::Refused };
            self.sample(mark(reason.name()), stream, frame, arrived);
        }
        self.refusals.note(refusal, &self.udp_ports, &self.log, now);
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
