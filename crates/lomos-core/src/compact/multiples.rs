//! Multiples of a fixed point P, with which to multiply it by a public scalar with no doubling.
//!
//! A scalar is written in digits of `window` bits, each from `1 - half` to `half`, where `half` is
//! `2^(window - 1)`. Row `i` holds 1 to `half` times `2^(window·i)·P`, so each digit picks one entry
//! to add or subtract.

use core::fmt;
use core::ops::RangeInclusive;

use curve25519_dalek::{EdwardsPoint, Scalar};

use super::curve::{Addend, Affine, D, Point, Term};
use super::field::{Element, Loose};
use crate::Error;

const WINDOWS: RangeInclusive<u8> = 4..=12;
const MOST_ROWS: usize = rows(*WINDOWS.start());

/// A scalar is below 2^252 + 2^125. So with 253 bits, its last digit is at most `half` even after a
/// carry, and carries nothing further.
const fn rows(window: u8) -> usize {
    253_usize.div_ceil(window as usize)
}

/// The 120 bytes that a [`BaseTable`](crate::BaseTable) or a [`KeyTable`](crate::KeyTable) keeps of
/// one point.
///
/// A table's window is how many bits of a scalar one addition covers. A proof takes the additions
/// of both tables.
///
/// | Window | 4 | 5 | 6 | 7 | 8 | 9 | 10 | 11 | 12 |
/// |---|---|---|---|---|---|---|---|---|---|
/// | Additions | 64 | 51 | 43 | 37 | 32 | 29 | 26 | 23 | 22 |
/// | KiB | 60 | 96 | 161 | 278 | 480 | 870 | 1,560 | 2,760 | 5,280 |
#[derive(Clone, Copy)]
pub struct TableEntry(Addend);

impl TableEntry {
    /// What to fill new storage with. All its bytes are zero.
    pub const EMPTY: Self = Self([Loose::ZERO; 3]);

    /// The entries of a table with this window, or 0 if the window is not 4 to 12.
    pub const fn count(window: u8) -> usize {
        if window < *WINDOWS.start() || window > *WINDOWS.end() {
            return 0;
        }
        rows(window) << (window - 1)
    }
}

impl Default for TableEntry {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl fmt::Debug for TableEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TableEntry").finish_non_exhaustive()
    }
}

/// The multiples of one point, in the caller's storage.
pub(super) struct Multiples<S> {
    pub(super) window: u8,
    storage: S,
}

impl<S: AsRef<[TableEntry]> + AsMut<[TableEntry]>> Multiples<S> {
    pub(super) fn new(point: &EdwardsPoint, window: u8, mut storage: S) -> Result<Self, Error> {
        if !WINDOWS.contains(&window) {
            return Err(Error::Window);
        }
        let count = TableEntry::count(window);
        let needed = count * size_of::<TableEntry>();
        let entries = storage.as_mut().get_mut(..count).ok_or(Error::ShortBuffer { needed })?;
        fill(entries, window, point);
        Ok(Self { window, storage })
    }

    /// The entries that add up to `scalar` times the point.
    pub(super) fn terms(&self, scalar: &Scalar) -> Terms<'_> {
        Terms::new(self.storage.as_ref(), self.window, scalar)
    }
}

/// Every entry must be divided by its Z. All share one inversion, by Montgomery's trick, with the
/// entries themselves as its scratch space.
fn fill(entries: &mut [TableEntry], window: u8, point: &EdwardsPoint) {
    let mut multiple = Point::new(Affine::of(point));
    // The product of every Z so far.
    let mut product = Element::ONE;
    for row in entries.chunks_exact_mut(1 << (window - 1)) {
        let unit = multiple.addend();
        for (column, entry) in row.iter_mut().enumerate() {
            if column > 0 {
                multiple.add(&unit);
            }
            entry.0 = [multiple.x * product, multiple.y * product, multiple.z].map(|n| n.loose());
            product = product * multiple.z;
        }
        multiple.add(&multiple.addend());
    }

    // Inverting twice the product halves every entry, which is the form that adds fastest.
    let mut inverse = (product + product).carry().invert().loose();
    let twice_d = (D + D).carry();
    let four_d = twice_d + twice_d;
    for TableEntry(entry) in entries.iter_mut().rev() {
        let half_x = entry[0].times(&inverse);
        let half_y = entry[1].times(&inverse);
        inverse = entry[2].times(&inverse).loose();
        let half_product = (half_x * half_y).loose().times(&four_d);
        *entry = [half_y + half_x, half_y - half_x, half_product.loose()];
    }
}

/// The entries that a scalar picks from a table.
pub(super) struct Terms<'a> {
    entries: &'a [TableEntry],
    /// The index of each entry, times two, plus one if it is to be subtracted.
    picks: [u32; MOST_ROWS],
    len: usize,
}

impl<'a> Terms<'a> {
    fn new(entries: &'a [TableEntry], window: u8, scalar: &Scalar) -> Self {
        let half = 1_u32 << (window - 1);
        let mut bytes = scalar.as_bytes().iter();
        let mut terms = Self { entries, picks: [0; MOST_ROWS], len: 0 };
        let mut bits = 0_u32;
        let mut bits_held = 0;
        let mut carry = 0;
        for row in 0..rows(window) as u32 {
            while bits_held < window {
                bits |= u32::from(*bytes.next().unwrap_or(&0)) << bits_held;
                bits_held += 8;
            }
            let value = (bits & (2 * half - 1)) + carry;
            bits >>= window;
            bits_held -= window;
            // A value above half stands as a negative digit, and one more in the next row.
            carry = u32::from(value > half);
            let magnitude = value.min(2 * half - value);
            if magnitude != 0 {
                terms.picks[terms.len] = 2 * (row * half + magnitude - 1) + carry;
                terms.len += 1;
            }
        }
        terms.fetch();
        terms
    }

    /// No scalar leads outside the table: a digit's magnitude is at most the length of a row.
    fn iter(&self) -> impl Iterator<Item = Term<'a>> {
        let entries = self.entries;
        self.picks[..self.len].iter().map(|&pick| (&entries[pick as usize / 2].0, pick % 2 == 1))
    }

    /// Asks for each cache line of each entry. The misses then overlap, where the additions would
    /// wait for them one by one.
    fn fetch(&self) {
        for (addend, _) in self.iter() {
            addend.iter().for_each(Loose::prefetch);
        }
    }

    /// The sum of these terms and the others. With AVX2, four points are added at a time.
    pub(super) fn sum_with(&self, others: &Self) -> Point {
        let mut terms = self.iter().chain(others.iter());
        #[cfg(all(target_arch = "x86_64", target_pointer_width = "64"))]
        if let Some(cpu) = lomos_hash::Kernel::current().avx2() {
            return super::four_points::sum(cpu, terms);
        }
        let Some((first, negate)) = terms.next() else { return Point::IDENTITY };
        let mut sum = Point::from_halved(first, negate);
        for (addend, subtract) in terms {
            sum.add_halved(addend, subtract);
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::vec;

    use curve25519_dalek::constants::EIGHT_TORSION;
    use lomos_hash::Kernel;

    use super::*;

    /// The scalar that has `value` in every window, cut off at 252 bits.
    fn repeated(value: u32, window: u8) -> Scalar {
        let mut bytes = [0; 32];
        for bit in 0..252 {
            bytes[bit / 8] |= ((value >> (bit % usize::from(window))) as u8 & 1) << (bit % 8);
        }
        Scalar::from_bytes_mod_order(bytes)
    }

    // A signature cannot choose its scalars, so no proof would come upon these.
    #[test]
    fn extreme_digits_and_scalars_give_the_librarys_product_on_every_path() {
        // With a part of order 8, a product by a merely congruent integer would differ.
        let point = EdwardsPoint::mul_base(&Scalar::from(61_850_u32)) + EIGHT_TORSION[1];
        for window in WINDOWS {
            let storage = vec![TableEntry::EMPTY; TableEntry::count(window)];
            let multiples = Multiples::new(&point, window, storage).unwrap();
            let half = 1 << (window - 1);
            let digits = [0, 1, half - 1, half, half + 1, 2 * half - 1];
            // One less than zero is the largest scalar, and one more than the last is 2^252.
            for scalar in digits.map(|value| repeated(value, window)) {
                for scalar in [scalar - Scalar::ONE, scalar, scalar + Scalar::ONE] {
                    let product = point * scalar;
                    for kernel in Kernel::available() {
                        kernel.select();
                        let terms = multiples.terms(&scalar);
                        let sum = multiples.terms(&Scalar::ZERO).sum_with(&terms);
                        assert!(sum.is(&Affine::of(&product)), "{kernel:?}, {window}, {scalar:?}");
                        assert!(!sum.is(&Affine::of(&(product + EIGHT_TORSION[4]))));
                    }
                }
            }
        }
    }
}
