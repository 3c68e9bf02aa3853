//! A series of record fragments. Each is tried as it is, and with its own hash put right.
#![no_main]

use lomos_fuzz::session::{MEMORY, SESSION, check_records};
use lomos_fuzz::{chunk, with_length, within};
use lomos_hash::Kernel;

const HEAD: &[u8] = b"LoMoS\x01\x05";

/// Index, count, the hashes of all parts, and one part.
fn fragments_of(record: &[u8], count: usize) -> Vec<u8> {
    let parts: Vec<_> = record.chunks(record.len().div_ceil(count)).collect();
    let hashes: Vec<u8> = parts.iter().flat_map(|part| hash(part)).collect();
    let fragment = |(index, part)| [&[index, parts.len() as u8][..], &hashes, part].concat();
    (0..).zip(parts.iter().copied()).flat_map(|part| with_length(&fragment(part))).collect()
}

fn hash(part: &[u8]) -> [u8; 8] {
    *Kernel::current().hash(&[part]).first_chunk().unwrap()
}

fn seeds() -> Vec<Vec<u8>> {
    let real = SESSION.records().filter_map(|record| record.strip_prefix(HEAD));
    let cut = SESSION.records().zip([2, 3, 9].into_iter().cycle()).step_by(4);
    let cut = cut.map(|(record, count)| fragments_of(record, count));
    cut.chain([real.take(6).flat_map(with_length).collect()]).collect()
}

fn mended(fragment: &[u8]) -> Option<Vec<u8>> {
    let mut fragment = fragment.to_vec();
    let (&mut [index, count], rest) = fragment.split_first_chunk_mut()?;
    let (hashes, part) = rest.split_at_mut_checked(8 * usize::from(count))?;
    *hashes.as_chunks_mut().0.get_mut(usize::from(index))? = hash(part);
    Some(fragment)
}

fn check(mut input: &[u8]) {
    let fragments = std::iter::from_fn(|| chunk(&mut input));
    let both = fragments.flat_map(|fragment| [Some(fragment.into()), mended(fragment)]).flatten();
    let records: Vec<_> = both.map(|fragment| [HEAD, &fragment].concat()).collect();
    within(MEMORY, || check_records(&records));
}

lomos_fuzz::target!(seeds(), check);
