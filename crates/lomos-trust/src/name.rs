//! Comparing the names in certificates, and the limits that an authority may be given for them.

use der::asn1::Any;
use der::oid::ObjectIdentifier;
use x509_cert::ext::pkix::NameConstraints;
use x509_cert::ext::pkix::constraints::name::GeneralSubtrees;
use x509_cert::ext::pkix::name::{DirectoryString, GeneralName};
use x509_cert::name::Name;

/// A distinguished name as it is compared: without regard to string type, ASCII case or spacing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Distinguished(Vec<Vec<(ObjectIdentifier, Vec<u8>)>>);

impl From<&Name> for Distinguished {
    fn from(name: &Name) -> Self {
        let parts = name.iter_rdn();
        Self(
            parts.map(|part| part.iter().map(|it| (it.oid, folded(&it.value))).collect()).collect(),
        )
    }
}

fn folded(value: &Any) -> Vec<u8> {
    let text = DirectoryString::try_from(value).map(String::from);
    let bytes = text.as_ref().map_or(value.value(), String::as_bytes);
    let words = bytes.split(|&byte| byte == b' ').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(&b' ').to_ascii_lowercase()
}

/// The names that an authority, and all below it, may certify. Only DNS and directory names are
/// kept, since no other kind of name gives a key any right here.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Constraints {
    permitted: Subtrees,
    excluded: Subtrees,
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Subtrees {
    domains: Vec<String>,
    directories: Vec<Distinguished>,
}

impl From<NameConstraints> for Constraints {
    fn from(extension: NameConstraints) -> Self {
        Self {
            permitted: Subtrees::of(extension.permitted_subtrees.unwrap_or_default()),
            excluded: Subtrees::of(extension.excluded_subtrees.unwrap_or_default()),
        }
    }
}

impl Constraints {
    /// A common name that stands in for a DNS name is among `names`, so it is no way round.
    pub fn allow(&self, subject: &Distinguished, names: &[String]) -> bool {
        let Self { permitted, excluded } = self;
        let allows_name = |name: &String| {
            (permitted.domains.is_empty() || permitted.has_name(name)) && !excluded.has_name(name)
        };
        let is_permitted = permitted.directories.is_empty() || permitted.has_subject(subject);
        names.iter().all(allows_name) && is_permitted && !excluded.has_subject(subject)
    }
}

impl Subtrees {
    fn of(list: GeneralSubtrees) -> Self {
        let mut subtrees = Self::default();
        for subtree in list {
            match subtree.base {
                GeneralName::DnsName(it) => subtrees.domains.push(it.as_str().to_ascii_lowercase()),
                GeneralName::DirectoryName(it) => subtrees.directories.push((&it).into()),
                _ => {}
            }
        }
        subtrees
    }

    fn has_name(&self, name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        self.domains.iter().any(|domain| {
            // Only whole labels match, or "bay1.example" would cover "xbay1.example".
            let is_boundary = |rest: &str| {
                rest.is_empty()
                    || rest.ends_with('.')
                    || domain.is_empty()
                    || domain.starts_with('.')
            };
            name.strip_suffix(domain).is_some_and(is_boundary)
        })
    }

    fn has_subject(&self, subject: &Distinguished) -> bool {
        self.directories.iter().any(|directory| subject.0.starts_with(&directory.0))
    }
}
