//! What a certificate revocation list says. Nothing here shows that it is true.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use der::oid::AssociatedOid;
use der::oid::db::rfc5280;
use der::{Decode, Encode, Sequence};
use x509_cert::certificate::Raw;
use x509_cert::crl::RevokedCert;
use x509_cert::ext::Extensions;
use x509_cert::ext::pkix::{BaseCrlNumber, CrlNumber, CrlReason, IssuingDistributionPoint};
use x509_cert::name::Name;
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::time::Time;

use crate::Error;
use crate::certificate::{extension, unknown_critical};
use crate::name::Distinguished;
use crate::signed::{Signed, name_of};

/// TBSCertList of RFC 5280. The one in `x509-cert` needs a version, which `openssl ca` may omit.
#[derive(Sequence)]
struct Body {
    version: Option<u8>,
    signature: AlgorithmIdentifierOwned,
    issuer: Name,
    this_update: Time,
    next_update: Option<Time>,
    revoked: Option<Vec<RevokedCert<Raw>>>,
    #[asn1(context_specific = "0", optional = "true")]
    extensions: Option<Extensions>,
}

/// A certificate revocation list. Its texts may hold control characters.
#[derive(Debug, PartialEq)]
pub struct Crl {
    /// The file that it was read from.
    pub file: PathBuf,
    /// Its issuer, as in `CN=Example Grid CA`.
    pub issuer: String,
    /// When the next one is due, since 1970.
    pub next_update: Option<Duration>,
    pub(crate) this_update: Duration,
    /// Big-endian, with no leading zero.
    number: Option<Vec<u8>>,
    pub(crate) issuer_name: Distinguished,
    /// Tells apart the lists of an authority that keeps several, each for some certificates.
    pub(crate) scope: Vec<u8>,
    /// By serial number.
    pub(crate) entries: HashMap<Vec<u8>, Entry>,
    pub(crate) signed: Signed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Entry {
    pub date: Duration,
    pub reason: CrlReason,
}

impl Crl {
    pub(crate) fn parse(der: &[u8], file: &Path) -> Result<Self, Error> {
        let signed = Signed::parse(der)?;
        let body = Body::from_der(&signed.body)?;
        let extensions = body.extensions.unwrap_or_default();
        let scope: Option<IssuingDistributionPoint> = extension(&extensions)?;
        let base: Option<BaseCrlNumber> = extension(&extensions)?;
        // Taken for a full list, a delta would undo every revocation that it does not repeat.
        if base.is_some() || scope.as_ref().is_some_and(|scope| scope.indirect_crl) {
            return Err(Error::PartialCrl);
        }
        let understood = [CrlNumber::OID, rfc5280::ID_CE_ISSUING_DISTRIBUTION_POINT];
        if let Some(oid) = unknown_critical(&extensions, &understood) {
            return Err(Error::CriticalExtension(name_of(oid)));
        }
        let number: Option<CrlNumber> = extension(&extensions)?;
        Ok(Self {
            file: file.into(),
            issuer: body.issuer.to_string(),
            next_update: body.next_update.map(Time::to_unix_duration),
            this_update: body.this_update.to_unix_duration(),
            number: number.map(|number| number.0.as_bytes().into()),
            issuer_name: (&body.issuer).into(),
            scope: scope.map(|scope| scope.to_der()).transpose()?.unwrap_or_default(),
            entries: body.revoked.into_iter().flatten().map(entry).collect::<Result<_, _>>()?,
            signed,
        })
    }

    /// It alone, as a PEM block.
    pub fn to_pem(&self) -> String {
        self.signed.to_pem("X509 CRL")
    }

    /// Whether it is `other`, or a newer list that takes its place.
    pub fn covers(&self, other: &Self) -> bool {
        let is_rival = self.issuer_name == other.issuer_name && self.scope == other.scope;
        is_rival && self.age_rank() >= other.age_rank()
    }

    /// Greater for a newer list of the same authority and scope.
    pub(crate) fn age_rank(&self) -> impl Ord {
        let number = self.number.as_ref().map(|digits| (digits.len(), digits));
        (number, self.this_update, self.entries.len())
    }
}

fn entry(revoked: RevokedCert<Raw>) -> Result<(Vec<u8>, Entry), Error> {
    let extensions = revoked.crl_entry_extensions.unwrap_or_default();
    let reason = extension(&extensions)?.unwrap_or(CrlReason::Unspecified);
    let date = revoked.revocation_date.to_unix_duration();
    Ok((revoked.serial_number.as_bytes().into(), Entry { date, reason }))
}

impl fmt::Display for Crl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(number) = self.number.as_ref().filter(|number| number.len() <= 16) else {
            return write!(f, "the CRL of {}", self.issuer);
        };
        let number = number.iter().fold(0, |number, &byte| number << 8 | u128::from(byte));
        write!(f, "CRL {number} of {}", self.issuer)
    }
}
