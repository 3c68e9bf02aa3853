//! `lomos check`: every finding in a configuration, and what it will cost.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use lomos_config::{Config, OwnKey, Stream};
use serde::Serialize;

use super::Outcome;
use super::several::report_on_each;
use crate::report;
use crate::signer::Signer;
use crate::text::{also_named, bit_rate, count, safe, table};

/// Validate a bridge configuration, and estimate its link load and memory
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lomos check /etc/lomos/lomos.toml")]
pub struct Args {
    /// The configurations
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Do not read the box's private key, to check the file away from its box
    #[arg(long)]
    without_key: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    file: String,
    valid: bool,
    findings: Vec<Finding>,
    #[serde(flatten)]
    summary: Option<Summary>,
}

#[derive(Serialize)]
struct Finding {
    severity: &'static str,
    line: usize,
    message: String,
}

#[derive(Serialize)]
struct Summary {
    key_id: Option<String>,
    default_mode: &'static str,
    publish: Vec<Entry>,
    subscribe: Vec<Entry>,
    certificates: Vec<Certificate>,
    link_bits_per_second: u64,
    sent_bits_per_second: u64,
    received_bits_per_second: u64,
    memory_bytes: u64,
}

#[derive(Serialize)]
struct Certificate {
    key_id: String,
    revoked: bool,
    #[serde(flatten)]
    signer: Signer,
}

#[derive(Serialize)]
struct Entry {
    stream: String,
    other_names: Vec<String>,
    label: Option<String>,
    #[serde(flatten)]
    treatment: Treatment,
    frames_per_second: f64,
    bits_per_second: u64,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Treatment {
    Signed { construction: &'static str, placement: &'static str },
    Verified { mode: &'static str, keys: Vec<String>, signers: Vec<String> },
}

pub fn run(args: Args) -> Result<Outcome> {
    let own_key = if args.without_key { OwnKey::Skip } else { OwnKey::Load };
    let [file] = &args.files[..] else {
        return report_on_each(&args.files, args.json, |file| check(file, own_key));
    };
    let (report, outcome) = check(file, own_key)?;
    report::print(&report, args.json)?;
    Ok(outcome)
}

fn check(file: &Path, own_key: OwnKey) -> Result<(Report, Outcome)> {
    let checked = lomos_config::check(file, own_key)?;
    let findings = checked.findings.into_iter().map(|finding| Finding {
        severity: finding.severity.name(),
        line: finding.line,
        message: finding.message,
    });
    let report = Report {
        file: file.display().to_string(),
        valid: checked.config.is_some(),
        findings: findings.collect(),
        summary: checked.config.as_ref().map(Summary::of),
    };
    let outcome = Outcome::finding_if(!report.valid);
    Ok((report, outcome))
}

impl Summary {
    fn of(config: &Config) -> Self {
        let entry = |stream: &Stream, load: f64, treatment| Entry {
            stream: stream.id.to_string(),
            other_names: stream.other_names.iter().map(ToString::to_string).collect(),
            label: stream.label.clone(),
            treatment,
            frames_per_second: stream.expected_rate(),
            bits_per_second: load as u64,
        };
        let publish = config.publish.iter().map(|it| {
            let construction = it.construction.name();
            let placement = it.placement.name();
            entry(&it.stream, it.load(), Treatment::Signed { construction, placement })
        });
        let subscribe = config.subscribe.iter().map(|it| {
            let keys = it.keys.iter().map(|key| key.id.to_string()).collect();
            let signers = it.signers.clone();
            entry(
                &it.stream,
                it.load(),
                Treatment::Verified { mode: it.mode.name(), keys, signers },
            )
        });
        let revoked = config.revoked_keys();
        let certificates = Signer::all(&config.trust).into_iter().map(|(id, signer)| Certificate {
            key_id: id.to_string(),
            revoked: revoked.contains(&id),
            signer,
        });
        let mut certificates: Vec<_> = certificates.collect();
        certificates.sort_by_key(|it| (it.signer.name(), it.key_id.clone()));
        let estimate = config.estimate();
        Self {
            key_id: config.key.as_ref().map(|key| key.id().to_string()),
            default_mode: config.default_mode.name(),
            publish: publish.collect(),
            subscribe: subscribe.collect(),
            certificates,
            link_bits_per_second: config.ports.speed,
            sent_bits_per_second: estimate.sent as u64,
            received_bits_per_second: estimate.received as u64,
            memory_bytes: estimate.memory,
        }
    }
}

impl Entry {
    fn row(&self) -> Vec<String> {
        let (first, second) = match &self.treatment {
            Treatment::Signed { construction, placement } => (*construction, placement.to_string()),
            Treatment::Verified { mode, keys, signers } => {
                let keys = if keys.is_empty() { "none".into() } else { keys.join(" ") };
                let names = signers.join(", ");
                (*mode, if signers.is_empty() { keys } else { format!("{keys} ({names})") })
            }
        };
        vec![
            self.label.clone().unwrap_or_else(|| self.stream.clone())
                + &also_named(&self.stream, &self.other_names),
            first.to_owned(),
            second,
            self.frames_per_second.to_string(),
            bit_rate(self.bits_per_second as f64),
        ]
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = safe(&self.file);
        if let Some(summary) = &self.summary {
            writeln!(f, "{summary}")?;
        }
        for Finding { severity, line, message } in &self.findings {
            writeln!(f, "{file}:{line}: {severity}: {message}")?;
        }
        let [errors, warnings] = ["error", "warning"].map(|severity| {
            count(
                self.findings.iter().filter(|it| it.severity == severity).count() as u64,
                severity,
            )
        });
        let verdict = if self.valid { "valid" } else { "not valid" };
        writeln!(f, "{file} is {verdict}: {errors}, {warnings}")
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (entries, headings) in [
            (&self.publish, ["Publishes", "Construction", "Placement", ">Frames/s", ">Signed"]),
            (&self.subscribe, ["Subscribes to", "Mode", "Keys", ">Frames/s", ">Signed"]),
        ] {
            if !entries.is_empty() {
                writeln!(f, "{}", table(&headings, entries.iter().map(Entry::row)))?;
            }
        }
        if !self.certificates.is_empty() {
            let rows = self.certificates.iter().map(|Certificate { key_id, revoked, signer }| {
                let until = if *revoked { "revoked".into() } else { signer.not_after.clone() };
                vec![signer.name(), key_id.clone(), until, signer.file.clone()]
            });
            writeln!(f, "{}", table(&["Certified", "Key", "Until", "File"], rows))?;
        }
        if let Some(id) = &self.key_id {
            writeln!(f, "This box's key    {id}")?;
        }
        writeln!(f, "Unlisted streams  {}", self.default_mode)?;
        let link = self.link_bits_per_second as f64;
        let [sent, received] = [self.sent_bits_per_second, self.received_bits_per_second]
            .map(|bits| format!("{} ({:.1}%)", bit_rate(bits as f64), 100.0 * bits as f64 / link));
        writeln!(f, "Link load         {sent} out and {received} in, of {}", bit_rate(link))?;
        writeln!(
            f,
            "Memory            about {:.0} MB for the streams",
            self.memory_bytes as f64 / 1e6
        )
    }
}
