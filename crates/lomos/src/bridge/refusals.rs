//! Events for single frames that are refused. A flood costs a count, and no more events than a trickle.

use std::time::Duration;

use lomos_goose::{Frame, Ports, StreamId};
use lomos_stream::{Instant, Reason};
use lomos_supervision::source_of;

use super::log::{Event, Kind, Log};
use super::rate_limit::RateLimit;
use super::threads::wall_time;
use crate::text::{flaw, utc};

/// These events come in a burst of this many, and then one an interval.
const BURST: u32 = 10;
const INTERVAL: Duration = Duration::from_secs(5);

/// What [`Output::Refused`](lomos_stream::Output::Refused) says.
#[derive(Clone, Copy)]
pub(super) struct Refusal<'a> {
    pub(super) stream: Option<&'a StreamId>,
    pub(super) reason: Reason,
    pub(super) forwarded: bool,
    pub(super) frame: &'a [u8],
    pub(super) arrived: Instant,
}

impl Refusal<'_> {
    /// Twins are normal, and so are the streams of other subscribers on a shared network. Late
    /// frames come in thousands, and have their alarms.
    pub(super) fn is_routine(&self) -> bool {
        matches!(self.reason, Reason::Duplicate | Reason::Unlisted | Reason::Shed | Reason::TooOld)
    }
}

pub(super) struct Refusals {
    limit: RateLimit,
    left_out: u64,
}

impl Refusals {
    pub(super) fn new() -> Self {
        Self { limit: RateLimit::new(BURST, INTERVAL), left_out: 0 }
    }

    pub(super) fn note(&mut self, refusal: Refusal<'_>, ports: &Ports, log: &Log, now: Instant) {
        if refusal.is_routine() {
            return;
        }
        if !self.limit.allows(now) {
            return self.left_out += 1;
        }
        self.limit.spend(now);
        log.report(event(refusal, ports, std::mem::take(&mut self.left_out)));
    }
}

fn event(refusal: Refusal<'_>, ports: &Ports, left_out: u64) -> Event {
    let Refusal { stream, reason, forwarded, frame, arrived } = refusal;
    let st_num = match Frame::parse(frame, ports) {
        Ok(Frame::Message(message)) => message.st_num(),
        _ => None,
    };
    let source = (!frame.is_empty()).then(|| source_of(frame, stream));
    let arrived = utc(wall_time(arrived));

    let verb = if forwarded { "would refuse" } else { "refused" };
    let subject = stream.map_or("an unreadable frame".into(), StreamId::to_string);
    let is_unreadable = matches!(reason, Reason::Malformed | Reason::Unsupported);
    let cause = if is_unreadable { flaw(frame, ports) } else { reason.to_string() };
    let mut message = format!("{verb} {}: {subject}: {cause}; it came at {arrived}", reason.name());
    message.extend(source.map(|source| format!(" from {source}")));
    message.extend(st_num.map(|st_num| format!(" with stNum {st_num}")));
    message.extend((left_out > 0).then(|| format!(" (after {left_out} lines left out)")));
    Event::new(Kind::FrameRefused, message)
        .with_any("stream", stream)
        .with("reason", reason.name())
        .with("forwarded", forwarded)
        .with_any("source", source)
        .with_any("st_num", st_num)
        .with("arrived", arrived)
        .with("left_out", left_out)
}
