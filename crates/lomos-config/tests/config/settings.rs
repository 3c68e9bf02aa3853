use std::time::Duration;

use lomos_config::{Construction, Journal, Mode, Placement, Ports, Realtime, Udp};

use crate::{PORTS, Site, TRIP};

#[test]
fn the_shortest_file_enforces_and_opens_nothing() {
    let config = Site::new().load(format!("version = 1\n{PORTS}"));
    assert_eq!((config.default_mode, config.one_way), (Mode::Enforce, false));
    assert_eq!((config.metrics, config.journal), (None, None));
    assert_eq!((config.max_delay.as_secs(), config.anchor_life.as_secs()), (1, 86_400));
}

#[test]
fn every_setting_arrives() {
    let site = Site::new();
    let config = site.load(format!(
        r#"version = 1
        key = "a.key"
        default-mode = "Monitor"
        revoked = ["a.pub", "00:11:22:33:44:55:66:77"]
        max-delay = "250ms"
        shed-after = "20ms"
        anchor-life = "2h"
        one-way = true
        ports = {{ device = "d", network = "n", mtu = 9000, speed = "1G", propagate-link-loss = false, leave-alone = true, transparent-clock = true }}
        udp = {{ ports = [4712], record-port = 5000, path-mtu = 1280, source-address = "2001:db8::1" }}
        control.socket = "control.sock"
        metrics.listen = 9000
        journal = {{ path = "/var/journal.pcap", max-size = "1MiB" }}
        realtime = {{ priority = 50, cpu = 1, lock-memory = true, poll = true }}
        [[publish]]
        {TRIP}
        label = "trip"
        vlan = 0x00A
        priority = 4
        rate = 0.5
        frame-size = 300
        construction = "tri-leaf"
        placement = "detached"
        [[subscribe]]
        kind = "C37.118"
        destination = "239.0.0.1"
        idcode = 60
        mode = "enforce"
        keys = ["a.pub", "b.pub", "./b.pub"]"#
    ));
    assert_eq!(config.key.unwrap().id(), site.ids[0]);
    assert_eq!(
        (config.default_mode, config.one_way, config.revoked.len()),
        (Mode::Monitor, true, 2)
    );
    assert_eq!(config.max_delay, Duration::from_millis(250));
    assert_eq!(config.shed_after, Duration::from_millis(20));
    assert_eq!(config.anchor_life, Duration::from_hours(2));
    let ports = Ports::new("d", "n");
    assert_eq!(
        config.ports,
        Ports {
            mtu: 9000,
            speed: 1_000_000_000,
            propagate_link_loss: false,
            leave_alone: true,
            transparent_clock: true,
            ..ports
        }
    );
    let source_address = "2001:db8::1".parse().ok();
    assert_eq!(
        config.udp,
        Udp { ports: vec![4712], record_port: 5000, path_mtu: 1280, source_address }
    );
    assert_eq!(config.control_socket, site.path("control.sock"));
    assert_eq!(config.metrics, "127.0.0.1:9000".parse().ok());
    assert_eq!(
        config.journal,
        Some(Journal { path: "/var/journal.pcap".into(), max_size: 1 << 20 })
    );
    assert_eq!(
        config.realtime,
        Realtime { priority: Some(50), cpu: Some(1), lock_memory: true, poll: true }
    );

    let published = &config.publish[0];
    let subscribed = &config.subscribe[0];
    let stream = &published.stream;
    assert_eq!(stream.id.to_string(), "goose/01-0C-CD-01-00-01/0x3001/A/LLN0$GO$Trip");
    assert_eq!(
        (stream.label.as_deref(), stream.vlan, stream.priority),
        (Some("trip"), Some(10), Some(4))
    );
    assert_eq!((stream.rate, stream.frame_size), (Some(0.5), Some(300)));
    assert_eq!(
        (published.construction, published.placement),
        (Construction::TriLeaf, Placement::Detached)
    );
    assert_eq!(subscribed.stream.id.to_string(), "c37.118/239.0.0.1/60");
    assert_eq!(subscribed.keys.iter().map(|key| key.id).collect::<Vec<_>>(), [site.ids[1]]);
}

#[test]
fn an_appid_reads_in_every_usual_spelling() {
    let site = Site::new();
    for appid in ["0x3001", "12289", "'3001'", "'0x3001'", "'0X3001'", "'3001h'", "' 16#3001 '"] {
        let entry = TRIP.replace("0x3001", appid);
        let checked =
            site.check(format!("version = 1\n{PORTS}[[subscribe]]\n{entry}keys = 'a.pub'"));
        assert_eq!(checked.findings, [], "{appid}");
        assert_eq!(checked.config.unwrap().subscribe[0].stream.id.appid(), 0x3001, "{appid}");
    }
}

#[test]
fn a_file_saved_on_windows_reads_like_a_clean_one() {
    let site = Site::new();
    let clean = format!(
        "# Süd\nversion = 1\n{PORTS}[[subscribe]]\n{TRIP}label = 'Süd'\nkeys = ['.\\a.pub']\n"
    );
    let expected = site.load(&clean).subscribe;
    let crlf = clean.replace('\n', "\r\n");
    let marked = format!("\u{feff}{crlf}");
    for file in [
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        crlf.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        crlf.chars().map(|latin1| latin1 as u8).collect(),
        clean.replace(" = ", "\u{a0}=\u{a0}").into(),
        marked.into(),
    ] {
        assert_eq!(site.load(file).subscribe, expected);
    }
}
