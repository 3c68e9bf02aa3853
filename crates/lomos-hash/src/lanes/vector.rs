//! Lanes as the elements of a register.

use super::{MAX_LANES, Word};

/// A register of `4 * PARTS` words. Holding one shows that the CPU has its instructions.
///
/// Closures given to these methods must hold no vector code: they do not inherit the caller's
/// target features.
pub(crate) trait Vector: Word {
    /// The 128-bit parts of the register.
    const PARTS: usize;

    fn of_words(self, words: &[u32; MAX_LANES]) -> Self;
    fn of_parts<'a>(self, part: impl Fn(usize) -> &'a [u8; 16]) -> Self;
    fn to_parts(self, part: impl FnMut(usize, [u8; 16]));
    /// Transposes the four-by-four matrix of words in each part.
    fn transpose(rows: [Self; 4]) -> [Self; 4];

    /// The same four words in every lane, a register for each word.
    #[inline(always)]
    fn splat(self, [a, b, c, d]: [u32; 4]) -> [Self; 4] {
        [self.constant(a), self.constant(b), self.constant(c), self.constant(d)]
    }

    /// Four words of each lane, a register for each word.
    #[inline(always)]
    fn words(self, lane: impl Fn(usize) -> [u32; 4]) -> [Self; 4] {
        let [mut a, mut b, mut c, mut d] = [[0; MAX_LANES]; 4];
        for i in 0..4 * Self::PARTS {
            [a[i], b[i], c[i], d[i]] = lane(i);
        }
        [self.of_words(&a), self.of_words(&b), self.of_words(&c), self.of_words(&d)]
    }

    /// As `words`, from little-endian bytes.
    #[inline(always)]
    fn load<'a>(self, lane: impl Fn(usize) -> &'a [u8; 16]) -> [Self; 4] {
        Self::transpose([
            self.of_parts(|part| lane(4 * part)),
            self.of_parts(|part| lane(4 * part + 1)),
            self.of_parts(|part| lane(4 * part + 2)),
            self.of_parts(|part| lane(4 * part + 3)),
        ])
    }

    /// The reverse of `load`.
    #[inline(always)]
    fn store(quad: [Self; 4], mut lane: impl FnMut(usize, [u8; 16])) {
        let [a, b, c, d] = Self::transpose(quad);
        a.to_parts(|part, bytes| lane(4 * part, bytes));
        b.to_parts(|part, bytes| lane(4 * part + 1, bytes));
        c.to_parts(|part, bytes| lane(4 * part + 2, bytes));
        d.to_parts(|part, bytes| lane(4 * part + 3, bytes));
    }
}

/// Defines methods whose bodies are intrinsics of the register type that they are called on.
macro_rules! intrinsics {
    ($(fn $name:ident $(<$(const $c:ident),+>)? ($($argument:tt)*) $(-> $output:ty)? { $($body:tt)* })*) => {$(
        #[inline(always)]
        fn $name $(<$(const $c: i32),+>)? ($($argument)*) $(-> $output)? {
            // SAFETY: the first register of this type is made in a function that needs the target
            // features, and all others come from it. Loads stay inside the arrays they are given,
            // and registers and byte arrays of one size accept each other's every bit pattern.
            unsafe { $($body)* }
        }
    )*};
}
pub(crate) use intrinsics;
