//! What a reload changes, in words.

use std::collections::BTreeMap;

use humantime::format_duration;
use lomos_config::{Config, Stream};
use lomos_goose::StreamId;
use lomos_keys::KeyId;

/// The most changes that are named.
const NAMED: usize = 20;

/// Settings by name, each as text.
type Values = Vec<(&'static str, String)>;

/// The differences on one line. Settings that need a restart are not compared.
pub(super) fn between(old: &Config, new: &Config) -> String {
    let mut changes: Vec<_> = differences(&of_box(old), &of_box(new)).collect();
    let mut old_streams = of_streams(old);
    for (key @ (role, stream), values) in of_streams(new) {
        let Some(old_values) = old_streams.remove(&key) else {
            changes.push(format!("added {role} {stream}"));
            continue;
        };
        let differences = differences(&old_values, &values).collect::<Vec<_>>().join(", ");
        changes
            .extend((!differences.is_empty()).then(|| format!("{role} {stream}: {differences}")));
    }
    changes
        .extend(old_streams.into_keys().map(|(role, stream)| format!("removed {role} {stream}")));
    match changes.split_at_checked(NAMED) {
        _ if changes.is_empty() => "nothing has changed".into(),
        Some((named, rest @ [_, ..])) => format!("{}; and {} more", named.join("; "), rest.len()),
        _ => changes.join("; "),
    }
}

fn differences(old: &Values, new: &Values) -> impl Iterator<Item = String> {
    let changed = old.iter().zip(new).filter(|(old, new)| old != new);
    changed.map(|((name, old), (_, new))| format!("{name} from {old} to {new}"))
}

fn of_box(config: &Config) -> Values {
    let udp = &config.udp;
    vec![
        ("key", optional(config.key.as_ref().map(|key| key.id()))),
        ("default-mode", config.default_mode.to_string()),
        ("revoked", keys(config.revoked.iter().copied())),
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
    ]
}

fn of_streams(config: &Config) -> BTreeMap<(&'static str, StreamId), Values> {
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
            ("keys", keys(it.keys.iter().map(|key| key.id))),
            ("construction", it.construction.to_string()),
        ];
        (("subscribe", it.stream.id), [own, of_stream(&it.stream)].concat())
    });
    published.chain(subscribed).collect()
}

fn of_stream(stream: &Stream) -> Values {
    let Stream { id: _, label, vlan, priority, rate, frame_size, is_idle } = stream;
    vec![
        ("label", optional(label.as_ref())),
        ("vlan", optional(*vlan)),
        ("priority", optional(*priority)),
        ("rate", optional(*rate)),
        ("frame-size", optional(*frame_size)),
        ("idle", is_idle.to_string()),
    ]
}

fn optional(value: Option<impl ToString>) -> String {
    value.map_or("none".into(), |value| value.to_string())
}

fn keys(ids: impl Iterator<Item = KeyId>) -> String {
    format!("[{}]", ids.map(|id| id.to_string()).collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use lomos_config::{Mode, Ports};
    use lomos_goose::Kind;
    use lomos_sim::Source;

    use super::*;

    #[test]
    fn each_difference_is_named_up_to_a_limit() {
        let publishing = |numbers: std::ops::Range<u16>| {
            let streams =
                numbers.map(|number| Stream::from(Source::new(Kind::Sv, number).stream()));
            Config {
                publish: streams.map(Into::into).collect(),
                ..Config::new(Ports::new("a", "b"))
            }
        };
        let old = publishing(1..3);
        let mut new = Config { default_mode: Mode::Monitor, ..publishing(2..4) };
        new.publish[0].stream.is_idle = true;
        let expected = "default-mode from enforce to monitor; publish MU0002: idle from false to true; \
                        added publish MU0003; removed publish MU0001";
        assert_eq!(between(&old, &new).replace("sv/01-0C-CD-04-00-01/0x0001/", ""), expected);
        assert_eq!(between(&old, &old), "nothing has changed");
        assert!(between(&old, &publishing(1..30)).ends_with("MU0022; and 7 more"));
    }
}
