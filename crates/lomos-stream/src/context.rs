//! What the code for one stream needs beside that stream, in either half. All counting happens here.

use lomos_goose::{Message, StreamId};

use crate::arrival::Arrival;
use crate::status::{Event, History};
use crate::{Alarm, Counts, Gap, Instant, Output, Reason, Sink};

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

    /// Counts the messages that are missing before this one, if any are.
    pub(crate) fn count_missed(&mut self, history: &mut History, missed: u64, next: &Message<'_>) {
        if missed > 0 {
            history.last_gap = Some(Gap::before(next, missed, self.now));
            self.count(Some(history), Event::Missed(missed));
        }
    }

    /// Counts and reports a message that has been forwarded unsigned or unchecked.
    pub(crate) fn pass(
        &mut self,
        history: Option<&mut History>,
        message: &Message<'_>,
        is_test: bool,
    ) {
        self.count(history, Event::Passed);
        (self.sink)(Output::Passed { message, is_test });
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
        self.count(history, Event::Refused { reason, forwarded, arrived: arrival.at });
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
