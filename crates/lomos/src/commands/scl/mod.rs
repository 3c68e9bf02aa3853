//! `lomos scl`: a whole substation's groups, faults and security set-up, from its SCL file.

mod check;
mod folder;
mod groups;
mod ipsec;
mod page;
mod provision;

use std::path::PathBuf;

use anyhow::{Context, Result};
use lomos_scl::{Document, FileType, Findings, Severity, Substation};

use super::Outcome;
use crate::text::{count, safe};

/// Check an SCL file, list its multicast groups, and derive keys and configurations from it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lomos scl check station.scd\n  \
                        lomos scl provision station.scd --make-keys -o bridges")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Check(check::Args),
    Groups(groups::Args),
    Provision(provision::Args),
    Ipsec(ipsec::Args),
}

pub fn run(args: Args) -> Result<Outcome> {
    match args.command {
        Command::Check(args) => check::run(args),
        Command::Groups(args) => groups::run(args),
        Command::Provision(args) => provision::run(args),
        Command::Ipsec(args) => ipsec::run(args),
    }
}

/// The arguments that every `scl` command takes.
#[derive(clap::Args)]
struct Input {
    /// An SCD, CID, ICD, IID or SED file
    file: PathBuf,
    /// Judge the file as this type, whatever its ending: scd, cid, icd, iid or sed
    #[arg(long = "type", value_name = "TYPE")]
    file_type: Option<FileType>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl Input {
    fn read(&self) -> Result<(Document, Substation)> {
        let file_type = self.file_type.or_else(|| FileType::of_path(&self.file));
        let read = Document::open(&self.file)
            .and_then(|document| document.analyse(file_type).map(|found| (document, found)));
        read.map_err(|error| anyhow::anyhow!(safe(error)))
            .with_context(|| format!("cannot read {}", self.name()))
    }

    fn substation(&self) -> Result<Substation> {
        Ok(self.read()?.1)
    }

    fn name(&self) -> String {
        safe(self.file.display())
    }

    /// A pointer to `scl check`, for the commands that carry on despite errors.
    fn errors_remark(&self, findings: &Findings) -> Option<String> {
        let errors = findings.count(Severity::Error) as u64;
        let (name, counted) = (self.name(), count(errors, "error"));
        (errors > 0).then(|| format!("{name} has {counted}; `lomos scl check` lists them"))
    }
}

/// "SCD, Edition 2, 11 IEDs, 16 groups".
fn outline(substation: &Substation) -> String {
    let Substation { file_type, edition, ieds, groups, .. } = substation;
    let (ieds, groups) = (count(ieds.len() as u64, "IED"), count(groups.len() as u64, "group"));
    format!("{file_type}, Edition {edition}, {ieds}, {groups}")
}

/// "4 errors, 0 warnings, 7 notes".
fn tally(findings: &Findings) -> String {
    let counts = [Severity::Error, Severity::Warning, Severity::Note]
        .map(|severity| count(findings.count(severity) as u64, &severity.to_string()));
    match findings.omitted() {
        0 => counts.join(", "),
        omitted => format!("{} ({omitted} not listed)", counts.join(", ")),
    }
}
