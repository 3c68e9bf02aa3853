//! Who publishes what to whom in an IEC 61850 SCL file, and what is wrong with it.
//!
//! The model and the four anomalies are those of Zhang and Gunter, "Application-Aware Secure
//! Multicast for Power Grid Communications". This crate is internal to LoMoS and has no stable API.
//!
//! ```
//! use lomos_scl::{Document, FileType};
//!
//! let text = r#"<SCL><IED name="P1"><AccessPoint name="A"><Server><LDevice inst="PROT"><LN0>
//!     <GSEControl name="Trip"><IEDName>S1</IEDName></GSEControl>
//!     </LN0></LDevice></Server></AccessPoint></IED></SCL>"#;
//! let substation = Document::new(text.into())?.analyse(Some(FileType::Cid))?;
//! assert_eq!(substation.groups[0].reference, "P1PROT/LLN0$GO$Trip");
//! assert_eq!(&*substation.groups[0].subscribers[0].ied, "S1");
//! # Ok::<(), lomos_scl::Error>(())
//! ```

mod address;
mod analyse;
mod charset;
mod document;
mod error;
mod finding;
mod ip_groups;
mod key_info;
mod limits;
mod malformed;
mod model;
mod name;
mod read;
mod xml;

pub use document::Document;
pub use error::Error;
pub use finding::{Finding, FindingKind, Findings, Severity};
pub use ip_groups::{IpGroup, IpGroups};
pub use model::{
    AccessPoint, Address, Evidence, FileType, Group, Ied, KeyServer, Protocol, ROUTED_PORT,
    Sampling, Subscriber, Substation,
};
pub use name::{Name, plain_name};
