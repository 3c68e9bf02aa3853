//! One box's folder: its configuration, its own key and the keys that it trusts.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use anyhow::{Context, Result};
use lomos_config::{Config, Draft, Mode, OwnKey, Ports, Published, Severity, Stream, Subscribed};
use serde::Serialize;

use super::advice::{Warning, WarningKind};
use super::keys::Key;
use super::plan::{Bridge, Plan};
use crate::commands::keygen;
use crate::commands::scl::folder;
use crate::output;

const CONFIG: &str = "lomos.toml";
/// What the last run derived. A configuration that differs from it has been edited.
const GENERATED: &str = "lomos.toml.generated";
const TRUST: &str = "trust";

pub struct Site<'a> {
    pub folder: &'a Path,
    pub plan: &'a Plan<'a>,
    pub keys: &'a [Option<Key>],
    pub ports: Ports,
}

/// What became of a configuration.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    New,
    Updated,
    Unchanged,
    /// Someone changed it, so it was left alone.
    Edited,
}

impl Site<'_> {
    pub fn write_keys(&self) -> Result<()> {
        for (bridge, key) in self.plan.bridges.iter().zip(self.keys) {
            folder::create(&self.folder.join(&bridge.stem))?;
            let [private, public] = bridge.key_paths(self.folder);
            match key {
                Some(Key { made: Some(made), .. }) => keygen::write_pair(made, &private, &public)?,
                Some(key) if !public.exists() => output::write(&public, key.public.to_pem())?,
                _ => {}
            }
        }
        Ok(())
    }

    pub fn write_config(
        &self,
        bridge: &Bridge<'_>,
        warnings: &mut Vec<Warning>,
    ) -> Result<(PathBuf, State)> {
        let home = self.folder.join(&bridge.stem);
        let config = home.join(CONFIG);
        let generated = home.join(GENERATED);
        let mut is_trust_new = false;
        for (name, key) in self.trusted(bridge.subscribes.values().flatten()) {
            folder::create(&home.join(TRUST))?;
            is_trust_new |= refresh_copy(&home.join(name), key.public.to_pem().as_bytes())?;
        }
        let text = self.draft(bridge).to_string().into_bytes();
        let previous = read(&generated)?;
        let state = match read(&config)? {
            None => State::New,
            Some(current) if current == text && !is_trust_new => State::Unchanged,
            Some(current) if current == text || Some(&current) == previous.as_ref() => {
                State::Updated
            }
            Some(_) => State::Edited,
        };
        if matches!(state, State::New | State::Updated) {
            output::write(&config, &text)?;
            remove_unused_trust(&home, &previous.unwrap_or_default(), &text)?;
        }
        refresh_copy(&generated, &text)?;

        let checked = lomos_config::check(&config, OwnKey::Skip)?;
        if let Some(error) = checked.findings.iter().find(|it| it.severity == Severity::Error) {
            let message = format!("{}:{}: {}", config.display(), error.line, error.message);
            warnings.push(WarningKind::InvalidConfiguration.with(message));
        } else if state == State::Edited
            && !checked.config.is_some_and(|it| self.matches(&it, bridge))
        {
            warnings.push(WarningKind::Edited.with(format!(
                "{} was edited and is left alone, but its streams or keys are not those of the SCL \
                 file; compare it with {GENERATED} beside it",
                config.display()
            )));
        }
        Ok((config, state))
    }

    /// Warns of each folder from an earlier run whose access point has left the file.
    pub fn leftovers(&self) -> impl Iterator<Item = Warning> {
        let entries = fs::read_dir(self.folder).into_iter().flatten().flatten();
        let mut homes: BTreeSet<PathBuf> = entries.map(|entry| entry.path()).collect();
        for bridge in &self.plan.bridges {
            homes.remove(&self.folder.join(&bridge.stem));
        }
        homes.into_iter().filter(|home| home.join(GENERATED).exists()).map(|home| {
            let rest = "is of an access point that is no longer in the file; remove it";
            WarningKind::Leftover.with(format!("{} {rest}", home.display()))
        })
    }

    /// The keys that sign some flows, each once, with their paths in a subscriber's folder.
    fn trusted<'f>(&self, flows: impl IntoIterator<Item = &'f usize>) -> Vec<(PathBuf, &Key)> {
        let signers: BTreeSet<_> =
            flows.into_iter().map(|&at| self.plan.flows[at].signer).collect();
        let path = |signer: usize| format!("{TRUST}/{}.pub", self.plan.bridges[signer].stem).into();
        signers.into_iter().filter_map(|at| Some((path(at), self.keys[at].as_ref()?))).collect()
    }

    fn draft(&self, bridge: &Bridge<'_>) -> Draft {
        let mut labels = HashSet::new();
        let mut udp_ports = BTreeSet::new();
        let mut stream = |flow: usize| -> Stream {
            let flow = &self.plan.flows[flow];
            udp_ports.extend(flow.address.port.filter(|_| flow.stream.id.kind().is_routed()));
            // A block that is sent to two addresses cannot lend both its name.
            let label = flow.stream.label.clone().filter(|label| labels.insert(label.clone()));
            Stream { label, ..flow.stream.clone() }
        };
        let construction = self.plan.construction;
        let published = |&flow: &usize| Published { construction, ..stream(flow).into() };
        let publish: Vec<_> = bridge.publishes.values().map(published).collect();
        let subscribe = bridge.subscribes.values().filter_map(|flows| {
            let keys = self.trusted(flows).into_iter().map(|(path, _)| path).collect();
            Some(Subscribed {
                stream: stream(*flows.first()?),
                mode: Mode::Monitor,
                keys,
                signers: Vec::new(),
                construction,
            })
        });
        Draft {
            heading: format!(
                "The bridge of {}, derived from its SCL file.\n\
                 You may edit it: `lomos scl provision` then leaves it alone.",
                bridge.stem
            ),
            ports: Ports { speed: bridge.speed, ..self.ports.clone() },
            key: (!publish.is_empty()).then(|| format!("{}.key", bridge.stem).into()),
            default_mode: Mode::Monitor,
            subscribe: subscribe.collect(),
            publish,
            udp_ports: udp_ports.into_iter().collect(),
        }
    }

    /// Whether an edited configuration has just the planned streams, each with its publisher's key.
    fn matches(&self, config: &Config, bridge: &Bridge<'_>) -> bool {
        let published: BTreeSet<_> = config.publish.iter().map(|it| &it.stream.id).collect();
        let subscribed: HashMap<_, _> =
            config.subscribe.iter().map(|it| (it.stream.id, it)).collect();
        let has_keys = |entry: &Subscribed, flows| {
            let is_listed = |key: &Key| entry.keys.iter().any(|listed| listed.key == key.public);
            self.trusted(flows).into_iter().all(|(_, key)| is_listed(key))
        };
        published.into_iter().eq(bridge.publishes.keys())
            && subscribed.len() == bridge.subscribes.len()
            && (bridge.subscribes.iter())
                .all(|(id, flows)| subscribed.get(id).is_some_and(|entry| has_keys(entry, flows)))
    }
}

/// Removes the copies of public keys that the previous configuration named and this one does not.
fn remove_unused_trust(home: &Path, previous: &[u8], current: &[u8]) -> Result<()> {
    let [previous, current] = [previous, current].map(String::from_utf8_lossy);
    for entry in fs::read_dir(home.join(TRUST)).into_iter().flatten().flatten() {
        let quoted = format!("\"{TRUST}/{}\"", entry.file_name().display());
        if previous.contains(&quoted) && !current.contains(&quoted) {
            let path = entry.path();
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
    }
    Ok(())
}

/// Replaces a copy of something kept elsewhere, unless it is current, and says whether it did.
///
/// It does not wait for the disk: a substation has thousands, and a rerun restores any that is lost.
fn refresh_copy(path: &Path, contents: &[u8]) -> Result<bool> {
    if read(path)?.as_deref() == Some(contents) {
        return Ok(false);
    }
    let write = || {
        let mut file = tempfile::Builder::new()
            .prefix(".lomos-")
            .make_in(output::directory_of(path), |staged| fs::File::create_new(staged))?;
        file.write_all(contents)?;
        file.persist(path).map(|_| true).map_err(|failure| failure.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::New => "new",
            Self::Updated => "updated",
            Self::Unchanged => "unchanged",
            Self::Edited => "edited",
        })
    }
}
