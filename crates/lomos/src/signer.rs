//! A signer as its certificate names it, in a status and in reports.

use std::collections::HashMap;
use std::fmt;

use lomos_config::trust::{Trust, date};
use lomos_keys::KeyId;
use serde::{Deserialize, Serialize};

use crate::text::safe;

#[derive(Clone, Serialize, Deserialize)]
pub struct Signer {
    /// The certificate's DNS names, or else its common name.
    pub names: Vec<String>,
    pub subject: String,
    pub issuer: String,
    pub serial: String,
    pub not_after: String,
    pub file: String,
}

impl Signer {
    /// The holder of each key that has a certificate, revoked or not.
    pub fn all(trust: &Trust) -> HashMap<KeyId, Self> {
        let certificates = trust.certificates().into_iter();
        let signers = certificates.map(|(id, certificate)| {
            let signer = Self {
                names: certificate.names.clone(),
                subject: certificate.subject.clone(),
                issuer: certificate.issuer.clone(),
                serial: certificate.serial(),
                not_after: date(certificate.not_after),
                file: certificate.file.display().to_string(),
            };
            (id, signer)
        });
        signers.collect()
    }

    pub fn name(&self) -> String {
        safe(self.names.join(", "))
    }
}

impl fmt::Display for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { serial, not_after, .. } = self;
        write!(f, "{}, serial {serial} of {}, until {not_after}", self.name(), safe(&self.issuer))
    }
}
