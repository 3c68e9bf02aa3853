//! What signing a stream takes of a link and of memory, for planning before any frame is sent.

use lomos_goose::{Destination, Kind, StreamId};

use crate::construction::{Profile, Shape, widest_table_bytes};
use crate::wire::{self, DetachedProof, Proof};
use crate::{Construction, Network, Placement, Signing, SubscriberConfig};

/// What a frame takes of a link beyond its length: preamble, frame check sequence and gap.
const LINK_OVERHEAD: usize = 24;
/// Addresses and EtherType, which the MTU does not count.
const ETHERNET_HEADER: usize = 14;
/// What comes before the contents of an extension, and likewise before a record in its frame.
const PREFIX: usize = 6;
/// What the setups of a busy stream add to each of its frames, roughly.
const SETUP_SHARE: usize = 1;

impl Signing {
    /// The bytes of a link that one frame of `frame_len` bytes takes once it is signed, with its
    /// proof and with each frame's preamble, frame check sequence and gap.
    ///
    /// It is an estimate for a busy stream, whose trees are the tallest, at the default MTU.
    pub fn link_bytes(&self, stream: &StreamId, frame_len: usize) -> usize {
        let mtu = Network::default().mtu;
        let largest = Profile::of(Kind::Sv, self.construction);
        let shape = Shape::new(self.construction, &largest, largest.greatest_size, false);
        let form = shape.digest_form();
        let extension = PREFIX + Proof::inline_header_len(form) + shape.digest_proof_len();
        let is_inline = self.placement == Placement::Inline
            && !stream.kind().is_routed()
            && frame_len + extension <= ETHERNET_HEADER + mtu;
        let proof = match is_inline {
            true => extension,
            false => record_bytes(
                stream,
                DetachedProof::header_len(stream, form) + shape.digest_proof_len(),
                mtu,
            ),
        };
        LINK_OVERHEAD + frame_len + proof + SETUP_SHARE
    }

    /// The bytes of trees to plan for, if the stream sends this many frames a second.
    pub fn tree_bytes(&self, stream: &StreamId, rate: f64) -> usize {
        let profile = Profile::of(stream.kind(), self.construction);
        profile.planned_bytes.unwrap_or_else(|| {
            let size = profile.size_at(rate);
            let has_short_messages = self.has_short_messages(stream.kind());
            let shape = Shape::new(self.construction, &profile, size, has_short_messages);
            // One more setup is being built, or waits to be wiped.
            (profile.reserve + 1) * shape.storage_len()
        })
    }

    /// The bytes of tables that a subscriber builds for the stream, if its
    /// [`table_memory`](SubscriberConfig::table_memory) allows. Only a compact stream has any.
    pub fn table_bytes(&self, stream: &StreamId, rate: f64) -> usize {
        if self.construction != Construction::Compact {
            return 0;
        }
        let profile = Profile::of(stream.kind(), self.construction);
        // Beside the signer's reserve, it has the last two spent setups, and one that waits to be freed.
        (profile.reserve + 3) * widest_table_bytes(profile.size_at(rate))
    }
}

/// The bytes of a link that a record takes, in as many frames as it needs.
fn record_bytes(stream: &StreamId, record_len: usize, mtu: usize) -> usize {
    let ip_and_udp = match stream.destination() {
        Destination::Ip(address) if address.is_ipv4() => 20 + 8,
        Destination::Ip(_) => 40 + 8,
        _ => 0,
    };
    let framing = LINK_OVERHEAD + wire::HEADROOM + ip_and_udp + PREFIX;
    let room = mtu - ip_and_udp - PREFIX;
    match wire::fragment_count(record_len, room) {
        Some(count) if record_len > room => {
            record_len + count * (framing + wire::fragment_header_len(count))
        }
        _ => record_len + framing,
    }
}

impl SubscriberConfig {
    /// The bytes to plan for in a subscriber of this many streams. It needs far less until a flood
    /// fills its bounded queues. Compact streams add up to [`table_memory`](Self::table_memory).
    pub const fn planned_bytes(streams: usize) -> usize {
        /// Held frames, fragments, queued checks and invented streams.
        const SHARED: usize = 16_000_000;
        /// A stream's own held frames, setups and stored proofs.
        const EACH_STREAM: usize = 64_000;
        SHARED + streams * EACH_STREAM
    }
}

#[cfg(test)]
mod tests {
    use core::net::Ipv4Addr;

    use getrandom::SysRng;
    use lomos_traffic::{Protocol, ethernet, ip, phasor, sv};

    use super::*;
    use crate::fixtures::{message, signing_key};
    use crate::{Instant, Output, Publisher, PublisherConfig};

    /// The link bytes for each frame, and the greatest memory, of a real publisher once its setups
    /// have grown.
    fn measure(frame: &[u8], signing: Signing, rate: usize) -> (usize, usize) {
        let mut config = PublisherConfig::new(signing_key(1));
        config.unlisted = Some(signing);
        let mut publisher = Publisher::new(config, Instant::from_nanos(0), &mut SysRng).unwrap();
        let mut link_bytes = 0;
        let mut tree_bytes = 0;
        let seconds = if signing.construction == Construction::Compact { 12 } else { 1 };
        let frames = seconds * rate;
        for index in 0..frames {
            let now = Instant::from_nanos(index as i64 * 1_000_000_000 / rate as i64);
            let sink = &mut |output: Output<'_>| {
                if let Output::Forward { frame, .. } | Output::Record { frame, .. } = output {
                    link_bytes += frame.len() + LINK_OVERHEAD;
                }
            };
            publisher.handle(frame, now, sink);
            publisher.run_jobs(now, &mut SysRng, sink);
            tree_bytes = tree_bytes.max(publisher.streams(now).next().unwrap().tree_bytes);
        }
        (link_bytes / frames, tree_bytes)
    }

    #[test]
    fn the_estimates_are_close_to_what_a_publisher_does() {
        let pdu = sv::Sample { values: &[0; 64], ..Default::default() }.encode(&["MU01"]);
        let sample = ethernet::message(Protocol::Sv, 0x4000, &pdu);
        let addresses = ip::Addresses::V4(Ipv4Addr::new(10, 0, 0, 1), Ipv4Addr::new(10, 0, 0, 2));
        let datagram = ip::udp(1, phasor::PORT, &phasor::data_frame(1, [0; 8], &[0; 64]));
        let phasors = ip::Header::new(addresses, 1).packet(&datagram);
        for (body, placement) in [
            (&sample, Placement::Inline),
            (&sample, Placement::Detached),
            (&phasors, Placement::Inline),
        ] {
            let frame = ethernet::frame([2; 6], ethernet::DEVICE, &[&ethernet::vlan_tag(1), body]);
            let stream = *message(&frame).stream();
            for &construction in Construction::ALL {
                let signing = Signing { construction, placement, vlan: None };
                let (link_bytes, tree_bytes) = measure(&frame, signing, 1000);
                let ratio = signing.link_bytes(&stream, frame.len()) as f64 / link_bytes as f64;
                assert!((0.97..1.03).contains(&ratio), "{stream} {signing:?}: {ratio}");
                let share = tree_bytes as f64 / signing.tree_bytes(&stream, 1000.0) as f64;
                assert!((0.5..=1.0).contains(&share), "{stream} {signing:?}: {share}");
            }
        }
    }

    #[test]
    fn a_pmu_at_50_frames_a_second_takes_four_trees_of_256_slots() {
        let address = Destination::Ip(Ipv4Addr::new(10, 0, 0, 2).into());
        let stream = StreamId::new(Kind::Synchrophasor, address, 1, b"").unwrap();
        assert_eq!(Signing::default().tree_bytes(&stream, 50.0), 4 * 256 * 9008);
    }
}
