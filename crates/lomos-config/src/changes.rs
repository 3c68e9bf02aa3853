//! What differs between two configurations, and which of that needs a restart.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use humantime::format_duration;
use lomos_goose::StreamId;

use crate::{Config, Ports, Realtime, Stream, Syslog};

/// The most changes that a summary names.
const NAMED: usize = 20;
/// The value of a setting that is not set.
pub(crate) const NONE: &str = "none";

/// An entry of a configuration: `publish` or `subscribe`, and its stream.
pub type Entry = (&'static str, StreamId);

/// One change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// A setting of the box as a whole has another value.
    Setting(Difference),
    /// An entry is new.
    Added(Entry),
    /// An entry is gone.
    Removed(Entry),
    /// Settings of an entry have other values.
    Altered(Entry, Vec<Difference>),
}

/// A setting with two values, as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// Its name, as in `ports.speed`.
    pub setting: &'static str,
    /// The old value.
    pub from: String,
    /// The new value.
    pub to: String,
}

/// Settings by name, each as text.
type Values = Vec<(&'static str, String)>;

/// Every change, those of the box first.
pub fn between(old: &Config, new: &Config) -> Vec<Change> {
    let of_box = differences(&of_box(old), &of_box(new));
    let mut changes: Vec<_> = of_box.into_iter().map(Change::Setting).collect();
    let mut old_streams = of_streams(old);
    for (entry, values) in of_streams(new) {
        match old_streams.remove(&entry).map(|old_values| differences(&old_values, &values)) {
            None => changes.push(Change::Added(entry)),
            Some(differences) if differences.is_empty() => {}
            Some(differences) => changes.push(Change::Altered(entry, differences)),
        }
    }
    changes.extend(old_streams.into_keys().map(Change::Removed));
    changes
}

/// The first changes, on one line.
pub fn summary(changes: &[Change]) -> String {
    let named = changes.iter().take(NAMED).map(Change::to_string).collect::<Vec<_>>().join("; ");
    match changes.len().saturating_sub(NAMED) {
        _ if changes.is_empty() => "nothing has changed".into(),
        0 => named,
        more => format!("{named}; and {more} more"),
    }
}

/// Keeps in `new` what cannot change while a bridge runs, and names what that overrides.
pub fn hold_fixed(old: &Config, new: &mut Config) -> Vec<&'static str> {
    fn hold<T: Clone + PartialEq>(
        name: &'static str,
        old: &T,
        new: &mut T,
    ) -> Option<&'static str> {
        (std::mem::replace(new, old.clone()) != *old).then_some(name)
    }
    let was = &old.ports;
    let is = &mut new.ports;
    let held = [
        hold("ports.device", &was.device, &mut is.device),
        hold("ports.network", &was.network, &mut is.network),
        hold("ports.mtu", &was.mtu, &mut is.mtu),
        hold("ports.propagate-link-loss", &was.propagate_link_loss, &mut is.propagate_link_loss),
        hold("ports.leave-alone", &was.leave_alone, &mut is.leave_alone),
        hold("ports.transparent-clock", &was.transparent_clock, &mut is.transparent_clock),
        hold("[control]", &old.control_socket, &mut new.control_socket),
        hold("[realtime]", &old.realtime, &mut new.realtime),
    ];
    held.into_iter().flatten().collect()
}

fn differences(old: &Values, new: &Values) -> Vec<Difference> {
    let changed = old.iter().zip(new).filter(|(old, new)| old != new);
    changed
        .map(|((setting, from), (_, to))| Difference {
            setting,
            from: from.clone(),
            to: to.clone(),
        })
        .collect()
}

pub(crate) fn of_box(config: &Config) -> Values {
    let udp = &config.udp;
    let journal = config.journal.as_ref();
    let server = |Syslog { host, port, is_tcp, .. }: &Syslog| {
        format!("{}://{host}:{port}", if *is_tcp { "tcp" } else { "udp" })
    };
    let key_id = config.key.as_ref().map(|key| key.id().to_string());
    let key_file = config.key_file.as_ref().map(|path| path.display().to_string());
    let reloadable = vec![
        ("key", optional(key_id.or(key_file))),
        ("default-mode", config.default_mode.to_string()),
        ("revoked", set(&config.revoked)),
        ("max-delay", format_duration(config.max_delay).to_string()),
        ("shed-after", format_duration(config.shed_after).to_string()),
        ("anchor-life", format_duration(config.anchor_life).to_string()),
        ("one-way", config.one_way.to_string()),
        ("table-memory", config.table_memory.to_string()),
        ("ports.speed", config.ports.speed.to_string()),
        ("udp.ports", format!("{:?}", udp.ports)),
        ("udp.record-port", udp.record_port.to_string()),
        ("udp.path-mtu", udp.path_mtu.to_string()),
        ("udp.source-address", optional(udp.source_address)),
        ("metrics.listen", optional(config.metrics)),
        ("journal.path", optional(journal.map(|journal| journal.path.display()))),
        ("journal.max-size", optional(journal.map(|journal| journal.max_size))),
        ("log.syslog", optional(config.syslog.as_ref().map(server))),
        ("log.facility", optional(config.syslog.as_ref().map(|syslog| syslog.facility))),
    ];
    [reloadable, of_trust(config), needing_restart(config)].concat()
}

fn of_trust(Config { trust, .. }: &Config) -> Values {
    let authorities = trust.authorities.iter().map(|authority| authority.certificate());
    vec![
        (
            "trust.authorities",
            set(authorities.map(|it| format!("{} ({})", it.subject, it.serial()))),
        ),
        ("trust.folder", optional(trust.folder.as_deref().map(Path::display))),
        ("trust.enforce-expiry", trust.enforce_expiry.to_string()),
        ("trust.revoked", optional(trust.revoked_file.as_deref().map(Path::display))),
        ("CRLs", set(&trust.store.crls)),
    ]
}

fn needing_restart(config: &Config) -> Values {
    let Ports {
        device,
        network,
        mtu,
        propagate_link_loss,
        leave_alone,
        transparent_clock,
        speed: _,
    } = &config.ports;
    let Realtime { priority, cpu, lock_memory, poll } = config.realtime;
    vec![
        ("ports.device", device.clone()),
        ("ports.network", network.clone()),
        ("ports.mtu", mtu.to_string()),
        ("ports.propagate-link-loss", propagate_link_loss.to_string()),
        ("ports.leave-alone", leave_alone.to_string()),
        ("ports.transparent-clock", transparent_clock.to_string()),
        ("control.socket", config.control_socket.display().to_string()),
        ("realtime.priority", optional(priority)),
        ("realtime.cpu", optional(cpu)),
        ("realtime.lock-memory", lock_memory.to_string()),
        ("realtime.poll", poll.to_string()),
    ]
}

pub(crate) fn of_streams(config: &Config) -> BTreeMap<Entry, Values> {
    let published = config.publish.iter().map(|it| {
        let own = vec![
            ("construction", it.construction.to_string()),
            ("placement", it.placement.to_string()),
        ];
        (("publish", it.stream.id), [own, of_stream(&it.stream)].concat())
    });
    let subscribed = config.subscribe.iter().map(|it| {
        let own = vec![
            ("mode", it.mode.to_string()),
            ("keys", set(it.keys.iter().map(|key| key.id))),
            ("signers", set(&it.signers)),
            ("construction", it.construction.to_string()),
        ];
        (("subscribe", it.stream.id), [own, of_stream(&it.stream)].concat())
    });
    published.chain(subscribed).collect()
}

fn of_stream(stream: &Stream) -> Values {
    let Stream { id: _, other_names, label, vlan, priority, rate, frame_size, is_idle } = stream;
    vec![
        ("other-names", optional((!other_names.is_empty()).then(|| stream.other_names_to_toml()))),
        ("label", optional(label.as_ref())),
        ("vlan", optional(*vlan)),
        ("priority", optional(*priority)),
        ("rate", optional(*rate)),
        ("frame-size", optional(*frame_size)),
        ("idle", is_idle.to_string()),
    ]
}

fn optional(value: Option<impl ToString>) -> String {
    value.map_or(NONE.into(), |value| value.to_string())
}

/// Items whose order does not matter.
fn set(items: impl IntoIterator<Item = impl ToString>) -> String {
    let sorted: BTreeSet<_> = items.into_iter().map(|item| item.to_string()).collect();
    format!("[{}]", Vec::from_iter(sorted).join(" "))
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} from {} to {}", self.setting, self.from, self.to)
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setting(difference) => difference.fmt(f),
            Self::Added((role, stream)) => write!(f, "added {role} {stream}"),
            Self::Removed((role, stream)) => write!(f, "removed {role} {stream}"),
            Self::Altered((role, stream), differences) => {
                let each: Vec<_> = differences.iter().map(Difference::to_string).collect();
                write!(f, "{role} {stream}: {}", each.join(", "))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use lomos_goose::{Destination, Kind};

    use super::*;
    use crate::Mode;

    #[test]
    fn each_difference_is_named_up_to_a_limit() {
        let stream = |number: u16| {
            let name = format!("MU{number:02}");
            StreamId::new(Kind::Sv, Destination::Mac([1; 6]), 1, name.as_bytes()).unwrap()
        };
        let publishing = |numbers: std::ops::Range<u16>| Config {
            publish: numbers.map(|number| Stream::from(stream(number)).into()).collect(),
            ..Config::new(Ports::new("a", "b"))
        };
        let old = publishing(1..3);
        let in_words =
            |new: &Config| summary(&between(&old, new)).replace("sv/01-01-01-01-01-01/0x0001/", "");
        let mut new = Config { default_mode: Mode::Monitor, ..publishing(2..4) };
        new.publish[0].stream.is_idle = true;
        let expected = "default-mode from enforce to monitor; publish MU02: idle from false to true; \
                        added publish MU03; removed publish MU01";
        assert_eq!(in_words(&new), expected);
        assert_eq!(in_words(&old), "nothing has changed");
        assert!(in_words(&publishing(1..30)).ends_with("MU22; and 7 more"));
    }
}
