//! A whole run, decided but not yet written.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};
use lomos_config::site::Site;
use lomos_scl::Document;

use super::Args;
use super::advice::{Warning, WarningKind};
use super::certificates::Certificates;
use super::derive::Inputs;
use super::home::{self, Home};
use super::keyring;
use super::keys::{self, Origin, Unit};
use super::order::{self, Move, Policy, Stage};
use super::plan::{Lan, Plan};
use super::review::{Review, State, review};
use super::shift;
use super::site::SiteFile;
use crate::output::Output;

pub struct Station<'a> {
    pub plan: &'a Plan<'a>,
    pub site: &'a Site,
    certificates: Option<Certificates<'a>>,
    /// These three have one element for each box.
    pub units: Vec<Unit>,
    pub homes: Vec<Home>,
    pub reviews: Vec<Review>,
    /// The boxes that need something done, in steps.
    pub steps: Vec<Vec<usize>>,
}

impl<'a> Station<'a> {
    pub fn decide(
        args: &Args,
        file: &SiteFile,
        site: &'a Site,
        plan: &'a Plan<'a>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        let certificates = Certificates::of(site);
        let sources = keys::Sources {
            output: &args.output,
            given: args.keys.as_deref().or(site.keys.as_deref()),
            scl_name: args.input.name(),
            make: args.make_keys.then_some(args.algorithm),
            site,
            certificates: certificates.as_ref(),
        };
        let units = keys::gather(&sources, plan, warnings)?;
        let homes = units.iter().map(|unit| Home::read(args.output.join(&unit.name)));
        let homes = homes.collect::<Result<Vec<_>>>()?;
        // Without it, every box would go back to monitoring and trust each revoked key again.
        if let Some(home) = homes.iter().find(|home| !file.exists() && home.is_from_site_file()) {
            bail!(
                "{} was made with a site file, and there is no {}; name it with --site",
                home.path.display(),
                file.path.display()
            );
        }
        let keyring = match &certificates {
            Some(certificates) => {
                certificates.check_crls(&homes)?;
                certificates.warn(plan, &units, warnings);
                Vec::new()
            }
            None => keyring::of_bridges(plan, &units, &homes, site, warnings),
        };
        let inputs = Inputs {
            plan,
            site,
            has_site_file: file.exists(),
            ports: args.ports(),
            certificates: certificates.as_ref(),
            keyring,
        };
        let reviews = (units.iter().zip(&homes))
            .map(|(unit, home)| review(&inputs, unit, home, args.adopt_edits, warnings))
            .collect::<Result<_>>()?;
        let mut station =
            Self { plan, site, certificates, units, homes, reviews, steps: Vec::new() };
        station.warn_of_keyless_streams(warnings);
        let names = station.units.iter().map(|unit| &*unit.name);
        let shifts = names.zip(station.reviews.iter().map(|review| &review.shift));
        shift::check_reinstated(shifts.clone(), &args.reinstate)?;
        warnings.extend(shift::warn(shifts, site));
        station.warn_of_disagreements(warnings);
        station.order(warnings);
        warnings.extend(home::leftovers(&args.output, &station.units));
        Ok(station)
    }

    /// Writes the keys and the SCL file's copy. No box's configuration changes yet.
    pub fn write_keys(&self, output: &Path, document: &Document, copy: &Path) -> Result<()> {
        // Private keys go first, so that no file ever trusts a key that was lost.
        for unit in &self.units {
            let signer = &*self.plan.bridges[unit.bridge].stem;
            let needs_certificate = (self.certificates.as_ref().zip(unit.live_key()))
                .is_some_and(|(all, key)| all.keys_of(signer).all(|id| id != key.id()));
            home::write_key(output, unit, needs_certificate.then_some(signer))?;
        }
        let mut encoded = BTreeMap::new();
        for (unit, key) in self.units.iter().filter_map(|unit| Some((unit, unit.live_key()?))) {
            let bridge = &self.plan.bridges[unit.bridge];
            if let Some(point) =
                self.plan.place(bridge).point.filter(|_| bridge.lan != Some(Lan::B))
            {
                encoded.entry(bridge.place).or_insert_with(|| (point, key.spki_der()));
            }
        }
        let borrowed: Vec<_> = encoded.values().map(|(point, der)| (*point, &der[..])).collect();
        let mut output = Output::create(copy)?;
        document.write_with_keys(&borrowed, &mut output)?;
        output.commit()
    }

    pub fn write_folders(&self) -> Result<()> {
        for (home, review) in self.homes.iter().zip(&self.reviews) {
            home.write(&review.derived, &review.outdated, review.state != State::Edited)?;
        }
        Ok(())
    }

    /// Whether a box is out of use. With certificates, its folder also serves the box that replaces it.
    pub fn is_retired(&self, unit: &Unit) -> bool {
        unit.is_revoked && self.certificates.is_none()
    }

    fn order(&mut self, warnings: &mut Vec<Warning>) {
        let no_box = Policy::default();
        let mut boxes = Vec::new();
        let mut moves = Vec::new();
        for (at, (unit, review)) in self.units.iter().zip(&self.reviews).enumerate() {
            let is_due = review.action.is_some() && !self.is_retired(unit);
            let Some(after) = review.after.as_deref().filter(|_| is_due) else { continue };
            let key = unit.live_key().map(|key| key.id());
            let is_kept = unit.key.as_ref().is_some_and(|key| key.origin == Origin::Kept);
            let before = review.before.as_deref().or((!unit.is_further).then_some(&no_box));
            boxes.push(at);
            moves.push(Move {
                before: before.map(|policy| Stage { policy, key: key.filter(|_| is_kept) }),
                after: Stage { policy: after, key },
                is_new: review.state == State::New,
            });
        }
        let order = order::of(&moves);
        if !order.tangled.is_empty() {
            let names = order.tangled.iter().map(|&at| &*self.units[boxes[at]].name);
            let warning = WarningKind::NoSafeOrder.with(format!(
                "in any order, some of {} refuse a stream until its publisher's box has changed \
                 too; roll this out in monitor mode, and enforce afterward",
                Vec::from_iter(names).join(", ")
            ));
            // A station that is being built has no trip to lose.
            let is_unbuilt = moves.iter().all(|it| it.is_new) && moves.len() == self.units.len();
            warnings.push(if is_unbuilt { warning.only_advice() } else { warning });
        }
        let of_units = |step: Vec<usize>| step.into_iter().map(|at| boxes[at]).collect();
        self.steps = order.steps.into_iter().map(of_units).collect();
    }

    fn warn_of_keyless_streams(&self, warnings: &mut Vec<Warning>) {
        // A publisher with no key has been named, and that is the cause to mend first.
        let causes = [WarningKind::MissingKey, WarningKind::MissingCertificate];
        if warnings.iter().any(|warning| causes.contains(&warning.kind)) {
            return;
        }
        let mut streams: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (unit, review) in self.units.iter().zip(&self.reviews) {
            review.keyless.iter().for_each(|id| streams.entry(id).or_default().push(&*unit.name));
        }
        warnings.extend(streams.into_iter().map(|(id, names)| {
            WarningKind::MissingKey.with(format!(
                "{id} is enforced with no key at {}, so none of its frames is delivered; give its \
                 [[stream]] a `publisher`, `keys` or certified `signers`, or mode = \"pass\"",
                names.join(", ")
            ))
        }));
    }

    /// What some boxes are told and others not, where that is likely an oversight.
    fn warn_of_disagreements(&self, warnings: &mut Vec<Warning>) {
        let mut local: BTreeMap<_, _> = (self.plan.bridges.iter())
            .flat_map(|bridge| bridge.rules.revoked.iter().map(|id| (id, &bridge.stem)))
            .collect();
        let mut record_ports = BTreeMap::new();
        for (unit, review) in self.units.iter().zip(&self.reviews) {
            let Some(policy) = &review.after else { continue };
            record_ports.entry(policy.record_port).or_insert(&unit.name);
            for (id, stem) in policy.enforced_keys().filter_map(|id| local.remove_entry(id)) {
                warnings.push(WarningKind::DoubtfulKey.with(format!(
                    "{stem} has the key {id} in `revoked-here`, and {} trusts it; to revoke it \
                     everywhere, put it in `revoked`",
                    unit.name
                )));
            }
        }
        if let [(port, name), (other_port, other), ..] = Vec::from_iter(record_ports)[..] {
            warnings.push(WarningKind::SiteFile.with(format!(
                "`record-port` is {port} at {name} and {other_port} at {other}, so neither can verify \
                 the other's routed streams"
            )));
        }
    }
}
