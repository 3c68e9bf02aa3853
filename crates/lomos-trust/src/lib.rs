//! Which keys may speak for a signer's name, from X.509 certificates and revocation lists (CRLs).
//!
//! A box is given its [`Authority`] certificates safely. Everything else lies in one folder that
//! needs no protection: [`Store::read`] turns it into a [`Grant`] for each chain from an authority
//! to a box's certificate, and a [`Problem`] for each file that it cannot use.
//!
//! No clock is read here. A grant carries its dates, and the caller decides what they mean.
//! `docs/trust.md` states the rules.
#![forbid(unsafe_code)]

mod certificate;
mod chain;
mod contents;
mod crl;
mod error;
mod folder;
mod name;
mod request;
mod revocation;
mod signed;
mod store;

pub use certificate::Certificate;
pub use chain::{Authority, Grant};
pub use contents::Contents;
pub use crl::Crl;
pub use error::{Error, Problem};
pub use folder::{MAX_FILE, MAX_FILES, MAX_FOLDER};
pub use request::{MAX_NAME, request};
pub use store::{Sources, Store};
