//! Certificates and CRLs as `openssl` makes them.

mod chains;
mod files;
mod revocation;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use lomos_keys::{Algorithm, PrivateKey};
use lomos_testkit::Ca;
use lomos_trust::{Authority, Error, Sources, Store};
use rand_chacha::ChaCha20Rng;
use rand_core::SeedableRng;
use tempfile::TempDir;

/// A root authority and an empty folder, `trust`.
struct Site {
    dir: TempDir,
    root: Ca,
    rng: RefCell<ChaCha20Rng>,
}

impl Site {
    fn new() -> Option<Self> {
        Self::with_root(Ca::P256)
    }

    fn with_root(key: &str) -> Option<Self> {
        let dir = TempDir::new().unwrap();
        fs::create_dir(dir.path().join("trust")).unwrap();
        let root = Ca::root(dir.path().join("root"), "/O=Grid/CN=Root", key)?;
        Some(Self { dir, root, rng: ChaCha20Rng::seed_from_u64(1).into() })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// A new key, with a request for the signer `name` in `name.csr`.
    fn request(&self, name: &str, algorithm: Algorithm) -> (PrivateKey, PathBuf) {
        let Ok(key) = PrivateKey::generate(algorithm, &mut *self.rng.borrow_mut());
        let request = self.path(&format!("{name}.csr"));
        fs::write(&request, lomos_trust::request(&key, name).unwrap()).unwrap();
        (key, request)
    }

    /// Certifies a new key for `name`, into `trust/name.crt`.
    fn certify(&self, by: &Ca, name: &str) -> PathBuf {
        self.certify_with(by, name, "", "")
    }

    fn certify_with(&self, by: &Ca, name: &str, more: &str, extensions: &str) -> PathBuf {
        let (_, request) = self.request(name, Algorithm::P256);
        let certificate = self.path(&format!("trust/{name}.crt"));
        by.issue_with(&request, &certificate, more, extensions);
        certificate
    }

    /// An authority below `above`, with its certificate in the folder.
    fn below(&self, above: &Ca, name: &str, extensions: &str) -> Ca {
        let below = above.below(self.path(name), &format!("/CN={name}"), Ca::P256, extensions);
        fs::copy(below.certificate(), self.path(&format!("trust/{name}.ca"))).unwrap();
        below
    }

    fn read(&self) -> Store {
        self.reread(&Store::default())
    }

    fn reread(&self, last: &Store) -> Store {
        last.read(Sources {
            authorities: &Authority::load(&self.root.certificate()).unwrap(),
            folder: &self.path("trust"),
            other_file: None,
            is_wanted: &|_| true,
        })
    }

    /// Whether `openssl verify` accepts `trust/name.crt`, given the folder's authorities.
    fn openssl_accepts(&self, name: &str) -> bool {
        let mut command = Command::new("openssl");
        command.arg("verify").arg("-CAfile").arg(self.root.certificate());
        for entry in fs::read_dir(self.path("trust")).unwrap() {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|ending| ending == "ca") {
                command.arg("-untrusted").arg(path);
            }
        }
        command.arg(self.path(&format!("trust/{name}.crt"))).output().unwrap().status.success()
    }
}

/// The names that have a key, in order and with spaces between.
fn granted(store: &Store) -> String {
    let names = store.grants.iter().flat_map(|grant| &grant.certificate.names);
    Vec::from_iter(names.cloned().collect::<BTreeSet<_>>()).join(" ")
}

/// The first problem of a file in the folder.
#[track_caller]
fn cause<'a>(store: &'a Store, file: &str) -> &'a Error {
    let problem = store.problems.iter().find(|problem| problem.path.ends_with(file));
    &problem.unwrap_or_else(|| panic!("{file} is not among {:#?}", store.problems)).cause
}
