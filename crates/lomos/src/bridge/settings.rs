//! From a configuration, or the flags of a bench set-up, to the settings of `lomos-stream`.

use lomos_config::{Config, Stream};
use lomos_goose::Ports;
use lomos_stream::{
    Freshness, Network, PublisherConfig, Queueing, Signing, SubscriberConfig, Trust, VerifyingKey,
};
use lomos_supervision::{Listed, Role};

/// All that a bridge is told.
pub struct Settings {
    pub config: Config,
    pub bench: Option<Bench>,
}

/// A bench set-up signs every stream, and lets these keys speak for every stream.
pub struct Bench {
    pub signing: Signing,
    pub trusted: Vec<VerifyingKey>,
}

/// What the frame thread needs of the settings. Making this takes time, so another thread does.
pub(super) struct Halves {
    /// `None` if the box has no key.
    pub(super) publisher: Option<PublisherConfig>,
    pub(super) subscriber: SubscriberConfig,
    /// How long frames may wait on their way to the network, and to the device.
    pub(super) limits: [Queueing; 2],
    pub(super) listed: Listed,
}

impl Settings {
    /// `mac` is the network port's.
    pub(super) fn halves(&self, mac: [u8; 6]) -> Halves {
        let mut to_device = Queueing::default();
        let longest_wait = to_device.max_wait;
        to_device.max_wait = self.config.max_delay;
        to_device.shed_after = self.config.shed_after;
        let mut to_network = to_device;
        to_network.max_wait = self.config.max_delay.min(longest_wait);
        Halves {
            publisher: self.publisher(mac, to_network),
            subscriber: self.subscriber(mac, to_device),
            limits: [to_network, to_device],
            listed: Listed::of(&self.config),
        }
    }

    fn publisher(&self, mac: [u8; 6], queueing: Queueing) -> Option<PublisherConfig> {
        let mut publisher = PublisherConfig::new(self.config.key.clone()?.shared());
        publisher.network = self.network(mac);
        publisher.queueing = Some(queueing);
        publisher.keep_evidence = self.config.journal.is_some();
        publisher.unlisted = self.bench.as_ref().map(|bench| bench.signing);
        for published in &self.config.publish {
            let mut signing = published.signing();
            signing.vlan = tag(&published.stream);
            publisher.streams.insert(published.stream.id, signing);
        }
        Some(publisher)
    }

    fn subscriber(&self, mac: [u8; 6], queueing: Queueing) -> SubscriberConfig {
        let config = &self.config;
        let mut subscriber = SubscriberConfig::default();
        subscriber.network = self.network(mac);
        subscriber.queueing = Some(queueing);
        subscriber.unlisted.mode = config.default_mode;
        subscriber.unlisted.keys.extend(self.bench.iter().flat_map(|bench| bench.trusted.clone()));
        subscriber.freshness =
            if config.one_way { Freshness::OneWay } else { Freshness::Challenge };
        subscriber.max_delay = config.max_delay;
        subscriber.anchor_life = config.anchor_life;
        subscriber.table_memory = config.table_memory;
        subscriber.keep_evidence = config.journal.is_some();
        // A key is large, and often speaks for many streams.
        let mut keys = std::collections::HashMap::new();
        for subscribed in &config.subscribe {
            let mut trust = Trust::default();
            trust.mode = subscribed.mode;
            trust.vlan = tag(&subscribed.stream);
            for trusted in &subscribed.keys {
                trust.keys.push(
                    keys.entry(trusted.id)
                        .or_insert_with(|| VerifyingKey::from(trusted.key.clone()))
                        .clone(),
                );
            }
            subscriber.streams.insert(subscribed.stream.id, trust);
        }
        subscriber
    }

    /// Each stream that the configuration lists.
    pub(super) fn listed(&self) -> impl Iterator<Item = (Role, &Stream)> {
        let published = self.config.publish.iter().map(|entry| (Role::Publish, &entry.stream));
        published.chain(self.config.subscribe.iter().map(|entry| (Role::Subscribe, &entry.stream)))
    }

    /// Keeps in `new` what cannot change while the bridge runs, and names what that overrides.
    pub(super) fn hold_fixed(&self, new: &mut Config) -> Vec<&'static str> {
        fn hold<T: Clone + PartialEq>(
            name: &'static str,
            old: &T,
            new: &mut T,
        ) -> Option<&'static str> {
            (std::mem::replace(new, old.clone()) != *old).then_some(name)
        }
        let old = &self.config;
        let held = [
            hold("ports.device", &old.ports.device, &mut new.ports.device),
            hold("ports.network", &old.ports.network, &mut new.ports.network),
            hold("ports.mtu", &old.ports.mtu, &mut new.ports.mtu),
            hold(
                "ports.propagate-link-loss",
                &old.ports.propagate_link_loss,
                &mut new.ports.propagate_link_loss,
            ),
            hold("ports.leave-alone", &old.ports.leave_alone, &mut new.ports.leave_alone),
            hold(
                "ports.transparent-clock",
                &old.ports.transparent_clock,
                &mut new.ports.transparent_clock,
            ),
            hold("[control]", &old.control_socket, &mut new.control_socket),
            hold("[metrics]", &old.metrics, &mut new.metrics),
            hold("[journal]", &old.journal, &mut new.journal),
            hold("[log]", &old.syslog, &mut new.syslog),
            hold("[realtime]", &old.realtime, &mut new.realtime),
        ];
        held.into_iter().flatten().collect()
    }

    fn network(&self, mac: [u8; 6]) -> Network {
        let udp = &self.config.udp;
        let mut network = Network::default();
        network.mtu = self.config.ports.mtu.into();
        network.path_mtu = Some(udp.path_mtu.into());
        network.mac = mac;
        // The configuration allows no more ports than there is room for.
        let protect = |ports: Ports, &port: &u16| ports.protect(port).unwrap_or(ports);
        network.ports =
            udp.ports.iter().fold(Ports::default(), protect).with_record_port(udp.record_port);
        network.addresses.extend(udp.source_address);
        network
    }
}

/// The 802.1Q tag of a stream. IEC 61850 gives GOOSE and SV priority 4 unless told otherwise.
fn tag(stream: &Stream) -> Option<u16> {
    let is_tagged = stream.vlan.is_some() || stream.priority.is_some();
    is_tagged.then(|| u16::from(stream.priority.unwrap_or(4)) << 13 | stream.vlan.unwrap_or(0))
}
