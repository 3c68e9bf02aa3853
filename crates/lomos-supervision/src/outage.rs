//! Whether a stream has stopped reaching its device or the network, and why.

use std::time::Duration;

use lomos_goose::Kind;
use lomos_stream::{Instant, Reason};

use crate::facts::Facts;
use crate::sightings::STOPPED;
use crate::supervisor::Expected;
use crate::{Fault, Likeness, Role, Sighting, Unreadable, span};

/// The frames that may be lost in a row before a stream with a steady rate counts as silent.
const PERIODS: f64 = 3.0;
/// Quicker alarms than this would come with each restart of a box.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
/// For the jitter of devices and boxes.
const SLACK: Duration = Duration::from_millis(500);
/// Longer than the usual GOOSE heartbeats, of 1 to 10 s.
const UNKNOWN_HEARTBEAT: Duration = Duration::from_secs(12);
/// No device promises less than one frame in this time, so a longer promise is an error.
const LONGEST_PATIENCE: Duration = Duration::from_secs(3600);
/// A signer repeats its setup every second. It is alive up to the first age, and gone from the second.
const SIGNER_ALIVE: Duration = Duration::from_millis(1200);
const SIGNER_GONE: Duration = Duration::from_millis(3500);

pub(crate) enum Diagnosis {
    Healthy,
    /// It has stopped, and the next seconds will show whether its signer has too.
    Undecided,
    Outage(Fault),
}

/// All that bears on one stream at one time.
pub(crate) struct Case<'a> {
    pub(crate) facts: &'a Facts<'a>,
    pub(crate) expected: &'a Expected,
    /// The stream itself, if it has come by the other port.
    pub(crate) on_wrong_port: Option<&'a Sighting>,
    pub(crate) sightings: &'a [Sighting],
    /// The frames of no known stream that have come by its port.
    pub(crate) unreadable: Option<Unreadable>,
    /// Whether the configuration revokes the stream's untrusted key.
    pub(crate) is_key_revoked: bool,
    pub(crate) now: Instant,
}

impl Case<'_> {
    pub(crate) fn diagnose(&self) -> Diagnosis {
        let outage = |name, message| Diagnosis::Outage(Fault { name, message });
        let is_overdue = self.quiet() > self.patience();
        if let Some(message) = self.wrong_port() {
            return outage(Fault::WRONG_PORT, message);
        }
        if !is_overdue && self.quiet() <= SIGNER_GONE {
            return Diagnosis::Healthy;
        }

        // With a slow heartbeat, a dead signer shows long before the next frame is due.
        let is_signer_gone = self.facts.needs_signer && self.signer_quiet() > SIGNER_GONE;
        if let Some(message) = self.refusal(is_signer_gone).filter(|_| is_overdue || is_signer_gone)
        {
            return outage(Fault::REFUSED, message);
        }
        if self.expected.is_idle {
            return Diagnosis::Healthy;
        }

        let mut silence = match self.facts.last_sent {
            Some(_) => format!("no frame for {}", span(self.quiet().as_secs_f64())),
            None => "no frame has ever come".into(),
        };
        if let Some((likeness, Sighting { stream, source, .. })) = self.lookalike() {
            silence +=
                &format!(" ({stream} comes from {source}, and differs in {})", likeness.difference);
            // The stream itself may still come, unless nobody signs it, or it is the device's own.
            let is_unexpected =
                is_signer_gone || self.facts.role == Role::Publish && self.expected.rate.is_none();
            if !likeness.is_doubtful && (is_overdue || is_unexpected) {
                return outage(Fault::MISNAMED, silence + ": correct the configuration");
            }
        }
        // A signer has no address for a routed stream's setups until the first frame after its start.
        let is_routed = self.facts.stream.kind().is_routed();
        if !is_overdue && (is_routed || !is_signer_gone) {
            return Diagnosis::Healthy;
        }

        let is_fresh =
            |last: Instant| Some(last) > self.facts.last_sent && self.now - last <= STOPPED;
        if let Some(Sighting { source, .. }) = self.on_wrong_port.filter(|seen| is_fresh(seen.last))
        {
            silence += &format!(" (it comes from {source} by the other port)");
        }
        if let Some(Unreadable { source, .. }) = self.unreadable.filter(|seen| is_fresh(seen.last))
        {
            silence += &format!(" (frames that cannot be read come from {source})");
        }
        let should_hear_signer =
            self.facts.needs_signer && (!is_routed || self.facts.signer_heard.is_some());
        let (name, cause) = match self.facts.role {
            Role::Publish => (Fault::SILENT, "the device does not send it"),
            _ if self.facts.signer_heard.is_some() && self.signer_quiet() <= SIGNER_ALIVE => (
                Fault::SILENT,
                "its signer is alive, so the device does not send it, or a switch filters it",
            ),
            _ if !should_hear_signer => {
                (Fault::SILENT, "its device, its box or the network is down")
            }
            _ if is_signer_gone => (
                Fault::SIGNER_SILENT,
                "its signer is not heard either, so that box is down or cut off, or does not publish it",
            ),
            _ => return Diagnosis::Undecided,
        };
        outage(name, format!("{silence}: {cause}"))
    }

    /// How long the stream may go without a frame.
    pub(crate) fn patience(&self) -> Duration {
        let is_goose = matches!(self.facts.stream.kind(), Kind::Goose | Kind::RoutedGoose);
        let promised = self.facts.time_allowed_to_live.filter(|time| !time.is_zero());
        // A GOOSE rate of more than one a second takes events in, and says nothing of the heartbeat.
        let rate = self.expected.rate.filter(|&rate| !is_goose || rate <= 1.0);
        let wait = match (promised, rate) {
            (Some(promised), _) => promised,
            (None, None) if is_goose => return UNKNOWN_HEARTBEAT,
            (None, None) => LEAST_PATIENCE,
            (None, Some(rate)) => {
                Duration::try_from_secs_f64(PERIODS / rate).unwrap_or(Duration::MAX)
            }
        };
        let patience = wait.clamp(LEAST_PATIENCE, LONGEST_PATIENCE) + SLACK;
        // At a start, links come up and the boxes find each other.
        if self.facts.last_sent.is_some() { patience } else { patience.max(SIGNER_GONE) }
    }

    fn quiet(&self) -> Duration {
        self.now - self.facts.last_sent.unwrap_or(self.expected.since)
    }

    fn signer_quiet(&self) -> Duration {
        self.now - self.facts.signer_heard.unwrap_or(self.expected.since)
    }

    fn wrong_port(&self) -> Option<String> {
        let Sighting { source, last, .. } = *self.on_wrong_port?;
        let has_come_rightly_since = self.facts.last_sent > Some(last);
        let lasts = if has_come_rightly_since { self.patience() } else { STOPPED };
        let effect = match self.facts.role {
            Role::Subscribe => "passes unchecked",
            // Anyone on the network can send the device's own stream, so that counts only if the
            // device should have sent it and never has.
            Role::Publish if self.facts.last_sent.is_none() && !self.expected.is_idle => {
                "is not signed"
            }
            Role::Publish => return None,
        };
        let port = self.facts.role.other().port();
        (self.now - last <= lasts).then(|| {
            format!("it comes from {source} by the {port} port, and {effect}: `device` and `network` are swapped, or a cable goes round this box")
        })
    }

    /// Why frames that come are not sent on, if any come.
    fn refusal(&self, is_signer_gone: bool) -> Option<String> {
        let facts = self.facts;
        if !facts.blocks {
            return None;
        }
        let is_recent = |at: Instant| {
            Some(at) > facts.last_sent && self.now - at <= self.patience().max(UNKNOWN_HEARTBEAT)
        };
        let reason = facts.last_refusal.filter(|&(_, at)| is_recent(at)).map(|(reason, _)| reason);
        // Its setups give a wrong key away before its first frame does.
        let is_key_to_blame = |at| {
            reason == Some(Reason::UntrustedKey) || is_signer_gone && self.now - at <= SIGNER_GONE
        };
        if let Some((key, _)) = facts.untrusted_key.filter(|&(_, at)| is_key_to_blame(at)) {
            let standing = if self.is_key_revoked { "revoked" } else { "not listed for it" };
            return Some(format!(
                "its frames are refused (untrusted-key): it is signed with key {key}, which is {standing}"
            ));
        }
        let signer = if is_signer_gone { ", and its signer is not heard" } else { "" };
        match reason {
            Some(reason) => {
                Some(format!("its frames are refused ({}): {reason}{signer}", reason.name()))
            }
            None => facts
                .holds_frames
                .then(|| format!("its frames come and wait for a proof or a setup{signer}")),
        }
    }

    /// The unlisted stream that is most like this one, if this one has never come.
    fn lookalike(&self) -> Option<(Likeness, &Sighting)> {
        if self.facts.last_sent.is_some() {
            return None;
        }
        let is_candidate = |seen: &&Sighting| {
            seen.role == self.facts.role
                && !seen.is_on_wrong_port
                && self.now - seen.last <= STOPPED
        };
        let candidates = self.sightings.iter().filter(is_candidate);
        let alike = candidates
            .filter_map(|seen| Some((Likeness::between(self.facts.stream, &seen.stream)?, seen)));
        alike.min_by_key(|&(likeness, _)| likeness)
    }
}
