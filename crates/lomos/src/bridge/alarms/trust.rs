//! Alarms about certificates, CRLs and the shared file of revoked keys.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use lomos_config::trust::{Fault, FaultKind, wall_clock};
use lomos_supervision::Role;

use super::{Found, Owner};
use crate::bridge::settings::Settings;
use crate::text::safe;

/// How far the clock may move, either way, before the dates are looked at again.
const INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct TrustFaults {
    settings: Option<Arc<Settings>>,
    /// By the wall clock.
    found_at: Option<Duration>,
    faults: HashMap<Owner, Vec<Fault>>,
}

impl TrustFaults {
    pub(super) fn new(settings: Arc<Settings>) -> Self {
        Self { settings: Some(settings), ..Self::default() }
    }

    pub(super) fn review(&mut self) {
        let now = wall_clock();
        if self.found_at.is_some_and(|at| at.abs_diff(now) < INTERVAL) {
            return;
        }
        self.found_at = Some(now);
        self.faults.clear();
        for fault in self.settings.iter().flat_map(|settings| settings.config.trust_faults(now)) {
            let owner = match fault.kind {
                FaultKind::NoCertificate(stream) => Some((Role::Subscribe, stream)),
                FaultKind::Expiry | FaultKind::File => None,
            };
            self.faults.entry(owner).or_default().push(fault);
        }
    }

    pub(super) fn of(&self, owner: &Owner) -> impl Iterator<Item = Found> {
        self.faults.get(owner).into_iter().flatten().map(|fault| Found {
            name: fault.kind.name(),
            place: fault.subject.clone(),
            message: safe(&fault.message),
        })
    }
}
