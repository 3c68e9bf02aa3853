//! The schemes.
//!
//! Some have weak parameters and some are research code that is not constant-time. They exist to
//! be measured, and no other package of the workspace depends on this one.

mod announcer;
mod common;
mod dsa;
mod ecdsa;
mod elgamal;
mod key_sets;
mod lomos;
mod macs;
mod rsa;
mod rust_crypto;
mod straw_men;
mod tokens;
mod tv_hors;

use anyhow::{Context, Result};
use lomos_meter::Construction;

use self::ecdsa::{Curve, Ecdsa};
use self::key_sets::{KeySet, Variant};
use crate::Scheme;

/// Every scheme, in the order of the report.
pub const ALL: &[&dyn Scheme] = &[
    &lomos::Lomos(Construction::TriLeaf16),
    &lomos::Lomos(Construction::TriLeaf32),
    &lomos::Lomos(Construction::Winternitz),
    &lomos::Lomos(Construction::Fast),
    &lomos::Lomos(Construction::Compact),
    &straw_men::StrawMan::HashList,
    &straw_men::StrawMan::LamportTree,
    &tv_hors::TvHors::L56,
    &tv_hors::TvHors::L80,
    &Ecdsa { curve: Curve::P256, tokens: false },
    &Ecdsa { curve: Curve::P256, tokens: true },
    &Ecdsa { curve: Curve::Secp112r2, tokens: false },
    &Ecdsa { curve: Curve::Secp112r2, tokens: true },
    &Ecdsa { curve: Curve::Secp160r2, tokens: false },
    &Ecdsa { curve: Curve::Secp160r2, tokens: true },
    &Ecdsa { curve: Curve::Secp256k1, tokens: false },
    &Ecdsa { curve: Curve::Brainpool, tokens: false },
    &dsa::PrecomputedDsa,
    &rsa::PlainRsa,
    &rsa::OnlineOfflineRsa,
    &rust_crypto::Crate::Ed25519,
    &rust_crypto::Crate::MlDsa,
    &rust_crypto::Crate::SlhDsa,
    &elgamal::MultiElGamal,
    &macs::Hmac::PerDestination,
    &macs::Hmac::GroupKey,
    &macs::Gmac,
    &KeySet { variant: Variant::Basic, key_bytes: 7 },
    &KeySet { variant: Variant::Basic, key_bytes: 10 },
    &KeySet { variant: Variant::OneBit, key_bytes: 7 },
    &KeySet { variant: Variant::OneBit, key_bytes: 10 },
    &KeySet { variant: Variant::Perfect, key_bytes: 7 },
    &KeySet { variant: Variant::Perfect, key_bytes: 10 },
];

/// The scheme with this [id](crate::scheme::About::id).
pub fn find(id: &str) -> Result<&'static dyn Scheme> {
    let found = ALL.iter().find(|scheme| scheme.about().id == id);
    found.copied().with_context(|| format!("there is no scheme {id:?}; --list names them"))
}
