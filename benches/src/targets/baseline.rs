//! What the targets are ratios to.

use anyhow::{Result, ensure};
use lomos_meter::{Samples, time};
use openssl::ec::{EcGroup, EcKey};
use openssl::ecdsa::EcdsaSig;
use openssl::nid::Nid;
use openssl::pkey::Private;

/// OpenSSL's ECDSA P-256 on a ready digest, as `openssl speed` runs it.
pub struct Ecdsa(EcKey<Private>);

impl Ecdsa {
    pub fn new() -> Result<Self> {
        Ok(Self(EcKey::generate(&*EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?)?))
    }

    /// Adds a few times of signing plus verifying. Call it between the pieces of the work that is
    /// compared, so that both see the same machine.
    pub fn sample(&mut self, samples: &mut Samples) -> Result<()> {
        for _ in 0..10 {
            let mut digest = [0; 32];
            getrandom::fill(&mut digest)?;
            let (good, ns) = time(|| EcdsaSig::sign(&digest, &self.0)?.verify(&digest, &self.0));
            ensure!(good?, "OpenSSL refused its own signature");
            samples.push(ns);
        }
        Ok(())
    }
}
