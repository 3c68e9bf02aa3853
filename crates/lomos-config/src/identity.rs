//! The settings that say which stream an entry is for.

use std::net::IpAddr;

use lomos_goose::{Destination, Kind, StreamId};
use toml::de::DeValue;

use crate::table::{Table, Value};
use crate::{MAX_OTHER_NAMES, units};

pub(crate) const IDENTITY: &[&str] =
    &["kind", "destination", "appid", "idcode", "name", "encrypted"];

/// An element of `other-names`.
#[derive(Debug)]
pub(crate) enum OtherName {
    /// A name under the entry's own kind, destination and APPID.
    Name(Vec<u8>),
    Stream(Box<StreamId>),
}

impl OtherName {
    pub fn read_all(table: &Table<'_>) -> Vec<Self> {
        let values = table.list("other-names");
        if let Some(excess) = values.get(MAX_OTHER_NAMES) {
            excess.refuse::<()>(format!("a stream has at most {MAX_OTHER_NAMES}"));
        }
        let read = |value: Value<'_>| match value.value {
            DeValue::Table(_) => {
                identity(&value.table()?.only(IDENTITY, &[])).map(Box::new).map(Self::Stream)
            }
            _ => checked_name(value, value.string()?.into()).map(Self::Name),
        };
        values.into_iter().take(MAX_OTHER_NAMES).filter_map(read).collect()
    }

    /// The stream that it stands for in the entry of `own`, unless that is `own` itself.
    pub fn beside(&self, own: &StreamId) -> Option<StreamId> {
        let other = match self {
            Self::Name(name) => StreamId::new(own.kind(), own.destination(), own.appid(), name)?,
            Self::Stream(stream) => **stream,
        };
        (other != *own).then_some(other)
    }
}

pub(crate) fn identity(table: &Table<'_>) -> Option<StreamId> {
    let kind = table.require("kind", "\"goose\"")?.word(Kind::ALL, Kind::name)?;
    let destination = if kind.is_routed() {
        let ip = |text: &str| {
            let address = text.trim_matches(['[', ']']).parse::<IpAddr>();
            address.map_err(|_| format!("{kind} is sent to an IP address, such as \"239.0.0.1\""))
        };
        table.require("destination", "\"239.0.0.1\"").and_then(|v| v.parse(ip)).map(Destination::Ip)
    } else {
        let value = table.require("destination", "\"01-0C-CD-01-00-01\"");
        value.and_then(|value| value.parse(units::mac)).map(Destination::Mac)
    };
    if is_encrypted(table) {
        let setting = table.get("encrypted")?;
        let stream = StreamId::encrypted(kind, destination?);
        return stream.or_else(|| setting.refuse("only r-goose and r-sv can be"));
    }
    if kind == Kind::Synchrophasor {
        if let Some(value) = table.get("name").filter(|value| value.value.as_str() != Some("")) {
            value
                .refuse::<()>("a synchrophasor stream has no name; call it something with `label`");
        }
        let idcode = match (table.get("appid"), table.get("idcode")) {
            (Some(appid), Some(_)) => appid.refuse("give `idcode` alone"),
            (appid, _) => appid.or_else(|| table.require("idcode", "7")),
        };
        let idcode = idcode?.integer(0..=u16::MAX)?;
        return StreamId::new(kind, destination?, idcode, b"");
    }
    if let Some(value) = table.get("idcode") {
        value.refuse::<()>(format!("only c37.118 has one; {kind} has `appid`"));
    }
    let appid = table.require("appid", "0x0001").and_then(appid);
    let name = name(table);
    StreamId::new(kind, destination?, appid?, &name?)
}

/// Whether an entry says `encrypted = true`, which takes the place of an APPID and a name.
pub(crate) fn is_encrypted(table: &Table<'_>) -> bool {
    let is_encrypted = table.flag("encrypted") == Some(true);
    let hidden = ["appid", "idcode", "name"].into_iter().filter_map(|key| table.get(key));
    for value in hidden.filter(|_| is_encrypted) {
        value.refuse::<()>("an encrypted stream is known by its destination alone; leave this out");
    }
    is_encrypted
}

/// In quotes an APPID is hexadecimal, as in SCL. A bare number is what TOML says that it is.
fn appid(value: Value<'_>) -> Option<u16> {
    if value.value.is_str() {
        return value.parse(|text| {
            u16::from_str_radix(units::hex_digits(text).unwrap_or(text), 16)
                .map_err(|_| "write up to four hexadecimal digits, such as 0x3001".to_owned())
        });
    }
    let appid = value.integer(0..=u16::MAX)?;
    let decimal = value.value.as_integer().is_some_and(|number| number.radix() == 10);
    if decimal && (10..=9999).contains(&appid) {
        value.warn(format!(
            "{appid} is read as decimal, which is 0x{appid:04X}; write that, or 0x{appid:04} if the \
             number comes from an SCL file"
        ));
    }
    Some(appid)
}

/// Text, or a list of bytes for a name that is not UTF-8.
pub(crate) fn name(table: &Table<'_>) -> Option<Vec<u8>> {
    let value = table.require("name", "\"BAY1CTRL/LLN0$GO$Trip\" (the gocbRef or svID)")?;
    let name: Vec<u8> = match value.value {
        DeValue::Array(_) => table
            .list("name")
            .into_iter()
            .map(|byte| byte.integer(0..=255))
            .collect::<Option<_>>()?,
        _ => value.string()?.into(),
    };
    checked_name(value, name)
}

fn checked_name(value: Value<'_>, name: Vec<u8>) -> Option<Vec<u8>> {
    if name.len() > StreamId::MAX_NAME {
        return value.refuse(format!("a name has at most {} bytes", StreamId::MAX_NAME));
    }
    if value.value.is_str() && (name.trim_ascii() != name || !name.is_ascii()) {
        value.warn(
            "it has an outer space or a letter beyond ASCII, and must match the wire exactly",
        );
    }
    Some(name)
}
