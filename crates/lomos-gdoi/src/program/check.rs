//! `lomos-gdoi check`.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use lomos_config::OwnKey;
use lomos_config::gdoi::Role;
use lomos_config::trust::{Trust, by_name};
use lomos_program::text::{count, safe};
use lomos_program::{Outcome, report};
use lomos_scl::IpGroup;
use serde::Serialize;

use super::server::read_state;
use super::setup::Setup;

/// Check a server's or a member's configuration and the files that it names, as a start would
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lomos-gdoi check /etc/lomos-gdoi/member.toml")]
pub struct Args {
    /// The configuration
    file: PathBuf,
    /// Do not read the private key or a server's state, which are only on their host
    #[arg(long)]
    without_key: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Report {
    file: String,
    valid: bool,
    role: Option<&'static str>,
    groups: usize,
    errors: Vec<String>,
    warnings: Vec<String>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let own_key = if args.without_key { OwnKey::Skip } else { OwnKey::Load };
    let mut report = Report { file: args.file.display().to_string(), ..Report::default() };
    match load(&args.file, own_key) {
        Ok(setup) => {
            report.valid = true;
            report.role = Some(setup.role());
            report.groups = match &setup.host.role {
                Role::Server(_) => setup.groups.len(),
                Role::Member(member) => member.groups.len(),
            };
            report.warnings.extend(setup.warnings.iter().cloned().chain(uncertified(&setup)));
            report.warnings.extend(setup.trust_alarms().into_iter().map(|alarm| alarm.message));
        }
        Err(error) => match error.downcast_ref() {
            Some(lomos_config::Error::Unreadable { .. }) => return Err(error),
            Some(lomos_config::Error::Invalid { errors, .. }) => {
                report.errors.extend(
                    errors.iter().map(|it| format!("{}:{}: {}", report.file, it.line, it.message)),
                );
            }
            None => report.errors.push(format!("{error:#}")),
        },
    }
    report::print(&report, args.json)?;
    Ok(Outcome::finding_if(!report.errors.is_empty()))
}

fn load(file: &Path, own_key: OwnKey) -> Result<Setup> {
    let setup = Setup::load(file, own_key, &Trust::default())?;
    if let (Role::Server(server), OwnKey::Load) = (&setup.host.role, own_key) {
        read_state(&server.state)?;
    }
    Ok(setup)
}

/// The members that a server would refuse for want of a certificate.
fn uncertified(setup: &Setup) -> Vec<String> {
    let certified = by_name(&setup.host.trust.store.grants);
    let members = setup.groups.iter().flat_map(IpGroup::members);
    let lacking = BTreeSet::from_iter(
        members.filter(|name| !certified.contains_key(&name.to_ascii_lowercase())),
    );
    lacking
        .iter()
        .map(|name| format!("{name} has no usable certificate in the trust folder"))
        .collect()
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.errors.iter().try_for_each(|error| writeln!(f, "error: {}", safe(error)))?;
        self.warnings.iter().try_for_each(|warning| writeln!(f, "warning: {}", safe(warning)))?;
        let file = safe(&self.file);
        match self.role {
            Some(role) => {
                writeln!(f, "{file} is valid: a {role} of {}", count(self.groups as u64, "group"))
            }
            None => writeln!(f, "{file} is not valid"),
        }
    }
}
