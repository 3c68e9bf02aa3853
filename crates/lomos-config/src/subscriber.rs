//! From a configuration to the settings of `lomos-stream`, for a bridge and for its rehearsal.

use std::collections::HashMap;

use lomos_goose::Ports;
use lomos_stream::{Freshness, Network, SubscriberConfig, Trust, VerifyingKey};

use crate::{Config, Stream, TrustedKey};

impl Config {
    /// The box's policy, with no queues and no evidence.
    pub fn subscriber(&self) -> SubscriberConfig {
        let mut subscriber = SubscriberConfig::default();
        subscriber.network = self.network();
        subscriber.unlisted.mode = self.default_mode;
        subscriber.freshness = if self.one_way { Freshness::OneWay } else { Freshness::Challenge };
        subscriber.max_delay = self.max_delay;
        subscriber.anchor_life = self.anchor_life;
        subscriber.table_memory = self.table_memory;
        // A key is large, and often speaks for many streams.
        let mut keys = HashMap::new();
        let mut shared = |trusted: &TrustedKey| {
            let key = keys.entry(trusted.id);
            key.or_insert_with(|| VerifyingKey::from(trusted.key.clone())).clone()
        };
        for subscribed in &self.subscribe {
            let mut trust = Trust::default();
            trust.mode = subscribed.mode;
            trust.vlan = subscribed.stream.tag();
            trust.keys = subscribed.keys.iter().map(&mut shared).collect();
            for other in &subscribed.stream.other_names {
                let mut trust = trust.clone();
                trust.is_other_name = true;
                // A name that has an entry of its own is trusted as that says.
                subscriber.streams.entry(*other).or_insert(trust);
            }
            subscriber.streams.insert(subscribed.stream.id, trust);
        }
        subscriber
    }

    /// The network side, but for the box's MAC address.
    pub fn network(&self) -> Network {
        let udp = &self.udp;
        let mut network = Network::default();
        network.mtu = self.ports.mtu.into();
        network.path_mtu = Some(udp.path_mtu.into());
        // The configuration allows no more ports than there is room for.
        let protect = |ports: Ports, &port: &u16| ports.protect(port).unwrap_or(ports);
        network.ports =
            udp.ports.iter().fold(Ports::default(), protect).with_record_port(udp.record_port);
        network.addresses.extend(udp.source_address);
        network
    }
}

impl Stream {
    /// Its 802.1Q tag. IEC 61850 gives GOOSE and SV priority 4 unless told otherwise.
    pub fn tag(&self) -> Option<u16> {
        let is_tagged = self.vlan.is_some() || self.priority.is_some();
        is_tagged.then(|| u16::from(self.priority.unwrap_or(4)) << 13 | self.vlan.unwrap_or(0))
    }
}
