//! A station whose boxes are trusted by their certificates: what each box needs of them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::sync::Arc;

use anyhow::{Result, bail};
use lomos_config::site::Site;
use lomos_config::trust::{Trust, by_name, wall_clock};
use lomos_keys::KeyId;
use lomos_trust::{Contents, Crl, Grant, Store};

use super::advice::{Warning, WarningKind};
use super::home::Home;
use super::keys::Unit;
use super::plan::Plan;
use crate::text::{count, safe};

/// A box's trust folder, and the one file that provisioning puts there.
pub const FOLDER: &str = "certificates";
pub const BUNDLE: &str = "certificates/provisioned.pem";

pub struct Certificates<'a> {
    site: &'a Site,
    /// The grants of each name in lower case.
    sound: HashMap<String, Vec<&'a Grant>>,
    revoked: HashMap<String, Vec<&'a Grant>>,
    /// The keys that have revoked certificates and no other.
    revoked_keys: BTreeSet<KeyId>,
}

impl<'a> Certificates<'a> {
    /// `None` for a station with no authority.
    pub fn of(site: &'a Site) -> Option<Self> {
        let store = &site.trust.here.store;
        site.trust.has_authorities().then(|| Self {
            site,
            sound: by_name(&store.grants),
            revoked: by_name(&store.revoked),
            revoked_keys: store.withdrawn(),
        })
    }

    /// Whether `signer` has a certificate that is not revoked.
    pub fn knows(&self, signer: &str) -> bool {
        self.keys_of(signer).next().is_some()
    }

    /// The keys that may speak for `signer`.
    pub fn keys_of(&self, signer: &str) -> impl Iterator<Item = KeyId> {
        let counts = |grant: &&&Grant| {
            self.site.trust.here.counts(grant, wall_clock())
                && !self.site.revoked.contains(&grant.id)
        };
        let grants = self.sound.get(&signer.to_ascii_lowercase()).into_iter().flatten();
        grants.filter(counts).map(|grant| grant.id)
    }

    pub fn has_revoked(&self, key: KeyId) -> bool {
        self.revoked_keys.contains(&key)
    }

    /// The authorities' certificates in PEM.
    pub fn authorities(&self) -> String {
        self.site.trust.here.authorities.iter().map(|it| it.certificate().to_pem()).collect()
    }

    /// The chains of some signers with the CRLs that bear on them: as read, and as one PEM file.
    pub fn of_signers(&self, signers: &BTreeSet<String>) -> (Trust, String) {
        let whole = &self.site.trust.here;
        let select = |named: &HashMap<String, Vec<&Grant>>| {
            let grants = signers.iter().filter_map(|name| named.get(&name.to_ascii_lowercase()));
            grants.flatten().map(|&grant| grant.clone()).collect()
        };
        let mut store = Store::default();
        store.grants = select(&self.sound);
        store.revoked = select(&self.revoked);
        // A revoked certificate is there for the box to name. One that has expired may be on no
        // CRL in force, and the box would take it for sound.
        store.revoked.retain(|grant| grant.not_after() > wall_clock());
        let chains = || store.grants.iter().chain(&store.revoked).flat_map(Grant::chain);
        let mut issuers: HashSet<_> = chains().map(|it| &it.issuer).collect();
        issuers.extend(whole.authorities.iter().map(|it| &it.certificate().subject));
        let crls: Vec<_> =
            whole.store.crls.iter().filter(|crl| issuers.contains(&crl.issuer)).cloned().collect();
        let blocks = chains().map(|it| it.to_pem()).chain(crls.iter().map(|crl| crl.to_pem()));
        // Sorted, so that the file changes only when what it holds does.
        let bundle = BTreeSet::from_iter(blocks).into_iter().collect();
        store.crls = crls;
        let authorities = whole.authorities.clone();
        (Trust { authorities, store: Arc::new(store), ..Trust::default() }, bundle)
    }

    /// Fails if a box was given a CRL that the folder now has no match for, or only an older one.
    /// A running box would keep it in force, but after a restart it would trust what that revokes.
    pub fn check_crls(&self, homes: &[Home]) -> Result<()> {
        let trust = &self.site.trust.here;
        let Some(folder) = &trust.folder else { return Ok(()) };
        let chains = trust.store.grants.iter().flat_map(Grant::chain);
        // The CRL of an authority that certifies nothing here has nothing to take away.
        let subjects: HashSet<_> = chains.map(|certificate| &certificate.issuer).collect();
        for path in homes.iter().map(|home| home.path.join(BUNDLE)) {
            let given = Contents::parse(&fs::read(&path).unwrap_or_default(), &path).crls;
            let is_lost = |old: &&Arc<Crl>| {
                subjects.contains(&old.issuer)
                    && !trust.store.crls.iter().any(|new| new.covers(old))
            };
            if let Some(lost) = given.iter().find(is_lost) {
                let faults =
                    trust.file_faults().into_iter().map(|fault| format!("; {}", fault.message));
                bail!(safe(format!(
                    "{} has {lost}, and {} has neither that nor a newer one; put it back{}",
                    path.display(),
                    folder.display(),
                    faults.collect::<String>()
                )));
            }
        }
        Ok(())
    }

    /// The boxes that could not be verified, and what is wrong in the folder. Of a folder that only
    /// the boxes have, nothing is known.
    pub fn warn(&self, plan: &Plan<'_>, units: &[Unit], warnings: &mut Vec<Warning>) {
        let trust = &self.site.trust.here;
        if trust.folder.is_none() {
            return;
        }
        let mut missing = Vec::new();
        for unit in units {
            let bridge = &plan.bridges[unit.bridge];
            let is_its_key = |id| unit.live_key().is_none_or(|key| key.id() == id);
            if !plan.place(bridge).publishes.is_empty()
                && !self.keys_of(&bridge.stem).any(is_its_key)
            {
                missing.push((&*unit.name, &*bridge.stem));
            }
        }
        if let Some((name, signer)) = missing.first() {
            warnings.push(WarningKind::MissingCertificate.with(format!(
                "no valid certificate for {} ({}); run `lomos keygen {name} --request {signer}` and \
                 so on, each on its box, and put what the authority issues in the [trust] folder",
                count(missing.len() as u64, "publisher"),
                Vec::from_iter(missing.iter().map(|(name, _)| *name)).join(", ")
            )));
        }
        let bad_files = trust.file_faults().into_iter();
        warnings.extend(bad_files.map(|fault| WarningKind::TrustFile.with(fault.message)));
        let is_used = |grant: &Grant, _: &str| !self.site.revoked.contains(&grant.id);
        let expiring = trust.expiry_faults(wall_clock(), is_used).into_iter();
        warnings.extend(expiring.map(|fault| WarningKind::CertificateExpiry.with(fault.message)));
    }
}
