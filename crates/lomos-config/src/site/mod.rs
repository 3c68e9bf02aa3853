//! The site file: what provisioning needs to know and the SCL file does not say.
//!
//! Only its form is checked here. Whether its names exist is for the caller, who has the SCL file.
//! `docs/site.md` describes the settings.

mod rules;
mod streams;
mod trust;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use lomos_keys::KeyId;

pub use self::rules::{BoxEntry, Rules};
pub use self::streams::{Details, SentAs, StreamEntry, Target};
pub use self::trust::SiteTrust;
use crate::keys::Files;
use crate::settings::PASSED_ON;
use crate::table::{Table, Value};
use crate::{Error, Finding, TrustedKey, load};

/// What only the station as a whole has.
const STATION: &[&str] = &["version", "keys", "frequency", "revoked", "trust", "box", "stream"];

/// A site file. The default is that of a station with none.
#[derive(Debug, Default)]
pub struct Site {
    /// The folder of the boxes' public keys.
    pub keys: Option<PathBuf>,
    /// The grid's frequency in Hz.
    pub frequency: Option<u8>,
    /// The keys that no box may trust: those listed, those of the shared file, and those that an
    /// authority has revoked as compromised.
    pub revoked: BTreeSet<KeyId>,
    /// The certificate authorities, and what they have issued.
    pub trust: SiteTrust,
    /// What holds for every box.
    pub station: Rules,
    /// The `[[box]]` entries, in file order.
    pub boxes: Vec<BoxEntry>,
    /// The `[[stream]]` entries, in file order.
    pub streams: Vec<StreamEntry>,
    /// The warnings about the file.
    pub warnings: Vec<Finding>,
}

/// The name of a box or a control block, as it is written.
#[derive(Clone, Debug)]
pub struct Name {
    /// The name.
    pub text: String,
    /// Its line.
    pub line: usize,
}

impl Site {
    /// The text of a site file, in whichever encoding it was saved.
    pub fn read_text(path: &Path) -> Result<String, Error> {
        load::read(path)
    }

    /// Reads the text that is or will be the file `path`, and the files that it names. `planned`
    /// are public keys that are not on the disk yet.
    pub fn parse(text: &str, path: &Path, planned: &[TrustedKey]) -> Result<Self, Error> {
        let mut files = Files::beside(path);
        files.assume(planned);
        let (site, warnings) =
            load::parse(text, path, |root| Some(Self::read(root, text, &mut files)))?;
        Ok(Self { warnings, ..site })
    }

    fn read(root: Table<'_>, text: &str, files: &mut Files<'_>) -> Self {
        let root = root.only(&[STATION, rules::KNOWN, PASSED_ON].concat(), &[]);
        let trust = SiteTrust::read(root.section("trust"), files);
        let tables = |key| root.list(key).into_iter().filter_map(Value::table);
        let read_stream = |table| StreamEntry::read(table, files, trust.has_authorities());
        let streams = tables("stream").filter_map(read_stream).collect();
        Self {
            keys: root.get("keys").and_then(|value| files.path(value)),
            frequency: root.integer("frequency", 1..=u8::MAX),
            revoked: &key_ids(&root, "revoked") | &trust.here.barred_keys(),
            station: Rules::read(&root, &root, text, files),
            boxes: tables("box").map(|table| BoxEntry::read(table, &root, text, files)).collect(),
            streams,
            trust,
            warnings: Vec::new(),
        }
    }
}

/// A file's name is not taken, because that file may come to hold another key.
fn key_ids(table: &Table<'_>, key: &'static str) -> BTreeSet<KeyId> {
    let advice =
        "write the key's id: the 16 hexadecimal digits that provisioning reports for its box";
    let id =
        |value: Value<'_>| KeyId::parse(value.string()?.trim()).or_else(|| value.refuse(advice));
    table.list(key).into_iter().filter_map(id).collect()
}

fn names(table: &Table<'_>, key: &'static str) -> Vec<Name> {
    table.list(key).into_iter().filter_map(|value| name(value, table)).collect()
}

fn name(value: Value<'_>, table: &Table<'_>) -> Option<Name> {
    Some(Name { text: value.name()?.into(), line: table.findings.line(value.at) })
}
