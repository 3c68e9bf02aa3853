//! A status as `lomos status` prints it.

use std::fmt;

use lomos_stream::Alarm;
use lomos_supervision::span;

use super::{
    Counts, Gap, Moment, Port, Refusal, Status, Stream, Unlisted, UntrustedKey, WouldBlock,
};
use crate::bridge::alarms::Notice;
use crate::bridge::journal::JournalCounts;
use crate::text::{count, place_of_gap, safe};

/// The most lines in a list of streams that the wire can make longer.
const LISTED: usize = 20;

impl Counts {
    fn describe(&self, verb: &str) -> String {
        let mut text = format!(
            "{} {verb}, {} passed, {} refused",
            self.proved,
            self.passed,
            self.refused.values().sum::<u64>()
        );
        if !self.refused.is_empty() {
            let reasons: Vec<String> =
                self.refused.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
            text += &format!(" ({})", reasons.join(", "));
        }
        if self.monitored > 0 {
            text += &format!(", {} of them forwarded all the same", self.monitored);
        }
        if self.missed > 0 {
            text += &format!(", {} missed", self.missed);
        }
        if self.bad_records > 0 {
            text += &format!(", {}", count(self.bad_records, "bad record"));
        }
        text
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ago, at {}", span(self.age_seconds), self.time)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.key_id.as_deref().unwrap_or("none");
        writeln!(
            f,
            "lomos {}, up {}, key {key}, {}",
            self.version,
            span(self.uptime_seconds),
            count(self.alarm_count() as u64, "alarm")
        )?;
        for Port { role, name, link, kernel_drops, send_drops, lost } in &self.ports {
            let link = if *link { "link up" } else { "NO LINK" };
            writeln!(
                f,
                "{:<14}{}: {link}, {kernel_drops} dropped by the kernel, {send_drops} not sent",
                format!("{role} port"),
                safe(name)
            )?;
            for (cause, classes) in lost {
                let occurred = classes.iter().rev().filter(|&(_, &count)| count > 0);
                let counts: Vec<_> =
                    occurred.map(|(class, count)| format!("{count} {class}")).collect();
                if !counts.is_empty() {
                    writeln!(f, "  {cause:<12}{}", counts.join(", "))?;
                }
            }
        }
        writeln!(f, "from device   {}", self.signed.describe("signed"))?;
        writeln!(f, "to device     {}", self.verified.describe("verified"))?;
        if let Some(JournalCounts { written, lost, sampled, .. }) = self.journal {
            writeln!(
                f,
                "journal       {written} written, {lost} lost, {sampled} unverified sampled"
            )?;
        }
        if self.events_lost > 0 {
            writeln!(f, "events        {} lost", self.events_lost)?;
        }
        if !self.restart_pending.is_empty() {
            writeln!(f, "restart       needed for {}", self.restart_pending.join(", "))?;
        }
        for notice @ Notice { alarm, message, .. } in &self.alarms {
            writeln!(f, "ALARM         {alarm}: {message}{}", since(notice))?;
        }
        self.published.iter().try_for_each(|stream| stream.write(f, "signed", "last answer"))?;
        self.subscribed.iter().try_for_each(|stream| stream.write(f, "verified", "anchor"))?;
        write_list(f, "unlisted streams", &self.unlisted)?;
        if self.would_block.is_empty() && self.subscribed.iter().any(|it| it.mode == "monitor") {
            writeln!(f, "\nenforcing would have blocked no frame of a monitored stream")?;
        }
        write_list(f, "enforcing would block", &self.would_block)
    }
}

fn since(notice: &Notice) -> String {
    if notice.since.is_empty() { String::new() } else { format!(" (since {})", notice.since) }
}

fn write_list(
    f: &mut fmt::Formatter<'_>,
    heading: &str,
    items: &[impl fmt::Display],
) -> fmt::Result {
    if !items.is_empty() {
        writeln!(f, "\n{heading}")?;
    }
    items.iter().take(LISTED).try_for_each(|item| writeln!(f, "  {item}"))?;
    match items.len().saturating_sub(LISTED) {
        0 => Ok(()),
        more => writeln!(f, "  and {more} more, which --json lists"),
    }
}

impl fmt::Display for Unlisted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { stream, port, source, .. } = self;
        let frames = count(self.count, "frame");
        let age = span(self.last.age_seconds);
        write!(f, "{stream}: {frames} from {source} by the {port} port, the last {age} ago")?;
        if self.wrong_port {
            write!(f, "\n    it is listed for the other port")?;
        }
        match (&self.resembles, &self.differs_in) {
            (Some(listed), Some(difference)) => {
                write!(f, "\n    resembles {listed}, but for {difference}")
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Display for WouldBlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { stream, reason, .. } = self;
        let frames = count(self.count, "frame");
        let age = span(self.last.age_seconds);
        write!(f, "{}{stream}: {frames}, the last as {reason} {age} ago", quoted(&self.label))?;
        if self.verified_since { write!(f, "; later ones have verified") } else { Ok(()) }
    }
}

/// A label and a space, or nothing.
fn quoted(label: &Option<String>) -> String {
    label.as_ref().map_or(String::new(), |label| format!("\"{}\" ", safe(label)))
}

impl Stream {
    fn write(&self, f: &mut fmt::Formatter<'_>, verb: &str, anchor: &str) -> fmt::Result {
        let idle = if self.idle { " (may be idle)" } else { "" };
        let also = crate::text::also_named(&self.stream, &self.other_names);
        writeln!(f, "\n{:<8}{}{}{also}{idle}", self.mode, quoted(&self.label), self.stream)?;
        writeln!(f, "  messages    {}", self.counts.describe(verb))?;
        if let Some(moment) = &self.last_message {
            let st_num =
                self.last_st_num.map_or(String::new(), |st_num| format!("stNum {st_num}, "));
            writeln!(f, "  last        {st_num}{verb} {moment}")?;
        }
        if let Some(Refusal { reason, message, at }) = &self.last_refusal {
            writeln!(f, "  refused     {reason} {at}: {message}")?;
        }
        if let Some(Gap { missed, st_num, sq_num, smp_cnt, at }) = &self.last_gap {
            let place = place_of_gap(*st_num, *sq_num, *smp_cnt);
            writeln!(f, "  last gap    {missed} missed before {place}, {at}")?;
        }
        if let Some(UntrustedKey { key_id, revoked, signer, at }) = &self.untrusted_key {
            let standing = if *revoked { "revoked" } else { "not listed" };
            let holder = signer.as_ref().map_or(String::new(), |it| format!(" of {}", it.name()));
            writeln!(f, "  untrusted   key {key_id}{holder}, which is {standing}, was named {at}")?;
        }
        self.signer.iter().try_for_each(|signer| writeln!(f, "  signer      {signer}"))?;
        let age = self.anchor_age_seconds.map_or("none".into(), |age| format!("{} old", span(age)));
        let key = self.key_id.as_deref().unwrap_or("none yet");
        writeln!(
            f,
            "  state       key {key}, {}, {anchor} {age}, {} waiting",
            count(self.spares as u64, "spare"),
            self.waiting
        )?;
        for notice @ Notice { alarm, message, .. } in &self.alarms {
            let left = self.test_mode_seconds_left.filter(|_| alarm == Alarm::TestMode.name());
            writeln!(
                f,
                "  ALARM       {alarm}: {message}{}",
                left.map_or(since(notice), |left| format!(" for {} more", span(left)))
            )?;
        }
        self.hint.iter().try_for_each(|hint| writeln!(f, "  hint        {hint}"))
    }
}
