//! The `[[stream]]` entries of a site file.

use lomos_goose::StreamId;

use super::{Name, STATION, name, names};
use crate::identity::{self, IDENTITY};
use crate::keys::Files;
use crate::streams::{self, COMMON, Traits};
use crate::table::Table;
use crate::{Construction, Mode, Placement, Published, TrustedKey};

const OWN: &[&str] =
    &["block", "publisher", "subscribers", "at", "mode", "placement", "keys", "signers"];

/// A `[[stream]]` entry.
#[derive(Debug)]
pub struct StreamEntry {
    /// Its line.
    pub line: usize,
    /// The stream that it is for.
    pub target: Target,
    /// What a control block is called on the wire, if the SCL file does not show it.
    pub sent_as: Option<SentAs>,
    /// The box that signs a stream which the SCL file lacks.
    pub publisher: Option<Name>,
    /// Boxes that verify it, beyond those of the SCL file.
    pub subscribers: Vec<Name>,
    /// The boxes at which `details` hold; `None` for all.
    pub at: Option<Vec<Name>>,
    /// What it says of the stream.
    pub details: Details,
}

/// How an entry names its stream.
#[derive(Debug)]
pub enum Target {
    /// By a control block of the SCL file.
    Block(Name),
    /// As a configuration does.
    Identity(Box<StreamId>),
}

/// How a device's messages differ from what its control block implies.
#[derive(Debug)]
pub enum SentAs {
    /// They have this gocbRef or svID.
    Name(Vec<u8>),
    /// They are encrypted.
    Encrypted,
}

/// What is said of a stream. `None` leaves a thing as it is.
#[derive(Debug)]
pub struct Details {
    /// Its mode at its subscribers.
    pub mode: Option<Mode>,
    /// Keys that may speak for it, beyond its publisher's.
    pub keys: Vec<TrustedKey>,
    /// Signers that may.
    pub signers: Vec<String>,
    construction: Option<Construction>,
    placement: Option<Placement>,
    traits: Traits,
}

impl Details {
    /// Whether it says something that only a subscriber can follow.
    pub fn is_for_subscriber(&self) -> bool {
        self.mode.is_some() || !self.keys.is_empty() || !self.signers.is_empty()
    }

    /// Sets what its publisher's entry holds.
    pub fn apply(&self, published: &mut Published) {
        self.traits.apply(&mut published.stream);
        published.construction = self.construction.unwrap_or(published.construction);
        if !published.stream.id.kind().is_routed() {
            published.placement = self.placement.unwrap_or(published.placement);
        }
    }
}

impl StreamEntry {
    pub(super) fn read(
        table: Table<'_>,
        files: &mut Files<'_>,
        has_authorities: bool,
    ) -> Option<Self> {
        let table = table.only(&[OWN, IDENTITY, COMMON].concat(), STATION);
        if let Some(value) = table.get("signers").filter(|_| !has_authorities) {
            value.refuse::<()>("this needs [trust] with `authorities`");
        }
        if let Some(value) = table.get("at").filter(|_| table.list("at").is_empty()) {
            value.refuse::<()>("name a box, or leave this out for all");
        }
        let construction = table.get("construction");
        let details = Details {
            mode: table.get("mode").and_then(|value| value.word(Mode::ALL, Mode::name)),
            keys: table.list("keys").into_iter().filter_map(|it| files.public_key(it)).collect(),
            signers: streams::signers(&table),
            construction: construction
                .and_then(|it| it.word(Construction::ALL, Construction::name)),
            placement: table
                .get("placement")
                .and_then(|it| it.word(Placement::ALL, Placement::name)),
            traits: Traits::read(&table),
        };
        Some(Self {
            line: table.findings.line(table.at),
            publisher: table.get("publisher").and_then(|value| name(value, &table)),
            subscribers: names(&table, "subscribers"),
            at: table.get("at").map(|_| names(&table, "at")),
            details,
            sent_as: table.get("block").and_then(|_| sent_as(&table)),
            target: target(&table)?,
        })
    }
}

fn sent_as(table: &Table<'_>) -> Option<SentAs> {
    if identity::is_encrypted(table) {
        return Some(SentAs::Encrypted);
    }
    table.get("name").and_then(|_| identity::name(table)).map(SentAs::Name)
}

fn target(table: &Table<'_>) -> Option<Target> {
    let has_any = |keys: &[&'static str]| keys.iter().any(|key| table.get(key).is_some());
    match table.get("block") {
        None if has_any(IDENTITY) => identity::identity(table).map(Box::new).map(Target::Identity),
        None => {
            let advice = "name the stream: by its control block, as in block = \"P1/PROT/Trip\", or \
                          by kind, destination, appid and name";
            table.findings.error(table.at, advice);
            None
        }
        Some(block) if has_any(&["kind", "destination", "appid", "idcode", "publisher"]) => {
            block.refuse("the SCL file gives a block's address and publisher; leave those out")
        }
        Some(block) => name(block, table).map(Target::Block),
    }
}
