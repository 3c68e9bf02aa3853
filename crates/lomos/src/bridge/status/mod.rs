//! The state of a bridge, as `lomos status`, the metrics and the closing report give it.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::time::SystemTime;

use lomos_goose::StreamId;
use lomos_link::{Loss, Queue};
use lomos_stream::{Alarm, Instant, Reason};
use serde::{Deserialize, Serialize};

use super::hints;
use super::journal::JournalCounts;
use super::notice::Notice;
use super::snapshot::Snapshot;
use super::state::State;
use crate::text::{count, safe};

#[derive(Serialize, Deserialize)]
pub struct Status {
    pub version: String,
    pub uptime_seconds: f64,
    pub key_id: Option<String>,
    pub ports: Vec<Port>,
    /// Messages from the device.
    pub signed: Counts,
    /// Messages from the network.
    pub verified: Counts,
    pub published: Vec<Stream>,
    pub subscribed: Vec<Stream>,
    pub journal: Option<JournalCounts>,
    /// Those of the bridge as a whole.
    pub alarms: Vec<Notice>,
}

#[derive(Serialize, Deserialize)]
pub struct Port {
    pub role: String,
    pub name: String,
    pub link: bool,
    pub kernel_drops: u64,
    pub send_drops: u64,
    /// Frames lost in the box, by cause and then by class. An older bridge does not give this.
    #[serde(default)]
    pub lost: BTreeMap<String, BTreeMap<String, u64>>,
}

#[derive(Serialize, Deserialize)]
pub struct Counts {
    pub proved: u64,
    pub tri_leaf: u64,
    pub winternitz: u64,
    /// A bridge of release 0.1 reports neither of these two.
    #[serde(default)]
    pub fast: u64,
    #[serde(default)]
    pub compact: u64,
    pub passed: u64,
    pub monitored: u64,
    pub refused: BTreeMap<String, u64>,
    pub setups: u64,
    pub bad_records: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Stream {
    pub stream: String,
    pub label: Option<String>,
    /// Whether the configuration has it.
    pub listed: bool,
    /// `sign`, or a subscribed stream's mode.
    pub mode: String,
    pub key_id: Option<String>,
    pub counts: Counts,
    pub last_message: Option<Moment>,
    pub last_st_num: Option<u64>,
    pub last_refusal: Option<Refusal>,
    pub spares: usize,
    /// Frames that are held, or that wait for a tree.
    pub waiting: usize,
    pub anchor_age_seconds: Option<f64>,
    pub test_mode_seconds_left: Option<f64>,
    pub alarms: Vec<Notice>,
    pub hint: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Moment {
    pub age_seconds: f64,
    /// By the box's wall clock as it is now.
    pub time: String,
}

#[derive(Serialize, Deserialize)]
pub struct Refusal {
    pub reason: String,
    pub message: String,
    #[serde(flatten)]
    pub at: Moment,
}

impl Status {
    pub(super) fn of(snapshot: Snapshot, state: &State) -> Self {
        let now = &snapshot.now;
        let settings = state.settings();
        let labels: HashMap<&StreamId, Option<&str>> = settings.listed().collect();
        let wall_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let moment = |at: Instant| Moment {
            age_seconds: (*now - at).as_secs_f64(),
            time: crate::text::utc(wall_time.saturating_sub(*now - at)),
        };
        let refusal = |(reason, at): (Reason, Instant)| Refusal {
            reason: reason.name().into(),
            message: reason.to_string(),
            at: moment(at),
        };
        let notices = |alarms: &[Alarm]| {
            alarms
                .iter()
                .map(|alarm| Notice { alarm: alarm.name().into(), message: alarm.to_string() })
                .collect()
        };
        let key_id = settings.config.key.as_ref().map(|key| key.id().to_string());

        let published = snapshot.published.iter().map(|stream| Stream {
            stream: stream.stream.to_string(),
            label: labels.get(&stream.stream).copied().flatten().map(String::from),
            listed: labels.contains_key(&stream.stream),
            mode: "sign".into(),
            key_id: key_id.clone(),
            counts: Counts::of(&stream.counts),
            last_message: stream.last_signed.map(moment),
            last_st_num: stream.last_st_num,
            last_refusal: stream.last_refusal.map(refusal),
            spares: stream.spares,
            waiting: stream.waiting,
            anchor_age_seconds: stream.last_answer.map(|at| (*now - at).as_secs_f64()),
            test_mode_seconds_left: None,
            alarms: notices(&stream.alarms),
            hint: hints::published(stream, *now),
        });
        let subscribed = snapshot.subscribed.iter().map(|stream| Stream {
            stream: stream.stream.to_string(),
            label: labels.get(&stream.stream).copied().flatten().map(String::from),
            listed: labels.contains_key(&stream.stream),
            mode: stream.mode.name().into(),
            key_id: stream.key.map(|key| key.to_string()),
            counts: Counts::of(&stream.counts),
            last_message: stream.last_verified.map(moment),
            last_st_num: stream.last_st_num,
            last_refusal: stream.last_refusal.map(refusal),
            spares: stream.spares,
            waiting: stream.held,
            anchor_age_seconds: stream.anchored.map(|at| (*now - at).as_secs_f64()),
            test_mode_seconds_left: stream
                .test_mode_until
                .map(|until| (until - *now).as_secs_f64()),
            alarms: notices(&stream.alarms),
            hint: hints::subscribed(stream, settings.config.udp.record_port, *now),
        });
        let loss_alarms = state.loss_alarms.update(&state.ports);
        let ports = [("device", &state.ports.device), ("network", &state.ports.network)]
            .map(|(role, port)| Port::of(role, port));

        let notice = |alarm: &str, message| Notice { alarm: alarm.into(), message };
        let mut alarms: Vec<_> = ports
            .iter()
            .filter(|port| !port.link)
            .map(|port| notice("link-down", format!("{} has no link", port.name)))
            .collect();
        alarms.extend(
            state.reload_error().iter().map(|error| {
                notice("reload-failed", format!("the old configuration stays: {error}"))
            }),
        );
        let lost = snapshot.journal.map(|journal| journal.lost).filter(|&lost| lost > 0);
        alarms.extend(lost.map(|lost| {
            notice("journal-lost", format!("the journal has lost {}", count(lost, "state change")))
        }));
        alarms.extend(loss_alarms);
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            uptime_seconds: (*now - state.started).as_secs_f64(),
            signed: Counts::of(&snapshot.signed),
            verified: Counts::of(&snapshot.verified),
            published: published.collect(),
            subscribed: subscribed.collect(),
            key_id,
            ports: ports.into(),
            journal: snapshot.journal,
            alarms,
        }
    }

    pub fn alarm_count(&self) -> usize {
        self.alarms.len()
            + self
                .published
                .iter()
                .chain(&self.subscribed)
                .map(|stream| stream.alarms.len())
                .sum::<usize>()
    }
}

impl Port {
    fn of(role: &str, port: &lomos_link::Port) -> Self {
        let losses = port.losses();
        let by_class =
            |loss| Queue::ALL.map(|queue| (queue.name().into(), losses.get(loss, queue))).into();
        Self {
            role: role.into(),
            name: port.interface().name().into(),
            link: port.had_link(),
            kernel_drops: losses.total(Loss::KernelDrop),
            send_drops: losses.send_drops(),
            lost: Loss::ALL.map(|loss| (loss.name().into(), by_class(loss))).into(),
        }
    }
}

impl Counts {
    fn of(counts: &lomos_stream::Counts) -> Self {
        Self {
            proved: counts.proved(),
            tri_leaf: counts.tri_leaf,
            winternitz: counts.winternitz,
            fast: counts.fast,
            compact: counts.compact,
            passed: counts.passed,
            monitored: counts.monitored,
            refused: counts
                .refused()
                .map(|(reason, count)| (reason.name().into(), count))
                .collect(),
            setups: counts.setups,
            bad_records: counts.bad_records,
        }
    }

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
        if self.bad_records > 0 {
            text += &format!(", {}", count(self.bad_records, "bad record"));
        }
        text
    }
}

/// "0.2 s", "14 min", "3.1 h".
fn span(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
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
        if let Some(JournalCounts { written, lost }) = self.journal {
            writeln!(f, "journal       {written} written, {lost} lost")?;
        }
        for Notice { alarm, message } in &self.alarms {
            writeln!(f, "ALARM         {alarm}: {message}")?;
        }
        self.published.iter().try_for_each(|stream| stream.write(f, "signed", "last answer"))?;
        self.subscribed.iter().try_for_each(|stream| stream.write(f, "verified", "anchor"))
    }
}

impl Stream {
    fn write(&self, f: &mut fmt::Formatter<'_>, verb: &str, anchor: &str) -> fmt::Result {
        let label =
            self.label.as_ref().map_or(String::new(), |label| format!("\"{}\" ", safe(label)));
        writeln!(f, "\n{:<8}{label}{}", self.mode, self.stream)?;
        writeln!(f, "  messages    {}", self.counts.describe(verb))?;
        if let Some(moment) = &self.last_message {
            let st_num =
                self.last_st_num.map_or(String::new(), |st_num| format!("stNum {st_num}, "));
            writeln!(f, "  last        {st_num}{verb} {moment}")?;
        }
        if let Some(Refusal { reason, message, at }) = &self.last_refusal {
            writeln!(f, "  refused     {reason} {at}: {message}")?;
        }
        let age = self.anchor_age_seconds.map_or("none".into(), |age| format!("{} old", span(age)));
        let key = self.key_id.as_deref().unwrap_or("none yet");
        writeln!(
            f,
            "  state       key {key}, {}, {anchor} {age}, {} waiting",
            count(self.spares as u64, "spare"),
            self.waiting
        )?;
        for Notice { alarm, message } in &self.alarms {
            let left = self.test_mode_seconds_left.filter(|_| alarm == Alarm::TestMode.name());
            writeln!(
                f,
                "  ALARM       {alarm}: {message}{}",
                left.map_or(String::new(), |left| format!(" for {} more", span(left)))
            )?;
        }
        self.hint.iter().try_for_each(|hint| writeln!(f, "  hint        {hint}"))
    }
}

#[cfg(test)]
mod tests {
    use lomos_stream::ProofKind;

    use super::*;

    #[test]
    fn every_kind_of_proof_has_its_counter() {
        let counts = serde_json::to_value(Counts::of(&Default::default())).unwrap();
        for kind in ProofKind::ALL {
            assert_eq!(counts[kind.counter_name()], 0, "{kind}");
        }
    }
}
