//! The shared file of revoked keys: one key id on each line, and `#` before a comment.

use std::collections::BTreeSet;
use std::path::Path;

use lomos_keys::KeyId;

use crate::load;

/// The keys that a file revokes.
#[derive(Clone, Debug, Default)]
pub struct RevokedList {
    /// Their ids.
    pub ids: BTreeSet<KeyId>,
    /// The first thing wrong with the file, with its name and line.
    pub problem: Option<String>,
}

impl RevokedList {
    /// Reads the text of `file`. Its sound lines count, whatever is wrong with the others.
    pub fn parse(text: &str, file: &Path) -> Self {
        let file = file.display();
        let mut list = Self::default();
        for (line, number) in text.lines().zip(1_usize..) {
            let content = line.split('#').next().unwrap_or_default().trim();
            match KeyId::parse(content) {
                Some(id) => _ = list.ids.insert(id),
                None if content.is_empty() || content == "version 1" => {}
                None => {
                    let advice =
                        "write one key id of 16 hexadecimal digits, and # before a comment";
                    list.problem.get_or_insert_with(|| format!("{file}:{number}: {advice}"));
                }
            }
        }
        // That is what a copy looks like that has been cut off.
        if text.trim().is_empty() {
            list.problem =
                Some(format!("{file}: it is empty; to revoke nothing, write a # comment"));
        }
        list
    }

    /// Reads `file`. If anything is wrong with it, the keys in `self` stay revoked too.
    #[must_use]
    pub fn reread(&self, file: &Path) -> Self {
        let failed = |problem| Self { ids: BTreeSet::new(), problem: Some(problem) };
        let mut list = match load::read(file) {
            Ok(text) => Self::parse(&text, file),
            Err(error) => failed(error.to_string()),
        };
        // Damaging the file must not bring a revoked box back.
        if list.problem.is_some() {
            list.ids.extend(&self.ids);
        }
        list
    }
}
