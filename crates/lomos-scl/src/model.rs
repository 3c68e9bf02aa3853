//! What a file says, once every reference in it has been followed.

use std::fmt;
use std::net::IpAddr;
use std::path::Path;
use std::str::FromStr;

use lomos_goose::{Destination, Kind, StreamId};
use serde::Serialize;

use crate::key_info::KeySlot;
use crate::{Findings, Name};

/// The UDP port of R-GOOSE and R-SV.
pub const ROUTED_PORT: u16 = 102;

/// The devices, multicast groups and faults of one file.
#[derive(Debug)]
pub struct Substation {
    /// The type that the file was judged as.
    pub file_type: FileType,
    /// The edition of IEC 61850-6 that the file declares: "1", "2" or "2.1".
    pub edition: &'static str,
    /// The devices, in file order.
    pub ieds: Vec<Ied>,
    /// One group for each GOOSE or SV control block, in file order.
    pub groups: Vec<Group>,
    /// The `GCKS` elements, in file order.
    pub key_servers: Vec<KeyServer>,
    /// What is wrong, or worth knowing.
    pub findings: Findings,
}

/// A group controller and key server, as its element has it. What that leaves out is empty.
#[derive(Debug, Default)]
pub struct KeyServer {
    /// The line of its element.
    pub line: u32,
    /// Its name.
    pub name: Name,
    /// Its IP address.
    pub address: Name,
    /// Its UDP port.
    pub port: Name,
    /// What it speaks.
    pub protocol: Name,
}

impl KeyServer {
    /// Its address, if that is an IP address.
    pub fn ip(&self) -> Option<IpAddr> {
        crate::address::ip(&self.address)
    }
}

/// The purpose of a file, which decides what may be absent from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FileType {
    /// A whole system.
    Scd,
    /// One configured device.
    Cid,
    /// The capabilities of a device type.
    Icd,
    /// One device, handed back to the system tool.
    Iid,
    /// The interface between two projects.
    Sed,
}

impl FileType {
    /// The type that a file's extension names.
    pub fn of_path(path: &Path) -> Option<Self> {
        path.extension()?.to_str()?.parse().ok()
    }

    /// Whether peers are left out by design.
    pub fn is_partial(self) -> bool {
        self != Self::Scd
    }
}

impl FromStr for FileType {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        [Self::Scd, Self::Cid, Self::Icd, Self::Iid, Self::Sed]
            .into_iter()
            .find(|known| known.to_string().eq_ignore_ascii_case(text))
            .ok_or("expected scd, cid, icd, iid or sed")
    }
}

impl fmt::Display for FileType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Scd => "SCD",
            Self::Cid => "CID",
            Self::Icd => "ICD",
            Self::Iid => "IID",
            Self::Sed => "SED",
        })
    }
}

/// A device.
#[derive(Debug)]
pub struct Ied {
    /// Its name.
    pub name: Name,
    /// The line of its element.
    pub line: u32,
    /// Its network interfaces.
    pub access_points: Vec<AccessPoint>,
}

/// A device's network interface: the place of one bridge.
#[derive(Debug)]
pub struct AccessPoint {
    /// Its name within the device.
    pub name: Name,
    /// The line of its element.
    pub line: u32,
    /// The subnetwork that it is connected to.
    pub subnetwork: Option<Name>,
    /// That subnetwork's bit rate in Mbit/s.
    pub link_mbit: Option<f64>,
    /// Whether it is on two LANs (`redProt="prp"`).
    pub is_prp: bool,
    /// The public key that the file holds for it, as SubjectPublicKeyInfo DER.
    pub key: Option<Vec<u8>>,
    /// The access point whose server this one also offers (`ServerAt`).
    pub(crate) server_at: Option<Name>,
    pub(crate) key_slot: KeySlot,
}

/// What a control block sends, on Ethernet or routed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// GOOSE.
    Goose,
    /// Sampled Values.
    Sv,
}

/// One control block with its addresses and subscribers.
#[derive(Debug)]
pub struct Group {
    /// The publishing IED.
    pub publisher: Name,
    /// The `inst` of the block's logical device.
    pub logical_device: Name,
    /// The block's name.
    pub control_block: Name,
    /// The line of the block.
    pub line: u32,
    /// What it sends.
    pub protocol: Protocol,
    /// The block's object reference, as in `P1PROT/LLN0$GO$Trip`.
    pub reference: String,
    /// The `appID` (goID) or `smvID`; empty if there is none.
    pub id: Name,
    /// The name of its data set; empty for a spare block, which sends nothing.
    pub data_set: Name,
    /// How many members the data set has.
    pub members: usize,
    /// How many of those name a whole data object.
    pub whole_objects: usize,
    /// The configuration revision; empty if there is none.
    pub conf_rev: Name,
    /// The sample rate, if the block states one.
    pub sampling: Option<Sampling>,
    /// Where it is sent: once for each access point that sends it.
    pub addresses: Vec<Address>,
    /// Who receives it, sorted by name.
    pub subscribers: Vec<Subscriber>,
}

impl Group {
    /// The name on the wire: the gocbRef of GOOSE, the svID of SV. `None` if `smvID` is missing.
    pub fn stream_name(&self) -> Option<&str> {
        match self.protocol {
            Protocol::Goose => Some(&self.reference),
            Protocol::Sv => Some(&*self.id).filter(|id| !id.is_empty()),
        }
    }

    /// The kind of the stream that goes to `address`.
    pub fn stream_kind(&self, address: &Address) -> Kind {
        match (self.protocol, address.destination) {
            (Protocol::Goose, Destination::Ip(_)) => Kind::RoutedGoose,
            (Protocol::Goose, _) => Kind::Goose,
            (Protocol::Sv, Destination::Ip(_)) => Kind::RoutedSv,
            (Protocol::Sv, _) => Kind::Sv,
        }
    }

    /// The identity of the stream that goes to `address`, if the file gives a usable name.
    pub fn stream(&self, address: &Address) -> Option<StreamId> {
        let kind = self.stream_kind(address);
        let name = self.stream_name()?;
        // A routed block has the functional constraint RG, as real relays' gocbRefs show. Some
        // stacks keep GO, which provisioning learns from a capture or the site file.
        let name = name.replacen("$GO$", "$RG$", usize::from(kind == Kind::RoutedGoose));
        StreamId::new(kind, address.destination, address.appid, name.as_bytes())
    }

    /// The IP addresses and UDP ports that the file gives it, each with the access point that sends.
    pub fn routed(&self) -> impl Iterator<Item = (&Name, IpAddr, u16)> {
        self.addresses.iter().filter_map(|address| match address.destination {
            Destination::Ip(ip) => {
                Some((&address.access_point, ip, address.port.unwrap_or(ROUTED_PORT)))
            }
            _ => None,
        })
    }

    /// Whether the block has no data set, and so sends nothing.
    pub fn is_spare(&self) -> bool {
        self.data_set.is_empty()
    }
}

/// Publisher, logical device and block, as in `P1/PROT/Trip`.
impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.publisher, self.logical_device, self.control_block)
    }
}

/// The rate of an SV control block.
#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    /// Samples in a second, or in a period of the grid if `per_period`.
    pub(crate) samples: f64,
    pub(crate) per_period: bool,
    /// Samples (ASDUs) in a frame; at least 1.
    pub per_frame: u16,
}

impl Sampling {
    /// Frames a second on a grid of this frequency.
    pub fn frame_rate(&self, grid_hz: f64) -> f64 {
        self.samples * if self.per_period { grid_hz } else { 1.0 } / f64::from(self.per_frame)
    }
}

/// Where a control block is sent, and from where.
#[derive(Clone, Debug)]
pub struct Address {
    /// The line of the `GSE` or `SMV` element.
    pub line: u32,
    /// The publisher's access point.
    pub access_point: Name,
    /// That access point's subnetwork.
    pub subnetwork: Name,
    /// A MAC address, or an IP address for a routed stream.
    pub destination: Destination,
    /// The APPID.
    pub appid: u16,
    /// The VLAN id.
    pub vlan: Option<u16>,
    /// The VLAN priority.
    pub priority: Option<u8>,
    /// The UDP port of a routed stream, if the file names one.
    pub port: Option<u16>,
    /// Frames a second of GOOSE between events, if the file gives its `MaxTime`.
    pub heartbeat_rate: Option<f64>,
}

/// A device that receives a group.
#[derive(Debug)]
pub struct Subscriber {
    /// Its name. A partial file may name a device that it does not describe.
    pub ied: Name,
    /// The line of the first evidence.
    pub line: u32,
    /// How the file expresses the subscription.
    pub evidence: Vec<Evidence>,
    /// Its access points that receive the group; none if the device is not in the file.
    pub access_points: Vec<Name>,
}

/// A way to express a subscription.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// An `ExtRef` that names the control block.
    ExtRef,
    /// An `ExtRef` that names only data, which the block's data set holds.
    DataSet,
    /// An `IEDName` under the control block.
    IedName,
    /// An LGOS or LSVS node that supervises the control block.
    Supervision,
}
