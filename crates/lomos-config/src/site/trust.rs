//! The `[trust]` section of a site file. Its files are read here and handed to each box, unless the
//! site keeps them up to date on the boxes by other means.

use super::STATION;
use crate::Subscribed;
use crate::keys::Files;
use crate::table::{Table, Value};
use crate::trust::{self, Trust};

const KNOWN: &[&str] =
    &["authorities", "folder", "folder-on-box", "enforce-expiry", "revoked", "revoked-on-box"];

/// Whom the station trusts.
#[derive(Debug, Default)]
pub struct SiteTrust {
    /// What is read beside the site file.
    pub here: Trust,
    /// The folder of certificates and CRLs on each box, if there is none here.
    pub folder_on_box: Option<String>,
    /// The shared file of revoked keys on each box.
    pub revoked_on_box: Option<String>,
}

impl SiteTrust {
    /// Whether boxes are trusted by their certificates, and not by their keys.
    pub fn has_authorities(&self) -> bool {
        !self.here.authorities.is_empty()
    }

    /// Whether an entry may get keys from certificates that only its box has.
    pub fn has_unseen_keys(&self, entry: &Subscribed) -> bool {
        !entry.signers.is_empty() && self.folder_on_box.is_some()
    }

    pub(super) fn read(table: Table<'_>, files: &Files<'_>) -> Self {
        let table = table.only(KNOWN, STATION);
        let folder = table.get("folder");
        let folder_on_box = table.get("folder-on-box");
        let mut here = Trust {
            enforce_expiry: table.flag("enforce-expiry").unwrap_or(false),
            revoked_file: table.get("revoked").and_then(|value| files.file_path(value)),
            folder: folder.and_then(|value| existing_folder(value, files)),
            ..Trust::default()
        };
        match (folder, folder_on_box) {
            (Some(_), Some(value)) => _ = value.refuse::<()>("give this or `folder`, not both"),
            (None, None) if table.get("authorities").is_none() => {}
            (None, None) => _ = table.require("folder", "\"certificates\""),
            _ => here.authorities = trust::authorities(&table, files, here.folder.as_deref()),
        }
        if let Some(value) =
            table.get("enforce-expiry").filter(|_| table.get("authorities").is_none())
        {
            value.refuse::<()>("this needs `authorities`");
        }
        here.read_files(&Trust::default(), &|_| true);
        // A running box remembers what a damaged list once revoked. New configurations would not.
        if let Some((value, problem)) = table.get("revoked").zip(here.revoked.problem.as_ref()) {
            value.refuse::<()>(problem);
        }
        let on_box = |value: Value<'_>| files.path(value).and(value.string()).map(String::from);
        Self {
            here,
            folder_on_box: folder_on_box.and_then(on_box),
            revoked_on_box: table.get("revoked-on-box").and_then(on_box),
        }
    }
}

fn existing_folder(value: Value<'_>, files: &Files<'_>) -> Option<std::path::PathBuf> {
    let path = files.path(value)?;
    if path.is_dir() {
        return Some(path);
    }
    let advice = "make it, or use `folder-on-box` for one that only the boxes have";
    value.refuse(format!("{} is no folder; {advice}", path.display()))
}
