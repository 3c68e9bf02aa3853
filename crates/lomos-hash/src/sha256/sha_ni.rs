//! The x86 SHA extensions. A round waits on the one before, so several inputs take turns.
#![allow(unsafe_code)]

use core::arch::x86_64::*;
use core::mem::transmute;
use core::ops::Range;

use super::lanes::{Lanes, Work};
use super::rounds::K;
use super::vector::SWAP_BYTES;
use crate::lanes::vector::intrinsics;

/// How many inputs are interleaved when there are enough.
pub(crate) const WIDE: usize = 2;

#[derive(Clone, Copy)]
struct ShaNi<const N: usize>(());

#[target_feature(enable = "sha,ssse3,sse4.1")]
pub(crate) fn run<const N: usize>(work: &mut impl Work, items: Range<usize>) {
    work.run(ShaNi::<N>(()), items);
}

#[target_feature(enable = "sha,ssse3,sse4.1")]
pub(crate) fn compress_serial(state: &mut [u32; 8], blocks: &[[u8; 64]]) {
    let lanes = ShaNi::<1>(());
    let mut packed = lanes.pack(lanes.state(&crate::Midstate(*state)));
    for block in blocks {
        let quad = |i: usize| lanes.load(|_| &block.as_chunks().0[i]);
        packed = lanes.rounds(packed, [quad(0), quad(1), quad(2), quad(3)]);
    }
    // SAFETY: the sizes are equal and any bits are valid words.
    *state = unsafe { transmute::<[[__m128i; 1]; 2], [u32; 8]>(lanes.unpack(packed)) };
}

impl<const N: usize> ShaNi<N> {
    intrinsics! {
        // From ABCD and EFGH to the FEBA and HGDC that the round instruction works on.
        fn pack(self, [mut first, mut second]: [[__m128i; N]; 2]) -> [[__m128i; N]; 2] {
            for (abcd, efgh) in first.iter_mut().zip(&mut second) {
                (*abcd, *efgh) = (
                    _mm_shuffle_epi32::<0xB1>(_mm_unpacklo_epi64(*efgh, *abcd)),
                    _mm_shuffle_epi32::<0xB1>(_mm_unpackhi_epi64(*efgh, *abcd)),
                );
            }
            [first, second]
        }
        fn unpack(self, [mut first, mut second]: [[__m128i; N]; 2]) -> [[__m128i; N]; 2] {
            for (feba, hgdc) in first.iter_mut().zip(&mut second) {
                (*feba, *hgdc) = (
                    _mm_shuffle_epi32::<0xB1>(_mm_unpackhi_epi64(*feba, *hgdc)),
                    _mm_shuffle_epi32::<0xB1>(_mm_unpacklo_epi64(*feba, *hgdc)),
                );
            }
            [first, second]
        }
        fn rounds(self, start: [[__m128i; N]; 2], mut w: [[__m128i; N]; 4]) -> [[__m128i; N]; 2] {
            let [mut feba, mut hgdc] = start;
            macro_rules! four_rounds {
                ($t:literal) => {
                    for i in 0..N {
                        if $t >= 4 {
                            let older = _mm_sha256msg1_epu32(w[$t % 4][i], w[($t + 1) % 4][i]);
                            let middle = _mm_alignr_epi8::<4>(w[($t + 3) % 4][i], w[($t + 2) % 4][i]);
                            w[$t % 4][i] =
                                _mm_sha256msg2_epu32(_mm_add_epi32(older, middle), w[($t + 3) % 4][i]);
                        }
                        let k = _mm_loadu_si128(K.as_chunks::<4>().0[$t].as_ptr().cast());
                        let sum = _mm_add_epi32(w[$t % 4][i], k);
                        hgdc[i] = _mm_sha256rnds2_epu32(hgdc[i], feba[i], sum);
                        feba[i] = _mm_sha256rnds2_epu32(feba[i], hgdc[i], _mm_shuffle_epi32::<0x0E>(sum));
                    }
                };
            }
            four_rounds!(0); four_rounds!(1); four_rounds!(2); four_rounds!(3);
            four_rounds!(4); four_rounds!(5); four_rounds!(6); four_rounds!(7);
            four_rounds!(8); four_rounds!(9); four_rounds!(10); four_rounds!(11);
            four_rounds!(12); four_rounds!(13); four_rounds!(14); four_rounds!(15);
            for i in 0..N {
                feba[i] = _mm_add_epi32(feba[i], start[0][i]);
                hgdc[i] = _mm_add_epi32(hgdc[i], start[1][i]);
            }
            [feba, hgdc]
        }
        fn shuffle(self, mut quad: [__m128i; N], pattern: [u8; 16]) -> [__m128i; N] {
            for words in &mut quad {
                *words = _mm_shuffle_epi8(*words, transmute::<[u8; 16], __m128i>(pattern));
            }
            quad
        }
    }
}

impl<const N: usize> Lanes for ShaNi<N> {
    const COUNT: usize = N;
    type Quad = [__m128i; N];

    intrinsics! {
        fn words(self, lane: impl Fn(usize) -> [u32; 4]) -> Self::Quad {
            let mut quad = [_mm_setzero_si128(); N];
            for (i, words) in quad.iter_mut().enumerate() {
                let [a, b, c, d] = lane(i);
                *words = _mm_setr_epi32(a as i32, b as i32, c as i32, d as i32);
            }
            quad
        }
        fn splat(self, words: [u32; 4]) -> Self::Quad { [transmute::<[u32; 4], __m128i>(words); N] }
        fn store(self, quad: Self::Quad, mut lane: impl FnMut(usize, [u8; 16])) {
            for (i, &bytes) in self.shuffle(quad, SWAP_BYTES).iter().enumerate() {
                lane(i, transmute::<__m128i, [u8; 16]>(bytes));
            }
        }
        fn or(self, mut a: Self::Quad, b: Self::Quad) -> Self::Quad {
            for i in 0..N {
                a[i] = _mm_or_si128(a[i], b[i]);
            }
            a
        }
    }

    #[inline(always)]
    fn load<'a>(self, lane: impl Fn(usize) -> &'a [u8; 16]) -> Self::Quad {
        let mut quad = self.splat([0; 4]);
        for (i, bytes) in quad.iter_mut().enumerate() {
            // SAFETY: the pointer is to 16 bytes, and every x86-64 CPU has this load.
            *bytes = unsafe { _mm_loadu_si128(lane(i).as_ptr().cast()) };
        }
        self.shuffle(quad, SWAP_BYTES)
    }

    #[inline(always)]
    fn shift_by_six(self, quad: Self::Quad) -> [Self::Quad; 2] {
        const O: u8 = 0x80; // Selects a zero byte.
        [
            self.shuffle(quad, [O, O, O, O, 2, 3, O, O, 6, 7, 0, 1, 10, 11, 4, 5]),
            self.shuffle(quad, [14, 15, 8, 9, O, O, 12, 13, O, O, O, O, O, O, O, O]),
        ]
    }

    #[inline(always)]
    fn compress(self, state: [Self::Quad; 2], block: [Self::Quad; 4]) -> [Self::Quad; 2] {
        self.unpack(self.rounds(self.pack(state), block))
    }
}
