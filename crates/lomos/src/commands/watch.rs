//! `lomos watch`: a table of what has changed from one status to the next.

use std::collections::HashMap;
use std::io::{self, Write};
use std::num::NonZero;
use std::time::Duration;

use anyhow::{Result, ensure};
use lomos_supervision::span;

use super::Outcome;
use super::status::Bridge;
use crate::bridge::control::{self, Request};
use crate::bridge::status::{Counts, Status, Stream};
use crate::text::{count, safe, table};

const HEADINGS: [&str; 8] =
    ["Stream", "Mode", ">Frames/s", ">Delay", ">Last", ">Refused", ">Missed", "Alarms"];
/// The widest that the other columns usually are together.
const OTHER_COLUMNS: usize = 66;
/// A name is never cut shorter than this.
const SHORTEST_NAME: usize = 12;
const HOME: &str = "\x1b[H";
const CLEAR_SCREEN: &str = "\x1b[2J";
const CLEAR_LINE_END: &str = "\x1b[K";
const CLEAR_REST: &str = "\x1b[J";

/// Show a live table of a running bridge's streams, rates, delay, refusals and alarms
///
/// Streams with an alarm come first. Delay is the mean time that a frame has waited in this box.
/// It runs until Ctrl-C. With --count, the exit status is 1 if the last table shows an alarm.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  sudo lomos watch
  sudo lomos watch --interval 10s --count 6 > minute.txt")]
pub struct Args {
    #[command(flatten)]
    bridge: Bridge,
    /// The time between two tables, at least 100ms
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = lomos_config::units::duration)]
    interval: Duration,
    /// Stop after so many tables
    #[arg(long, value_name = "N")]
    count: Option<NonZero<u64>>,
}

pub fn run(args: Args) -> Result<Outcome> {
    ensure!(args.interval >= Duration::from_millis(100), "--interval must be at least 100ms");
    let socket = args.bridge.socket()?;
    let mut earlier: Status = control::ask(&socket, Request::Status)?;
    let mut has_alarm = false;
    for round in 0..args.count.map_or(u64::MAX, NonZero::get) {
        // A rate needs two readings, and the first table should not keep anyone waiting.
        std::thread::sleep(if round == 0 {
            args.interval.min(Duration::from_secs(1))
        } else {
            args.interval
        });
        let size = rustix::termios::tcgetwinsize(io::stdout())
            .ok()
            .filter(|size| size.ws_col > 0 && size.ws_row > 0);
        let size = size.map(|size| [size.ws_col, size.ws_row].map(usize::from));
        let lines = match control::ask::<Status>(&socket, Request::Status) {
            Ok(status) => {
                has_alarm = status.alarm_count() > 0;
                let lines = lines(&earlier, &status, size.map_or(usize::MAX, |[width, _]| width));
                earlier = status;
                lines
            }
            // The bridge may be restarting, and an old table must not pass for the present.
            Err(error) => {
                has_alarm = true;
                vec![safe(format_args!("NO BRIDGE: {error:#}"))]
            }
        };
        let text = match size {
            Some(size) => {
                [if round == 0 { CLEAR_SCREEN } else { "" }, &screen(lines, size)].concat()
            }
            None => lines.join("\n") + "\n\n",
        };
        match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            outcome => outcome?,
        }
    }
    Ok(Outcome::finding_if(has_alarm))
}

/// The lines cut to a terminal of this size, and drawn over what was there.
fn screen(mut lines: Vec<String>, [width, height]: [usize; 2]) -> String {
    // The cursor rests on the last row.
    let room = height.saturating_sub(1).max(1);
    if lines.len() > room {
        let more = lines.split_off(room - 1).len();
        lines.push(format!("and {more} more lines"));
    }
    let cut =
        |line: &String| line.chars().take(width - 1).collect::<String>() + CLEAR_LINE_END + "\n";
    [HOME, &lines.iter().map(cut).collect::<String>(), CLEAR_REST].concat()
}

fn lines(earlier: &Status, status: &Status, width: usize) -> Vec<String> {
    // After a restart the counters start again.
    let has_restarted = status.uptime_seconds < earlier.uptime_seconds;
    let seconds = status.uptime_seconds - if has_restarted { 0.0 } else { earlier.uptime_seconds };
    let before: HashMap<_, _> =
        streams(earlier).filter(|_| !has_restarted).map(|it| (key(it), &it.counts)).collect();
    let mut streams: Vec<_> = streams(status).collect();
    streams.sort_by_key(|stream| stream.alarms.is_empty());

    let alarms = count(status.alarm_count() as u64, "alarm");
    let links = status
        .ports
        .iter()
        .map(|port| format!("{} {}", port.name, if port.link { "up" } else { "DOWN" }));
    let links = links.collect::<Vec<_>>().join(", ");
    let unlisted = count(status.unlisted.len() as u64, "unlisted stream");
    let mut lines = vec![format!(
        "lomos {}, up {}, {alarms}, {links}, {unlisted}",
        status.version,
        span(status.uptime_seconds)
    )];
    lines.extend(status.alarms.iter().map(|it| format!("ALARM {}: {}", it.alarm, it.message)));
    lines.push(String::new());

    let name_width = width.saturating_sub(OTHER_COLUMNS).max(SHORTEST_NAME);
    let rows = streams.iter().map(|it| row(it, before.get(&key(it)).copied(), seconds, name_width));
    lines.extend(table(&HEADINGS, rows).lines().map(String::from));
    for stream in streams {
        let name = name(stream, name_width);
        lines.extend(
            stream.alarms.iter().map(|it| format!("ALARM {name}: {}: {}", it.alarm, it.message)),
        );
    }
    lines.iter().map(safe).collect()
}

fn streams(status: &Status) -> impl Iterator<Item = &Stream> {
    status.published.iter().chain(&status.subscribed)
}

/// A box may both sign and verify a stream.
fn key(stream: &Stream) -> (bool, &str) {
    (stream.mode == "sign", &stream.stream)
}

/// Its label, or the end of its identity, which is where streams differ.
fn name(stream: &Stream, width: usize) -> String {
    let name = stream.label.as_ref().unwrap_or(&stream.stream);
    match name.chars().count().checked_sub(width) {
        Some(excess @ 1..) => {
            ["~".into(), name.chars().skip(excess + 1).collect::<String>()].concat()
        }
        _ => name.clone(),
    }
}

fn row(stream: &Stream, before: Option<&Counts>, seconds: f64, name_width: usize) -> Vec<String> {
    let rise = |of: fn(&Counts) -> f64| (of(&stream.counts) - before.map_or(0.0, of)).max(0.0);
    let proved = rise(|it| it.proved as f64);
    let sent = rise(|it| (it.proved + it.passed + it.monitored) as f64);
    let delay = match 1e6 * rise(|it| it.delay_seconds) / proved {
        _ if proved == 0.0 => "-".into(),
        micros @ ..1e3 => format!("{micros:.0} µs"),
        micros => format!("{:.1} ms", micros / 1e3),
    };
    let alarms: Vec<_> = stream.alarms.iter().map(|it| &it.alarm[..]).collect();
    vec![
        name(stream, name_width),
        stream.mode.clone(),
        format!("{:.1}", sent / seconds),
        delay,
        stream.last_message.as_ref().map_or("-".into(), |last| span(last.age_seconds)),
        match rise(refused) {
            0.0 => refused(&stream.counts).to_string(),
            more => format!("{} (+{more})", refused(&stream.counts)),
        },
        stream.counts.missed.to_string(),
        alarms.join(" "),
    ]
}

/// PRP and HSR twins are no fault, and are left out.
fn refused(counts: &Counts) -> f64 {
    let faults = counts.refused.iter().filter(|(reason, _)| *reason != "duplicate");
    faults.map(|(_, count)| count).sum::<u64>() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_screen_never_scrolls_or_wraps() {
        let lines = ["a line that is too long", "b", "c", "d"].map(String::from).to_vec();
        let text = screen(lines, [18, 4]).replace(CLEAR_LINE_END, "");
        assert_eq!(text, format!("{HOME}a line that is to\nb\nand 2 more lines\n{CLEAR_REST}"));
    }
}
