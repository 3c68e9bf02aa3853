//! The events of test mode: who has started and ended it, and when it has run out.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use lomos_goose::StreamId;
use lomos_stream::Instant;

use super::log::{Event, Kind, Log};
use super::threads::{lock, now, wall_time};
use crate::text::utc;

/// Who has asked for a change.
pub(super) struct User {
    /// As the kernel gives it.
    pub(super) uid: u32,
    /// As the client gives it. Under `sudo`, it is the user who ran that.
    pub(super) name: Option<String>,
}

/// Until when each stream is in test mode.
#[derive(Default)]
pub(super) struct TestModes(Mutex<HashMap<StreamId, Instant>>);

impl TestModes {
    /// Takes note of test mode for `duration` from now. Zero ends it.
    pub(super) fn set(&self, stream: StreamId, duration: Duration, user: &User, log: &Log) {
        let User { uid, name } = user;
        let who = name.as_ref().map_or(format!("uid {uid}"), |name| format!("{name} (uid {uid})"));
        let event = if !duration.is_zero() {
            lock(&self.0).insert(stream, now() + duration);
            let until = utc(wall_time(now()) + duration);
            let message = format!("test mode started by {who}, until {until}: {stream}");
            Event::new(Kind::TestModeStarted, message).with("until", until)
        } else if lock(&self.0).remove(&stream).is_some() {
            Event::new(Kind::TestModeEnded, format!("test mode ended by {who}: {stream}"))
        } else {
            return;
        };
        log.report(event.with("stream", stream).with("uid", uid).with_any("user", name.as_ref()));
    }

    pub(super) fn expire(&self, now: Instant, log: &Log) {
        for (stream, _) in lock(&self.0).extract_if(|_, until| *until <= now) {
            let event = Event::new(Kind::TestModeExpired, format!("test mode expired: {stream}"));
            log.report(event.with("stream", stream));
        }
    }
}
