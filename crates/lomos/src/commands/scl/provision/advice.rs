//! What the engineer should know before enforcing a configuration that came from files alone.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::path::Path;

use lomos_config::Construction;
use lomos_config::site::Site;
use lomos_scl::{FindingKind, Name, Substation};
use serde::{Serialize, Serializer};

use super::plan::{Flow, Plan};
use crate::commands::scl::input::Input;
use crate::text::bit_rate;

#[derive(Serialize)]
pub struct Warning {
    pub kind: WarningKind,
    pub message: String,
    /// Whether it makes the exit status 1.
    #[serde(skip)]
    pub is_unfinished: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum WarningKind {
    FileErrors,
    NoSubscriber,
    AbsentPublisher,
    NotProvisioned,
    AssumedName,
    Overload,
    MissingKey,
    DoubtfulKey,
    Edited,
    Leftover,
    InvalidConfiguration,
    SiteFile,
    FormerKey,
    Revocation,
    MissingCertificate,
    CertificateExpiry,
    TrustFile,
    NoSafeOrder,
}

impl WarningKind {
    pub fn with(self, message: String) -> Warning {
        let is_unfinished = matches!(
            self,
            Self::MissingKey
                | Self::Edited
                | Self::InvalidConfiguration
                | Self::MissingCertificate
                | Self::TrustFile
                | Self::NoSafeOrder
        );
        Warning { kind: self, message, is_unfinished }
    }
}

impl Warning {
    /// The same, in a case that leaves the exit status alone.
    pub fn only_advice(self) -> Self {
        Self { is_unfinished: false, ..self }
    }
}

pub fn about(substation: &Substation, plan: &Plan<'_>, input: &Input) -> Vec<Warning> {
    let errors = input.errors_remark(&substation.findings);
    let mut warnings = Vec::from_iter(errors.map(|remark| WarningKind::FileErrors.with(remark)));
    absent_publishers(substation, &mut warnings);
    groups(substation, plan, &mut warnings);
    links(plan, &mut warnings);
    warnings
}

pub fn about_site(site: &Site, path: &Path, plan: &Plan<'_>) -> Vec<Warning> {
    let path = path.display();
    let of_file = site.warnings.iter().map(|it| format!("{path}:{}: {}", it.line, it.message));
    let mut warnings: Vec<_> = of_file.map(|message| WarningKind::SiteFile.with(message)).collect();
    let verified = verified_flows(plan);
    for (_, flow) in
        (0..).zip(&plan.flows).filter(|(at, it)| it.group.is_none() && !verified.contains(at))
    {
        warnings.push(WarningKind::NoSubscriber.with(format!(
            "{path}:{}: {} has no `subscribers`; enforcing would block it at any that exists",
            flow.line,
            flow.id()
        )));
    }
    warnings.extend(shared_with_encrypted(plan));
    warnings
}

/// The key of an encrypted stream speaks for whatever a device decrypts at its address.
fn shared_with_encrypted<'p>(plan: &'p Plan<'_>) -> impl Iterator<Item = Warning> + 'p {
    plan.flows.iter().filter(|flow| flow.id().is_encrypted()).filter_map(|flow| {
        let is_of_another =
            |it: &&Flow<'_>| it.id().overlaps(flow.id()) && it.signer != flow.signer;
        let other = plan.flows.iter().find(is_of_another)?;
        Some(WarningKind::SiteFile.with(format!(
            "{} is encrypted, so its key speaks for {} too, which another box sends to {}; give \
             each its own address",
            flow.source(),
            other.source(),
            flow.id().destination(),
        )))
    })
}

fn verified_flows(plan: &Plan<'_>) -> HashSet<usize> {
    plan.places.iter().flat_map(|place| place.subscribes.values().flatten().copied()).collect()
}

/// One warning for each subscriber and publisher, however many inputs join them.
fn absent_publishers(substation: &Substation, warnings: &mut Vec<Warning>) {
    let mut pairs = HashSet::new();
    for finding in substation.findings.listed().iter().filter(|f| f.kind == FindingKind::Source) {
        if finding.ieds.len() < 2 || pairs.insert(&finding.ieds) {
            warnings.push(WarningKind::AbsentPublisher.with(format!(
                "line {}: {}; enforcing would block that stream",
                finding.line, finding.message
            )));
        }
    }
}

fn groups(substation: &Substation, plan: &Plan<'_>, warnings: &mut Vec<Warning>) {
    let group_of = |flow: &Flow<'_>| flow.group.map(std::ptr::from_ref);
    let planned: HashSet<_> = plan.flows.iter().filter_map(group_of).collect();
    let named = plan.flows.iter().filter(|flow| flow.is_named_by_site);
    let named: HashSet<_> = named.filter_map(group_of).collect();
    let verified = verified_flows(plan).into_iter();
    let verified: HashSet<_> = verified.filter_map(|at| group_of(&plan.flows[at])).collect();
    for group in substation.groups.iter().filter(|group| !group.is_spare()) {
        let mut warn = |kind: WarningKind, rest: &str| {
            warnings.push(kind.with(format!("line {}: {group} {rest}", group.line)));
        };
        if !planned.contains(&std::ptr::from_ref(group)) {
            let lack = if group.addresses.is_empty() { "address" } else { "name" };
            let rest =
                format!("has no usable {lack}, so no box signs it, and enforcing would block it");
            warn(WarningKind::NotProvisioned, &rest);
            continue;
        }
        if group.stream_name().is_none() && !named.contains(&std::ptr::from_ref(group)) {
            let rest = format!(
                "has no smvID; {} is assumed, which --capture can confirm",
                group.reference
            );
            warn(WarningKind::AssumedName, &rest);
        }
        if !verified.contains(&std::ptr::from_ref(group)) {
            let rest = "has no subscriber in the file; enforcing would block it at any that exists";
            warn(WarningKind::NoSubscriber, rest);
        }
    }
}

/// The bits a second of some flows, under their own constructions or under one other.
type Load<'a> = &'a dyn Fn(Option<Construction>) -> f64;

fn links(plan: &Plan<'_>, warnings: &mut Vec<Warning>) {
    let mut overload = |what: String, load: Load<'_>, speed: u64, remedy: &str| {
        let speed = speed as f64;
        let planned = load(None);
        if planned <= speed {
            return;
        }
        let compact = load(Some(Construction::Compact));
        let cure = match compact <= speed {
            true => format!("; with --construction compact it is about {}", bit_rate(compact)),
            false => String::new(),
        };
        let planned = bit_rate(planned);
        let speed = bit_rate(speed);
        let message =
            format!("once signed, {what} about {planned} on a link of {speed}{remedy}{cure}");
        warnings.push(WarningKind::Overload.with(message));
    };
    for bridge in &plan.bridges {
        let name = &bridge.stem;
        let remedy = ", which needs a faster link (--speed)";
        overload(format!("{name} sends"), &|it| plan.sent(bridge, it), bridge.speed, remedy);
        overload(format!("{name} receives"), &|it| plan.received(bridge, it), bridge.speed, remedy);
    }
    let mut subnetworks: BTreeMap<&Name, (Vec<&Flow<'_>>, u64)> = BTreeMap::new();
    for flow in &plan.flows {
        let Some((signer, subnetwork)) = flow.signer.zip(flow.subnetwork) else { continue };
        let speed = plan.bridges[plan.places[signer].bridges.start].speed;
        subnetworks.entry(subnetwork).or_insert((Vec::new(), speed)).0.push(flow);
    }
    for (name, (flows, speed)) in subnetworks {
        let load = |construction| flows.iter().map(|flow| flow.load(construction)).sum();
        let remedy = " unless the switches filter multicast or VLANs keep the streams apart";
        overload(format!("the subnetwork {name} puts"), &load, speed, remedy);
    }
}

impl fmt::Display for WarningKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::FileErrors => "file-errors",
            Self::NoSubscriber => "no-subscriber",
            Self::AbsentPublisher => "absent-publisher",
            Self::NotProvisioned => "not-provisioned",
            Self::AssumedName => "assumed-name",
            Self::Overload => "overload",
            Self::MissingKey => "missing-key",
            Self::DoubtfulKey => "doubtful-key",
            Self::Edited => "edited",
            Self::Leftover => "leftover",
            Self::InvalidConfiguration => "invalid-configuration",
            Self::SiteFile => "site-file",
            Self::FormerKey => "former-key",
            Self::Revocation => "revocation",
            Self::MissingCertificate => "missing-certificate",
            Self::CertificateExpiry => "certificate-expiry",
            Self::TrustFile => "trust-file",
            Self::NoSafeOrder => "no-safe-order",
        })
    }
}

impl Serialize for WarningKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
