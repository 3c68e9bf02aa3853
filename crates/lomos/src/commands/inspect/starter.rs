//! A first configuration from a capture. It blocks nothing until someone tells it to.

use std::path::{self, Path, PathBuf};

use anyhow::{Result, bail};
use lomos_config::{Draft, Mode, Published, Subscribed, units};
use lomos_goose::Destination;
use lomos_keys::PublicKey;

use super::survey::Survey;
use crate::capture::operands::public_keys;
use crate::output;

#[derive(clap::Args)]
#[command(next_help_heading = "Starter configuration")]
pub struct Starter {
    /// Write a bridge configuration that monitors these streams; - for standard output
    #[arg(short = 'o', long, value_name = "FILE")]
    starter: Option<PathBuf>,
    /// The MAC address of the device behind the bridge; its streams are published
    #[arg(long, value_name = "MAC", value_parser = units::mac, requires_all = ["starter", "key"])]
    device: Vec<[u8; 6]>,
    /// The bridge's private key; it is named, not read
    #[arg(long, value_name = "FILE", requires = "starter")]
    key: Option<PathBuf>,
    /// Public keys, or folders of .pub files; a signed stream gets those that its proofs name, any other stream all
    #[arg(long, value_name = "PUB", num_args = 1.., requires = "starter")]
    pub trust: Vec<PathBuf>,
}

impl Starter {
    pub fn path(&self) -> Option<&Path> {
        self.starter.as_deref()
    }

    /// A starter is there to be edited, so a second run must not replace it.
    pub fn check(&self) -> Result<()> {
        match self.path().filter(|path| !output::is_stdout(path) && path.is_file()) {
            Some(path) => bail!("{} exists; remove it or choose another name", path.display()),
            None => Ok(()),
        }
    }

    pub fn write(&self, capture: &str, survey: &Survey, udp_ports: &[u16]) -> Result<()> {
        let Some(path) = self.path() else { return Ok(()) };
        let sends = |mac| survey.streams.values().any(|seen| seen.sources.contains(mac));
        if let Some(&mac) = self.device.iter().find(|mac| !sends(*mac)) {
            let mac = Destination::Mac(mac);
            bail!("no stream in {capture} comes from {mac}; `lomos inspect` lists the sources");
        }
        // Paths in a configuration start from its own directory.
        let is_here = output::directory_of(path) == Path::new(".");
        let named = |file: &PathBuf| if is_here { Ok(file.clone()) } else { path::absolute(file) };
        let keys = public_keys(&self.trust)?;
        let trusted = keys.iter().map(|file| Ok((PublicKey::load(file)?.id().0, named(file)?)));
        let trusted = trusted.collect::<Result<Vec<_>>>()?;

        let mut draft = Draft {
            heading: format!("From {capture}\n{ADVICE}"),
            key: self.key.as_ref().map(named).transpose()?,
            udp_ports: udp_ports.to_vec(),
            ..Draft::default()
        };
        for (id, seen) in &survey.streams {
            let construction = seen.proofs.construction();
            if self.device.iter().any(|mac| seen.sources.contains(mac)) {
                draft.publish.push(Published { construction, ..survey.stream(id, seen).into() });
                continue;
            }
            let fits =
                |id: &[u8; 8]| seen.keys.is_empty() || seen.keys.iter().any(|key| key.0 == *id);
            let keys =
                trusted.iter().filter(|(id, _)| fits(id)).map(|(_, file)| file.clone()).collect();
            draft.subscribe.push(Subscribed {
                stream: survey.stream(id, seen),
                mode: Mode::Monitor,
                keys,
                signers: Vec::new(),
                construction,
            });
        }
        output::write(path, draft.to_string())
    }
}

const ADVICE: &str = "\
Name the two ports, remove the streams that the device does not subscribe to, and leave each of the
others only its publisher's key. Change a mode to \"enforce\" once `lomos status` shows no refusals.
A stream that was silent during the capture is missing here.";
