//! Writes the test vectors: `cargo run -p lomos --example vectors -- vectors`.
//!
//! Everything comes from seeded generators, so a run repeats exactly. Each vector's result is what
//! the specification calls for, stated here: no verifier is asked.

mod captures;
mod format_2;
mod records;
mod traffic;
mod trees;
mod wire;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use lomos_keys::{Algorithm, PrivateKey};
use rand_chacha::ChaCha8Rng;
use rand_core::SeedableRng;

const ALGORITHMS: [Algorithm; 3] = [Algorithm::P256, Algorithm::Ed25519, Algorithm::MlDsa65];

fn main() -> Result<()> {
    let folder = PathBuf::from(env::args_os().nth(1).context("name the folder to write")?);
    fs::create_dir_all(folder.join("keys"))?;
    fs::create_dir_all(folder.join("captures"))?;
    for algorithm in ALGORITHMS {
        fs::write(folder.join(key_file(algorithm)), key(algorithm).public_key().to_pem())?;
    }
    let (sheet, commitments) = trees::sheet()?;
    sheet.save(1, &folder.join("trees.txt"))?;
    records::sheet(commitments)?.save(1, &folder.join("records.txt"))?;
    captures::write(&folder)?;
    format_2::write(&folder)
}

fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

fn key(algorithm: Algorithm) -> PrivateKey {
    let Ok(key) = PrivateKey::generate(algorithm, &mut rng(algorithm.code().into()));
    key
}

fn key_file(algorithm: Algorithm) -> String {
    format!("keys/{algorithm}.pub")
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A copy with the lowest bit of one byte changed.
fn flipped(bytes: &[u8], at: usize) -> Vec<u8> {
    with_byte(bytes, at, bytes[at] ^ 1)
}

fn with_byte(bytes: &[u8], at: usize, value: u8) -> Vec<u8> {
    [&bytes[..at], &[value], &bytes[at + 1..]].concat()
}

/// A file of vectors, in which a field is left out while it stays the same.
#[derive(Default)]
struct Sheet {
    text: String,
    last: BTreeMap<&'static str, String>,
}

impl Sheet {
    fn add(&mut self, name: &str, fields: &[(&'static str, String)], result: &str) {
        self.text += &format!("\nname = {name}\n");
        for (field, value) in fields {
            if self.last.insert(field, value.clone()).as_ref() != Some(value) {
                self.text += format!("{field} = {value}").trim_end();
                self.text += "\n";
            }
        }
        self.text += &format!("result = {result}\n");
    }

    fn save(&self, version: u8, path: &Path) -> Result<()> {
        let title = format!("LoMoS test vectors, format version {version}");
        Ok(fs::write(path, format!("# {title}. README.md describes the fields.\n{}", self.text))?)
    }
}
