//! The BLAKE3 compression function, over one word or a vector of words.
//!
//! The code is straight-line, so that additions of words known to be zero fold away.

use crate::lanes::Word;
use crate::sha256::INITIAL;

pub(super) const CHUNK_START: u32 = 1;
pub(super) const CHUNK_END: u32 = 2;
pub(super) const PARENT: u32 = 4;
pub(super) const ROOT: u32 = 8;
pub(super) const KEYED_HASH: u32 = 16;

/// The third row of the state at the start.
pub(super) const IV: [u32; 4] = [INITIAL[0], INITIAL[1], INITIAL[2], INITIAL[3]];

/// The fourth row at the start of a chain step, whose input is one block of 52 bytes.
pub(super) const STEP_ROW: [u32; 4] = [0, 0, 52, KEYED_HASH | CHUNK_START | CHUNK_END | ROOT];

/// The quarter-round: mixes two words of the block into four of the state.
#[inline(always)]
pub(super) fn g<W: Word>(v: &mut [W], [a, b, c, d]: [usize; 4], x: W, y: W) {
    v[a] = v[a].add(x).add(v[b]);
    v[d] = v[d].xor(v[a]).rotate::<16>();
    v[c] = v[c].add(v[d]);
    v[b] = v[b].xor(v[c]).rotate::<12>();
    v[a] = v[a].add(y).add(v[b]);
    v[d] = v[d].xor(v[a]).rotate::<8>();
    v[c] = v[c].add(v[d]);
    v[b] = v[b].xor(v[c]).rotate::<7>();
}

#[inline(always)]
fn columns<W: Word>(v: &mut [W; 16], m: &[W; 16]) {
    g(v, [0, 4, 8, 12], m[0], m[1]);
    g(v, [1, 5, 9, 13], m[2], m[3]);
    g(v, [2, 6, 10, 14], m[4], m[5]);
    g(v, [3, 7, 11, 15], m[6], m[7]);
}

#[inline(always)]
fn diagonals<W: Word>(v: &mut [W; 16], m: &[W; 16]) {
    g(v, [0, 5, 10, 15], m[8], m[9]);
    g(v, [1, 6, 11, 12], m[10], m[11]);
    g(v, [2, 7, 8, 13], m[12], m[13]);
    g(v, [3, 4, 9, 14], m[14], m[15]);
}

/// The order of the block's words in the next round.
#[inline(always)]
#[rustfmt::skip]
pub(super) fn permute<W: Copy>(m: [W; 16]) -> [W; 16] {
    [
        m[2], m[6], m[3], m[10], m[7], m[0], m[4], m[13],
        m[1], m[11], m[12], m[5], m[9], m[14], m[15], m[8],
    ]
}

/// All rounds but the first.
#[inline(always)]
fn later_rounds<W: Word>(v: &mut [W; 16], mut m: [W; 16]) {
    macro_rules! rounds {
        ($($round:literal)*) => {$(
            let _ = $round;
            m = permute(m);
            columns(v, &m);
            diagonals(v, &m);
        )*};
    }
    rounds!(2 3 4 5 6 7);
}

#[inline(always)]
fn flatten<W: Word>([p, q, r, s]: [[W; 4]; 4]) -> [W; 16] {
    [p[0], p[1], p[2], p[3], q[0], q[1], q[2], q[3], r[0], r[1], r[2], r[3], s[0], s[1], s[2], s[3]]
}

#[inline(always)]
fn xor<W: Word>(a: &[W], b: &[W]) -> [W; 4] {
    [a[0].xor(b[0]), a[1].xor(b[1]), a[2].xor(b[2]), a[3].xor(b[3])]
}

/// All 64 bytes of output. The state's rows are the two halves of the chaining value, the [`IV`],
/// and the counter (2 words), the block's length and the flags.
#[inline(always)]
pub(super) fn compress<W: Word>(state: [[W; 4]; 4], block: [[W; 4]; 4]) -> [[W; 4]; 4] {
    let mut v = flatten(state);
    let m = flatten(block);
    columns(&mut v, &m);
    diagonals(&mut v, &m);
    later_rounds(&mut v, m);
    [xor(&v, &v[8..]), xor(&v[4..], &v[12..]), xor(&v[8..], &state[0]), xor(&v[12..], &state[1])]
}

/// The state of a chain step after the five quarter-rounds that depend on the key alone. A step's
/// input starts with 32 zero bytes for the sake of these: they are 9% of its work.
pub(super) fn prime(&[a, b, c, d, e, f, h, i]: &[u32; 8]) -> [u32; 16] {
    let mut v = flatten([[a, b, c, d], [e, f, h, i], IV, STEP_ROW]);
    columns(&mut v, &[0; 16]);
    g(&mut v, [3, 4, 9, 14], 0, 0);
    v
}

/// The rest of a chain step, from the state that [`prime`] gives.
#[cfg(any(
    target_arch = "x86_64",
    all(target_arch = "aarch64", target_feature = "neon", target_endian = "little")
))]
#[inline(always)]
pub(super) fn step<W: Word>(primed: [[W; 4]; 4], value: [W; 4], address: W) -> [W; 4] {
    let zero = address.constant(0);
    let mut v = flatten(primed);
    let m = flatten([[zero; 4], [zero; 4], value, [address, zero, zero, zero]]);
    g(&mut v, [0, 5, 10, 15], m[8], m[9]);
    g(&mut v, [1, 6, 11, 12], m[10], m[11]);
    g(&mut v, [2, 7, 8, 13], m[12], m[13]);
    later_rounds(&mut v, m);
    xor(&v, &v[8..])
}
