//! Who may sign what in a capture: the keys and certificates that flags give, or a box's own policy.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use lomos_config::trust::{Trust, wall_clock};
use lomos_config::{Config, Mode, OwnKey, Ports};
use lomos_goose::StreamId;
use lomos_keys::{KeyId, PublicKey};
use lomos_stream::SubscriberConfig;
use lomos_trust::{Authority, Certificate};

use crate::capture::operands;
use crate::report;
use crate::signer::Signer;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Trust")]
pub struct Flags {
    /// The public keys that may sign any stream, or folders of .pub files
    #[arg(long, value_name = "PUB", num_args = 1..)]
    #[arg(required_unless_present_any = ["config", "authority"])]
    trust: Vec<PathBuf>,
    /// Judge as the bridge with this configuration would: its streams, modes, keys and certificates
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["authority", "revoked", "udp_port", "record_port"])]
    config: Option<PathBuf>,
    /// The certificates of authorities; a key that one of them certifies may sign any stream
    #[arg(long, value_name = "CRT", num_args = 1.., requires = "certificates")]
    authority: Vec<PathBuf>,
    /// The folder of certificates and CRLs
    #[arg(long, value_name = "DIR", requires = "authority")]
    certificates: Option<PathBuf>,
    /// Accept only the certificates for this name; may be repeated
    #[arg(long, value_name = "NAME", requires = "authority")]
    signer: Vec<String>,
    /// A file of revoked key ids
    #[arg(long, value_name = "FILE")]
    revoked: Option<PathBuf>,
}

/// What a report needs to know beside the subscriber's settings.
#[derive(Default)]
pub struct Policy {
    /// The file that gives each trusted key.
    pub key_files: HashMap<KeyId, PathBuf>,
    pub signers: HashMap<KeyId, Signer>,
    pub revoked: BTreeSet<KeyId>,
    /// The streams that the box subscribes to, and those that it publishes.
    pub subscribed: Vec<StreamId>,
    pub published: HashSet<StreamId>,
    /// They have been printed on standard error.
    pub warnings: Vec<String>,
}

impl Flags {
    pub fn has_config(&self) -> bool {
        self.config.is_some()
    }

    /// The captures to read: those `named`, and any that a list of keys has swallowed.
    pub fn captures(&mut self, named: &[PathBuf]) -> Result<Vec<PathBuf>> {
        operands::captures(named, [&mut self.trust, &mut self.authority])
    }

    pub fn read(&self, is_forensic: bool) -> Result<(SubscriberConfig, Policy)> {
        let (config, warnings) = match &self.config {
            Some(file) => of_box(file, is_forensic)?,
            None => self.of_flags()?,
        };
        warnings.iter().for_each(report::warn);
        let mut subscriber = match self.config {
            Some(_) => config.subscriber(),
            None => SubscriberConfig::default(),
        };
        let listed = config.subscribe.iter().flat_map(|entry| &entry.keys);
        let mut key_files: HashMap<_, _> = listed.map(|key| (key.id, key.path.clone())).collect();
        let mut for_any_stream = HashSet::new();
        for (file, key) in self.keys_for_any_stream(&config)? {
            if !config.revoked.contains(&key.id()) && for_any_stream.insert(key.id()) {
                key_files.insert(key.id(), file);
                subscriber.unlisted.keys.push(key.into());
            }
        }
        for trust in subscriber.streams.values_mut() {
            trust.keys.retain(|key| !for_any_stream.contains(&key.id()));
            trust.keys.extend(subscriber.unlisted.keys.iter().cloned());
        }
        let policy = Policy {
            key_files,
            signers: Signer::all(&config.trust),
            revoked: config.revoked_keys(),
            subscribed: config.subscribe.iter().map(|entry| entry.stream.id).collect(),
            published: config.publish.iter().map(|entry| entry.stream.id).collect(),
            warnings,
        };
        Ok((subscriber, policy))
    }

    fn keys_for_any_stream(&self, config: &Config) -> Result<Vec<(PathBuf, PublicKey)>> {
        let grants = config.trust.store.grants.iter().filter(|_| self.config.is_none());
        let chosen = grants.filter(|grant| self.is_chosen(&grant.certificate));
        let certified = chosen.map(|it| Ok((it.certificate.file.clone(), it.key.clone())));
        let files = operands::public_keys(&self.trust)?;
        let given = files.iter().map(|file| Ok((file.clone(), PublicKey::load(file)?)));
        given.chain(certified).collect()
    }

    fn is_chosen(&self, certificate: &Certificate) -> bool {
        self.signer.is_empty() || self.signer.iter().any(|name| certificate.is_for(name))
    }

    fn of_flags(&self) -> Result<(Config, Vec<String>)> {
        let mut trust = Trust {
            folder: self.certificates.clone(),
            revoked_file: self.revoked.clone(),
            ..Trust::default()
        };
        for file in &self.authority {
            trust.authorities.extend(Authority::load(file)?);
        }
        if let Some(folder) = &self.certificates {
            ensure!(folder.is_dir(), "{} is not a folder", folder.display());
        }
        trust.read_files(&Trust::default(), &|certificate| self.is_chosen(certificate));
        // No trip waits here, so there is no reason to go on without a revocation.
        if let Some(problem) = &trust.revoked.problem {
            bail!("{problem}");
        }
        let warnings = trust.file_faults().into_iter().map(|fault| fault.message).collect();
        let config =
            Config { revoked: trust.barred_keys(), trust, ..Config::new(Ports::new("", "")) };
        Ok((config, warnings))
    }
}

fn of_box(file: &Path, is_forensic: bool) -> Result<(Config, Vec<String>)> {
    let (mut config, warnings) = lomos_config::check(file, OwnKey::Skip)?.into_result(file)?;
    if is_forensic {
        // Every message is judged, and a certificate's end does not void what was signed before it.
        config.default_mode = Mode::Enforce;
        config.subscribe.iter_mut().for_each(|entry| entry.mode = Mode::Enforce);
        config.trust.enforce_expiry = false;
        config.certify(wall_clock());
    }
    let placed =
        warnings.iter().map(|it| format!("{}:{}: {}", file.display(), it.line, it.message));
    Ok((config, placed.collect()))
}
