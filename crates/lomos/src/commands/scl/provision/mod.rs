//! `lomos scl provision`: for each box a folder with its bridge's configuration and keys, derived
//! from the SCL file, the site file and the public keys.
//!
//! Everything is read and decided before anything is written. A key is never replaced, and neither
//! is a configuration that someone has edited, until the site file says the same.

mod adopt;
mod advice;
mod capture;
mod certificates;
mod derive;
mod home;
mod keyring;
mod keys;
mod order;
mod plan;
mod report;
mod review;
mod shift;
mod site;
mod spelling;
mod station;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use lomos_config::site::Site;
use lomos_config::{Construction, Draft, Ports, units};
use lomos_goose::StreamId;
use lomos_keys::{Algorithm, KeyId};
use lomos_scl::Substation;

use self::capture::Captured;
use self::plan::Plan;
use self::report::Report;
use self::site::SiteFile;
use self::station::Station;
use super::folder;
use super::input::Input;
use crate::commands::{Outcome, keygen};
use crate::flags;

const GRID_HZ: u8 = 50;

/// Write a bridge configuration for each box, and say what a rerun changes and in which order
///
/// Each box trusts only the publishers that it subscribes to. Modes, spares, revoked keys and all
/// else that the SCL file does not say come from the site file; with none, every box monitors.
/// A box's key comes from --keys, from the SCL file, from an earlier run or from --make-keys, and is
/// never replaced. The exit status is 1 while a publisher has no key or a box is left out of date.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lomos scl provision station.scd --make-keys -o bridges\n  \
                        lomos scl provision station.scd --keys collected --capture bus.pcap -o bridges\n  \
                        lomos scl provision station.scd -o bridges --dry-run")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// The folder to fill
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The site file [default: NAME.site.toml beside NAME.scd, if it is there]
    #[arg(long, value_name = "FILE")]
    site: Option<PathBuf>,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// A folder with the boxes' public keys, each named IED-ACCESSPOINT.pub or IED.pub; a spare's or
    /// a replacement's has .spare or .new before the ending
    #[arg(long, value_name = "DIR")]
    keys: Option<PathBuf>,
    /// Make a key pair for each publisher that has no key
    #[arg(long)]
    make_keys: bool,
    /// The algorithm of new keys
    #[arg(long, default_value = "p256", ignore_case = true, value_parser = keygen::algorithms())]
    algorithm: Algorithm,
    /// Show the streams that only the files or only this capture has; may be repeated
    #[arg(long, value_name = "PCAP")]
    capture: Vec<PathBuf>,
    /// Add the streams that only the capture has to the site file
    #[arg(long, requires = "capture")]
    adopt_captured: bool,
    /// Carry the edits of the folder's configurations into the site file
    #[arg(long)]
    adopt_edits: bool,
    /// Let boxes trust this key again, which their folders have as revoked; may be repeated
    #[arg(long, value_name = "ID", value_parser = key_id)]
    reinstate: Vec<KeyId>,
    /// The boxes' interface toward their device [default: eth0]
    #[arg(long, value_name = "IF", value_parser = interface)]
    device_port: Option<String>,
    /// The boxes' interface toward the switch [default: eth1]
    #[arg(long, value_name = "IF", value_parser = interface)]
    network_port: Option<String>,
    /// The speed of every link, as in 1Gbit/s [default: the file's BitRate, or else 100Mbit/s]
    #[arg(long, value_parser = units::speed)]
    speed: Option<u64>,
    /// What proves the frames of every stream [default: auto]
    #[arg(long, value_parser = flags::construction(), ignore_case = true)]
    construction: Option<Construction>,
    /// The grid's frequency in Hz, for sample rates that are given per period [default: 50]
    #[arg(long, value_name = "HZ", value_parser = clap::value_parser!(u8).range(1..))]
    frequency: Option<u8>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let beside = args.input.file.with_file_name(format!("{}.site.toml", args.station_name()));
    let is_adopting = args.adopt_edits || args.adopt_captured;
    let is_optional = args.site.is_none() || is_adopting;
    let mut file = SiteFile::read(args.site.clone().unwrap_or(beside), is_optional)?;
    let ports = args.ports();
    ensure!(ports.device != ports.network || file.exists(), "the two ports need an interface each");
    let mut site = file.parse()?;
    let (document, substation) = args.input.read()?;
    let mut plan = args.plan(&substation, &site, &file, &HashSet::new())?;
    let captured = Captured::read(&args.capture, &plan)?;
    let learnt = spelling::learn(&plan, captured.as_ref(), &args.output);
    if !learnt.is_empty() {
        plan = args.plan(&substation, &site, &file, &learnt)?;
    }
    if is_adopting {
        let decide = || Station::decide(&args, &file, &site, &plan, &mut Vec::new());
        let station = args.adopt_edits.then(decide).transpose()?;
        let edits = station.map(|station| adopt::edits(&station, file.folder()));
        let (mut entries, keys) = edits.unwrap_or_default();
        if let Some(captured) = captured.as_ref().filter(|_| args.adopt_captured) {
            let respelled = spelling::unrecorded(&plan, &learnt);
            entries.extend(respelled.map(|flow| spelling::entry(flow, flow.id())));
            entries += &captured.entries(&plan);
        }
        file.append(&entries, keys);
        site = file.parse().context("nothing was added to the site file")?;
        plan = args.plan(&substation, &site, &file, &learnt)?;
    }

    let mut warnings = advice::about(&substation, &plan, &args.input);
    warnings.extend(advice::about_site(&site, &file.path, &plan));
    warnings.extend(spelling::unrecorded(&plan, &learnt).map(spelling::warning));
    let station = Station::decide(&args, &file, &site, &plan, &mut warnings)?;
    let ending = substation.file_type.to_string().to_lowercase();
    let copy = args.output.join(format!("{}.keys.{ending}", args.station_name()));
    if !args.dry_run {
        file.save()?;
        folder::create(&args.output)?;
        station.write_keys(&args.output, &document, &copy)?;
    }
    // A rerun will not list the boxes whose folders this one has written, so it reports in any case.
    let written = if args.dry_run { Ok(()) } else { station.write_folders() };
    let outcome = Outcome::finding_if(warnings.iter().any(|warning| warning.is_unfinished));
    let report = Report {
        bridges: report::bridges(&station, args.dry_run),
        scl_with_keys: copy.display().to_string(),
        capture: captured.map(|captured| captured.compare(&plan)),
        warnings,
        site: file.exists().then(|| file.path.display().to_string()),
        added_to_site: &file.added,
        revoked: report::revoked(&station),
        dry_run: args.dry_run,
    };
    crate::report::print(&report, args.input.json)?;
    written
        .context("only some folders were written; run it again, then follow this run's steps")?;
    Ok(outcome)
}

impl Args {
    /// `station`, whether the input is `station.scd` or its copy `station.keys.scd`.
    fn station_name(&self) -> String {
        let stem = self.input.file.file_stem().unwrap_or_default().to_string_lossy();
        stem.strip_suffix(".keys").unwrap_or(&stem).to_owned()
    }

    fn ports(&self) -> Ports {
        let usual = Draft::default().ports;
        let device = self.device_port.clone().unwrap_or(usual.device);
        Ports::new(device, self.network_port.clone().unwrap_or(usual.network))
    }

    /// A flag takes the place of what the site file says of the station, but not of a box or a stream.
    fn plan<'a>(
        &self,
        substation: &'a Substation,
        site: &'a Site,
        file: &SiteFile,
        learnt: &HashSet<StreamId>,
    ) -> Result<Plan<'a>> {
        let mut rules = site.station.clone();
        rules.speed = self.speed.or(rules.speed);
        rules.construction = self.construction.or(rules.construction);
        for (port, flag) in [("device", &self.device_port), ("network", &self.network_port)] {
            flag.iter().for_each(|_| rules.settings.remove("ports", port));
        }
        let grid_hz = self.frequency.or(site.frequency).unwrap_or(GRID_HZ).into();
        let given = plan::Given {
            site,
            site_path: &file.path,
            scl_name: self.input.name(),
            rules,
            grid_hz,
            learnt,
        };
        Plan::new(substation, &given)
    }
}

fn interface(name: &str) -> Result<String, &'static str> {
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && !b"/:".contains(&byte);
    let is_name = (1..=15).contains(&name.len()) && name.bytes().all(is_allowed);
    is_name.then(|| name.to_owned()).ok_or("this is no interface name; `ip link` lists them")
}

fn key_id(text: &str) -> Result<KeyId, &'static str> {
    KeyId::parse(text).ok_or("a key id has 16 hexadecimal digits")
}
