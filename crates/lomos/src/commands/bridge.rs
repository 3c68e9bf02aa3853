//! `lomos bridge`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use lomos_config::limits::BRIDGE_MTU;
use lomos_config::{Config, Ports};
use lomos_keys::{PrivateKey, PublicKey};
use lomos_stream::{Construction, Signing};

use super::Outcome;
use crate::bridge::{self, Bench, Settings};
use crate::capture::operands;
use crate::{flags, report};

/// Sit in a device's cable: sign what it publishes and verify what it subscribes to
///
/// It runs until SIGTERM or Ctrl-C, and then prints its counts. SIGHUP reads the configuration
/// again. Without a configuration it is a bench set-up, which signs every stream from the device
/// and enforces every stream from the network.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lomos bridge --config /etc/lomos/lomos.toml
  lomos bridge --device-port eth0 --network-port eth1 --key bay1.key --trust bay2.pub")]
pub struct Args {
    /// The configuration file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["device_port", "network_port", "key", "construction", "trust", "mtu", "shed_after", "socket"])]
    config: Option<PathBuf>,
    /// The interface toward the relay or merging unit
    #[arg(long, value_name = "IF", required_unless_present = "config")]
    device_port: Option<String>,
    /// The interface toward the switch
    #[arg(long, value_name = "IF", required_unless_present = "config")]
    network_port: Option<String>,
    /// The private key that signs the device's streams; without one they pass unsigned
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// What proves the device's frames [default: auto]
    #[arg(long, value_parser = flags::construction(), ignore_case = true, requires = "key")]
    construction: Option<Construction>,
    /// Public keys that may speak for any stream, or folders of .pub files
    #[arg(long, value_name = "PUB", num_args = 1..)]
    trust: Vec<PathBuf>,
    /// The network's MTU [default: 1500]
    #[arg(long, value_name = "N", value_parser = flags::within(BRIDGE_MTU))]
    mtu: Option<u16>,
    /// Drop a sample that has waited this long, from 1ms to 1s [default: 100ms]
    #[arg(long, value_name = "TIME", value_parser = lomos_config::shed_after)]
    shed_after: Option<Duration>,
    /// Where `lomos status` reaches this bridge [default: /run/lomos/control.sock]
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Print the closing counts as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Outcome> {
    lomos_link::process::forbid_core_dumps().context("cannot turn core dumps off")?;
    let settings = match &args.config {
        Some(file) => {
            let (config, warnings) = Config::load(file)?;
            warnings
                .iter()
                .for_each(|warning| report::note(format_args!("{}:{warning}", file.display())));
            Settings { config, bench: None }
        }
        None => bench(&args)?,
    };
    report::print(&bridge::run(settings, args.config)?, args.json)?;
    Ok(Outcome::Good)
}

fn bench(args: &Args) -> Result<Settings> {
    let (Some(device), Some(network)) = (&args.device_port, &args.network_port) else {
        bail!("give --config, or --device-port and --network-port");
    };
    let mut ports = Ports::new(device, network);
    ports.mtu = args.mtu.unwrap_or(ports.mtu);
    let mut config = Config::new(ports);
    config.key = args.key.as_deref().map(PrivateKey::load).transpose()?.map(Arc::new);
    config.shed_after = args.shed_after.unwrap_or(config.shed_after);
    config.control_socket = args.socket.clone().unwrap_or(config.control_socket);
    let files = operands::public_keys(&args.trust)?;
    let trusted =
        files.iter().map(|path| Ok(PublicKey::load(path)?.into())).collect::<Result<_>>()?;
    let mut signing = Signing::default();
    signing.construction = args.construction.unwrap_or_default();
    Ok(Settings { config, bench: Some(Bench { signing, trusted }) })
}
