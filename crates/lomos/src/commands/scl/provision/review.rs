//! Holds what a folder should be against what it is: what changes, and what its box must then do.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use lomos_config::facts::{Fact, not_carried};
use lomos_config::site::Site;
use lomos_config::{Checked, Config, Mode, Planned, Severity, changes};
use lomos_goose::StreamId;
use serde::Serialize;

use super::advice::{Warning, WarningKind};
use super::derive::{Derived, Inputs};
use super::home::{CONFIG, GENERATED, Home};
use super::keys::{Origin, Unit};
use super::order::Policy;
use super::shift::Shift;

/// Settings that no frame's fate depends on.
const DESCRIPTIVE: [&str; 3] = ["label", "rate", "frame-size"];

pub struct Review {
    pub derived: Derived,
    /// Those of its files that must be written.
    pub outdated: Vec<String>,
    pub state: State,
    pub changes: Vec<String>,
    pub action: Option<Action>,
    /// What its box does with the folder as it was, and as it will be; `None` if that is not valid.
    pub before: Option<Rc<Policy>>,
    pub after: Option<Rc<Policy>>,
    pub shift: Shift,
    /// Of a folder in the state `Edited`.
    pub edits: Option<Edits>,
    /// The enforced streams that nothing may speak for.
    pub keyless: Vec<StreamId>,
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

/// What a box needs once it has its folder.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Reload,
    Restart,
    Install,
}

/// An edited configuration.
pub struct Edits {
    pub config: Config,
    pub facts: BTreeSet<Fact>,
    /// The facts of the configuration that it was made from.
    pub base: BTreeSet<Fact>,
}

/// `is_adopting` lets a stream come back that an edited configuration lacks.
pub fn review(
    inputs: &Inputs<'_>,
    unit: &Unit,
    home: &Home,
    is_adopting: bool,
    warnings: &mut Vec<Warning>,
) -> Result<Review> {
    let path = home.path.join(CONFIG);
    let (derived, checked) = inputs.derive(unit, home);
    let outdated = home.outdated_files(&derived)?;
    let is_same_text = home.config.as_deref() == Some(derived.text.as_bytes());
    let state = match &home.config {
        None => State::New,
        Some(_) if is_same_text && outdated.is_empty() => State::Unchanged,
        Some(_) if is_same_text || !home.is_edited() => State::Updated,
        Some(_) => State::Edited,
    };
    let new = valid(checked, &path, warnings);
    let load = |bytes: &[u8]| lomos_config::check_planned(bytes, &path, Planned::default());
    let old = match (state, &home.config) {
        (State::Edited, Some(bytes)) => valid(load(bytes), &path, warnings),
        (State::Updated, Some(bytes)) => load(bytes).config,
        _ => None,
    };
    let policy = |config: &Config| Rc::new(Policy::of(config, inputs.site));
    let after = new.as_ref().map(policy);
    let mut review = Review {
        derived,
        outdated,
        state,
        changes: Vec::new(),
        action: (state == State::New).then_some(Action::Install),
        before: if state == State::Unchanged { after.clone() } else { old.as_ref().map(policy) },
        after,
        shift: Shift::default(),
        edits: None,
        keyless: new.iter().flat_map(|new| keyless(new, inputs.site)).collect(),
    };
    match (old, new) {
        (Some(old), Some(new)) if state == State::Edited => {
            let base = home.base().and_then(|bytes| load(bytes).config);
            let base = base.as_ref().unwrap_or(&new).facts();
            let edits = Edits { facts: old.facts(), base, config: old };
            review.compare(&edits.config, &new);
            if inputs.has_site_file && edits.lost_in(&new, is_adopting).is_empty() {
                review.state = State::Updated;
            } else {
                warnings.extend(edits.warning(&new, &path, inputs.has_site_file, is_adopting));
                review.edits = Some(edits);
            }
        }
        (Some(old), Some(new)) => review.compare(&old, &new),
        // No bridge can be running with the old folder.
        (None, Some(_)) if state == State::Updated => review.action = Some(Action::Install),
        _ => {}
    }
    if review.state == State::Edited {
        review.after = review.before.clone();
        review.action = None;
        review.changes.clear();
        review.shift = Shift::default();
    } else if let Some(key) = unit.key.as_ref().filter(|key| key.origin != Origin::Kept)
        && state != State::New
    {
        review.changes.push(format!("its own key is now {}", key.public.id()));
        review.action.get_or_insert(Action::Reload);
    }
    Ok(review)
}

impl Review {
    fn compare(&mut self, old: &Config, new: &Config) {
        self.changes = changes::between(old, new).iter().map(ToString::to_string).collect();
        // A renewed certificate changes no key, and the box must read it all the same.
        if self.changes.is_empty() {
            let certificates = self.outdated.iter().filter(|file| file.ends_with(".pem"));
            self.changes.extend(certificates.map(|file| format!("{file} has new contents")));
        }
        self.shift = Shift::between(old, new);
        let needs_restart = !changes::hold_fixed(old, &mut new.clone()).is_empty();
        let action = if needs_restart { Action::Restart } else { Action::Reload };
        self.action = (!self.changes.is_empty()).then_some(action);
    }
}

impl Edits {
    /// The edits that replacing the configuration with `new` would undo.
    fn lost_in(&self, new: &Config, is_adopting: bool) -> Vec<Fact> {
        let entries: HashSet<_> = self.facts.iter().map(|fact| fact.entry).collect();
        // An entry may be absent because it came after the edit, and left out it would block a trip.
        let counts = |fact: &&Fact| !is_adopting || entries.contains(&fact.entry);
        not_carried(&self.base, &self.facts, &new.facts()).filter(counts).cloned().collect()
    }

    fn warning(
        &self,
        new: &Config,
        path: &Path,
        has_site_file: bool,
        is_adopting: bool,
    ) -> Option<Warning> {
        let start = format!("{} was edited and is left alone", path.display());
        if has_site_file {
            let first = self.lost_in(new, is_adopting).into_iter().next()?;
            let remedy = match is_adopting {
                true => "say that in the site file yourself",
                false => "carry the edits over with --adopt-edits",
            };
            return Some(WarningKind::Edited.with(format!(
                "{start}, because the site file differs from it in {first}; {remedy}, or delete \
                 the configuration to give them up"
            )));
        }
        let planned = new.facts();
        let is_needed = |fact: &&Fact| ["", "keys"].contains(&fact.setting);
        let lacking = planned.difference(&self.facts).find(is_needed);
        let mut missed = not_carried(&self.base, &planned, &self.facts);
        // A stream that came after the edit was added by hand, with whatever details suited.
        let known: HashSet<_> = self.base.iter().map(|fact| fact.entry).collect();
        let counts = |it: &&Fact| known.contains(&it.entry) && !DESCRIPTIVE.contains(&it.setting);
        let stale = lacking.or_else(|| missed.find(counts));
        let remedy = format!(
            "carry the edits into a site file with --adopt-edits, or compare it with {GENERATED} \
             beside it"
        );
        if let Some(fact) = stale {
            return Some(
                WarningKind::Edited.with(format!("{start}, out of date in {fact}; {remedy}")),
            );
        }
        let extra = self.facts.difference(&planned).find(|fact| fact.setting.is_empty())?;
        let message = format!("{start}, with {extra}, which the SCL file lacks; {remedy}");
        Some(WarningKind::Edited.with(message).only_advice())
    }
}

fn valid(checked: Checked, path: &Path, warnings: &mut Vec<Warning>) -> Option<Config> {
    if let Some(error) = checked.findings.iter().find(|it| it.severity == Severity::Error) {
        let message = format!("{}:{}: {}", path.display(), error.line, error.message);
        warnings.push(WarningKind::InvalidConfiguration.with(message));
    }
    checked.config
}

fn keyless(config: &Config, site: &Site) -> impl Iterator<Item = StreamId> {
    let enforced = config.subscribe.iter().filter(|entry| entry.mode == Mode::Enforce);
    enforced
        .filter(move |it| it.keys.is_empty() && !site.trust.has_unseen_keys(it))
        .map(|it| it.stream.id)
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

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Reload => "reload",
            Self::Restart => "restart",
            Self::Install => "install",
        })
    }
}
