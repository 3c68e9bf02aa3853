//! What has been revoked. It only grows while a bridge runs, whatever is done to the folder.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use lomos_keys::KeyId;
use x509_cert::ext::pkix::CrlReason;

use crate::crl::Entry;
use crate::name::Distinguished;
use crate::{Certificate, Crl, Error, Grant, Problem};

/// An authority by its name and key. Its renewed certificate has the same.
type Signer = (Distinguished, Vec<u8>);

#[derive(Clone, Debug, Default)]
pub(crate) struct Revocations {
    ledgers: BTreeMap<Signer, Ledger>,
    /// For each key, when one of its certificates was last revoked; the end of time if it was
    /// reported stolen.
    keys: BTreeMap<KeyId, Duration>,
}

/// All that one authority has revoked.
#[derive(Clone, Debug, Default)]
struct Ledger {
    /// The newest CRL of each scope.
    in_force: BTreeMap<Vec<u8>, Arc<Crl>>,
    /// The entries of older CRLs, by serial number.
    former: HashMap<Vec<u8>, Entry>,
}

fn signer(authority: &Certificate) -> Signer {
    (authority.subject_name.clone(), authority.spki.clone())
}

impl Revocations {
    /// Takes in a CRL that `authority` has signed.
    pub fn add(&mut self, authority: &Certificate, crl: &Arc<Crl>) {
        let ledger = self.ledgers.entry(signer(authority)).or_default();
        let in_force = ledger.in_force.entry(crl.scope.clone()).or_insert_with(|| crl.clone());
        // An old CRL is genuine too, and putting it back would bring a revoked box back.
        let is_newest = crl.age_rank() >= in_force.age_rank();
        let older = if is_newest { std::mem::replace(in_force, crl.clone()) } else { crl.clone() };
        let dropped = older.entries.iter().filter(|(serial, entry)| {
            entry.reason != CrlReason::CertificateHold && !in_force.entries.contains_key(*serial)
        });
        ledger.former.extend(dropped.map(|(serial, entry)| (serial.clone(), *entry)));
    }

    /// Whether some CRL has this serial number. It takes no signature check.
    pub fn may_list(&self, certificate: &Certificate) -> bool {
        let mut ledgers =
            self.ledgers.iter().filter(|((name, _), _)| *name == certificate.issuer_name);
        ledgers.any(|(_, ledger)| ledger.entry(certificate).is_some())
    }

    /// Carries the revocation of a box's certificate over to its key.
    pub fn note_key(&mut self, grant: &Grant) {
        let mut entries = self.entries(grant);
        // A revoked authority could otherwise certify a working key and report it stolen.
        let is_issuer_revoked =
            entries.by_ref().take(grant.issuers.len() - 1).any(|it| it.is_some());
        let Some(entry) = entries.last().flatten().filter(|_| !is_issuer_revoked) else { return };
        let date = match entry.reason {
            CrlReason::CertificateHold => return,
            CrlReason::KeyCompromise => Duration::MAX,
            _ => entry.date,
        };
        let latest = self.keys.entry(grant.id).or_default();
        *latest = date.max(*latest);
    }

    pub fn is_revoked(&self, grant: &Grant) -> bool {
        // Nobody revokes an expired certificate, and its date does not stop it here. So it falls
        // with any later revocation of its key.
        let has_fallen = self.keys.get(&grant.id).is_some_and(|&date| grant.not_after() < date);
        has_fallen || self.entries(grant).any(|entry| entry.is_some())
    }

    /// The keys that an authority has reported stolen.
    pub fn compromised(&self) -> impl Iterator<Item = KeyId> {
        self.keys.iter().filter(|&(_, &date)| date == Duration::MAX).map(|(&id, _)| id)
    }

    /// The CRLs in force of an authority.
    pub fn crls_of(&self, authority: &Certificate) -> impl Iterator<Item = &Arc<Crl>> {
        self.ledgers.get(&signer(authority)).into_iter().flat_map(|it| it.in_force.values())
    }

    /// The entry of each certificate in a chain but the top one, which nothing can revoke.
    fn entries(&self, grant: &Grant) -> impl Iterator<Item = Option<Entry>> {
        let links = grant.issuers.iter().zip(grant.chain().skip(1));
        links.map(|(issuer, certificate)| self.ledgers.get(&signer(issuer))?.entry(certificate))
    }
}

impl Ledger {
    fn entry(&self, certificate: &Certificate) -> Option<Entry> {
        let listed = self.in_force.values().find_map(|crl| crl.entries.get(&certificate.serial));
        // Authorities drop a certificate from their CRL when it expires. That is no pardon.
        let has_expired = self.in_force.values().any(|crl| certificate.not_after < crl.this_update);
        listed.or_else(|| self.former.get(&certificate.serial).filter(|_| has_expired)).copied()
    }
}

/// A restart would forget a CRL that is in force and no longer among the `present` ones.
pub(crate) fn check_presence(in_force: &Crl, present: &[&Arc<Crl>]) -> Option<Problem> {
    let rivals = present
        .iter()
        .filter(|it| it.issuer_name == in_force.issuer_name && it.scope == in_force.scope);
    let Some(newest) = rivals.max_by_key(|it| (it.signed == in_force.signed, it.age_rank())) else {
        return Some(Problem::of_file(&in_force.file, Error::MissingCrl(in_force.to_string())));
    };
    let cause = Error::OlderCrl(in_force.to_string());
    (newest.signed != in_force.signed).then(|| Problem::of_item(&newest.file, newest, cause))
}
