//! Records longer than a frame.
//!
//! Each fragment carries the hashes of all, so a forged fragment cannot spoil a genuine record: it
//! either fails its own hash or belongs to another set. The hashes guard only reassembly, for
//! milliseconds; signatures and proofs guard the contents.

use alloc::borrow::ToOwned;
use alloc::collections::VecDeque;
use alloc::vec::Vec;

use lomos_goose::Route;

use super::{MAX_RECORD, Reader, Type, Writer, short_hash};
use crate::Reason;

const MAX_FRAGMENTS: usize = 32;
const HASH: usize = 8;
/// Domain, version, type, index and count.
const HEAD: usize = 9;
const MAX_SETS: usize = 128;

/// Emits the frames of one record. `buffer` holds a frame of this `mtu`, which is at least 576.
pub(crate) fn send(
    record: &[u8],
    route: &Route,
    mtu: usize,
    buffer: &mut [u8],
    emit: &mut dyn FnMut(&[u8]),
) {
    let mut write = |parts: &[&[u8]]| route.write(parts, buffer).into_iter().for_each(&mut *emit);
    let room = route.room(mtu);
    if record.len() <= room {
        return write(&[record]);
    }
    let share = |count: usize| room.saturating_sub(HEAD + HASH * count);
    let Some(count) = (2..=MAX_FRAGMENTS).find(|&count| count * share(count) >= record.len())
    else {
        return;
    };
    let parts = record.chunks(share(count));
    let mut hashes = [[0; HASH]; MAX_FRAGMENTS];
    hashes.iter_mut().zip(parts.clone()).for_each(|(hash, part)| *hash = short_hash(&[part]));
    let count = parts.len();
    for (index, part) in parts.enumerate() {
        let mut head = [0; HEAD];
        Writer::new(&mut head).head(Type::Fragment).put(&[index as u8, count as u8]);
        write(&[&head, hashes[..count].as_flattened(), part]);
    }
}

struct Fragment<'a> {
    index: usize,
    hashes: &'a [[u8; HASH]],
    part: &'a [u8],
}

impl<'a> Fragment<'a> {
    fn read(mut reader: Reader<'a>) -> Result<Self, Reason> {
        let [index, count] = reader.array()?.map(usize::from);
        if index >= count || !(2..=MAX_FRAGMENTS).contains(&count) {
            return Err(Reason::Malformed);
        }
        Ok(Self { index, hashes: reader.bytes(HASH * count)?.as_chunks().0, part: reader.0 })
    }
}

/// If the record is a fragment: the hash that names its set, and its part if it is the first.
pub(crate) fn peek_fragment(record: &[u8]) -> Option<([u8; HASH], Option<&[u8]>)> {
    let (Type::Fragment, reader) = Type::of(record).ok()? else { return None };
    let fragment = Fragment::read(reader).ok()?;
    Some((*fragment.hashes.first()?, (fragment.index == 0).then_some(fragment.part)))
}

/// Records of which some fragments have come. The oldest gives way to a new one.
#[derive(Default)]
pub(crate) struct Fragments {
    sets: VecDeque<Set>,
    /// The record that was completed last.
    whole: Vec<u8>,
}

#[derive(Default)]
struct Set {
    hashes: Vec<[u8; HASH]>,
    /// Where each part lies in `bytes`, once it has come.
    places: [Option<(u16, u16)>; MAX_FRAGMENTS],
    bytes: Vec<u8>,
    is_open: bool,
}

impl Fragments {
    /// Returns the record if this fragment completes it. Buffers are reused, so a steady stream of
    /// fragmented proofs allocates nothing.
    pub(crate) fn add(&mut self, reader: Reader<'_>) -> Result<Option<&[u8]>, Reason> {
        let Fragment { index, hashes, part } = Fragment::read(reader)?;
        if short_hash(&[part]) != hashes[index] {
            return Err(Reason::Malformed);
        }
        let at =
            self.sets.iter().rposition(|set| set.is_open && set.hashes == hashes).unwrap_or_else(
                || {
                    let reusable = self.sets.iter().position(|set| !set.is_open).or((self
                        .sets
                        .len()
                        == MAX_SETS)
                        .then_some(0));
                    let mut set = reusable.and_then(|at| self.sets.remove(at)).unwrap_or_default();
                    hashes.clone_into(&mut set.hashes);
                    set.bytes.clear();
                    set.bytes.reserve_exact(MAX_RECORD);
                    (set.places, set.is_open) = (Default::default(), true);
                    self.sets.push_back(set);
                    self.sets.len() - 1
                },
            );
        let set = &mut self.sets[at];
        if set.places[index].is_none() {
            if set.bytes.len() + part.len() > MAX_RECORD {
                return Err(Reason::Malformed);
            }
            set.places[index] = Some((set.bytes.len() as u16, part.len() as u16));
            set.bytes.extend(part);
        }
        if set.places[..hashes.len()].contains(&None) {
            return Ok(None);
        }
        set.is_open = false;
        self.whole.clear();
        self.whole.reserve_exact(MAX_RECORD);
        for &(start, len) in set.places.iter().flatten() {
            self.whole.extend(&set.bytes[start.into()..][..len.into()]);
        }
        Ok(Some(&self.whole))
    }
}
