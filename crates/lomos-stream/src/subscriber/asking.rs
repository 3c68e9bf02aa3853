//! When a verifier challenges a signer, and which challenges an answer may count for.

use alloc::collections::VecDeque;
use core::time::Duration;

use lomos_goose::Route;

use crate::time::ms;
use crate::wire::Echo;
use crate::{Instant, SubscriberConfig};

const INTERVAL: Duration = ms(100);
const REFRESH: Duration = Duration::from_secs(30);
const MAX_OUTSTANDING: usize = 16;

/// Challenges at most one an interval, until a time or an answer.
#[derive(Clone, Copy)]
struct Series {
    last: Instant,
    until: Instant,
}

impl Series {
    const IDLE: Self = Self { last: Instant::LONG_AGO, until: Instant::LONG_AGO };

    fn next(self) -> Instant {
        let next = self.last + INTERVAL;
        if next < self.until { next } else { Instant::NEVER }
    }

    fn fire(&mut self, now: Instant) -> bool {
        if self.until <= now {
            self.until = Instant::LONG_AGO;
        }
        let is_due = self.next() <= now;
        if is_due {
            self.last = now;
        }
        is_due
    }
}

pub(super) struct Asking {
    outstanding: VecDeque<(Echo, Instant)>,
    /// Prompted by traffic, which anyone can forge.
    prompted: Series,
    prompt_route: Option<Route>,
    /// At the start and for refreshes. Kept apart, so that neither series delays the other.
    regular: Series,
    next_refresh: Instant,
}

/// How often an anchor is refreshed.
pub(super) fn refresh_interval(config: &SubscriberConfig) -> Duration {
    REFRESH.min(config.anchor_life / 4)
}

impl Asking {
    pub(super) fn new() -> Self {
        Self {
            outstanding: VecDeque::new(),
            prompted: Series::IDLE,
            prompt_route: None,
            regular: Series::IDLE,
            next_refresh: Instant::NEVER,
        }
    }

    /// Asks because of traffic that came by `route`.
    pub(super) fn prompt(&mut self, route: Route, config: &SubscriberConfig, now: Instant) {
        (self.prompted.until, self.prompt_route) = (now + config.max_delay, Some(route));
    }

    pub(super) fn ask(&mut self, config: &SubscriberConfig, now: Instant) {
        self.regular.until = now + config.max_delay;
    }

    /// The routes by which the stream has come, against which a challenge is now due.
    pub(super) fn due(
        &mut self,
        known: Option<Route>,
        config: &SubscriberConfig,
        now: Instant,
    ) -> [Option<Route>; 2] {
        if self.next_refresh <= now {
            self.next_refresh = now + refresh_interval(config);
            self.ask(config, now);
        }
        let regular = self.regular.fire(now).then(|| known.or(self.prompt_route)).flatten();
        [regular, self.prompted.fire(now).then_some(self.prompt_route).flatten()]
    }

    pub(super) fn deadline(&self) -> Instant {
        self.prompted.next().min(self.regular.next()).min(self.next_refresh)
    }

    pub(super) fn sent(&mut self, echo: Echo, now: Instant) {
        if self.outstanding.len() == MAX_OUTSTANDING {
            self.outstanding.pop_front();
        }
        self.outstanding.push_back((echo, now));
    }

    /// When this challenge was sent, if it had not lapsed when its answer `arrived`. No answer
    /// uses a challenge up, or a forged one could.
    pub(super) fn sent_at(
        &self,
        echo: Echo,
        arrived: Instant,
        config: &SubscriberConfig,
    ) -> Option<Instant> {
        let &(_, at) = self.outstanding.iter().find(|(sent, _)| *sent == echo)?;
        (arrived - at <= config.max_delay / 4).then_some(at)
    }

    pub(super) fn cancel(&mut self) {
        self.outstanding.clear();
    }

    /// Stops asking, unless traffic still waits for something that another answer may bring.
    pub(super) fn answered(&mut self, is_waiting: bool, config: &SubscriberConfig, now: Instant) {
        self.regular.until = Instant::LONG_AGO;
        self.next_refresh = now + refresh_interval(config);
        if !is_waiting {
            self.satisfied();
        }
    }

    pub(super) fn satisfied(&mut self) {
        self.prompted.until = Instant::LONG_AGO;
    }
}
