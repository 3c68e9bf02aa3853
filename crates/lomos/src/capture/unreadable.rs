//! The frames of a capture that cannot be read, each with the field at fault.

use std::fmt;

use lomos_goose::Ports;
use serde::Serialize;

use crate::text::{flaw, safe};

/// How many are named as JSON, and as text.
const NAMED: usize = 100;
const SHOWN: usize = 5;

#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Unreadable {
    first: Vec<Named>,
    #[serde(skip)]
    count: u64,
}

#[derive(Serialize)]
struct Named {
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    frame: u64,
    flaw: String,
}

impl Unreadable {
    /// `file` is given if the report is of several.
    pub fn add(&mut self, file: Option<&str>, number: u64, frame: &[u8], ports: &Ports) {
        self.count += 1;
        if self.first.len() < NAMED {
            let file = file.map(String::from);
            self.first.push(Named { file, frame: number, flaw: flaw(frame, ports) });
        }
    }

    pub fn count(&self) -> u64 {
        self.count
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Named { file, frame, flaw } in self.first.iter().take(SHOWN) {
            let of_file = file.iter().map(|file| format!(" of {}", safe(file))).collect::<String>();
            writeln!(f, "Frame {frame}{of_file}: {flaw}.")?;
        }
        match self.count.saturating_sub(SHOWN as u64) {
            0 => Ok(()),
            more => writeln!(f, "{more} more cannot be read; --json names the first {NAMED}."),
        }
    }
}
