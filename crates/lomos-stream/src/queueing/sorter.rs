//! Which queue an arriving frame belongs in.

use core::net::IpAddr;

use lomos_goose::{Frame, IpFragment, Kind, Ports};

use super::Class;
use crate::wire::{self, Type};

/// How many fragmented packets and records can be under way at once and still keep their class.
const REMEMBERED: usize = 32;
const UDP_HEADER: usize = 8;

/// What the fragments of one IP packet, or of one record, have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Whole {
    Packet([IpAddr; 2], u32),
    Record([u8; 8]),
}

/// Tells the class of each frame that arrives on one port.
///
/// A stream's frames, setups and detached proofs get the same class, so they stay in order. Only a
/// first fragment shows its stream, so the sorter remembers it for the fragments that follow.
#[derive(Clone, Debug, Default)]
pub struct Sorter {
    remembered: [Option<(Whole, Class)>; REMEMBERED],
    /// The oldest entry, which is replaced next.
    oldest: usize,
}

impl Sorter {
    /// The class of a frame. Nothing is authenticated here, so anyone can choose their own.
    pub fn sort(&mut self, frame: &[u8], ports: &Ports) -> Class {
        match Frame::parse(frame, ports) {
            Ok(Frame::Record(record)) => self.sort_record(record.payload()),
            Ok(Frame::IpFragment(fragment)) => self.sort_ip_fragment(&fragment),
            other => Class::of_frame(&other),
        }
    }

    fn sort_record(&mut self, record: &[u8]) -> Class {
        match wire::peek_fragment(record) {
            Some((set, first)) => self.sort_part(Whole::Record(set), first.map(class_of_record)),
            None => class_of_record(record),
        }
    }

    fn sort_ip_fragment(&mut self, fragment: &IpFragment<'_>) -> Class {
        let (addresses, id) = fragment.packet_id();
        let first = (fragment.offset() == 0).then(|| class_of_datagram(fragment.data()));
        self.sort_part(Whole::Packet(addresses, id), first)
    }

    /// `first` is the class of a first fragment, and `None` for a later one.
    fn sort_part(&mut self, whole: Whole, first: Option<Class>) -> Class {
        if let Some(class) = first {
            self.remembered[self.oldest] = Some((whole, class));
            self.oldest = (self.oldest + 1) % REMEMBERED;
            return class;
        }
        let (newer, older) = self.remembered.split_at(self.oldest);
        let known = older.iter().chain(newer).flatten().rfind(|(other, _)| *other == whole);
        // Going early is harmless: nothing comes of a fragment until the first has had its turn.
        known.map_or(Class::Trip, |&(_, class)| class)
    }
}

/// The class of a record, of which the start is enough.
fn class_of_record(record: &[u8]) -> Class {
    let kind_at = match Type::of(record) {
        Ok((Type::Setup, _)) => 18,
        Ok((Type::Proof, _)) => 7,
        // Both are sent as samples, but cost next to nothing to take in. Behind a backlog they would
        // be too late to count. An answer must also stay ahead of the setups that follow it, since a
        // verifier discards the setups of a run that has not answered yet.
        Ok((Type::Answer | Type::Challenge, _)) => return Class::Trip,
        _ => return Class::Sample,
    };
    let kind = Kind::ALL.iter().find(|&&kind| record.get(kind_at) == Some(&(kind as u8)));
    kind.map_or(Class::Sample, |&kind| Class::of(kind))
}

/// The class of a UDP datagram, from its header and the start of its payload.
fn class_of_datagram(datagram: &[u8]) -> Class {
    let Some((&[.., high, low, _, _], payload)) = datagram.split_first_chunk::<UDP_HEADER>() else {
        return Class::Bulk;
    };
    match payload {
        [0x01, 0x40, 0xA2, ..] => Class::Sample,
        [0x01, 0x40, 0xA0..=0xA3, ..] => Class::Trip,
        // C37.118, if its first frame fits in the datagram.
        [0xAA, _, a, b, ..] if [*a, *b] < [high, low] => Class::Sample,
        [b'L', b'o', b'M', b'o', _, _, record @ ..] => class_of_record(record),
        _ => Class::Bulk,
    }
}
