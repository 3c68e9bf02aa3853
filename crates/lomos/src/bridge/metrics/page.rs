//! A status as Prometheus metrics. Labels come from the configuration, never from the wire: a stream
//! that it does not list counts in the totals only.

use std::collections::BTreeMap;
use std::fmt::{Display, Write as _};

use lomos_supervision::Role;

use crate::bridge::alarms::ALARMS;
use crate::bridge::status::{Counts, Port, Status, Stream};

/// Samples by metric, since the format wants each metric's lines together.
#[derive(Default)]
struct Page(BTreeMap<String, String>);

impl Page {
    fn add(&mut self, name: &str, help: &str, labels: &[(&str, &str)], value: impl Display) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let text = self
            .0
            .entry(name.into())
            .or_insert_with(|| format!("# HELP lomos_{name} {help}\n# TYPE lomos_{name} {kind}\n"));
        let escape =
            |value: &str| value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let labels: Vec<String> =
            labels.iter().map(|(key, value)| format!("{key}=\"{}\"", escape(value))).collect();
        let labels =
            if labels.is_empty() { String::new() } else { format!("{{{}}}", labels.join(",")) };
        _ = writeln!(text, "lomos_{name}{labels} {value}");
    }

    fn counts(&mut self, prefix: &str, labels: &[(&str, &str)], counts: &Counts) {
        for (name, help, value) in [
            ("proved", "Messages signed or verified.", counts.proved),
            ("passed", "Messages forwarded unsigned or unchecked.", counts.passed),
            ("monitored", "Refused messages that were forwarded all the same.", counts.monitored),
            ("missed", "Messages lost after signing, or before it for a publisher.", counts.missed),
            ("setups", "Setups signed or verified.", counts.setups),
            (
                "bad_records",
                "Records that were malformed, forged or past a rate limit.",
                counts.bad_records,
            ),
        ] {
            self.add(&format!("{prefix}{name}_total"), help, labels, value);
        }
        // In the totals every reason is there from the start, so that its first increase shows.
        for reason in lomos_stream::Reason::ALL.iter().map(|reason| reason.name()) {
            if let Some(count) = counts.refused.get(reason).or(prefix.is_empty().then_some(&0)) {
                let labels = [labels, &[("reason", reason)]].concat();
                self.add(&format!("{prefix}refused_total"), "Messages refused.", &labels, count);
            }
        }
    }

    fn port(&mut self, port: &Port) {
        let labels = [("port", port.role.as_str())];
        self.add("port_link", "Whether the port has a link.", &labels, u8::from(port.link));
        self.add(
            "port_kernel_drops_total",
            "Frames lost before the bridge could read them.",
            &labels,
            port.kernel_drops,
        );
        self.add(
            "port_send_drops_total",
            "Frames that could not be sent.",
            &labels,
            port.send_drops,
        );
        for (cause, classes) in &port.lost {
            for (class, count) in classes {
                let labels = [labels[0], ("cause", cause), ("class", class)];
                self.add("port_lost_total", "Frames lost in the box.", &labels, count);
            }
        }
    }

    fn stream(&mut self, role: &str, stream: &Stream) {
        let labels = [("role", role), ("stream", stream.label.as_ref().unwrap_or(&stream.stream))];
        self.counts("stream_", &labels, &stream.counts);
        self.add("stream_spares", "Setups ready beyond the one in use.", &labels, stream.spares);
        self.add("stream_alarms", "Alarms in force.", &labels, stream.alarms.len());
        for notice in &stream.alarms {
            let labels = [labels[0], labels[1], ("alarm", &notice.alarm)];
            self.add("stream_alarm", "An alarm that is in force.", &labels, 1);
        }
        self.add(
            "stream_mode",
            "The stream's mode.",
            &[labels[0], labels[1], ("mode", &stream.mode)],
            1,
        );
        let delay = stream.counts.delay_seconds;
        self.add(
            "stream_delay_seconds_total",
            "Time that proved messages waited in the box.",
            &labels,
            delay,
        );
        if let Some(age) = stream.anchor_age_seconds {
            self.add(
                "stream_anchor_age_seconds",
                "Time since a challenge was last answered.",
                &labels,
                age,
            );
        }
        if let Some(last) = &stream.last_message {
            self.add(
                "stream_last_message_age_seconds",
                "Time since a message was signed or verified.",
                &labels,
                last.age_seconds,
            );
        }
    }
}

pub(super) fn render(status: &Status) -> String {
    let mut page = Page::default();
    page.add("uptime_seconds", "Time since the bridge started.", &[], status.uptime_seconds);
    page.add(
        "alarms",
        "Alarms in force, of the bridge and of all streams.",
        &[],
        status.alarm_count(),
    );
    for (name, _) in ALARMS {
        let count = status.all_alarms().filter(|notice| notice.alarm == name).count();
        page.add(
            "alarm",
            "Alarms of one name in force, streams' included.",
            &[("alarm", name)],
            count,
        );
    }
    let pending = status.restart_pending.len();
    page.add("restart_pending", "Changed settings that wait for a restart.", &[], pending);
    page.add(
        "events_lost_total",
        "Events that the log or syslog could not take.",
        &[],
        status.events_lost,
    );
    page.add("table_bytes", "Memory of the tables for compact streams.", &[], status.table_bytes);
    for port in &status.ports {
        page.port(port);
        let unlisted = status.unlisted.iter().filter(|stream| stream.port == port.role).count();
        page.add(
            "unlisted_streams",
            "Streams seen that are not listed for the port.",
            &[("port", &port.role)],
            unlisted,
        );
    }
    if let Some(journal) = status.journal {
        page.add(
            "journal_written_total",
            "State changes written to the journal.",
            &[],
            journal.written,
        );
        page.add(
            "journal_lost_total",
            "State changes that the journal could not take.",
            &[],
            journal.lost,
        );
    }
    for (role, counts, streams) in [
        (Role::Publish.name(), &status.signed, &status.published),
        (Role::Subscribe.name(), &status.verified, &status.subscribed),
    ] {
        page.counts("", &[("role", role)], counts);
        streams.iter().filter(|stream| stream.listed).for_each(|stream| page.stream(role, stream));
    }
    page.0.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_cannot_break_out_of_its_quotes() {
        let mut page = Page::default();
        page.add("x_total", "Help.", &[("stream", "a\"} 1\nb\\")], 2);
        assert_eq!(
            page.0["x_total"].lines().last(),
            Some(r#"lomos_x_total{stream="a\"} 1\nb\\"} 2"#)
        );
    }
}
