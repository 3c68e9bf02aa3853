//! The site file on the disk: where it is, and what a run adds to it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use lomos_config::site::Site;
use lomos_config::{TrustedKey, VERSION};

use crate::commands::scl::folder;
use crate::output;

pub struct SiteFile {
    pub path: PathBuf,
    /// `None` for a station with no site file.
    text: Option<String>,
    /// What this run has put at its end.
    pub added: String,
    /// The public keys that `added` names.
    added_keys: Vec<TrustedKey>,
}

impl SiteFile {
    /// Reads the file at `path`. It may be absent only if `is_optional`.
    pub fn read(path: PathBuf, is_optional: bool) -> Result<Self> {
        let is_absent = is_optional && path.symlink_metadata().is_err();
        let text = if is_absent { None } else { Some(Site::read_text(&path)?) };
        Ok(Self { path, text, added: String::new(), added_keys: Vec::new() })
    }

    pub fn exists(&self) -> bool {
        self.text.is_some()
    }

    pub fn parse(&self) -> Result<Site> {
        let site = self.text.as_ref().map(|text| Site::parse(text, &self.path, &self.added_keys));
        Ok(site.transpose()?.unwrap_or_default())
    }

    /// The folder that its paths start from.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// Adds entries, in memory only. A station with no site file gets one.
    pub fn append(&mut self, entries: &str, keys: Vec<TrustedKey>) {
        if !self.exists() {
            self.added = format!("version = {VERSION}\n");
        }
        self.added += entries;
        self.added_keys = keys;
        self.text.get_or_insert_default().push_str(&self.added);
    }

    pub fn save(&self) -> Result<()> {
        for key in self.added_keys.iter().filter(|key| !key.path.exists()) {
            folder::create(output::directory_of(&key.path))?;
            output::write(&key.path, key.key.to_pem())?;
        }
        let changed = self.text.as_ref().filter(|_| !self.added.is_empty());
        changed.map_or(Ok(()), |text| output::write(&self.path, text))
    }
}
