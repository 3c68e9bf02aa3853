//! Errors and warnings, each at a line.

use std::cell::RefCell;
use std::fmt;

/// Whether a finding stops the file from loading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// It does.
    Error,
    /// It does not.
    Warning,
}

impl Severity {
    /// "error" or "warning".
    pub const fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

/// Something wrong or risky in a file. It is displayed as `LINE: SEVERITY: MESSAGE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Whether the file still loads.
    pub severity: Severity,
    /// The line, from 1.
    pub line: usize,
    /// The cause and the remedy, on one line and without control characters.
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}: {}", self.line, self.severity.name(), self.message)
    }
}

/// Collects findings. Every table of the file shares one, and places are byte offsets.
pub(crate) struct Findings {
    line_feeds: Vec<usize>,
    found: RefCell<Vec<Finding>>,
}

impl Findings {
    pub fn new(text: &str) -> Self {
        let line_feeds = text.match_indices('\n').map(|(at, _)| at).collect();
        Self { line_feeds, found: RefCell::default() }
    }

    pub fn line(&self, at: usize) -> usize {
        self.line_feeds.partition_point(|&feed| feed < at) + 1
    }

    pub fn error(&self, at: usize, message: impl AsRef<str>) {
        self.add(Severity::Error, at, message.as_ref());
    }

    pub fn warn(&self, at: usize, message: impl AsRef<str>) {
        self.add(Severity::Warning, at, message.as_ref());
    }

    pub fn into_sorted(self) -> Vec<Finding> {
        let mut found = self.found.into_inner();
        found.sort_by_key(|finding| (finding.line, finding.severity));
        found
    }

    fn add(&self, severity: Severity, at: usize, text: &str) {
        let mut message = String::new();
        for c in text.chars() {
            if c.is_control() { message.extend(c.escape_default()) } else { message.push(c) }
        }
        self.found.borrow_mut().push(Finding { severity, line: self.line(at), message });
    }
}
