//! `lomos scl provision`: for each access point a folder with its bridge's configuration and keys.
//!
//! Everything is read and decided before anything is written. A key is never replaced, and neither
//! is a configuration that someone has edited.

mod advice;
mod capture;
mod keys;
mod plan;
mod write;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use lomos_config::{Construction, Ports, units};
use lomos_keys::Algorithm;
use lomos_scl::{Document, Substation};
use serde::Serialize;

use self::advice::{Warning, WarningKind};
use self::capture::Comparison;
use self::keys::{Key, Origin};
use self::plan::Plan;
use self::write::State;
use super::folder;
use super::input::Input;
use crate::commands::{Outcome, keygen};
use crate::output::Output;
use crate::text::{bit_rate, count, safe, table};
use crate::{flags, report};

/// Write a bridge configuration for each access point, in monitor mode
///
/// Each box trusts only the keys of the publishers that it subscribes to. A box's key comes from
/// --keys, from the SCL file, from an earlier run or from --make-keys, and is never replaced.
/// The exit status is 1 while a publisher has no key.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lomos scl provision station.scd --make-keys -o bridges\n  \
                        lomos scl provision station.scd --keys collected --capture bus.pcap -o bridges")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// The folder to fill
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// A folder with the boxes' public keys, each named IED-ACCESSPOINT.pub or IED.pub
    #[arg(long, value_name = "DIR")]
    keys: Option<PathBuf>,
    /// Make a key pair for each publisher that has no key
    #[arg(long)]
    make_keys: bool,
    /// The algorithm of new keys
    #[arg(long, default_value = "p256", ignore_case = true, value_parser = keygen::algorithms())]
    algorithm: Algorithm,
    /// Show the streams that only the file or only this capture has; may be repeated
    #[arg(long, value_name = "PCAP")]
    capture: Vec<PathBuf>,
    /// The boxes' interface toward their device
    #[arg(long, value_name = "IF", default_value = "eth0", value_parser = interface)]
    device_port: String,
    /// The boxes' interface toward the switch
    #[arg(long, value_name = "IF", default_value = "eth1", value_parser = interface)]
    network_port: String,
    /// The speed of every link, as in 1Gbit/s [default: the file's BitRate, or else 100Mbit/s]
    #[arg(long, value_parser = units::speed)]
    speed: Option<u64>,
    /// What proves the frames of every stream
    #[arg(long, value_parser = flags::construction(), ignore_case = true, default_value_t)]
    construction: Construction,
    /// The grid's frequency in Hz, for sample rates that are given per period
    #[arg(long, value_name = "HZ", default_value_t = 50, value_parser = clap::value_parser!(u8).range(1..))]
    frequency: u8,
}

#[derive(Serialize)]
struct Report<'a> {
    bridges: Vec<BridgeReport<'a>>,
    scl_with_keys: String,
    capture: Option<Comparison>,
    warnings: Vec<Warning>,
}

#[derive(Serialize)]
struct BridgeReport<'a> {
    ied: &'a str,
    access_point: &'a str,
    config: String,
    state: State,
    key_id: Option<String>,
    key_origin: Option<Origin>,
    publishes: Vec<String>,
    subscribes: Vec<String>,
    sent_bits_per_second: u64,
    received_bits_per_second: u64,
}

pub fn run(args: Args) -> Result<Outcome> {
    ensure!(args.device_port != args.network_port, "the two ports need an interface each");
    let (document, substation) = args.input.read()?;
    let plan = Plan::new(&substation, args.frequency.into(), args.speed, args.construction)
        .with_context(|| args.input.name())?;
    let mut warnings = advice::about(&substation, &plan, &args.input);
    let capture = capture::compare(&args.capture, &plan)?;
    let sources = keys::Sources {
        output: &args.output,
        given: args.keys.as_deref(),
        scl_name: args.input.name(),
        make: args.make_keys.then_some(args.algorithm),
    };
    let keys = keys::gather(&sources, &plan, &mut warnings)?;

    folder::create(&args.output)?;
    let ports = Ports::new(&args.device_port, &args.network_port);
    let site = write::Site { folder: &args.output, plan: &plan, keys: &keys, ports };
    // Private keys go first, so that no file ever trusts a key that was lost.
    site.write_keys()?;
    let mut bridges = Vec::new();
    for (bridge, key) in plan.bridges.iter().zip(&keys) {
        let (config, state) = site.write_config(bridge, &mut warnings)?;
        bridges.push(BridgeReport {
            ied: &bridge.ied.name,
            access_point: &bridge.point.name,
            config: config.display().to_string(),
            state,
            key_id: key.as_ref().map(|key| key.public.id().to_string()),
            key_origin: key.as_ref().map(|key| key.origin),
            publishes: bridge.publishes.keys().map(|id| id.to_string()).collect(),
            subscribes: bridge.subscribes.keys().map(|id| id.to_string()).collect(),
            sent_bits_per_second: plan.sent(bridge, plan.construction) as u64,
            received_bits_per_second: plan.received(bridge, plan.construction) as u64,
        });
    }
    warnings.extend(site.leftovers());
    let copy = args.output.join(copy_name(&args.input.file, &substation));
    write_copy(&document, &plan, &keys, &copy)?;

    let is_unfinished = |warning: &Warning| {
        matches!(warning.kind, WarningKind::MissingKey | WarningKind::InvalidConfiguration)
    };
    let outcome = Outcome::finding_if(warnings.iter().any(is_unfinished));
    let report = Report { bridges, scl_with_keys: copy.display().to_string(), capture, warnings };
    report::print(&report, args.input.json)?;
    Ok(outcome)
}

fn interface(name: &str) -> Result<String, &'static str> {
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && !b"/:".contains(&byte);
    let is_name = (1..=15).contains(&name.len()) && name.bytes().all(is_allowed);
    is_name.then(|| name.to_owned()).ok_or("this is no interface name; `ip link` lists them")
}

/// `station.keys.scd`, whether the input is `station.scd` or that copy.
fn copy_name(input: &Path, substation: &Substation) -> String {
    let stem = input.file_stem().unwrap_or_default().to_string_lossy();
    let ending = substation.file_type.to_string().to_lowercase();
    format!("{}.keys.{ending}", stem.strip_suffix(".keys").unwrap_or(&stem))
}

fn write_copy(document: &Document, plan: &Plan<'_>, keys: &[Option<Key>], to: &Path) -> Result<()> {
    let encoded: Vec<_> = (plan.bridges.iter().zip(keys))
        .filter_map(|(bridge, key)| Some((bridge.point, key.as_ref()?.public.spki_der())))
        .collect();
    let borrowed: Vec<_> = encoded.iter().map(|(point, der)| (*point, &der[..])).collect();
    let mut output = Output::create(to)?;
    document.write_with_keys(&borrowed, &mut output)?;
    output.commit()
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (idle, busy): (Vec<_>, Vec<_>) = (self.bridges.iter())
            .partition(|bridge| bridge.publishes.is_empty() && bridge.subscribes.is_empty());
        let rows = busy.iter().map(|bridge| {
            let key = match (&bridge.key_id, bridge.key_origin) {
                (Some(id), Some(origin)) => format!("{id} ({origin})"),
                _ if bridge.publishes.is_empty() => "-".to_owned(),
                _ => "missing".to_owned(),
            };
            let streams = |list: &[String], bits: u64| match list.len() {
                0 => "-".to_owned(),
                len => format!("{len} ({})", bit_rate(bits as f64)),
            };
            vec![
                bridge.config.clone(),
                bridge.state.to_string(),
                streams(&bridge.publishes, bridge.sent_bits_per_second),
                streams(&bridge.subscribes, bridge.received_bits_per_second),
                key,
            ]
        });
        writeln!(f, "{}", table(&["Configuration", "State", "Signs", "Verifies", "Key"], rows))?;
        if !idle.is_empty() {
            let idle = count(idle.len() as u64, "more configuration");
            writeln!(f, "{idle}, with no streams: the file gives those access points none.")?;
        }
        writeln!(f, "The SCL file with the public keys: {}", safe(&self.scl_with_keys))?;
        self.capture.iter().try_for_each(|comparison| write!(f, "\n{comparison}"))?;
        if !self.warnings.is_empty() {
            writeln!(f)?;
        }
        for Warning { kind, message } in &self.warnings {
            writeln!(f, "warning ({kind}): {}", safe(message))?;
        }
        writeln!(
            f,
            "\nCopy each folder to its box and run `lomos check` there. New configurations are in\n\
             monitor mode; enforce only when `lomos status` shows that nothing would be refused."
        )
    }
}
