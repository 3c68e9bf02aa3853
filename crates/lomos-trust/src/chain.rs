//! Chains from an authority down to a box's certificate, after RFC 5280 section 6.
//!
//! They are built from the top, so only what an authority has signed is ever followed.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use lomos_keys::{KeyId, PublicKey};
use x509_cert::ext::pkix::KeyUsage;

use crate::name::Distinguished;
use crate::signed::{AuthorityKey, Signed};
use crate::{Certificate, Crl, Error, Problem, folder};

/// The most authorities in one chain.
const MAX_DEPTH: usize = 8;
/// The most chains that end in one name. Authorities that certify each other can multiply them.
const MAX_CHAINS: usize = 16;

/// A certificate that a box is told to trust.
#[derive(Clone, Debug, PartialEq)]
pub struct Authority(Arc<Certificate>);

impl Authority {
    /// Every certificate in a file.
    pub fn load(path: &Path) -> Result<Vec<Self>, Problem> {
        let contents = folder::read_file(path);
        if let Some(error) = contents.error {
            return Err(Problem::of_file(path, error));
        }
        if contents.certificates.is_empty() {
            return Err(Problem::of_file(path, Error::NoAuthority));
        }
        let checked = |certificate: Arc<Certificate>| match authority_key(&certificate, true) {
            Ok(_) => Ok(Self(certificate)),
            Err(cause) => Err(Problem::of_item(path, &certificate, cause)),
        };
        contents.certificates.into_iter().map(checked).collect()
    }

    /// Its certificate.
    pub fn certificate(&self) -> &Arc<Certificate> {
        &self.0
    }
}

/// An authority's word that a key belongs to the names in a certificate.
#[derive(Clone, Debug, PartialEq)]
pub struct Grant {
    /// The box's certificate.
    pub certificate: Arc<Certificate>,
    /// The certificates above it, from the top.
    pub issuers: Arc<[Arc<Certificate>]>,
    /// The box's key.
    pub key: PublicKey,
    /// The key's id.
    pub id: KeyId,
}

impl Grant {
    /// Every certificate of the chain, from the top.
    pub fn chain(&self) -> impl Iterator<Item = &Arc<Certificate>> {
        self.issuers.iter().chain([&self.certificate])
    }

    /// From when the whole chain is valid, since 1970.
    pub fn not_before(&self) -> Duration {
        self.chain().map(|it| it.not_before).fold(Duration::ZERO, Duration::max)
    }

    /// Until when the whole chain is valid, since 1970.
    pub fn not_after(&self) -> Duration {
        self.chain().map(|it| it.not_after).fold(Duration::MAX, Duration::min)
    }

    /// Whether the whole chain is valid at a time since 1970.
    pub fn is_valid_at(&self, time: Duration) -> bool {
        (self.not_before()..=self.not_after()).contains(&time)
    }
}

/// A chain that ends in a certificate which may sign others.
#[derive(Clone)]
struct Issuer {
    chain: Arc<[Arc<Certificate>]>,
    key: AuthorityKey,
    /// How many more authorities may follow.
    room: usize,
}

/// Every chain of authorities, by the name that it ends in. Revocation is not looked at here.
#[derive(Default)]
pub(crate) struct Issuers(HashMap<Distinguished, Vec<Issuer>>);

impl Issuers {
    /// `intermediates` are the certificates in the folder that claim to be authorities.
    pub fn find(authorities: &[Authority], intermediates: &[&Arc<Certificate>]) -> Self {
        let given = authorities.iter().map(Authority::certificate);
        let mut by_issuer: HashMap<_, Vec<_>> = HashMap::new();
        for certificate in given.clone().chain(intermediates.iter().copied()) {
            by_issuer.entry(&certificate.issuer_name).or_default().push(certificate);
        }
        // An intermediate that is given beside its root stays under that root, which can revoke it.
        let subjects: HashSet<_> = given.clone().map(|it| &it.subject_name).collect();
        let mut tops: Vec<_> = given.collect();
        tops.sort_by_key(|it| !it.is_self_issued() && subjects.contains(&it.issuer_name));

        let mut issuers = Self::default();
        for top in tops {
            let is_reached = issuers.has(top);
            let mut waiting = Vec::from_iter(Issuer::top(top).ok().filter(|_| !is_reached));
            while let Some(issuer) = waiting.pop() {
                if issuers.add(&issuer) {
                    let children = by_issuer.get(&issuer.last().subject_name).into_iter().flatten();
                    let new = children.filter(|child| !issuer.has_key_of(child));
                    waiting.extend(new.filter_map(|child| issuer.certify_authority(child).ok()));
                }
            }
        }
        issuers
    }

    /// Why a certificate that claims to be an authority is none.
    pub fn check_authority(&self, certificate: &Arc<Certificate>) -> Result<(), Error> {
        if self.has(certificate) {
            return Ok(());
        }
        let certify = |issuer: &Issuer| issuer.certify_authority(certificate);
        self.each(&certificate.issuer_name, &certificate.issuer, certify).map(drop)
    }

    /// A grant for each chain that leads to a box's certificate. There is at least one.
    pub fn grants(&self, certificate: &Arc<Certificate>) -> Result<Vec<Grant>, Error> {
        let certify = |issuer: &Issuer| issuer.certify_box(certificate);
        self.each(&certificate.issuer_name, &certificate.issuer, certify)
    }

    /// The certificate of the authority that has signed a CRL.
    pub fn signer_of(&self, crl: &Crl) -> Result<Arc<Certificate>, Error> {
        let signers = self.each(&crl.issuer_name, &crl.issuer, |issuer| {
            issuer.check_signature(&crl.signed)?;
            // A key that is barred from signing CRLs could otherwise undo revocations with a new one.
            let may_sign = issuer.last().allows(KeyUsage::crl_sign);
            may_sign.then(|| issuer.last().clone()).ok_or(Error::NoCrlSigner)
        })?;
        Ok(signers[0].clone())
    }

    /// The last certificate of each chain.
    pub fn certificates(&self) -> impl Iterator<Item = &Arc<Certificate>> {
        self.0.values().flatten().map(Issuer::last)
    }

    /// What `attempt` gives with each issuer of a name, or else its most telling error.
    fn each<T>(
        &self,
        name: &Distinguished,
        shown: &str,
        attempt: impl Fn(&Issuer) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut found = Vec::new();
        let mut error = Error::UnknownIssuer(shown.into());
        for issuer in self.0.get(name).into_iter().flatten() {
            match attempt(issuer) {
                Ok(item) => found.push(item),
                Err(cause)
                    if matches!(error, Error::UnknownIssuer(_) | Error::WrongSignature(_)) =>
                {
                    error = cause;
                }
                Err(_) => {}
            }
        }
        if found.is_empty() { Err(error) } else { Ok(found) }
    }

    fn has(&self, certificate: &Certificate) -> bool {
        let mut issuers = self.0.get(&certificate.subject_name).into_iter().flatten();
        issuers.any(|issuer| issuer.last().signed.body == certificate.signed.body)
    }

    /// Returns false for a copy of a known chain, so that copies of a file cannot crowd others out.
    fn add(&mut self, issuer: &Issuer) -> bool {
        let known = self.0.entry(issuer.last().subject_name.clone()).or_default();
        let is_copy = known.iter().any(|other| other.bodies().eq(issuer.bodies()));
        let is_added = !is_copy && known.len() < MAX_CHAINS;
        known.extend(is_added.then(|| issuer.clone()));
        is_added
    }
}

impl Issuer {
    fn top(certificate: &Arc<Certificate>) -> Result<Self, Error> {
        let key = authority_key(certificate, true)?;
        let room = certificate.path_len.map_or(MAX_DEPTH, usize::from);
        Ok(Self { chain: [certificate.clone()].into(), key, room })
    }

    fn certify_authority(&self, certificate: &Arc<Certificate>) -> Result<Self, Error> {
        self.check_signature(&certificate.signed)?;
        let key = authority_key(certificate, false)?;
        // An authority's certificate for its own next key does not count against the path length.
        let taken = usize::from(!certificate.is_self_issued());
        // The path length keeps an authority that may only certify boxes from making authorities.
        if self.room < taken || self.chain.len() == MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        let room = certificate
            .path_len
            .map_or(MAX_DEPTH, usize::from)
            .min(self.room.saturating_sub(taken));
        let chain = self.chain.iter().chain([certificate]).cloned().collect();
        Ok(Self { chain, key, room })
    }

    fn certify_box(&self, certificate: &Arc<Certificate>) -> Result<Grant, Error> {
        self.check_signature(&certificate.signed)?;
        certificate.check_extensions()?;
        // A key that was certified for encryption alone may be escrowed, and so known to others.
        if !certificate.allows(KeyUsage::digital_signature) {
            return Err(Error::NotForSigning);
        }
        // Constraints keep one substation's authority from speaking for another's boxes.
        for issuer in self.chain.iter() {
            if !issuer.constraints.allow(&certificate.subject_name, &certificate.names) {
                return Err(Error::OutsideConstraints(issuer.subject.clone()));
            }
        }
        let key = certificate.key()?;
        Ok(Grant {
            certificate: certificate.clone(),
            issuers: self.chain.clone(),
            id: key.id(),
            key,
        })
    }

    /// Anyone can put an authority's name into a certificate. Only the signature shows who did.
    fn check_signature(&self, signed: &Signed) -> Result<(), Error> {
        let is_signed = signed.is_by(&self.key)?;
        is_signed.then_some(()).ok_or_else(|| Error::WrongSignature(self.last().subject.clone()))
    }

    /// Following such a certificate would lead in a circle.
    fn has_key_of(&self, certificate: &Certificate) -> bool {
        let is_same = |it: &Arc<Certificate>| {
            it.spki == certificate.spki && it.subject_name == certificate.subject_name
        };
        self.chain.iter().any(is_same)
    }

    fn last(&self) -> &Arc<Certificate> {
        self.chain.last().expect("a chain starts with an authority")
    }

    fn bodies(&self) -> impl Iterator<Item = &[u8]> {
        self.chain.iter().map(|certificate| &certificate.signed.body[..])
    }
}

/// The key of a certificate that may sign others. `is_given` is for one that the box is told to trust.
fn authority_key(certificate: &Certificate, is_given: bool) -> Result<AuthorityKey, Error> {
    // A root of version 1 has no extensions, and so no way to say that it is an authority.
    let is_old_root = is_given && certificate.is_version_1 && certificate.is_self_issued();
    // Without this, a stolen box could certify any key under any name.
    let is_authority = certificate.is_ca || is_old_root;
    if !is_authority || !certificate.allows(KeyUsage::key_cert_sign) {
        return Err(Error::NoAuthority);
    }
    certificate.check_extensions()?;
    AuthorityKey::from_spki(&certificate.spki)
}
