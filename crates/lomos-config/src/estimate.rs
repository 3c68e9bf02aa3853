//! The link load and memory that a configuration will take.

use lomos_goose::Kind;
use lomos_stream::SubscriberConfig;

use crate::{Config, Construction, Published, Stream, Subscribed};

/// The steady cost of a configuration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// Bits a second toward the network.
    pub sent: f64,
    /// Bits a second from the network, if the publishers use the default placement.
    pub received: f64,
    /// Bytes of trees, tables and verifier state.
    pub memory: u64,
}

impl Config {
    /// The steady cost of the listed streams.
    pub fn estimate(&self) -> Estimate {
        let signing: u64 = self.publish.iter().map(Published::memory).sum();
        let verifying = match self.subscribe.len() {
            0 => 0,
            streams => SubscriberConfig::planned_bytes(streams) as u64,
        };
        let tables: u64 = self.subscribe.iter().map(Subscribed::table_memory).sum();
        Estimate {
            sent: self.publish.iter().fold(0.0, |sum, entry| sum + entry.load()),
            received: self.subscribe.iter().fold(0.0, |sum, entry| sum + entry.load()),
            memory: signing + verifying + tables.min(self.table_memory as u64),
        }
    }

    /// The same if every stream were signed with one construction.
    pub fn estimate_with(&self, construction: Construction) -> Estimate {
        let mut config = self.clone();
        config.publish.iter_mut().for_each(|entry| entry.construction = construction);
        config.subscribe.iter_mut().for_each(|entry| entry.construction = construction);
        config.estimate()
    }
}

impl Stream {
    /// The stated frames a second, or what is usual for the kind.
    pub fn expected_rate(&self) -> f64 {
        self.rate.unwrap_or(match self.id.kind() {
            Kind::Sv | Kind::RoutedSv => 4800.0,
            Kind::Synchrophasor => 50.0,
            _ => 1.0,
        })
    }

    /// The stated frame size, or what is usual for the kind.
    pub fn expected_frame_size(&self) -> u16 {
        self.frame_size.unwrap_or(match self.id.kind() {
            Kind::Sv | Kind::Synchrophasor => 126,
            _ => 250,
        })
    }
}

impl Published {
    /// Bits a second on the wire once signed.
    pub fn load(&self) -> f64 {
        let frame_len = self.stream.expected_frame_size().into();
        let bytes = self.signing().link_bytes(&self.stream.id, frame_len);
        bytes as f64 * 8.0 * self.stream.expected_rate()
    }

    /// Bytes of trees.
    pub fn memory(&self) -> u64 {
        self.signing().tree_bytes(&self.stream.id, self.stream.expected_rate()) as u64
    }
}

impl<K> Subscribed<K> {
    /// Bits a second on the wire, if the publisher uses the default placement.
    pub fn load(&self) -> f64 {
        self.at_its_publisher().load()
    }

    /// Bytes of tables, if there is room for them.
    fn table_memory(&self) -> u64 {
        let signing = self.at_its_publisher().signing();
        signing.table_bytes(&self.stream.id, self.stream.expected_rate()) as u64
    }

    fn at_its_publisher(&self) -> Published {
        Published { construction: self.construction, ..self.stream.clone().into() }
    }
}
