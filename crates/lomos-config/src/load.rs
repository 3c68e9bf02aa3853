//! From a file to a configuration and its findings.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use toml::de::DeTable;

use crate::finding::Findings;
use crate::keys::{Files, OwnKey, anyone_can_write};
use crate::table::Table;
use crate::{Config, Finding, MAX_FILE, Severity, VERSION, advice, settings, streams, text};

/// What [`check`] found.
#[derive(Debug)]
pub struct Checked {
    /// The configuration, unless there is an error among the findings.
    pub config: Option<Config>,
    /// Errors and warnings in the order of their lines.
    pub findings: Vec<Finding>,
}

/// Why a configuration did not load.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file cannot be read, or is too large.
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// The reason.
        cause: io::Error,
    },
    /// The file has errors. They are displayed one to a line.
    #[error("{} is not valid:{}", path.display(), lines(path, errors))]
    Invalid {
        /// The file.
        path: PathBuf,
        /// The errors, without the warnings.
        errors: Vec<Finding>,
    },
}

fn lines(path: &Path, errors: &[Finding]) -> String {
    errors.iter().map(|error| format!("\n{}:{error}", path.display())).collect()
}

impl Config {
    /// Reads a file and its keys. The findings that come with it are warnings.
    pub fn load(path: &Path) -> Result<(Self, Vec<Finding>), Error> {
        let Checked { config, mut findings } = check(path, OwnKey::Load)?;
        let Some(config) = config else {
            findings.retain(|finding| finding.severity == Severity::Error);
            return Err(Error::Invalid { path: path.to_owned(), errors: findings });
        };
        Ok((config, findings))
    }
}

/// Reads a file and gives all its findings. It fails only with [`Error::Unreadable`].
pub fn check(path: &Path, own_key: OwnKey) -> Result<Checked, Error> {
    let bytes = read(path).map_err(|cause| Error::Unreadable { path: path.to_owned(), cause })?;
    let text = text::decode(&bytes);
    let findings = Findings::new(&text);
    if anyone_can_write(path) {
        findings.warn(0, "any user can change this file; `chmod o-w` it");
    }
    let config = parse(&text, path, own_key, &findings);
    let findings = findings.into_sorted();
    let sound = findings.iter().all(|finding| finding.severity != Severity::Error);
    Ok(Checked { config: config.filter(|_| sound), findings })
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE {
        return Err(io::Error::other(format!(
            "a configuration has at most {} MiB",
            MAX_FILE >> 20
        )));
    }
    Ok(bytes)
}

fn parse(text: &str, path: &Path, own_key: OwnKey, findings: &Findings) -> Option<Config> {
    let document = DeTable::parse(text).map_err(|error| syntax(text, &error, findings)).ok()?;
    let root = Table::root(document.get_ref(), findings);
    if let Some(value) = root.require("version", "1") {
        // Another version's settings would only give a page of misleading errors.
        let version = value.integer(0..=u64::from(u16::MAX))?;
        if version != VERSION {
            return value.refuse(format!("this program reads version {VERSION}, not {version}"));
        }
    }
    let root = root.only(settings::TOP, &[]);
    let mut files = Files::beside(path);
    let mut config = settings::read(&root, &mut files, own_key);
    let places = streams::read(&root, &mut files, &mut config);
    advice::give(&config, &places, findings);
    Some(config)
}

fn syntax(text: &str, error: &toml::de::Error, findings: &Findings) {
    let at = error.span().map_or(0, |span| span.start);
    let line = text.lines().nth(findings.line(at) - 1).unwrap_or("");
    let hint = match error.message() {
        "duplicate key" if line.contains("[publish]") || line.contains("[subscribe]") => {
            "; start each stream with double brackets, as in [[subscribe]]"
        }
        "duplicate key" => "",
        _ => text::syntax_hint(line),
    };
    findings.error(at, format!("this is not TOML: {}{hint}", error.message()));
}
