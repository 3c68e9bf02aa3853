//! Prometheus metrics over HTTP. Labels come from the configuration, never from the wire: a stream
//! that it does not list counts in the totals only.

use std::collections::BTreeMap;
use std::fmt::{Display, Write as _};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::remote::Remote;
use super::status::{Counts, Status, Stream};
use super::threads::spawn;

/// The longest that one client can keep the others waiting, in each direction.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_REQUEST: usize = 8192;

pub(super) fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).with_context(|| format!("cannot serve metrics at {address}"))
}

pub(super) fn serve(listener: TcpListener, remote: Remote) -> Result<()> {
    spawn("metrics", move || {
        for client in listener.incoming() {
            _ = client.map(|client| attend(client, &remote));
            // Each scrape takes a moment of the frame thread, so their rate is bounded.
            std::thread::sleep(Duration::from_millis(50));
        }
    })
    .map(drop)
}

fn attend(mut client: TcpStream, remote: &Remote) -> Result<()> {
    let started = Instant::now();
    let mut request = Vec::new();
    let mut chunk = [0; 1024];
    while !request.ends_with(b"\r\n\r\n") && !request.ends_with(b"\n\n") {
        client.set_read_timeout(Some(PATIENCE.saturating_sub(started.elapsed())))?;
        match client.read(&mut chunk)? {
            len @ 1.. if request.len() < MAX_REQUEST => request.extend(&chunk[..len]),
            _ => bail!("not a request"),
        }
    }
    let (code, body) = match request.strip_prefix(b"GET /metrics") {
        Some([b' ' | b'?', ..]) => ("200 OK", render(&remote.status()?)),
        _ => ("404 Not Found", "Metrics are at /metrics\n".into()),
    };
    client.set_write_timeout(Some(PATIENCE))?;
    let head = format!(
        "HTTP/1.1 {code}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nConnection: close"
    );
    Ok(client
        .write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?)
}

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

    fn stream(&mut self, role: &str, stream: &Stream) {
        let labels = [("role", role), ("stream", stream.label.as_ref().unwrap_or(&stream.stream))];
        self.counts("stream_", &labels, &stream.counts);
        self.add("stream_spares", "Setups ready beyond the one in use.", &labels, stream.spares);
        self.add("stream_alarms", "Alarms in force.", &labels, stream.alarms.len());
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

fn render(status: &Status) -> String {
    let mut page = Page::default();
    page.add("uptime_seconds", "Time since the bridge started.", &[], status.uptime_seconds);
    page.add(
        "alarms",
        "Alarms in force, of the bridge and of all streams.",
        &[],
        status.alarm_count(),
    );
    for port in &status.ports {
        let labels = [("port", port.role.as_str())];
        page.add("port_link", "Whether the port has a link.", &labels, u8::from(port.link));
        page.add(
            "port_kernel_drops_total",
            "Frames lost before the bridge could read them.",
            &labels,
            port.kernel_drops,
        );
        page.add(
            "port_send_drops_total",
            "Frames that could not be sent.",
            &labels,
            port.send_drops,
        );
        for (cause, classes) in &port.lost {
            for (class, count) in classes {
                let labels = [labels[0], ("cause", cause), ("class", class)];
                page.add("port_lost_total", "Frames lost in the box.", &labels, count);
            }
        }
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
        ("publish", &status.signed, &status.published),
        ("subscribe", &status.verified, &status.subscribed),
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
