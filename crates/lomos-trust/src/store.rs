//! The trust folder as a whole, from one reading to the next.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use lomos_keys::KeyId;

use crate::chain::Issuers;
use crate::folder::{self, Files};
use crate::revocation::{Revocations, check_presence};
use crate::{Authority, Certificate, Contents, Crl, Grant, Problem};

/// What to read.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    /// The authorities that the box is told to trust.
    pub authorities: &'a [Authority],
    /// The folder of certificates and CRLs.
    pub folder: &'a Path,
    /// A file that may lie in the folder and is not for this crate.
    pub other_file: Option<&'a Path>,
    /// Which boxes' certificates matter. The others cost no signature check, and give no grant.
    pub is_wanted: &'a dyn Fn(&Certificate) -> bool,
}

/// What the folder has shown.
#[derive(Clone, Debug, Default)]
pub struct Store {
    /// The chains that hold.
    pub grants: Vec<Grant>,
    /// The chains that would hold but for a revocation.
    pub revoked: Vec<Grant>,
    /// The CRLs in force.
    pub crls: Vec<Arc<Crl>>,
    /// What could not be used, in the order of the files' names.
    pub problems: Vec<Problem>,
    revocations: Revocations,
    /// What each file held when it last had no problem.
    last_good: Files,
}

impl Store {
    /// Reads the folder. `self` is the last reading, or the default at the start.
    ///
    /// A file that has gone bad counts with what it held before, and so does the whole folder if it
    /// cannot be read. No revocation is forgotten.
    #[must_use]
    pub fn read(&self, sources: Sources<'_>) -> Self {
        let (files, unreadable) = match folder::read(sources.folder, sources.other_file) {
            Ok(files) => (files, None),
            Err(cause) => (self.last_good.clone(), Some(Problem::of_file(sources.folder, cause))),
        };
        let mut store = self.judge(sources, &files, &Files::new());
        let bad = store.bad_files();
        let mut fallback = self.last_good.clone();
        fallback.retain(|path, old| {
            bad.contains(path.as_path()) && files.get(path).is_some_and(|new| new != old)
        });
        if !fallback.is_empty() {
            store = self.judge(sources, &files, &fallback);
        }
        let bad = store.bad_files();
        let last_good = files.iter().filter_map(|(path, new)| {
            let old = self.last_good.get(path).filter(|_| bad.contains(path.as_path()));
            Some((path.clone(), old.or(Some(new))?.clone()))
        });
        store.last_good = last_good.collect();
        store.problems.extend(unreadable);
        store.problems.sort_by(|one, other| one.path.cmp(&other.path));
        store
    }

    /// What a box with no authorities keeps: no trust, and every revocation.
    #[must_use]
    pub fn without_trust(&self) -> Self {
        Self { revocations: self.revocations.clone(), ..Self::default() }
    }

    /// The keys that an authority has revoked with the reason keyCompromise.
    pub fn compromised(&self) -> BTreeSet<KeyId> {
        self.revocations.compromised().collect()
    }

    /// The keys that have revoked certificates and no other.
    pub fn withdrawn(&self) -> BTreeSet<KeyId> {
        let ids = |grants: &[Grant]| grants.iter().map(|it| it.id).collect::<BTreeSet<_>>();
        &ids(&self.revoked) - &ids(&self.grants)
    }

    fn judge(&self, sources: Sources<'_>, files: &Files, fallback: &Files) -> Self {
        let mut store = self.without_trust();
        for (path, contents) in files {
            store.problems.extend(contents.error.clone().map(|it| Problem::of_file(path, it)));
        }
        let all: Vec<&Contents> =
            files.values().chain(fallback.values()).map(Arc::as_ref).collect();
        let certificates = all.iter().flat_map(|contents| &contents.certificates);
        let is_given = |certificate: &Certificate| {
            sources.authorities.iter().any(|it| it.certificate().signed == certificate.signed)
        };
        let (intermediates, boxes): (Vec<_>, Vec<_>) =
            certificates.filter(|it| !is_given(it)).partition(|it| it.is_ca);
        let issuers = Issuers::find(sources.authorities, &intermediates);
        for certificate in intermediates {
            if let Err(cause) = issuers.check_authority(certificate) {
                store.problems.push(Problem::of_item(&certificate.file, certificate, cause));
            }
        }
        store.add_crls(all.iter().flat_map(|contents| &contents.crls), &issuers);

        // A stranger's certificate that is saved over a working one must show as a bad file.
        let changed: HashSet<&Path> = (files.iter())
            .filter(|&(path, new)| self.last_good.get(path).is_some_and(|old| old != new))
            .map(|(path, _)| path.as_path())
            .collect();
        let mut grants = Vec::new();
        for certificate in boxes {
            let matters = (sources.is_wanted)(certificate)
                || store.revocations.may_list(certificate)
                || changed.contains(certificate.file.as_path());
            match matters.then(|| issuers.grants(certificate)) {
                Some(Ok(found)) => grants.extend(found),
                Some(Err(cause)) => {
                    store.problems.push(Problem::of_item(&certificate.file, certificate, cause))
                }
                None => {}
            }
        }
        grants.iter().for_each(|grant| store.revocations.note_key(grant));
        (store.revoked, store.grants) =
            grants.into_iter().partition(|it| store.revocations.is_revoked(it));
        store
    }

    fn add_crls<'a>(&mut self, crls: impl Iterator<Item = &'a Arc<Crl>>, issuers: &Issuers) {
        let mut genuine = Vec::new();
        for crl in crls {
            match issuers.signer_of(crl) {
                Ok(signer) => {
                    self.revocations.add(&signer, crl);
                    genuine.push(crl);
                }
                Err(cause) => self.problems.push(Problem::of_item(&crl.file, crl, cause)),
            }
        }
        let in_force = issuers.certificates().flat_map(|it| self.revocations.crls_of(it));
        self.crls = in_force.cloned().collect();
        self.crls.sort_by_key(|crl| (crl.file.clone(), Arc::as_ptr(crl)));
        self.crls.dedup();
        self.problems.extend(self.crls.iter().filter_map(|crl| check_presence(crl, &genuine)));
    }

    /// An older CRL is a problem, but what its file held before must not hide that.
    fn bad_files(&self) -> HashSet<&Path> {
        let bad = self.problems.iter().filter(|it| !matches!(it.cause, crate::Error::OlderCrl(_)));
        bad.map(|problem| problem.path.as_path()).collect()
    }
}
