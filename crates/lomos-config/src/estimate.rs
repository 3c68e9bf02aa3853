//! The link load and memory that a configuration will take.

use lomos_goose::Kind;

use crate::{Config, Construction, Placement, Published, Stream, Subscribed};

/// Preamble, frame check sequence and the gap between frames.
const WIRE_OVERHEAD: f64 = 24.0;
/// What a frame grows by, with its share of the setups.
const WINTERNITZ_PROOF: f64 = 765.0;
/// A Tri-leaf proof of a digest, in fragments.
const TRI_LEAF_PROOF: f64 = 7030.0;
/// The headers and frame hash of a detached proof.
const RECORD_OVERHEAD: f64 = 71.0;

const GOOSE_SIGNER: u64 = 3_000_000;
const SV_SIGNER: u64 = 32_000_000;
/// The chain values of one Winternitz slot.
const SLOT: u64 = 8960;
const VERIFIER: u64 = 16_000_000;
const VERIFIER_PER_STREAM: u64 = 64_000;

/// The steady cost of a configuration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// Bits a second toward the network.
    pub sent: f64,
    /// Bits a second from the network, if the publishers use the default settings.
    pub received: f64,
    /// Bytes of trees and verifier state.
    pub memory: u64,
}

impl Config {
    /// The steady cost of the listed streams.
    pub fn estimate(&self) -> Estimate {
        let signing: u64 = self.publish.iter().map(Published::memory).sum();
        let verifying = match self.subscribe.len() as u64 {
            0 => 0,
            streams => VERIFIER + streams * VERIFIER_PER_STREAM,
        };
        Estimate {
            sent: self.publish.iter().fold(0.0, |sum, entry| sum + entry.load()),
            received: self.subscribe.iter().fold(0.0, |sum, entry| sum + entry.load()),
            memory: signing + verifying,
        }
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
        let frame = f64::from(self.stream.expected_frame_size());
        let proof = match self.construction {
            Construction::TriLeaf => TRI_LEAF_PROOF,
            _ => WINTERNITZ_PROOF,
        };
        let inline = self.placement == Placement::Inline && frame + proof <= 1514.0;
        let record = if inline { 0.0 } else { RECORD_OVERHEAD + WIRE_OVERHEAD };
        (frame + WIRE_OVERHEAD + proof + record) * 8.0 * self.stream.expected_rate()
    }

    /// Bytes of trees.
    pub fn memory(&self) -> u64 {
        match self.stream.id.kind() {
            Kind::Goose | Kind::RoutedGoose => GOOSE_SIGNER,
            Kind::Sv | Kind::RoutedSv => SV_SIGNER,
            // Three trees and one being built, each good for four seconds.
            _ => {
                4 * SLOT
                    * ((4.0 * self.stream.expected_rate()) as u64)
                        .clamp(32, 512)
                        .next_power_of_two()
            }
        }
    }
}

impl<K> Subscribed<K> {
    /// Bits a second on the wire, if the publisher signs with the default settings.
    pub fn load(&self) -> f64 {
        Published::from(self.stream.clone()).load()
    }
}
