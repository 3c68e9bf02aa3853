//! Many inputs of one length, each followed by its 7-byte address.

use core::ops::Range;

use super::lanes::{Lanes, Work};
use crate::lanes::MAX_LANES;
use crate::{Kernel, Midstate};

/// The address of each row. Only the low 56 bits are hashed, most significant byte first.
#[derive(Clone, Copy)]
pub enum Addresses<'a> {
    /// Counting up from this one.
    From(u64),
    /// One for each row.
    Each(&'a [u64]),
}

impl Kernel {
    /// Sets each `out[i]` to the first `N` bytes of SHA-256(midstate ‖ `input[i]` ‖ address `i`).
    ///
    /// # Panics
    /// As [`rows_of`](Self::rows_of) does.
    #[inline]
    pub fn rows<const LEN: usize, const N: usize>(
        self,
        midstate: &Midstate,
        input: &[[u8; LEN]],
        addresses: Addresses<'_>,
        out: &mut [[u8; N]],
    ) {
        self.rows_of(midstate, input.as_flattened(), LEN, addresses, out.as_flattened_mut(), N);
    }

    /// As [`rows`](Self::rows), for rows of `len` bytes and digests of `width` bytes laid end to end.
    ///
    /// # Panics
    /// If there are fewer rows or addresses than digests, or for a shape that no tree uses. At
    /// width 16 a row has 16, 32 or 48 bytes; at width 32 it has 0, 32, 64 or 96.
    pub fn rows_of(
        self,
        midstate: &Midstate,
        input: &[u8],
        len: usize,
        addresses: Addresses<'_>,
        out: &mut [u8],
        width: usize,
    ) {
        let input = input.as_chunks().0;
        let out = out.as_chunks_mut().0;
        macro_rules! run {
            ($in:literal, $out:literal) => {{
                let count = out.len() / $out;
                self.run(&mut Rows::<$in, $out> { midstate, input, addresses, out }, count)
            }};
        }
        match (len, width) {
            (16, 16) => run!(1, 1),
            (32, 16) => run!(2, 1),
            (48, 16) => run!(3, 1),
            (0, 32) => run!(0, 2),
            (32, 32) => run!(2, 2),
            (64, 32) => run!(4, 2),
            (96, 32) => run!(6, 2),
            _ => panic!("no kernel for this shape of row"),
        }
    }
}

/// Rows of `IN` quads that hash to `OUT` quads.
struct Rows<'a, const IN: usize, const OUT: usize> {
    midstate: &'a Midstate,
    input: &'a [[u8; 16]],
    addresses: Addresses<'a>,
    out: &'a mut [[u8; 16]],
}

impl<const IN: usize, const OUT: usize> Work for Rows<'_, IN, OUT> {
    #[inline(always)]
    fn run<L: Lanes>(&mut self, lanes: L, items: Range<usize>) {
        let bits = 8 * (64 + 16 * IN as u32 + 7);
        let start = lanes.state(self.midstate);
        let zero = lanes.splat([0; 4]);
        let length = lanes.splat([0, 0, 0, bits]);
        let mut first = items.start;
        while first < items.end {
            // A short last batch is padded, so that every lane is at a fixed place in one slice
            // and needs no index arithmetic or bounds check of its own.
            let count = (items.end - first).min(L::COUNT);
            let mut spare_input = None;
            let mut spare_addresses = None;
            let input = &self.input[first * IN..][..count * IN];
            let input = padded::<_, { 6 * MAX_LANES }>(input, L::COUNT * IN, &mut spare_input);
            let words = |address: u64| [(address >> 24) as u32, (address as u32) << 8 | 0x80, 0, 0];
            let address = match self.addresses {
                Addresses::From(base) => lanes.words(|lane| words(base + (first + lane) as u64)),
                Addresses::Each(each) => {
                    let each = &each[first..][..count];
                    let each = padded::<_, MAX_LANES>(each, L::COUNT, &mut spare_addresses);
                    lanes.words(|lane| words(each[lane]))
                }
            };

            let mut state = start;
            let mut block = [zero; 4];
            for quad in 0..IN.min(4) {
                block[quad] = lanes.load(|lane| &input[lane * IN + quad]);
            }
            if IN >= 4 {
                state = lanes.compress_any(state, core::mem::replace(&mut block, [zero; 4]));
                for quad in 4..IN {
                    block[quad - 4] = lanes.load(|lane| &input[lane * IN + quad]);
                }
            }
            block[IN % 4] = address;
            block[3] = lanes.or(block[3], length);
            state = lanes.compress_any(state, block);

            let out = &mut self.out[first * OUT..][..count * OUT];
            let mut spare_out = None;
            let all = if count == L::COUNT {
                &mut out[..L::COUNT * OUT]
            } else {
                &mut spare_out.insert([[0; 16]; 2 * MAX_LANES])[..L::COUNT * OUT]
            };
            for (quad, &words) in state[..OUT].iter().enumerate() {
                lanes.store(words, |lane, bytes| all[lane * OUT + quad] = bytes);
            }
            if let Some(spare) = &spare_out {
                out.copy_from_slice(&spare[..count * OUT]);
            }
            first += L::COUNT;
        }
    }
}

/// Exactly `len` values: `values` itself if it has that many, or else a copy with zeros after it.
#[inline(always)]
fn padded<'a, T: Copy + Default, const ROOM: usize>(
    values: &'a [T],
    len: usize,
    spare: &'a mut Option<[T; ROOM]>,
) -> &'a [T] {
    if values.len() == len {
        return &values[..len];
    }
    let spare = spare.insert([T::default(); ROOM]);
    spare[..values.len()].copy_from_slice(values);
    &spare[..len]
}
