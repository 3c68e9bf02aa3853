use lomos_config::{Construction, Draft, Mode, Placement, Published, Stream, Subscribed};
use lomos_goose::{Destination, Kind, StreamId};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::Site;

fn streams() -> impl Strategy<Value = Stream> {
    let names = prop_oneof![
        prop::collection::vec(any::<u8>(), 0..40),
        "(?s).{0,30}".prop_map(String::into_bytes),
    ];
    let identity =
        (select(Kind::ALL), any::<[u8; 6]>(), any::<std::net::IpAddr>(), any::<u16>(), names);
    let details = (
        prop::option::of("\\PC{1,20}"),
        prop::option::of(0..4095u16),
        prop::option::of(0..8u8),
        prop::option::of(0.001..1e5),
        prop::option::of(60..1500u16),
        any::<bool>(),
    );
    (identity, details).prop_map(|((kind, mac, ip, appid, name), details)| {
        let destination =
            if kind.is_routed() { Destination::Ip(ip) } else { Destination::Mac(mac) };
        let name = if kind == Kind::Synchrophasor { &[][..] } else { &name };
        let id = StreamId::new(kind, destination, appid, name).unwrap();
        let (label, vlan, priority, rate, frame_size, is_idle) = details;
        let other_names = match (appid % 3, kind) {
            (0, _) => Vec::new(),
            (1, Kind::Goose) => {
                Vec::from_iter(StreamId::new(kind, destination, appid, &[b'"'; 41]))
            }
            _ => Vec::from_iter(StreamId::new(kind, destination, !appid, name)),
        };
        Stream { id, other_names, label, vlan, priority, rate, frame_size, is_idle }
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_draft_reads_back_whatever_its_names_hold(
        stream in streams(),
        heading in "(?s).{0,60}",
        mode in select(Mode::ALL),
        construction in select(Construction::ALL),
    ) {
        let draft = Draft {
            heading,
            key: Some("a.key".into()),
            udp_ports: vec![4712],
            publish: vec![Published { stream: stream.clone(), construction, placement: Placement::Detached }],
            subscribe: vec![Subscribed { stream, mode, keys: vec!["b.pub".into()], signers: vec![], construction }],
            ..Draft::default()
        };
        let site = Site::new();
        let config = site.load(draft.to_string());
        prop_assert_eq!((config.ports, config.udp.ports), (draft.ports, draft.udp_ports));
        prop_assert_eq!(config.publish, draft.publish);
        let read = &config.subscribe[0];
        prop_assert_eq!((&read.stream, read.mode), (&draft.subscribe[0].stream, mode));
        prop_assert_eq!(read.construction, construction);
        prop_assert_eq!(read.keys[0].id, site.ids[1]);
    }
}
