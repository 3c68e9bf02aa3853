//! `lomos scl check`: the findings of a file.

use std::fmt;

use anyhow::Result;
use lomos_scl::{FileType, Finding, Severity};
use serde::Serialize;

use super::input::Input;
use super::summary::{outline, tally};
use crate::commands::Outcome;
use crate::report;
use crate::text::safe;

/// Find faults in publications, subscriptions and addresses; only errors exit 1
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lomos scl check station.scd")]
pub struct Args {
    #[command(flatten)]
    input: Input,
}

#[derive(Serialize)]
struct Report<'a> {
    file: String,
    file_type: FileType,
    edition: &'static str,
    errors: usize,
    warnings: usize,
    notes: usize,
    omitted: usize,
    findings: &'a [Finding],
    #[serde(skip)]
    summary: String,
}

pub fn run(Args { input }: Args) -> Result<Outcome> {
    let substation = input.substation()?;
    let findings = &substation.findings;
    let report = Report {
        file: input.name(),
        file_type: substation.file_type,
        edition: substation.edition,
        errors: findings.count(Severity::Error),
        warnings: findings.count(Severity::Warning),
        notes: findings.count(Severity::Note),
        omitted: findings.omitted(),
        findings: findings.listed(),
        summary: format!("{}: {}", outline(&substation), tally(findings)),
    };
    report::print(&report, input.json)?;
    Ok(Outcome::finding_if(report.errors > 0))
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Finding { kind, severity, line, message, remedy, .. } in self.findings {
            writeln!(f, "{}:{line}: {severity} ({kind}): {}", self.file, safe(message))?;
            writeln!(f, "    remedy: {}", safe(remedy))?;
        }
        writeln!(f, "{}: {}", self.file, self.summary)
    }
}
