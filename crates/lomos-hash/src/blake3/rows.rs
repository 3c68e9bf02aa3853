//! One compression with a row of its state in each register, for a hash that the next one waits on.
//!
//! The four quarter-rounds of a column or diagonal step run side by side, which takes a quarter of
//! the instructions of plain code.
#![allow(unsafe_code)]

use core::arch::x86_64::*;
use core::mem::transmute;

use super::plain::Quads;
use super::rounds::{g, permute};
use crate::lanes::Word;
use crate::lanes::sse2::Xmm;

/// As [`rounds::compress`](super::rounds::compress). It is compiled with its caller's target
/// features, which give it quicker rotations.
#[inline(always)]
pub(super) fn compress(state: &Quads, block: &Quads) -> Quads {
    let first = state.map(row);
    let mut v = first;
    let mut m: [u32; 16] = core::array::from_fn(|word| block[word / 4][word % 4]);
    macro_rules! rounds {
        ($($round:literal)*) => {$(
            if $round > 1 {
                m = permute(m);
            }
            g(&mut v, [0, 1, 2, 3], row([m[0], m[2], m[4], m[6]]), row([m[1], m[3], m[5], m[7]]));
            // The diagonals line up under the second row. It is the last to be ready, so it stays.
            v = [turn::<0x93>(v[0]), v[1], turn::<0x39>(v[2]), turn::<0x4E>(v[3])];
            let x = row([m[14], m[8], m[10], m[12]]);
            let y = row([m[15], m[9], m[11], m[13]]);
            g(&mut v, [0, 1, 2, 3], x, y);
            v = [turn::<0x39>(v[0]), v[1], turn::<0x93>(v[2]), turn::<0x4E>(v[3])];
        )*};
    }
    rounds!(1 2 3 4 5 6 7);
    [v[0].xor(v[2]), v[1].xor(v[3]), v[2].xor(first[0]), v[3].xor(first[1])].map(words)
}

#[inline(always)]
fn row(words: [u32; 4]) -> Xmm {
    // SAFETY: every x86-64 CPU has SSE2, and a register accepts any 16 bytes.
    Xmm(unsafe { transmute::<[u32; 4], __m128i>(words) })
}

#[inline(always)]
fn words(row: Xmm) -> [u32; 4] {
    // SAFETY: four words accept any 16 bytes.
    unsafe { transmute::<__m128i, [u32; 4]>(row.0) }
}

/// Moves the words of a row. Each two bits of `ORDER`, from the lowest, name the next word's source.
#[inline(always)]
fn turn<const ORDER: i32>(row: Xmm) -> Xmm {
    // SAFETY: every x86-64 CPU has SSE2.
    Xmm(unsafe { _mm_shuffle_epi32::<ORDER>(row.0) })
}
