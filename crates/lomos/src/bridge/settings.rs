//! From a configuration, or the flags of a bench set-up, to the settings of `lomos-stream`.

use lomos_config::{Config, Stream};
use lomos_stream::{PublisherConfig, Queueing, Signing, SubscriberConfig, VerifyingKey};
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
        publisher.network = self.config.network();
        publisher.network.mac = mac;
        publisher.queueing = Some(queueing);
        publisher.keep_evidence = self.config.journal.is_some();
        publisher.unlisted = self.bench.as_ref().map(|bench| bench.signing);
        for published in &self.config.publish {
            let mut signing = published.signing();
            signing.vlan = published.stream.tag();
            publisher.streams.insert(published.stream.id, signing);
        }
        Some(publisher)
    }

    fn subscriber(&self, mac: [u8; 6], queueing: Queueing) -> SubscriberConfig {
        let mut subscriber = self.config.subscriber();
        subscriber.network.mac = mac;
        subscriber.queueing = Some(queueing);
        subscriber.unlisted.keys.extend(self.bench.iter().flat_map(|bench| bench.trusted.clone()));
        // A reload may start a journal, whose first entries need setups that came before it.
        subscriber.keep_evidence = self.bench.is_none();
        subscriber
    }

    /// Each stream that the configuration lists.
    pub(super) fn listed(&self) -> impl Iterator<Item = (Role, &Stream)> {
        let published = self.config.publish.iter().map(|entry| (Role::Publish, &entry.stream));
        published.chain(self.config.subscribe.iter().map(|entry| (Role::Subscribe, &entry.stream)))
    }
}
