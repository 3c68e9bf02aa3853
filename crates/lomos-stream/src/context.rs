//! What the code for one stream needs beside that stream, in either half. All counting happens here.

use lomos_goose::StreamId;

use crate::arrival::Arrival;
use crate::status::{Event, History};
use crate::{Alarm, Counts, Instant, Output, Reason, Sink};

/// One call into a publisher or a subscriber.
pub(crate) struct Context<'a, 's, S> {
    /// What the streams of that half have in common, its counts among it.
    pub(crate) shared: &'a mut S,
    pub(crate) now: Instant,
    pub(crate) sink: &'a mut Sink<'s>,
}

impl<'a, 's, S: AsMut<Counts>> Context<'a, 's, S> {
    pub(crate) fn new(shared: &'a mut S, now: Instant, sink: &'a mut Sink<'s>) -> Self {
        Self { shared, now, sink }
    }

    /// Counts an event in the totals, and in the `history` of its stream if that has one.
    pub(crate) fn count(&mut self, history: Option<&mut History>, event: Event) {
        self.shared.as_mut().add(event);
        if let Some(history) = history {
            history.add(event, self.now);
        }
    }

    /// Counts and reports a refusal, and drops the frame unless it has been `forwarded`.
    pub(crate) fn refuse(
        &mut self,
        stream: Option<&StreamId>,
        history: Option<&mut History>,
        arrival: Arrival<'_>,
        reason: Reason,
        forwarded: bool,
    ) {
        self.count(history, Event::Refused { reason, forwarded });
        arrival.refuse(stream, reason, forwarded, self.sink);
    }

    /// Drops a frame that this box could not handle in time, which is worth an alarm.
    pub(crate) fn lose(
        &mut self,
        stream: &StreamId,
        history: &mut History,
        arrival: Arrival<'_>,
        reason: Reason,
    ) {
        self.refuse(Some(stream), Some(history), arrival, reason, false);
        self.raise(stream, history, Alarm::of_loss(reason));
    }

    /// Notes a passing event, and reports its alarm unless that is in force already.
    pub(crate) fn raise(&mut self, stream: &StreamId, history: &mut History, alarm: Alarm) {
        if history.raise(alarm, self.now) {
            (self.sink)(Output::Alarm { stream, alarm });
        }
    }
}
