//! Settings as the TOML text of their values, so that they pass from one file to another unchanged.

use std::fmt;

use toml::de::{DeTable, DeValue};

use crate::settings::PASSED_ON;
use crate::text;

/// Settings in the order in which they were first set. `Display` writes them as a file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings(Vec<Setting>);

/// One setting. `Display` writes it as one line with a dotted key.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// Its section; empty at the top of the file.
    pub section: String,
    /// Its name there.
    pub key: String,
    /// Its value in TOML.
    pub value: String,
}

impl Settings {
    /// Those of a sound configuration that a site file can give too.
    pub fn of_file(bytes: &[u8]) -> Self {
        let text = text::decode(bytes);
        let document = DeTable::parse(&text);
        document.map(|document| Self::of_table(document.get_ref(), &text)).unwrap_or_default()
    }

    pub(crate) fn of_table(table: &DeTable<'_>, text: &str) -> Self {
        let mut settings = Self::default();
        for (name, value) in PASSED_ON.iter().filter_map(|&name| Some((name, table.get(name)?))) {
            let DeValue::Table(section) = value.get_ref() else {
                settings.set("", name, &text[value.span()]);
                continue;
            };
            // The heading alone turns metrics on.
            if name == "metrics" {
                settings.set(name, "enabled", true);
            }
            // A section with more than this has unknown settings, and is refused.
            for (key, value) in section.iter().take(16) {
                settings.set(name, key.get_ref(), &text[value.span()]);
            }
        }
        settings
    }

    /// Adds a setting, or replaces its value.
    pub fn set(&mut self, section: &str, key: &str, value: impl ToString) {
        let value = value.to_string();
        match self.position(section, key) {
            Some(at) => self.0[at].value = value,
            None => self.0.push(Setting { section: section.into(), key: key.into(), value }),
        }
    }

    /// Takes a setting out, if it is there.
    pub fn remove(&mut self, section: &str, key: &str) {
        self.position(section, key).map(|at| self.0.remove(at));
    }

    /// Sets each of `other`.
    pub fn overlay(&mut self, other: &Self) {
        other.0.iter().for_each(|it| self.set(&it.section, &it.key, &it.value));
    }

    /// Those that `other` lacks or has another value for.
    pub fn beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Setting> {
        self.0.iter().filter(|setting| !other.0.contains(setting))
    }

    fn position(&self, section: &str, key: &str) -> Option<usize> {
        self.0.iter().position(|it| it.section == section && it.key == key)
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sections = vec![""];
        for setting in &self.0 {
            if !sections.contains(&&*setting.section) {
                sections.push(&setting.section);
            }
        }
        for section in sections {
            if !section.is_empty() {
                writeln!(f, "\n[{section}]")?;
            }
            for setting in self.0.iter().filter(|it| it.section == section) {
                writeln!(f, "{} = {}", setting.key, setting.value)?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = if self.section.is_empty() { "" } else { "." };
        write!(f, "{}{dot}{} = {}", self.section, self.key, self.value)
    }
}
