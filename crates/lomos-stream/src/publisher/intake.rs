//! Sorting what comes from the device. All but the messages of signed streams goes on unchanged.

use lomos_goose::{Frame, Message};
use lomos_memory::Arena;

use super::publications::Publications;
use super::shared::Context;
use crate::arrival::Arrival;
use crate::datagrams::Datagrams;
use crate::{Class, Instant, Reason, Sink};

/// The IP packets that are being put together. A proof is of a whole packet.
pub(super) struct Intake {
    datagrams: Datagrams,
}

impl Intake {
    pub(super) fn new(reassemblies: usize, arena: &mut Arena) -> Self {
        Self { datagrams: Datagrams::new(reassemblies, arena) }
    }

    pub(super) fn receive(
        &mut self,
        arrival: Arrival<'_>,
        publications: &mut Publications,
        context: &mut Context<'_, '_>,
    ) {
        let config = &context.shared.config;
        let frame = Frame::parse(arrival.bytes, &config.network.ports);
        let lateness =
            config.wait_limits().lateness(Class::of_frame(&frame), context.now - arrival.at);
        match (frame, lateness) {
            (Ok(Frame::Message(message)), _) => {
                receive_message(&message, arrival, lateness, publications, context);
            }
            (Ok(Frame::Other | Frame::Record(_)), Some(reason)) => {
                arrival.refuse(None, reason, false, context.sink);
            }
            // What cannot be read here may still be a trip to a device that has no bridge.
            (_, Some(reason)) => context.refuse(None, None, arrival, reason, false),
            (Ok(Frame::IpFragment(fragment)), None) if !arrival.is_reassembled() => {
                match self.datagrams.add(&fragment, arrival, context.now) {
                    Ok(Some(packet)) if packet.is_whole() => {
                        self.receive(packet.arrival(), publications, context);
                    }
                    Ok(Some(packet)) => packet.arrival().forward(Class::Bulk, context.sink),
                    Ok(None) => self.pass_incomplete(context.now, context.sink),
                    // It may be part of a message, which then has no proof.
                    Err(reason) => {
                        arrival.forward(Class::Bulk, context.sink);
                        context.refuse(None, None, arrival, reason, true);
                    }
                }
            }
            (Ok(_), None) => arrival.forward(Class::Bulk, context.sink),
            // It belongs to no stream that could be signed; an enforcing subscriber will drop it.
            (Err(error), None) => {
                arrival.forward(Class::UNREADABLE, context.sink);
                context.refuse(None, None, arrival, Reason::of_unreadable(error), true);
            }
        }
    }

    /// Fragments that make no packet by `until` are of no stream, and go on as they came.
    pub(super) fn pass_incomplete(&mut self, until: Instant, sink: &mut Sink<'_>) {
        while let Some(packet) = self.datagrams.give_up(until) {
            packet.arrival().forward(Class::Bulk, sink);
        }
    }

    pub(super) fn deadline(&self) -> Instant {
        self.datagrams.deadline()
    }
}

fn receive_message(
    message: &Message<'_>,
    arrival: Arrival<'_>,
    lateness: Option<Reason>,
    publications: &mut Publications,
    context: &mut Context<'_, '_>,
) {
    let stream = message.stream();
    match (publications.open(stream, context.shared), lateness) {
        (Ok(Some(index)), _) => publications.change(index, context, |publication, context| {
            publication.handle_message(message, arrival, lateness, context);
        }),
        (Ok(None), None) => {
            arrival.forward(Class::of(stream.kind()), context.sink);
            context.pass(None, message, false);
        }
        (Ok(None), Some(reason)) | (Err(reason), _) => {
            context.refuse(Some(stream), None, arrival, reason, false);
        }
    }
}
