//! Sorting frames into queues in the kernel, so that no backlog of a lower class lies ahead of a
//! trip or takes its room.
//!
//! The filter decides the common cases as [`Sorter`](lomos_stream::Sorter) does, and leaves the
//! rest to it. Every frame lands in exactly one queue, but for flow control and perhaps PTP.

use libc::sock_filter;
use lomos_stream::Class;

use crate::bpf::Program;

const VLAN_TAGS: [u32; 5] = [0x8100, 0x88A8, 0x9100, 0x9200, 0x9300];
const HSR_TAG: u32 = 0x892F;
/// How many tags the filter looks under, beside the outer VLAN tag that the kernel takes off.
const MAX_TAGS: usize = 3;
const UDP: u32 = 17;
const AUTHENTICATION: u32 = 51;
const IPV6_EXTENSIONS: [u32; 10] = [0, 43, 44, AUTHENTICATION, 60, 135, 139, 140, 253, 254];

/// One of a port's queues in the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    /// Frames that are plainly of this class.
    Of(Class),
    /// Fragments and rare framings, whose class the filter cannot tell. Also challenges and answers,
    /// which no flood of messages must crowd out.
    Unsorted,
}

/// Who carries PTP frames from one port to the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ptp {
    /// The bridge, as bulk.
    Forwarded,
    /// Another program, so the bridge must not see them.
    LeftAlone,
}

#[derive(Clone, Copy, PartialEq)]
enum Label {
    Vlan,
    Hsr,
    NextTag,
    EtherType,
    Ipv4,
    Ipv6,
    Udp,
    Session,
    Phasors,
    RecordFrame,
    Record,
    Setup,
    Kind,
    To(Queue),
    Nowhere,
}

const TRIP: Label = Label::To(Queue::Of(Class::Trip));
const SAMPLE: Label = Label::To(Queue::Of(Class::Sample));
const BULK: Label = Label::To(Queue::Of(Class::Bulk));
const UNSORTED: Label = Label::To(Queue::Unsorted);

impl Queue {
    /// Every queue, each at its [`index`](Self::index).
    pub const ALL: [Self; 4] =
        [Self::Of(Class::Trip), Self::Of(Class::Sample), Self::Of(Class::Bulk), Self::Unsorted];

    /// Its class's word, or `unsorted`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Of(class) => class.name(),
            Self::Unsorted => "unsorted",
        }
    }

    /// Its place in [`ALL`](Self::ALL).
    pub const fn index(self) -> usize {
        match self {
            Self::Of(class) => class as usize,
            Self::Unsorted => Class::ALL.len(),
        }
    }

    /// A classic BPF program that accepts the frames of this queue.
    pub(crate) fn program(self, ptp: Ptp) -> Vec<sock_filter> {
        let mut program = Program::new();
        if ptp == Ptp::LeftAlone {
            // Under further tags `ptp4l` would not see it, so there it goes on as bulk.
            program.load_u16(12).if_any(&[0x88F7], Label::Nowhere);
        }
        skip_tags(&mut program);
        sort_by_ether_type(&mut program);
        find_udp(&mut program);
        sort_datagram(&mut program);
        sort_record(&mut program);
        for queue in Self::ALL {
            program.label(Label::To(queue)).accept(queue == self);
        }
        program.label(Label::Nowhere).accept(false).assemble()
    }
}

/// Leaves the EtherType in `A`, and the length of the tags before it in `X`.
fn skip_tags(program: &mut Program<Label>) {
    for _ in 0..=MAX_TAGS {
        program.need(14, UNSORTED).load_u16(12);
        program.if_any(&VLAN_TAGS, Label::Vlan).if_any(&[HSR_TAG], Label::Hsr).go(Label::EtherType);
        program.label(Label::Vlan).skip(4).go(Label::NextTag);
        program.label(Label::Hsr).skip(6).label(Label::NextTag);
    }
    program.go(UNSORTED);
}

fn sort_by_ether_type(program: &mut Program<Label>) {
    program.label(Label::EtherType).if_any(&[0x88BA], SAMPLE).if_any(&[0x88B8], TRIP);
    program.if_any(&[0x88B5], Label::RecordFrame);
    program.if_any(&[0x0800], Label::Ipv4).if_any(&[0x86DD], Label::Ipv6);
    // Flow control belongs to one link, and would let the network hold a trip in the device,
    // before its age begins to count.
    program.if_any(&[0x8808], Label::Nowhere);
    // LLC/SNAP, after its own EtherType or after a length, can hold anything.
    program.if_any(&[0x8870], UNSORTED).if_at_least(0x0600, BULK);
    program.need(16, BULK).load_u16(14).mask(0xFEFE).if_any(&[0xAAAA], UNSORTED).go(BULK);
}

/// Leaves the start of the UDP header in `X`.
fn find_udp(program: &mut Program<Label>) {
    program.label(Label::Ipv4).skip(14).need(20, BULK);
    program.load_u8(9).if_any(&[AUTHENTICATION], UNSORTED).unless(UDP, BULK);
    let fragment_bits = 0x3FFF;
    program.load_u16(6).if_any_bit(fragment_bits, UNSORTED);
    program.load_u8(0).mask(15).skip_words().go(Label::Udp);

    program.label(Label::Ipv6).skip(14).need(40, BULK);
    program.load_u8(6).if_any(&IPV6_EXTENSIONS, UNSORTED).unless(UDP, BULK).skip(40);
}

/// Goes by content alone, so that the filter need not change when the configured ports do.
fn sort_datagram(program: &mut Program<Label>) {
    program.label(Label::Udp).need(12, BULK);
    program.load_u16(8).if_any(&[0x0140], Label::Session);
    program.load_u8(8).if_any(&[0xAA], Label::Phasors);
    program.skip(8).go(Label::Record);

    program.label(Label::Session).load_u8(10);
    program.if_any(&[0xA2], SAMPLE).if_any(&[0xA0, 0xA1, 0xA3], TRIP).go(BULK);
    // It is C37.118 only if its first frame fits in the datagram.
    program.label(Label::Phasors).if_u16_at_least(10, 4, BULK).go(SAMPLE);
}

/// `docs/protocol.md` gives the offsets. A record follows 6 bytes of its frame's own.
fn sort_record(program: &mut Program<Label>) {
    program.label(Label::RecordFrame).skip(14);
    program.label(Label::Record).need(6, BULK);
    program.load_u32(0).unless(u32::from_be_bytes(*b"LoMo"), BULK).skip(6).need(19, UNSORTED);
    let setup = 1;
    let proof = 4;
    program.load_u8(6).if_any(&[setup], Label::Setup);
    program.unless(proof, UNSORTED).load_u8(7).go(Label::Kind);
    program.label(Label::Setup).load_u8(18);
    let goose = 1;
    let routed_goose = 3;
    program.label(Label::Kind).if_any(&[goose, routed_goose], TRIP).go(SAMPLE);
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixDatagram;

    use lomos_goose::{Kind, Ports};
    use lomos_sim::{Dice, Framing, Key, Part, Rig, Source, ms};
    use lomos_stream::Sorter;

    use super::*;

    /// Runs the four programs in the kernel, which filters any socket alike.
    struct Filters([(UnixDatagram, UnixDatagram); 4]);

    impl Filters {
        fn new(ptp: Ptp) -> Self {
            Self(Queue::ALL.map(|queue| {
                let (sender, receiver) = UnixDatagram::pair().unwrap();
                receiver.set_nonblocking(true).unwrap();
                let receiver = receiver.into();
                crate::socket::attach_filter(&receiver, queue.program(ptp)).unwrap();
                (sender, receiver.into())
            }))
        }

        fn queues(&self, frame: &[u8]) -> Vec<Queue> {
            let accepts = |queue: &Queue| {
                let (sender, receiver) = &self.0[queue.index()];
                sender.send(frame).unwrap();
                receiver.recv(&mut [0; 1]).is_ok()
            };
            Queue::ALL.into_iter().filter(accepts).collect()
        }
    }

    /// The frames and records of one stream in every fifth framing, with whole and with fragmented
    /// setups.
    fn traffic(kind: Kind) -> Vec<Vec<u8>> {
        let mut frames = Vec::new();
        for key in [Key::new(1), Key::long(1)] {
            let mut publisher = lomos_sim::publisher_config(key, &[]);
            publisher.unlisted = Some(Default::default());
            let mut rig = Rig::new(publisher, Default::default());
            for framing in Framing::all(kind.is_routed()).step_by(5) {
                frames.extend(rig.sign(&Source::new(kind, 1).framed(framing).event()));
                frames.extend(rig.wait_cut(ms(1)));
            }
        }
        frames
    }

    fn frame(rest: &[&[u8]]) -> Vec<u8> {
        [&[2; 12], &rest.concat()[..], &[0; 40]].concat()
    }

    #[test]
    fn a_streams_frames_and_records_all_get_its_class() {
        let filters = Filters::new(Ptp::Forwarded);
        for &kind in Kind::ALL {
            let mut sorter = Sorter::default();
            let mut seen = Vec::new();
            for frame in traffic(kind) {
                let class = match filters.queues(&frame)[..] {
                    [Queue::Of(class)] => class,
                    [Queue::Unsorted] => sorter.sort(&frame, &Ports::default()),
                    ref other => panic!("{frame:02x?} went to {other:?}"),
                };
                assert_eq!(class, Class::of(kind), "{frame:02x?}");
                seen.push(Part::of(&frame));
            }
            assert!(seen.contains(&Part::Setup) && seen.contains(&Part::Fragment));
        }
    }

    #[test]
    fn plain_messages_are_sorted_by_the_kernel_alone() {
        let filters = Filters::new(Ptp::Forwarded);
        for &kind in Kind::ALL {
            let frame = Source::new(kind, 1).event().remove(0);
            assert_eq!(filters.queues(&frame), [Queue::Of(Class::of(kind))]);
        }
    }

    #[test]
    fn unrelated_udp_is_bulk_whatever_fills_it() {
        let filters = Filters::new(Ptp::Forwarded);
        for byte in 0..=255 {
            let mut datagram = Source::new(Kind::RoutedGoose, 1).event().remove(0);
            datagram[42..].fill(byte);
            assert_eq!(filters.queues(&datagram), [Queue::Of(Class::Bulk)], "{byte}");
        }
    }

    #[test]
    fn a_cut_or_damaged_frame_lands_in_exactly_one_queue() {
        let filters = Filters::new(Ptp::Forwarded);
        let mut dice = Dice::new(1);
        for mut frame in Kind::ALL.iter().flat_map(|&kind| traffic(kind)) {
            for _ in 0..8 {
                let len = 14 + dice.below(frame.len().min(120) - 14);
                assert_eq!(filters.queues(&frame[..len]).len(), 1, "{:02x?}", &frame[..len]);
                let at = 14 + dice.below(len - 13);
                frame[at] = dice.pick(&[0, 0x01, 0x45, 0x4F, 0x81, 0xAA, 0xFF]);
            }
        }
    }

    #[test]
    fn only_flow_control_and_ptp_that_is_left_alone_land_in_none() {
        let pause = frame(&[&[0x88, 0x08]]);
        let ptp = frame(&[&[0x88, 0xF7]]);
        let forwarding = Filters::new(Ptp::Forwarded);
        assert_eq!(forwarding.queues(&pause), []);
        assert_eq!(forwarding.queues(&ptp), [Queue::Of(Class::Bulk)]);
        let leaving = Filters::new(Ptp::LeftAlone);
        assert_eq!(leaving.queues(&ptp), []);
        let under_hsr = frame(&[&[0x89, 0x2F, 0, 0, 0, 0, 0x88, 0xF7]]);
        assert_eq!(leaving.queues(&under_hsr), [Queue::Of(Class::Bulk)]);
    }
}
