//! The SCL file that a command is given.

use std::path::PathBuf;

use anyhow::{Context, Result};
use lomos_scl::{Document, FileType, Findings, Severity, Substation};

use crate::text::{count, safe};

/// The arguments that every `scl` command takes.
#[derive(clap::Args)]
pub struct Input {
    /// An SCD, CID, ICD, IID or SED file
    pub file: PathBuf,
    /// Judge the file as this type, whatever its ending: scd, cid, icd, iid or sed
    #[arg(long = "type", value_name = "TYPE")]
    file_type: Option<FileType>,
    /// Report as JSON
    #[arg(long)]
    pub json: bool,
}

impl Input {
    pub fn read(&self) -> Result<(Document, Substation)> {
        let file_type = self.file_type.or_else(|| FileType::of_path(&self.file));
        let read = Document::open(&self.file)
            .and_then(|document| document.analyse(file_type).map(|found| (document, found)));
        read.map_err(|error| anyhow::anyhow!(safe(error)))
            .with_context(|| format!("cannot read {}", self.name()))
    }

    pub fn substation(&self) -> Result<Substation> {
        Ok(self.read()?.1)
    }

    pub fn name(&self) -> String {
        safe(self.file.display())
    }

    /// A pointer to `scl check`, for the commands that carry on despite errors.
    pub fn errors_remark(&self, findings: &Findings) -> Option<String> {
        let errors = findings.count(Severity::Error) as u64;
        let name = self.name();
        let counted = count(errors, "error");
        (errors > 0).then(|| format!("{name} has {counted}; `lomos scl check` lists them"))
    }
}
