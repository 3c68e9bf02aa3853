//! Which messages the forensic listing shows.

use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use jiff::tz::Offset;

#[derive(clap::Args)]
#[command(next_help_heading = "With --forensic")]
pub struct Filter {
    /// List nothing from before this time, such as 2026-03-01T14:05; in UTC unless it has an offset
    #[arg(long, value_name = "TIME", value_parser = time, requires = "forensic")]
    since: Option<Duration>,
    /// List nothing from this time on
    #[arg(long, value_name = "TIME", value_parser = time, requires = "forensic")]
    until: Option<Duration>,
    /// List only the streams whose identity holds this text, in any case; may be repeated
    #[arg(long, value_name = "TEXT", requires = "forensic")]
    stream: Vec<String>,
}

/// Reads a date, with or without a time of day, as the time since 1970. With no offset it is in UTC.
fn time(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    let time = text.parse().or_else(|_| Offset::UTC.to_timestamp(text.parse()?)).ok();
    let since_1970 = time.and_then(|time: Timestamp| time.as_duration().try_into().ok());
    since_1970.ok_or_else(|| {
        "write a time such as 2026-03-01, 2026-03-01T14:05 or 2026-03-01T15:05:09.25+01:00".into()
    })
}

impl Filter {
    pub fn check(&self) -> Result<()> {
        let is_ordered = self.since.zip(self.until).is_none_or(|(since, until)| since < until);
        ensure!(is_ordered, "--since must be earlier than --until");
        Ok(())
    }

    pub fn admits(&self, time: Duration, stream: Option<&str>) -> bool {
        let is_named = |text: &String| {
            stream.is_some_and(|it| it.to_lowercase().contains(&text.to_lowercase()))
        };
        self.since.is_none_or(|since| since <= time)
            && self.until.is_none_or(|until| time < until)
            && (self.stream.is_empty() || self.stream.iter().any(is_named))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_time_may_stop_at_the_day_or_the_minute_and_may_have_an_offset() {
        let seconds = |text| super::time(text).ok().map(|time| time.as_secs_f64());
        let right = [
            "1970-01-02",
            "1970-01-01 00:02",
            "1970-01-01T00:00:03.5Z",
            "1970-01-01T02:00:03.5+02:00",
        ];
        assert_eq!(right.map(seconds), [86_400.0, 120.0, 3.5, 3.5].map(Some));
        assert_eq!(["", "14:05", "1970-02-30", "1969-12-31", "é"].map(seconds), [None; 5]);
    }
}
