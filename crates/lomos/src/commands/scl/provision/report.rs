//! What a run tells its user.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use serde::Serialize;

use super::advice::Warning;
use super::capture::Comparison;
use super::home::CONFIG;
use super::keys::Origin;
use super::plan::Lan;
use super::review::{Action, State};
use super::station::Station;
use crate::text::{bit_rate, count, safe, safe_lines, table};

/// The most changes of one box that the text names. The JSON has all.
const SHOWN_CHANGES: usize = 10;

#[derive(Serialize)]
pub struct Report<'a> {
    pub bridges: Vec<BridgeReport<'a>>,
    pub scl_with_keys: String,
    pub capture: Option<Comparison>,
    pub warnings: Vec<Warning>,
    pub site: Option<String>,
    pub added_to_site: &'a str,
    pub revoked: Vec<Revoked>,
    pub dry_run: bool,
}

#[derive(Serialize)]
pub struct BridgeReport<'a> {
    name: &'a str,
    ied: &'a str,
    access_point: &'a str,
    lan: Option<Lan>,
    config: String,
    state: State,
    key_id: Option<String>,
    key_origin: Option<Origin>,
    key_is_revoked: bool,
    publishes: Vec<String>,
    subscribes: Vec<String>,
    sent_bits_per_second: u64,
    received_bits_per_second: u64,
    changes: &'a [String],
    action: Option<Action>,
    /// From 1.
    step: Option<usize>,
    #[serde(skip)]
    is_certified: bool,
}

#[derive(Serialize)]
pub struct Revoked {
    key_id: String,
    /// The box or the signer that has it, if that is known.
    owner: Option<String>,
}

pub fn bridges<'a>(station: &'a Station<'_>, is_dry_run: bool) -> Vec<BridgeReport<'a>> {
    let plan = station.plan;
    let numbered = station.steps.iter().zip(1..);
    let steps: HashMap<_, _> =
        numbered.flat_map(|(units, step)| units.iter().map(move |&unit| (unit, step))).collect();
    let reports =
        station.units.iter().zip(&station.reviews).enumerate().map(|(at, (unit, review))| {
            let bridge = &plan.bridges[unit.bridge];
            let place = plan.place(bridge);
            let step = steps.get(&at).copied();
            // The real run will make another.
            let key = unit.key.as_ref().filter(|key| !is_dry_run || key.origin != Origin::Made);
            BridgeReport {
                name: &unit.name,
                ied: place.ied,
                access_point: place.point.map_or("", |point| &point.name),
                lan: bridge.lan,
                config: station.homes[at].path.join(CONFIG).display().to_string(),
                state: review.state,
                key_id: key.map(|key| key.public.id().to_string()),
                key_origin: unit.key.as_ref().map(|key| key.origin),
                key_is_revoked: unit.is_revoked,
                publishes: place.publishes.keys().map(|id| id.to_string()).collect(),
                subscribes: place.subscribes.keys().map(|id| id.to_string()).collect(),
                sent_bits_per_second: plan.sent(bridge, None) as u64,
                received_bits_per_second: plan.received(bridge, None) as u64,
                changes: &review.changes,
                action: step.and(review.action),
                step,
                is_certified: station.site.trust.has_authorities(),
            }
        });
    reports.collect()
}

/// Says whose each revoked key is, since a mistyped id would revoke nothing.
pub fn revoked(station: &Station<'_>) -> Vec<Revoked> {
    let certificates = station.site.trust.here.certificates().into_iter();
    let mut owners: HashMap<_, _> = certificates
        .filter_map(|(id, certificate)| Some((id, certificate.names.first()?)))
        .collect();
    owners.extend(
        station.units.iter().filter_map(|it| Some((it.key.as_ref()?.public.id(), &it.name))),
    );
    let entry = |id: &_| Revoked {
        key_id: format!("{id}"),
        owner: owners.get(id).map(ToString::to_string),
    };
    station.site.revoked.iter().map(entry).collect()
}

impl BridgeReport<'_> {
    fn row(&self) -> Vec<String> {
        let key = match (&self.key_id, self.key_origin) {
            (Some(id), _) if self.key_is_revoked => format!("{id} (revoked)"),
            (Some(id), Some(origin)) => format!("{id} ({origin})"),
            (None, Some(_)) => "to be made".to_owned(),
            _ if self.publishes.is_empty() => "-".to_owned(),
            _ if self.is_certified => "by certificate".to_owned(),
            _ => "missing".to_owned(),
        };
        let streams = |list: &[String], bits: u64| match list.len() {
            0 => "-".to_owned(),
            len => format!("{len} ({})", bit_rate(bits as f64)),
        };
        vec![
            self.config.clone(),
            self.state.to_string(),
            streams(&self.publishes, self.sent_bits_per_second),
            streams(&self.subscribes, self.received_bits_per_second),
            key,
        ]
    }
}

impl Report<'_> {
    fn write_boxes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (idle, busy): (Vec<_>, Vec<_>) = (self.bridges.iter())
            .partition(|bridge| bridge.publishes.is_empty() && bridge.subscribes.is_empty());
        let rows = busy.iter().map(|bridge| bridge.row());
        writeln!(f, "{}", table(&["Configuration", "State", "Signs", "Verifies", "Key"], rows))?;
        if !idle.is_empty() {
            let idle = count(idle.len() as u64, "more configuration");
            writeln!(f, "{idle}, with no streams: the file gives those access points none.")?;
        }
        writeln!(f, "The SCL file with the public keys: {}", safe(&self.scl_with_keys))?;
        self.site.iter().try_for_each(|site| writeln!(f, "The site file: {}", safe(site)))?;
        for Revoked { key_id, owner } in &self.revoked {
            let owner = owner.as_deref().unwrap_or("no box here has this key");
            writeln!(f, "Revoked: {key_id} ({})", safe(owner))?;
        }
        Ok(())
    }

    /// Boxes with the same changes are named together.
    fn write_changes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for bridge in self.bridges.iter().filter(|it| !it.changes.is_empty()) {
            alike.entry(bridge.changes).or_default().push(bridge.name);
        }
        let mut groups = Vec::from_iter(alike);
        groups.sort_by_key(|(_, names)| names[0]);
        for (changes, names) in groups {
            writeln!(f, "\nChanges at {}:", safe(names.join(", ")))?;
            changes.iter().take(SHOWN_CHANGES).try_for_each(|it| writeln!(f, "  {}", safe(it)))?;
            if let more @ 1.. = changes.len().saturating_sub(SHOWN_CHANGES) {
                writeln!(f, "  and {more} more, which --json lists")?;
            }
        }
        Ok(())
    }

    fn write_steps(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut steps: BTreeMap<_, BTreeMap<_, Vec<_>>> = BTreeMap::new();
        for bridge in &self.bridges {
            if let Some((step, action)) = bridge.step.zip(bridge.action) {
                steps.entry(step).or_default().entry(action).or_default().push(bridge.name);
            }
        }
        if self.warnings.iter().any(|warning| warning.is_unfinished) {
            writeln!(f, "The station is not ready: see the warnings before you change any box.")?;
        } else if steps.is_empty() {
            return writeln!(f, "No box needs anything.");
        }
        if steps.len() == 1 && self.bridges.iter().all(|bridge| bridge.state == State::New) {
            return writeln!(
                f,
                "Copy each folder to its box and run `lomos check` there. Start in monitor mode, and\n\
                 enforce only when `lomos status` shows that nothing would be refused."
            );
        }
        if !steps.is_empty() {
            writeln!(
                f,
                "Copy each of these folders to its box, and finish a step before the next:"
            )?;
        }
        for (step, actions) in &steps {
            let each =
                actions.iter().map(|(action, names)| format!("{action} {}", names.join(", ")));
            writeln!(f, "  {step}. {}", safe(Vec::from_iter(each).join("; ")))?;
        }
        if self.bridges.iter().any(|bridge| bridge.action == Some(Action::Restart)) {
            writeln!(f, "A restart interrupts that box's trips; a reload does not.")?;
        }
        Ok(())
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_boxes(f)?;
        self.capture.iter().try_for_each(|comparison| write!(f, "\n{comparison}"))?;
        if !self.added_to_site.is_empty() {
            writeln!(f, "\nAdded to the site file:")?;
            let lines = safe_lines(self.added_to_site.trim());
            lines.lines().try_for_each(|line| writeln!(f, "{}", format!("  {line}").trim_end()))?;
        }
        self.write_changes(f)?;
        if !self.warnings.is_empty() {
            writeln!(f)?;
        }
        for Warning { kind, message, .. } in &self.warnings {
            writeln!(f, "warning ({kind}): {}", safe(message))?;
        }
        writeln!(f)?;
        self.write_steps(f)?;
        if self.dry_run { writeln!(f, "This was a dry run: nothing was written.") } else { Ok(()) }
    }
}
