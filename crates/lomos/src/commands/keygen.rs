//! `lomos keygen`: a new key pair, and a request for its certificate. It overwrites no key and never
//! leaves half a pair.

use std::fmt;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lomos_keys::{Algorithm, PrivateKey};
use lomos_trust::MAX_NAME;
use serde::Serialize;
use tempfile::NamedTempFile;

use super::Outcome;
use crate::output::{Output, beside};
use crate::report;
use crate::text::{is_unsafe, safe};

/// Make a key pair: NAME.key (private) and NAME.pub
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  lomos keygen bay1 --algorithm ed25519\n  lomos keygen P1-AP1 --request"
)]
pub struct Args {
    /// The path of the two files, without the ending
    name: PathBuf,
    /// The signature algorithm
    #[arg(long, default_value = "p256", ignore_case = true, value_parser = algorithms())]
    algorithm: Algorithm,
    /// Also write NAME.csr, a certificate request for this signer [default: the last part of NAME];
    /// if NAME.key exists, write only the request
    #[arg(long, value_name = "SIGNER")]
    request: Option<Option<String>>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

/// Parses `--algorithm`.
pub fn algorithms() -> impl TypedValueParser<Value = Algorithm> {
    PossibleValuesParser::new(Algorithm::ALL.map(Algorithm::name))
        .try_map(|name| Algorithm::from_name(&name).ok_or("unknown algorithm"))
}

#[derive(Serialize)]
struct Report {
    algorithm: &'static str,
    key_id: String,
    private_key: String,
    public_key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    signer: Option<String>,
    #[serde(skip)]
    is_new: bool,
}

pub fn run(args: Args) -> Result<Outcome> {
    let (private, public) = paths(&args.name)?;
    let own_name = || private.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let signer = args.request.map(|signer| signer.unwrap_or_else(own_name));
    // A renewal asks again for the same key.
    let is_new = signer.is_none() || private.symlink_metadata().is_err();
    let key = if is_new { generate(args.algorithm)? } else { PrivateKey::load(&private)? };
    let request_path = private.with_extension("csr");
    let staged = signer.as_ref().map(|signer| {
        let mut output = Output::create(&request_path)?;
        output.write_all(request(&key, signer)?.as_bytes())?;
        anyhow::Ok(output)
    });
    let staged = staged.transpose()?;
    if is_new {
        write_pair(&key, &private, &public)?;
    }
    staged.map(Output::commit).transpose()?;
    let report = Report {
        algorithm: key.algorithm().name(),
        key_id: key.id().to_string(),
        private_key: private.display().to_string(),
        public_key: public.display().to_string(),
        request: signer.as_ref().map(|_| request_path.display().to_string()),
        signer,
        is_new,
    };
    report::print(&report, args.json)?;
    Ok(Outcome::Good)
}

/// A new key from the operating system's entropy.
pub fn generate(algorithm: Algorithm) -> Result<PrivateKey> {
    PrivateKey::generate(algorithm, &mut getrandom::SysRng)
        .context("the operating system gives no entropy")
}

/// A request in PEM for a certificate that lets `key` sign as `signer`.
pub fn request(key: &PrivateKey, signer: &str) -> Result<String> {
    let is_plain = signer.trim() == signer && !signer.contains(|c| is_unsafe(c) || c == '*');
    lomos_trust::request(key, signer).filter(|_| is_plain).with_context(|| {
        format!(
            "\"{}\" cannot be a signer's name: that has 1 to {MAX_NAME} characters on one line, \
             with no * and no outer space",
            safe(signer)
        )
    })
}

/// Writes both files or neither, and overwrites nothing.
pub fn write_pair(key: &PrivateKey, private: &Path, public: &Path) -> Result<()> {
    if let Some(taken) = [private, public].iter().find(|path| path.symlink_metadata().is_ok()) {
        bail!("{} exists, and a key is never overwritten; choose another name", taken.display());
    }
    let failed = |path: &Path| format!("cannot write {}", path.display());
    let staged_private = stage(private, &key.to_pem(), 0o600).with_context(|| failed(private))?;
    let staged_public =
        stage(public, &key.public_key().to_pem(), 0o644).with_context(|| failed(public))?;
    staged_private
        .persist_noclobber(private)
        .map_err(|e| e.error)
        .with_context(|| failed(private))?;
    if let Err(error) = staged_public.persist_noclobber(public) {
        fs::remove_file(private).with_context(|| failed(public))?;
        return Err(error.error).with_context(|| failed(public));
    }
    Ok(())
}

fn paths(name: &Path) -> Result<(PathBuf, PathBuf)> {
    let text = name.to_string_lossy();
    if name.file_name().is_none() || text.ends_with(std::path::is_separator) {
        bail!(
            "{text} is a directory; add a name for the key, as in {}",
            name.join("bay1").display()
        );
    }
    let has_ending = name.extension().is_some_and(|ending| ending == "key" || ending == "pub");
    let stem = if has_ending { name.with_extension("") } else { name.to_owned() };
    Ok((stem.with_added_extension("key"), stem.with_added_extension("pub")))
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn stage(place: &Path, contents: &str, mode: u32) -> Result<NamedTempFile> {
    let mut options = fs::File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let mut file = beside(place, |name| options.open(name))?;
    file.as_file_mut().write_all(contents.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "key id       {} ({})", self.key_id, self.algorithm)?;
        let note =
            if self.is_new { "keep it on the box that signs" } else { "it was there already" };
        writeln!(f, "private key  {} ({note})", safe(&self.private_key))?;
        if self.is_new {
            writeln!(f, "public key   {} (give it to subscribers)", safe(&self.public_key))?;
        }
        if let Some((request, signer)) = self.request.as_ref().zip(self.signer.as_ref()) {
            writeln!(f, "request      {} (for {signer}; give it to the authority)", safe(request))?;
        }
        Ok(())
    }
}
