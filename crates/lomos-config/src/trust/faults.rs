//! What is wrong with a box's trust at some time. A bridge makes alarms of these, and `lomos check`
//! warnings.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use lomos_goose::StreamId;
use lomos_trust::Grant;

use super::{Trust, by_name, date};
use crate::{Config, Mode};

/// How long before a certificate's end it is reported.
const NOTICE: Duration = Duration::from_hours(30 * 24);
/// The most bad files that are named. Anyone may be able to fill the folder.
const NAMED_FILES: usize = 20;

/// Something that needs a new file in the trust folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// What kind.
    pub kind: FaultKind,
    /// What tells it from others of its kind, and stays while its message changes.
    pub subject: String,
    /// The cause. It may hold control characters from a file.
    pub message: String,
}

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// No key may speak for this stream, for want of a certificate.
    NoCertificate(StreamId),
    /// A certificate or a CRL is at or near the end of its time.
    Expiry,
    /// A file cannot be used.
    File,
}

impl FaultKind {
    /// The name of its alarm.
    pub const fn name(self) -> &'static str {
        match self {
            Self::NoCertificate(_) => "no-certificate",
            Self::Expiry => "certificate-expiry",
            Self::File => "trust-file",
        }
    }
}

impl Config {
    /// The faults at a time since 1970.
    pub fn trust_faults(&self, now: Duration) -> Vec<Fault> {
        let mut faults = self.trust.file_faults();
        let own_key = self.key.as_ref().map(|key| key.id());
        let signers = self.subscribe.iter().flat_map(|entry| &entry.signers);
        let signers: BTreeSet<_> = signers.map(|name| name.to_ascii_lowercase()).collect();
        let is_used = |grant: &Grant, name: &str| {
            let is_named = signers.contains(&name.to_ascii_lowercase());
            (is_named || own_key == Some(grant.id)) && !self.revoked.contains(&grant.id)
        };
        faults.extend(self.trust.expiry_faults(now, is_used));

        let lack = Lack::of(self);
        let keyless =
            self.subscribe.iter().filter(|it| it.keys.is_empty() && it.mode != Mode::Pass);
        for entry in keyless.filter(|entry| !entry.signers.is_empty()) {
            let causes: Vec<_> = entry.signers.iter().map(|name| lack.cause(name)).collect();
            let effect = if entry.mode == Mode::Enforce { "is delivered" } else { "verifies" };
            faults.push(Fault {
                kind: FaultKind::NoCertificate(entry.stream.id),
                subject: String::new(),
                message: format!("{}, so no frame of this stream {effect}", causes.join(" and ")),
            });
        }
        faults
    }
}

impl Trust {
    /// The files that cannot be used.
    pub fn file_faults(&self) -> Vec<Fault> {
        let fault = |subject: &str, message| Fault {
            kind: FaultKind::File,
            subject: subject.into(),
            message,
        };
        let problems = &self.store.problems;
        let named = problems.iter().take(NAMED_FILES).map(ToString::to_string);
        let named: BTreeSet<_> = named.chain(self.revoked.problem.clone()).collect();
        let mut faults: Vec<_> = named.iter().map(|text| fault(text, text.clone())).collect();
        if let more @ 1.. = problems.len().saturating_sub(NAMED_FILES) {
            faults.push(fault("", format!("the trust folder has {more} more problems")));
        }
        faults
    }

    /// The CRLs that are overdue, and each key and name whose certificates leave a gap from `now` on.
    /// `is_used` says whether a grant matters under one of its names.
    pub fn expiry_faults(
        &self,
        now: Duration,
        is_used: impl Fn(&Grant, &str) -> bool,
    ) -> Vec<Fault> {
        let mut holders: BTreeMap<_, Vec<&Grant>> = BTreeMap::new();
        for grant in &self.store.grants {
            let name = grant.certificate.names.iter().find(|name| is_used(grant, name));
            name.into_iter()
                .for_each(|name| holders.entry((name, grant.id)).or_default().push(grant));
        }
        let effect = match self.enforce_expiry {
            true => "its key counts only between its dates",
            false => "its key still counts",
        };
        let fault = |subject, message| Fault { kind: FaultKind::Expiry, subject, message };
        let certificates = holders.into_iter().filter_map(|((name, id), grants)| {
            Some(fault(format!("{name} {id}"), format!("{}; {effect}", first_gap(grants, now)?)))
        });
        let crls = self.store.crls.iter().filter_map(|crl| {
            let due = date(crl.next_update.filter(|&due| due < now)?);
            let message = format!("{crl} was due to be replaced at {due}; it stays in force");
            Some(fault(crl.to_string(), message))
        });
        certificates.chain(crls).collect()
    }
}

/// What ends the cover that `grants` give together, if that ends within the notice.
fn first_gap(mut grants: Vec<&Grant>, now: Duration) -> Option<String> {
    grants.sort_by_key(|grant| grant.not_before());
    let mut last = grants[0];
    for &next in &grants[1..] {
        // A renewal may start in the second after the last of its forerunner.
        let follows_on = next.not_before() <= now.max(last.not_after() + Duration::from_secs(1));
        if follows_on && next.not_after() > last.not_after() {
            last = next;
        }
    }
    let (certificate, event, time) = if last.not_after() < now.saturating_add(NOTICE) {
        let event = if last.not_after() < now { "expired at" } else { "expires at" };
        (last.chain().min_by_key(|it| it.not_after)?, event, last.not_after())
    } else if now < last.not_before() {
        (last.chain().max_by_key(|it| it.not_before)?, "is not valid before", last.not_before())
    } else {
        return None;
    };
    let above = match *certificate == last.certificate {
        true => String::new(),
        false => format!(", on which {} rests,", last.certificate),
    };
    Some(format!("{certificate}{above} {event} {}", date(time)))
}

/// Tells why a signer has no key.
pub(super) struct Lack<'a> {
    config: &'a Config,
    sound: HashMap<String, Vec<&'a Grant>>,
    revoked: HashMap<String, Vec<&'a Grant>>,
}

impl<'a> Lack<'a> {
    pub fn of(config: &'a Config) -> Self {
        let store = &config.trust.store;
        Self { config, sound: by_name(&store.grants), revoked: by_name(&store.revoked) }
    }

    pub fn has_certificate(&self, signer: &str) -> bool {
        self.sound.contains_key(&signer.to_ascii_lowercase())
    }

    pub fn cause(&self, signer: &str) -> String {
        let name = signer.to_ascii_lowercase();
        let sound = self.sound.get(&name).map_or(&[][..], Vec::as_slice);
        let trust = &self.config.trust;
        if let Some(grant) = sound.iter().find(|it| !trust.counts(it, trust.judged_at)) {
            return format!("{} is outside its dates by this clock", grant.certificate);
        }
        match (sound.first(), self.revoked.get(&name)) {
            (Some(grant), _) if self.config.revoked.contains(&grant.id) => {
                format!("the key {} of {signer} is revoked", grant.id)
            }
            (Some(grant), _) => format!("the key of {} has another's id", grant.certificate),
            (None, Some(revoked)) => format!("{} is revoked", revoked[0].certificate),
            (None, None) => format!("{signer} has no usable certificate in the trust folder"),
        }
    }
}
