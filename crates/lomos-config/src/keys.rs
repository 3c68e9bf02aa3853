//! The files that a configuration names.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use lomos_keys::{KeyId, PrivateKey, PublicKey};

use crate::TrustedKey;
use crate::table::Value;

/// Whether to read the box's private key, which exists only on the box.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwnKey {
    /// Read and check it.
    Load,
    /// Leave [`Config::key`](crate::Config::key) empty.
    Skip,
}

/// Resolves paths, and reads each public key once however many streams name it.
pub(crate) struct Files<'a> {
    directory: &'a Path,
    public: HashMap<PathBuf, Option<TrustedKey>>,
    /// An id has only 64 bits, so a key could be ground to pass for another.
    by_id: HashMap<KeyId, PublicKey>,
}

impl<'a> Files<'a> {
    pub fn beside(file: &'a Path) -> Self {
        let directory = file.parent().unwrap_or(Path::new(""));
        Self { directory, public: HashMap::new(), by_id: HashMap::new() }
    }

    /// Takes these keys for what their files hold, whatever is on the disk.
    pub fn assume(&mut self, keys: &[TrustedKey]) {
        self.public.extend(keys.iter().map(|key| (key.path.clone(), Some(key.clone()))));
    }

    /// The folder that holds the configuration, with no link in its path.
    pub fn folder(&self) -> Option<PathBuf> {
        self.directory.join(".").canonicalize().ok()
    }

    pub fn path(&self, value: Value<'_>) -> Option<PathBuf> {
        match value.string()? {
            text if text.contains("PRIVATE KEY") => {
                value.refuse("a private key does not belong in this file; give its file's name")
            }
            text if text.contains("-----BEGIN") => value.refuse("give the name of the key's file"),
            text if text.trim().is_empty() => value.refuse("the path is empty"),
            text if text.contains(char::is_control) => value
                .refuse("the path holds a control character; write paths with / in place of \\"),
            text => Some(self.directory.join(text.replace('\\', "/"))),
        }
    }

    pub fn private_key(&self, value: Value<'_>) -> Option<PrivateKey> {
        let path = self.file_path(value)?;
        let key = PrivateKey::load(&path).map_or_else(|error| value.refuse(error), Some)?;
        match mode(&path) {
            mode if mode & 0o077 == 0 => Some(key),
            mode => value.refuse(format!(
                "{} is open to other users (mode {mode:04o}); `chmod 600` it, and replace the key \
                 if anyone may have read it",
                path.display()
            )),
        }
    }

    pub fn public_key(&mut self, value: Value<'_>) -> Option<TrustedKey> {
        let path = self.file_path(value)?;
        let loaded = self.public.entry(path).or_insert_with_key(|path| {
            let key = PublicKey::load(path).map_or_else(|error| value.refuse(error), Some)?;
            if *self.by_id.entry(key.id()).or_insert_with(|| key.clone()) != key {
                return value.refuse(format!(
                    "{} has the id of another key in this file; find out who made it",
                    path.display()
                ));
            }
            if anyone_can_write(path) {
                value.warn(format!("any user can replace {}; `chmod o-w` it", path.display()));
            }
            Some(TrustedKey { path: path.clone(), id: key.id(), key, signer: None })
        });
        loaded.clone()
    }

    /// Each value is a key id or the name of a public key's file.
    pub fn revoked(&mut self, values: Vec<Value<'_>>) -> BTreeSet<KeyId> {
        let id = |value: Value<'_>| {
            KeyId::parse(value.string()?).or_else(|| {
                let key = self.public_key(value)?;
                // Provisioning names those files after boxes, so one may come to hold another key.
                if key.path.starts_with(self.directory.join("trust")) {
                    value.warn(format!(
                        "this revokes whichever key is in {}; write \"{}\" to revoke that key for good",
                        key.path.display(),
                        key.id
                    ));
                }
                Some(key.id)
            })
        };
        values.into_iter().filter_map(id).collect()
    }

    /// Opening a FIFO would stall a reload for ever.
    pub fn file_path(&self, value: Value<'_>) -> Option<PathBuf> {
        let path = self.path(value)?;
        if fs::metadata(&path).is_ok_and(|metadata| !metadata.is_file()) {
            return value.refuse(format!("{} is not a regular file", path.display()));
        }
        Some(path)
    }
}

pub(crate) fn anyone_can_write(path: &Path) -> bool {
    path.is_file() && mode(path) & 0o002 != 0
}

#[cfg(unix)]
fn mode(path: &Path) -> u32 {
    use std::os::unix::fs::PermissionsExt;
    fs::metadata(path).map_or(0, |metadata| metadata.permissions().mode() & 0o777)
}

#[cfg(not(unix))]
fn mode(_: &Path) -> u32 {
    0
}

#[cfg(test)]
mod tests {
    use lomos_keys::Algorithm;
    use rand_core::SeedableRng;

    use super::*;
    use crate::finding::Findings;
    use crate::table::Table;

    #[test]
    fn a_key_with_the_id_of_another_is_refused() {
        let rng = &mut rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let [first, second] =
            [(); 2].map(|()| PrivateKey::generate(Algorithm::Ed25519, rng).unwrap().public_key());
        let dir = tempfile::tempdir().unwrap();
        let text = "key = 'second.pub'";
        fs::write(dir.path().join("second.pub"), second.to_pem()).unwrap();
        let document = toml::de::DeTable::parse(text).unwrap();
        let findings = Findings::new(text);
        let value = Table::root(document.get_ref(), &findings).get("key").unwrap();

        let file = dir.path().join("lomos.toml");
        let mut files = Files::beside(&file);
        // No real pair of such keys is known.
        files.by_id.insert(second.id(), first);
        assert!(files.public_key(value).is_none());
        assert!(findings.into_sorted()[0].message.contains("has the id of another key"));
    }
}
