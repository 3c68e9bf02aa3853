//! What `lomos-gdoi status` shows. The names of the fields are its JSON keys, and are stable.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use lomos_program::text::{safe, table};
use serde::{Deserialize, Serialize};

/// The state of a key server or a member. It holds no secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    /// `server` or `member`.
    pub role: String,
    /// The name in its certificate.
    pub name: String,
    /// Where the key server is.
    pub server: SocketAddr,
    /// What needs attention.
    pub alarms: Vec<Alarm>,
    /// Its groups.
    pub groups: Vec<Group>,
    /// What has happened since its start.
    pub counters: Counters,
    /// Whom a key server has lately refused, and why.
    pub refusals: Vec<String>,
}

/// A condition that needs attention.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alarm {
    /// Its kind, such as `no-key`.
    pub name: String,
    /// What tells it from others of its kind, and stays while its message changes.
    pub subject: String,
    /// The cause and the effect.
    pub message: String,
}

impl Alarm {
    /// An alarm with these fields.
    pub fn new(name: &str, subject: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self { name: name.into(), subject: subject.to_string(), message: message.to_string() }
    }
}

/// One publisher's traffic to one address.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    /// The access point that sends.
    pub publisher: String,
    /// The destination.
    pub address: IpAddr,
    /// The keys that exist, the oldest first.
    pub keys: Vec<Key>,
    /// The members that are registered. A member knows only of itself.
    pub registered: Vec<String>,
    /// Those that are not.
    pub missing: Vec<String>,
}

/// A key for traffic.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Key {
    /// Its number in ESP packets.
    pub spi: u32,
    /// On a server `offered`, `granted`, `in-use` or `retired`; on a member `sending`, `receiving`
    /// or `retired`.
    pub state: String,
    /// The seconds until it ends. A key from `lomos scl ipsec` has no end.
    pub ends_in_seconds: Option<u64>,
    /// How many packets a member's kernel has handled with it.
    pub packets: Option<u64>,
}

/// Counts since the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    /// GROUPKEY-PULL exchanges that ended with keys.
    pub registrations: u64,
    /// Keys that senders have changed to, or rekeys that a member has carried out.
    pub rekeys: u64,
    /// Datagrams that had no effect.
    pub ignored: u64,
    /// Those among them whose senders had asked too often.
    pub throttled: u64,
}

/// A time in whole seconds, as in `11h 59m 3s`.
pub(crate) fn span(time: Duration) -> impl fmt::Display {
    humantime::format_duration(Duration::from_secs(time.as_secs()))
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.role {
            "server" => writeln!(f, "{}: the key server at {}\n", safe(&self.name), self.server)?,
            _ => writeln!(
                f,
                "{}: a member of the key server at {}\n",
                safe(&self.name),
                self.server
            )?,
        }
        let headings = [
            "Publisher",
            "Address",
            "Key",
            "State",
            "Ends in",
            ">Packets",
            ">Registered",
            "Missing",
        ];
        writeln!(f, "{}", table(&headings, self.groups.iter().flat_map(Group::rows)))?;
        let Counters { registrations, rekeys, ignored, throttled } = self.counters;
        writeln!(
            f,
            "Registrations {registrations}, rekeys {rekeys}, datagrams ignored {ignored} ({throttled} throttled)"
        )?;
        self.refusals.iter().try_for_each(|refusal| writeln!(f, "Lately {}", safe(refusal)))?;
        if self.alarms.is_empty() {
            writeln!(f, "No alarms")?;
        }
        self.alarms
            .iter()
            .try_for_each(|it| writeln!(f, "ALARM {}: {}", safe(&it.name), safe(&it.message)))
    }
}

impl Group {
    /// One for each key. Only the first has what they share.
    fn rows(&self) -> Vec<Vec<String>> {
        let or_dash = |text: Option<String>| text.unwrap_or("-".into());
        let of_key = |key: &Key| {
            let end =
                key.ends_in_seconds.map(|seconds| span(Duration::from_secs(seconds)).to_string());
            let packets = key.packets.map(|count| count.to_string());
            [format!("{:#010x}", key.spi), key.state.clone(), or_dash(end), or_dash(packets)]
        };
        let mut keys = self.keys.iter().map(of_key);
        let mut first = vec![self.publisher.clone(), self.address.to_string()];
        first.extend(keys.next().unwrap_or(["none", "-", "-", "-"].map(String::from)));
        first.extend([self.registered.len().to_string(), some_of(&self.missing)]);
        let others =
            keys.map(|key| [String::new(), String::new()].into_iter().chain(key).collect());
        [first].into_iter().chain(others).collect()
    }
}

/// The first few of a list that may have hundreds.
pub(crate) fn some_of(names: &[String]) -> String {
    match names.split_at_checked(5) {
        Some((first, more @ [_, ..])) => format!("{} and {} more", first.join(", "), more.len()),
        _ => names.join(", "),
    }
}
