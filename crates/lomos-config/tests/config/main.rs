//! Configuration files, sound and otherwise.

mod draft;
mod findings;
mod settings;
mod trust;

use std::fs;
use std::path::PathBuf;

use lomos_config::{Checked, Config, OwnKey, check};
use lomos_keys::{Algorithm, KeyId, PrivateKey};
use rand_chacha::ChaCha20Rng;
use rand_core::SeedableRng;
use tempfile::TempDir;

const PORTS: &str = "[ports]\ndevice = \"eth0\"\nnetwork = \"eth1\"\n";
const TRIP: &str = "kind = \"goose\"\ndestination = \"01-0C-CD-01-00-01\"\nappid = 0x3001\nname = \"A/LLN0$GO$Trip\"\n";

/// A directory with the key pairs `a` and `b`.
struct Site {
    dir: TempDir,
    ids: [KeyId; 2],
}

impl Site {
    fn new() -> Self {
        let dir = TempDir::new().unwrap();
        let mut rng = ChaCha20Rng::seed_from_u64(1);
        let ids = ["a", "b"].map(|name| {
            let Ok(key) = PrivateKey::generate(Algorithm::Ed25519, &mut rng);
            // A temporary file is created with mode 0600.
            let private = tempfile::NamedTempFile::new_in(&dir).unwrap();
            fs::write(&private, key.to_pem()).unwrap();
            private.persist(dir.path().join(format!("{name}.key"))).unwrap();
            fs::write(dir.path().join(format!("{name}.pub")), key.public_key().to_pem()).unwrap();
            key.id()
        });
        Self { dir, ids }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn check(&self, text: impl AsRef<[u8]>) -> Checked {
        fs::write(self.path("lomos.toml"), text).unwrap();
        check(&self.path("lomos.toml"), OwnKey::Load).unwrap()
    }

    #[track_caller]
    fn load(&self, text: impl AsRef<[u8]>) -> Config {
        let Checked { config, findings } = self.check(text);
        config.unwrap_or_else(|| panic!("{findings:#?}"))
    }
}
